"""SIGINT and SIGTERM as requests to stop once the step is done."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

# Job runners send one signal twice, to the process and to its group; a person takes longer.
SECONDS_BEFORE_INSISTING = 2.0


@contextmanager
def stop_requests() -> Iterator[Callable[[], int]]:
    """Gives a function that tells the number of the first signal so far, or 0."""
    first, since = 0, 0.0

    def note(number: int, _: FrameType | None) -> None:
        nonlocal first, since
        if not first:
            first, since = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - since > SECONDS_BEFORE_INSISTING:
            raise KeyboardInterrupt  # the last checkpoint is whole at every instant

    is_main = threading.current_thread() is threading.main_thread()  # no other may handle signals
    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM):
            before = signal.getsignal(number)  # None for one from outside Python, which could not be put back
            if is_main and before is not None:
                signal.signal(number, note)
                handlers.callback(signal.signal, number, before)
        yield lambda: first
