"""What rank 0 writes of a run, and in which order: validate, write the metrics, save."""

from nmt.config import Config
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError, explaining_lack_of_memory, import_extra
from nmt.store.model import StoredModel
from nmt.training.metrics import MetricsLog
from nmt.training.progress import Progress
from nmt.training.run_folder import Checkpoint, ModelPairs, RunFolder
from nmt.training.update import Update
from nmt.training.validation import DIVERGENCE_ADVICE, Validator

LARGEST_WEIGHT = 1e8  # NaN fails the comparison too
_TOO_MUCH_TO_VALIDATE = (
    "too little memory to validate. Lower validation.beam or validation.max_sentences, in a new run that "
    "fine-tunes this one."
)


class Recorder:
    def __init__(
        self,
        folder: RunFolder,
        config: Config,
        corpus: PreparedCorpus,
        progress: Progress,
        validator: Validator,
    ) -> None:
        """This replaces any earlier run in the folder, or cuts a resumed one back to its checkpoint."""
        self.folder, self.config, self.progress, self.validator = folder, config, progress, validator
        if config.training.tensorboard:  # its absence must show before anything is replaced
            import_extra("torch.utils.tensorboard", "tensorboard")
        folder.begin(config, corpus, progress)
        self.metrics = MetricsLog(folder, config, progress)

    def close(self) -> None:
        self.metrics.close()

    def save(
        self,
        model: StoredModel,
        update: Update,
        written: ModelPairs,
        figures: dict[str, float] | None,
        validates: bool,
    ) -> None:
        """The scores join `figures` on one line of the metrics. With None, there is no line."""
        progress = self.progress
        if not all(parameter.abs().max() < LARGEST_WEIGHT for parameter in update.parameters):
            raise NmtError(f"the weights have blown up at step {progress.step}.", DIVERGENCE_ADVICE)
        name, scores = self.folder.unused_name(progress.step), {}
        if validates and self.validator.sets:
            with explaining_lack_of_memory(_TOO_MUCH_TO_VALIDATE):
                model = self.validator.validate(model)
            scores = model.scores
            progress.rank(name, self.validator.merit(scores), self.config.training.keep_best)
        if figures is not None and (figures or scores):
            self.metrics.write(progress, update, figures | scores)
        self.folder.save(name, Checkpoint(model, update.state(), progress, written))
