"""The settings that a resumed run, or a model that is fine-tuned, keeps whatever the config now says."""

import logging
from collections.abc import Sequence
from pathlib import Path

from nmt.config import Config
from nmt.config.loading import TUNED_FOR_AN_OPTIMIZER, differences, flatten, given_keys, with_values
from nmt.errors import NmtError
from nmt.training.job import Job

logger = logging.getLogger(__name__)

FIXED_FOR_A_RUN = (
    "model.",
    "optimizer.name",
    # These decided the output vocabulary.
    "training.subword_sampling",  # with its side
    "training.made_pairs",
    "training.back_translation_rounds",
    # These say what the model may be shown.
    "training.term_hints",
    "training.match_hints",
    # Scores from before and after a change to these could not be ranked together.
    *(f"validation.{key}" for key in ("enabled", "metric", "beam", "max_sentences", "tokenize")),
)
FREE_IN_FINE_TUNING = tuple(
    f"model.{key}" for key in ("dropout", "word_dropout", "drop_embeddings_by", "init", "output_vocabulary")
)
RESTORE = "Restore that, or name another `out` (with `init_from` to keep the weights)."


def resumed_config(job: Job, stored: Config) -> Config:
    changes, given = differences(stored, job.config), given_keys(job.overrides)
    fixed = [key for key in changes if key.startswith(FIXED_FOR_A_RUN)]
    if refused := [changes[key] for key in fixed if key in given]:
        raise NmtError(f"{job.out} cannot be resumed: {'; '.join(refused)}.", RESTORE)
    # A rate or a decay changes only to a value that was chosen for the run's own optimiser.
    chosen = set(given)
    if job.config.optimizer.name == stored.optimizer.name:
        chosen |= {f"optimizer.{name}" for name in job.config.optimizer.model_fields_set}
    tuned = [f"optimizer.{name}" for name in TUNED_FOR_AN_OPTIMIZER]
    fixed += [key for key in tuned if key in changes and key not in chosen]
    # What was chosen stays, whatever this release would choose. Only another budget changes the length.
    has_same_budget = not changes.keys() & {"training.max_steps", "training.max_minutes"}
    fixed += [key for key in job.automatic if key != "training.epochs" or has_same_budget]
    if "training.batch_tokens" in job.automatic:  # the run may have had the other kind of size
        fixed.append("training.batch_sentences")
    return _keeping(job, stored, fixed, job.out)


def fine_tuning_config(job: Job, stored: Config) -> Config:
    changes, given = differences(stored, job.config), given_keys(job.overrides)
    fixed = [key for key in changes if key.startswith("model.") and key not in FREE_IN_FINE_TUNING]
    if refused := [changes[key] for key in fixed if key in given]:
        cause = f"fine-tuning cannot change the kind of model: {'; '.join(refused)}."
        raise NmtError(cause, "Leave that out.", option="set")
    return _keeping(job, stored, fixed, job.init_from or job.out)


def _keeping(job: Job, stored: Config, keys: Sequence[str], owner: Path) -> Config:
    """What cannot change comes from the run or model itself, so that a shipped config is free to improve."""
    values = flatten(stored.model_dump())
    kept = {key: values[key] for key in keys}
    changed = differences(stored, job.config).keys() - job.automatic
    if settings := ", ".join(f"{key}={value}" for key, value in kept.items() if key in changed):
        logger.warning("%s keeps its own %s, whatever the config says.", owner, settings)
    return with_values(job.config, kept)
