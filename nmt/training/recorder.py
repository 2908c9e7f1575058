"""What rank 0 does between steps, and in which order: validate, write the metrics, save."""

from dataclasses import dataclass, replace

from nmt.backends.weights import arrays_of
from nmt.errors import NmtError, explaining_lack_of_memory
from nmt.store.model import StoredModel
from nmt.training.data import Synthetic
from nmt.training.metrics import MetricsLog
from nmt.training.progress import Progress
from nmt.training.run_folder import Checkpoint, RunFolder
from nmt.training.update import Update
from nmt.training.validation import DIVERGENCE_ADVICE, Validator

LARGEST_WEIGHT = 1e8  # NaN fails the comparison too
_TOO_MUCH_TO_VALIDATE = (
    "too little memory to validate. Lower validation.beam or validation.max_sentences, in a new run that "
    "fine-tunes this one."
)


@dataclass(frozen=True)
class Recorder:
    folder: RunFolder
    model: StoredModel  # all but the weights, which each checkpoint fills in
    update: Update
    validator: Validator | None
    metrics: MetricsLog
    back_translated: Synthetic
    distilled: Synthetic

    def record(self, progress: Progress, rate: float, *, log: bool, validate: bool, save: bool) -> None:
        """A step that is validated is saved too."""
        self.metrics.show(progress)
        figures = self.metrics.take_recent(progress, rate) if log else None
        if save:
            if not all(parameter.abs().max() < LARGEST_WEIGHT for parameter in self.update.parameters):
                raise NmtError(f"the weights have blown up at step {progress.step}.", DIVERGENCE_ADVICE)
            model = replace(self.model, weights=arrays_of(self.update.averaged))
            self._save(model, progress, figures, validate)
        elif figures:
            self.metrics.write(progress, figures)

    def record_start(self, model: StoredModel, progress: Progress) -> None:
        """The model to be fine-tuned competes as it is, so that the run never hands on a worse one."""
        self._save(model, progress, {}, validate=True)

    def _save(
        self, model: StoredModel, progress: Progress, figures: dict[str, float] | None, validate: bool
    ) -> None:
        """The scores join `figures` on one line of the metrics. With None, there is no line."""
        name = self.folder.unused_name(progress.step)
        facts = model.facts.model_copy(update={"step": progress.step, "scores": {}, "signatures": {}})
        model = replace(model, facts=facts)
        if validate and self.validator:
            with explaining_lack_of_memory(_TOO_MUCH_TO_VALIDATE):
                validated = self.validator.validate(model)
            facts.scores, facts.signatures = validated.scores, validated.signatures
            facts.calibration = validated.calibration
            progress.rank(name, validated.merit, self.model.config.training.keep_best)
        if figures is not None and (figures or facts.scores):
            self.metrics.write(progress, figures | facts.scores)
        checkpoint = Checkpoint(model, self.update.state(), progress, self.back_translated, self.distilled)
        self.folder.save(name, checkpoint)
