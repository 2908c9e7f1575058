"""What a run shows of itself: the bar, the lines of metrics.jsonl, and TensorBoard's events."""

import logging

from tqdm import tqdm

from nmt.backends.devices import peak_mebibytes
from nmt.bars import progress_bar
from nmt.config import Config
from nmt.errors import import_extra
from nmt.training.progress import Place, Progress
from nmt.training.run_folder import TENSORBOARD, RunFolder
from nmt.training.update import Update

logger = logging.getLogger(__name__)

_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"


class MetricsLog:
    def __init__(self, folder: RunFolder, config: Config, progress: Progress) -> None:
        self.folder, self.config = folder, config
        self.phase = ""  # its name, in a run that has phases
        self.board = None
        if config.training.tensorboard:
            writer = import_extra("torch.utils.tensorboard", "tensorboard").SummaryWriter
            # A resumed run's events replace those that came after its checkpoint.
            self.board = writer(str(folder.path / TENSORBOARD), purge_step=progress.step + 1)
        self.bar = progress_bar(
            total=1.0, initial=progress.spent(config), smoothing=0.02, bar_format=_BAR_FORMAT
        )

    def close(self) -> None:
        self.bar.close()
        if self.board:
            self.board.close()

    def enter_phase(self, name: str) -> None:
        self.phase = name
        if name:
            logger.info(name)

    def after_step(
        self, progress: Progress, update: Update, learning_rate: float, logs: bool
    ) -> dict[str, float] | None:
        """Move the bar on. If the step `logs`, give the figures of those since the last line."""
        self._show(progress)
        return self._take_recent(progress, update, learning_rate) if logs else None

    def _show(self, progress: Progress) -> None:
        where = [f"step {progress.step}", f"epoch {progress.place[0] + 1}", self.phase.partition(": ")[2]]
        self.bar.set_description_str(", ".join(filter(None, where)), refresh=False)
        if progress.recent_tokens:
            self.bar.set_postfix_str(_loss_and_speed(progress), refresh=False)
        self.bar.update(min(1.0, progress.spent(self.config)) - self.bar.n)

    def _take_recent(self, progress: Progress, update: Update, learning_rate: float) -> dict[str, float]:
        """`progress` then starts to count afresh."""
        figures = {}
        if progress.recent_tokens:  # none, if every update was skipped
            figures = {
                "loss": progress.recent_loss / progress.recent_tokens,
                "learning_rate": learning_rate,
                "target_tokens": progress.target_tokens,
                "target_tokens_per_second": progress.recent_tokens / progress.recent_seconds,
                "gradient_norm": float(update.gradient_norm),
                "peak_memory_mib": peak_mebibytes(update.device),
            }
            if self.bar.disable:
                logger.info(self._line(progress, figures))
        progress.recent_loss = progress.recent_tokens = progress.recent_seconds = 0.0
        return figures

    def _line(self, progress: Progress, figures: dict[str, float]) -> str:
        spent = min(1, progress.spent(self.config))
        taken, left = (tqdm.format_interval(progress.seconds * share) for share in (1, (1 - spent) / spent))
        return (
            f"step {progress.step} ({spent:.0%}), epoch {Place(*progress.place).epochs_done:.2f}: "
            f"{_loss_and_speed(progress)}, rate {figures['learning_rate']:.2g}, "
            f"gradient norm {figures['gradient_norm']:.2f}, {figures['peak_memory_mib']:,} MiB, {taken}, {left} left"
        )

    def write(self, progress: Progress, update: Update, figures: dict[str, float]) -> None:
        epoch = round(Place(*progress.place).epochs_done, 4)
        where = {"step": progress.step, "epoch": epoch, "seconds": progress.seconds}
        phase = {"phase": progress.phase} if self.phase else {}
        # On every training line, since a resumed run may go on with others.
        how = {"engine": update.engine.name, "precision": update.precision} if "loss" in figures else {}
        self.folder.append_metrics(where | phase | figures | how)
        if self.board:
            for key, value in figures.items():
                self.board.add_scalar(key, value, progress.step)


def _loss_and_speed(progress: Progress) -> str:
    tokens = progress.recent_tokens
    return f"loss {progress.recent_loss / tokens:.3f}, {tokens / progress.recent_seconds:,.0f} tokens/s"
