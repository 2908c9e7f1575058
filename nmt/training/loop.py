"""The training loop. Every rank runs it, and every decision in it is the same on all of them."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from nmt.errors import NmtError
from nmt.training import schedule
from nmt.training.data import StepWork
from nmt.training.learner import Learner
from nmt.training.progress import Progress
from nmt.training.recorder import DIVERGENCE_ADVICE, Recorder
from nmt.training.signals import StopRequests

logger = logging.getLogger(__name__)

MOST_SKIPS_IN_A_ROW = 5
MOST_SKIPS_WITH_LOSS_SCALING = 25  # float16 overflows on purpose until it has found its scale


@dataclass
class Loop:
    learner: Learner
    progress: Progress
    recorder: Recorder | None  # rank 0's
    validate_every: int | None

    def run(self, steps: Iterator[StepWork], requests: StopRequests) -> int:
        """Train until the budget or the patience ends and give 0, or until a signal and give its number."""
        learner, progress, ranks, config = (
            self.learner,
            self.progress,
            self.learner.ranks,
            self.learner.config,
        )
        tally = torch.zeros(3, device=ranks.device)  # of Learner.step's results
        began = time.perf_counter() - progress.seconds
        while True:
            step_began = time.perf_counter()
            work, spent = next(steps), progress.spent(config)
            rate = schedule.learning_rate(config, progress.step, spent)
            tally += learner.step(work, progress.step, rate, schedule.teacher_forcing(config.training, spent))
            progress.step += 1
            progress.place = (*work.after,)
            progress.target_tokens += work.tokens
            signal, progress.seconds = ranks.largest(requests.signal, time.perf_counter() - began)

            finished = progress.spent(config) >= 1
            validate = self.validate_every is not None and (
                finished or progress.step % self.validate_every == 0
            )
            log = finished or validate or progress.step % config.training.log_every == 0
            ending = finished or bool(signal)
            save = ending or validate or progress.step % config.training.checkpoint_every == 0
            # Reading a GPU's numbers makes it wait, so there it is done only when they are needed.
            if (log or save or ranks.device.type == "cpu") and self._settle(tally) and not ending:
                validate = save = False  # the weights may be what is wrong, and must not displace good ones
            progress.recent_seconds += time.perf_counter() - step_began

            if self.recorder:
                self.recorder.show(progress)
                if log or save:
                    self.recorder.record(progress, rate, log=log, validate=validate, save=save)
            if validate and ranks.from_leader(progress.out_of_patience(config)):
                logger.info("stopping early: no gain in %d validations", progress.validations_since_best)
                return 0
            if ending:
                return 0 if finished else int(signal)

    def _settle(self, tally: torch.Tensor) -> bool:
        """Move the tally into the progress. Says whether skipped updates put the weights in doubt."""
        loss, tokens, skipped = tally.tolist()
        tally.zero_()
        self.progress.recent_loss += self.learner.ranks.total(loss)[0]
        self.progress.recent_tokens += tokens
        if not skipped:
            return False
        in_a_row, scales = int(self.learner.skipped_in_a_row), self.learner.scaler.is_enabled()
        if in_a_row >= (MOST_SKIPS_WITH_LOSS_SCALING if scales else MOST_SKIPS_IN_A_ROW):
            raise NmtError(
                f"the loss or its gradient was not finite for {in_a_row} steps in a row, up to step "
                f"{self.progress.step}. {DIVERGENCE_ADVICE}"
            )
        if not scales:
            logger.warning(
                "step %d: skipped %d update: loss or gradient not finite", self.progress.step, skipped
            )
        return in_a_row > (1 if scales else 0)  # one overflow is how a loss scaler feels its way
