"""The training loop. Every rank runs it, and takes the same decisions."""

import logging
import time
from collections.abc import Callable, Iterator

from nmt.errors import NmtError
from nmt.training.data import StepBatches
from nmt.training.optimizer import learning_rate, teacher_forcing
from nmt.training.progress import Progress
from nmt.training.recorder import Recorder
from nmt.training.update import Update
from nmt.training.validation import DIVERGENCE_ADVICE

logger = logging.getLogger(__name__)

MOST_SKIPS_IN_A_ROW = 5
MOST_SKIPS_WITH_LOSS_SCALING = 25  # float16 overflows on purpose until it has found its scale


class Trainer:
    def __init__(self, update: Update) -> None:
        self.update, self.config, self.ranks = update, update.config, update.ranks

    def run(
        self,
        steps: Iterator[StepBatches],
        progress: Progress,
        recorder: Recorder | None,
        validate_every: int | None,
        stop_signal: Callable[[], int],
        until: float = 1.0,
    ) -> int | None:
        """Train until the budget or the patience ends and give 0, or until a signal and give its number.

        Gives None once the share `until` of the budget is spent, if that comes first.
        Only the main process has a `recorder`.
        """
        ranks, config = self.ranks, self.config
        began = time.perf_counter() - progress.seconds
        while True:
            step_began = time.perf_counter()
            work = next(steps)
            spent = min(1.0, progress.spent(config))  # back-translation may have overrun the clock
            rate = learning_rate(config, progress.step, spent)
            self.update(work, progress.step, rate, teacher_forcing(config.training, spent))
            progress.step += 1
            progress.place = (*work.after,)
            progress.target_tokens += work.tokens
            signal, progress.seconds = ranks.largest(stop_signal(), time.perf_counter() - began)

            finished = progress.spent(config) >= 1
            paused = progress.spent(config) >= until
            validate = validate_every is not None and (finished or progress.step % validate_every == 0)
            log = paused or validate or progress.step % config.training.log_every == 0
            ending = finished or bool(signal)
            save = ending or paused or validate or progress.step % config.training.checkpoint_every == 0
            # Reading a GPU's numbers makes it wait, so there it is done only when they are needed.
            if (log or save or ranks.device.type == "cpu") and self._settle(progress) and not ending:
                validate = save = False  # the weights may be what is wrong, and must not displace good ones
            progress.recent_seconds += time.perf_counter() - step_began

            if recorder:
                recorder.record(progress, rate, log=log, validate=validate, save=save)
            if validate and ranks.from_main(progress.out_of_patience(config)):
                logger.info("stopping early: no gain in %d validations", progress.validations_since_best)
                return 0
            if ending:
                return 0 if finished else int(signal)
            if paused:
                return None

    def _settle(self, progress: Progress) -> bool:
        """Move the tally into the progress. Says whether skipped updates put the weights in doubt."""
        loss, tokens, skipped = self.update.take_tally()
        progress.recent_loss += loss
        progress.recent_tokens += tokens
        if not skipped:
            return False
        in_a_row, scales = int(self.update.skipped_in_a_row), self.update.scales_loss
        if in_a_row >= (MOST_SKIPS_WITH_LOSS_SCALING if scales else MOST_SKIPS_IN_A_ROW):
            steps = f"{in_a_row} steps in a row, up to step {progress.step}"
            raise NmtError(f"the loss or its gradient was not finite for {steps}.", DIVERGENCE_ADVICE)
        if not scales:
            logger.warning("step %d: skipped %d update: loss or gradient not finite", progress.step, skipped)
        return in_a_row > (1 if scales else 0)  # one overflow is how a loss scaler feels its way
