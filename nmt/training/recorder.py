"""What rank 0 does between steps: the bar, metrics, validation and checkpoints."""

import logging
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from nmt.backends.weights import arrays_of
from nmt.config.schema import ValidationConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError, explaining_lack_of_memory
from nmt.evaluation.metrics import Scorer
from nmt.progress import progress as progress_bar
from nmt.store import StoredModel
from nmt.text import normalize
from nmt.training.data import Place, usable_pairs
from nmt.training.run_folder import TENSORBOARD, Checkpoint, Progress, RunFolder
from nmt.translation.scoring import perplexity_of
from nmt.translation.translator import Translator

if TYPE_CHECKING:
    from nmt.training.trainer import Trainer

logger = logging.getLogger(__name__)

LARGEST_WEIGHT = 1e8  # NaN fails the comparison too
DIVERGENCE_ADVICE = (
    "Lower optimizer.learning_rate, set optimizer.clip_norm or schedule.warmup_steps, or use "
    "training.precision=float32. The checkpoints from before are untouched; --resume starts from the last."
)

LONGEST_SCORED = 1000  # pieces; the validation split is never filtered, so it can hold anything


class Recorder:
    def __init__(
        self, folder: RunFolder, model: StoredModel, trainer: "Trainer", validator: "Validator | None"
    ):
        self.folder, self.model, self.trainer, self.validator = folder, model, trainer, validator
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
                spent = min(1, progress.spent(self.config))
                left = tqdm.format_interval(progress.seconds * (1 - spent) / spent)
                logger.info(f"step {progress.step} ({spent:.0%}): {_loss_and_speed(progress)}, {left} left")
        if log:
            progress.recent_loss = progress.recent_tokens = progress.recent_seconds = 0.0
        if validate or save:
            facts = self.model.facts.model_copy(update={"step": progress.step})
            model = replace(self.model, weights=arrays_of(self.trainer.averaged), facts=facts)
        if validate and self.validator:
            advice = "to validate. Lower validation.beam or validation.max_sentences, in a new run with --init-from."
            with explaining_lack_of_memory(f"too little memory {advice}"):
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

    def score_start(self, progress: Progress) -> None:
        """What fine-tuning has to beat. It is no checkpoint, so it cannot become the run's best."""
        model = replace(self.model, weights=arrays_of(self.trainer.averaged))
        if self.validator and (validated := self.validator.validate(model)):
            self._write(progress, validated.scores)

    def _write(self, progress: Progress, line: dict[str, float]) -> None:
        epoch = round(Place(*progress.place).epochs_done, 4)
        self.folder.append_metrics(
            {"step": progress.step, "epoch": epoch, "seconds": progress.seconds, **line}
        )
        for key, value in line.items() if self.board else ():
            self.board.add_scalar(key, value, progress.step)

    def _save(self, name: str, model: StoredModel, progress: Progress) -> None:
        if not all(parameter.abs().max() < LARGEST_WEIGHT for parameter in self.trainer.parameters):
            raise NmtError(f"the weights have blown up at step {progress.step}. {DIVERGENCE_ADVICE}")
        self.folder.save(name, Checkpoint(model, self.trainer.state(), progress))


def _loss_and_speed(progress: Progress) -> str:
    loss, tokens, seconds = progress.recent_loss, progress.recent_tokens, progress.recent_seconds
    return f"loss {loss / tokens:.3f}, {tokens / seconds:,.0f} tokens/s"


def _summary_writer() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise NmtError(
            "training.tensorboard: TensorBoard is not installed. Run `pip install tensorboard`, or set it to false."
        ) from None
    return SummaryWriter


@dataclass(frozen=True)
class Validated:
    scores: dict[str, float]
    signatures: dict[str, str]
    merit: tuple[float, float]  # higher is better; the other metric breaks ties


class Validator:
    """Perplexity and BLEU on the validation split, translated as users' text is, so that a fault on that way shows."""

    def __init__(self, corpus: PreparedCorpus, config: ValidationConfig, device: str) -> None:
        self.config, self.device = config, device
        self.scorer = Scorer(corpus.direction.target, config.tokenize)
        text, encoded = corpus.text("valid"), corpus.encoded("valid")
        # Evenly spaced, since files are often sorted by length or topic.
        chosen = np.linspace(0, len(text) - 1, min(len(text), config.max_sentences)).round().astype(int)
        self.sources, self.references = ([text[index][side] for index in chosen] for side in (0, 1))
        lengths = encoded.source.lengths, encoded.target.lengths
        self.scored = [
            text[index] for index in np.intersect1d(chosen, usable_pairs(*lengths, LONGEST_SCORED))
        ]

    def validate(self, model: StoredModel) -> Validated | None:
        """None if the model's predictions are not finite."""
        translator = Translator.load(model, device=self.device)
        perplexity = perplexity_of(translator, self.scored)
        if math.isnan(perplexity):
            return None
        translations = translator.translate(self.sources, beam=self.config.beam)
        hypotheses = [translation.text for translation in translations]
        bleu = self.scorer.bleu(hypotheses, [self.references])
        logger.info("step %d: valid BLEU %.2f, perplexity %.2f", model.facts.step, bleu, perplexity)
        shown = min(self.config.samples, len(hypotheses))
        for index in (len(hypotheses) * n // shown for n in range(shown)):
            texts = self.sources[index], self.references[index], hypotheses[index]
            logger.info("  source     %s\n  reference  %s\n  model      %s", *map(normalize, texts))
        merit = (bleu, -perplexity) if self.config.metric == "bleu" else (-perplexity, bleu)
        scores = {"valid_bleu": bleu, "valid_perplexity": perplexity}
        return Validated(scores, self.scorer.signatures(), merit)
