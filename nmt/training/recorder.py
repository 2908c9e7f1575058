"""What rank 0 does between steps: the bar, metrics, validation and checkpoints."""

import logging
from dataclasses import replace
from typing import Any

from nmt.checkpoint import StoredModel
from nmt.errors import NmtError
from nmt.progress import progress as progress_bar
from nmt.training.data import Place
from nmt.training.learner import Learner
from nmt.training.progress import Progress
from nmt.training.run_folder import TENSORBOARD, Checkpoint, RunFolder
from nmt.training.validation import Validator

logger = logging.getLogger(__name__)

LARGEST_WEIGHT = 1e8  # NaN fails the comparison too
DIVERGENCE_ADVICE = (
    "Lower optimizer.learning_rate, set optimizer.clip_norm or schedule.warmup_steps, or use "
    "training.precision=float32. The checkpoints from before are untouched; --resume starts from the last."
)


class Recorder:
    def __init__(self, folder: RunFolder, model: StoredModel, learner: Learner, validator: Validator | None):
        self.folder, self.model, self.learner, self.validator = folder, model, learner, validator
        self.config = model.config
        self.board: Any = None
        self.summary_writer = _summary_writer() if self.config.training.tensorboard else None

    def open(self, progress: Progress) -> None:
        if self.summary_writer:
            self.board = self.summary_writer(
                str(self.folder.path / TENSORBOARD), purge_step=progress.step + 1
            )
        self.bar = progress_bar(
            total=1.0,
            initial=progress.spent(self.config),
            smoothing=0.02,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}",
        )

    def close(self) -> None:
        self.bar.close()
        if self.board:
            self.board.close()

    def show(self, progress: Progress) -> None:
        self.bar.set_description_str(f"step {progress.step}, epoch {progress.place[0] + 1}", refresh=False)
        if progress.recent_tokens:
            self.bar.set_postfix_str(_loss_and_speed(progress), refresh=False)
        self.bar.update(min(1.0, progress.spent(self.config)) - self.bar.n)

    def record(
        self, progress: Progress, learning_rate: float, *, log: bool, validate: bool, save: bool
    ) -> None:
        """Updates `progress` with what the validation found."""
        model = replace(self.model, facts=self.model.facts.model_copy(update={"step": progress.step}))
        name = self.folder.unused_name(progress.step)
        line: dict[str, float] = {}
        if log and progress.recent_tokens:
            line |= {
                "loss": progress.recent_loss / progress.recent_tokens,
                "learning_rate": learning_rate,
                "target_tokens": progress.target_tokens,
                "target_tokens_per_second": progress.recent_tokens / progress.recent_seconds,
            }
            if self.bar.disable:
                logger.info(
                    "step %d (%.0f%%): %s",
                    progress.step,
                    100 * min(1, progress.spent(self.config)),
                    _loss_and_speed(progress),
                )
        if log:
            progress.recent_loss = progress.recent_tokens = progress.recent_seconds = 0.0
        if validate and self.validator:
            validated = self.validator.validate(model)
            if validated is None:
                raise NmtError(
                    f"the validation loss at step {progress.step} is not finite. {DIVERGENCE_ADVICE}"
                )
            line |= validated.scores
            model.facts.scores, model.facts.signatures = validated.scores, validated.signatures
            progress.rank(name, validated.merit, self.config.training.keep_best)
        if line:
            self._write(progress, line)
        if save:
            self._save(name, model, progress)

    def _write(self, progress: Progress, line: dict[str, float]) -> None:
        epoch = round(Place(*progress.place).epochs_done, 4)
        self.folder.append_metrics(
            {"step": progress.step, "epoch": epoch, "seconds": progress.seconds, **line}
        )
        for key, value in line.items() if self.board else ():
            self.board.add_scalar(key, value, progress.step)

    def _save(self, name: str, model: StoredModel, progress: Progress) -> None:
        if not all(parameter.abs().max() < LARGEST_WEIGHT for parameter in self.learner.parameters):
            raise NmtError(f"the weights have blown up at step {progress.step}. {DIVERGENCE_ADVICE}")
        self.folder.save(name, Checkpoint(model, self.learner.state(), progress))


def _loss_and_speed(progress: Progress) -> str:
    loss, speed = (
        progress.recent_loss / progress.recent_tokens,
        progress.recent_tokens / progress.recent_seconds,
    )
    return f"loss {loss:.3f}, {speed:,.0f} tokens/s"


def _summary_writer() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise NmtError(
            "training.tensorboard: TensorBoard is not installed. Run `pip install tensorboard`, or set it to false."
        ) from None
    return SummaryWriter
