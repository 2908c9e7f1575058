"""SIGINT and SIGTERM as requests to stop once the step is done."""

import signal
import time
from types import FrameType

# Job runners send one signal twice, to the process and to its group; a person takes longer.
SECONDS_BEFORE_INSISTING = 2.0


class StopRequests:
    def __init__(self) -> None:
        self.signal = 0
        self._since = 0.0

    def __enter__(self) -> "StopRequests":
        self._before = {
            number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: FrameType | None) -> None:
        if not self.signal:
            self.signal, self._since = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._since > SECONDS_BEFORE_INSISTING:
            raise KeyboardInterrupt  # the last checkpoint is whole at every instant
