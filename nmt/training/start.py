"""Where a run starts from: fresh weights, another model's, or its own last checkpoint."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt.backends.weights import build_network, network_of, weights_of
from nmt.config import Config
from nmt.config.loading import TUNED_FOR_AN_OPTIMIZER, differences, flatten, given_keys, with_values
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.initialise import initialise
from nmt.store import StoredModel, load_model
from nmt.text.conventions import Conventions
from nmt.training.data import TrainingData
from nmt.training.progress import Progress
from nmt.training.run_folder import Checkpoint, RunFolder

logger = logging.getLogger(__name__)

FIXED_FOR_A_RUN = (
    "model.",
    "optimizer.name",
    # These decided the output vocabulary.
    "training.subword_sampling",  # with its side
    "training.made_pairs",
    # Scores from before and after a change to these could not be ranked together.
    *(f"validation.{key}" for key in ("enabled", "metric", "beam", "max_sentences", "tokenize")),
)
FREE_IN_FINE_TUNING = tuple(
    f"model.{key}" for key in ("dropout", "word_dropout", "drop_embeddings_by", "init", "output_vocabulary")
)
_RESTORE = "Restore that, or name another `out` (with `init_from` to keep the weights)."


Origin = Checkpoint | StoredModel | None  # what is resumed, or what is fine-tuned


@dataclass(frozen=True)
class Job:
    config: Config
    data: Path
    out: Path
    device: str = "auto"
    resume: bool = False
    force: bool = False
    init_from: Path | None = None
    overrides: Sequence[str] = ()  # the key=value settings that were put into `config`


@dataclass(frozen=True)
class Start:
    """Rank 0 makes this and sends it to the others, so they need not see the run folder."""

    weights: dict[str, Tensor]
    progress: Progress
    longest_source: int
    conventions: tuple[Conventions, Conventions] | None
    trainer: dict[str, Any] | None = None


def find_origin(job: Job, folder: RunFolder) -> tuple[Origin, Config]:
    """With the config that goes with it."""
    checkpoint = folder.newest_checkpoint() if job.resume else None
    if checkpoint and checkpoint.progress.step > 0:
        return checkpoint, _resumed_config(job, checkpoint.model.config)
    if checkpoint:  # a fine-tuning that had saved only the model that it began with
        model = checkpoint.model
    elif not job.init_from:
        return None, job.config
    elif job.init_from.resolve().is_relative_to(job.out.resolve()):
        cause = f"{job.init_from} would be overwritten by this run."
        raise NmtError(cause, "Name another `out`.", option="init_from")
    else:
        model = load_model(job.init_from)
    return model, _fine_tuning_config(job, model.config)


def find_start(job: Job, config: Config, data: TrainingData, origin: Origin) -> Start:
    if isinstance(origin, Checkpoint):
        return _resumed_start(config, data.corpus, origin, job.out)
    if origin:
        return _fine_tuning_start(config, data, origin, job.init_from or job.out)
    return fresh_start(config, data)


def _resumed_config(job: Job, stored: Config) -> Config:
    changes, given = differences(stored, job.config), given_keys(job.overrides)
    fixed = [key for key in changes if key.startswith(FIXED_FOR_A_RUN)]
    if refused := [changes[key] for key in fixed if key in given]:
        raise NmtError(f"{job.out} cannot be resumed: {'; '.join(refused)}.", _RESTORE)
    # A rate or a decay changes only to a value that was chosen for the run's own optimiser.
    chosen = set(given)
    if job.config.optimizer.name == stored.optimizer.name:
        chosen |= {f"optimizer.{name}" for name in job.config.optimizer.model_fields_set}
    tuned = [f"optimizer.{name}" for name in TUNED_FOR_AN_OPTIMIZER]
    fixed += [key for key in tuned if key in changes and key not in chosen]
    return _keeping(job.config, stored, fixed, job.out)


def _fine_tuning_config(job: Job, stored: Config) -> Config:
    changes, given = differences(stored, job.config), given_keys(job.overrides)
    fixed = [key for key in changes if key.startswith("model.") and key not in FREE_IN_FINE_TUNING]
    if refused := [changes[key] for key in fixed if key in given]:
        cause = f"fine-tuning cannot change the kind of model: {'; '.join(refused)}."
        raise NmtError(cause, "Leave that out.", option="set")
    return _keeping(job.config, stored, fixed, job.init_from or job.out)


def _keeping(config: Config, stored: Config, keys: Sequence[str], owner: Path) -> Config:
    """What cannot change comes from the run or model itself, so that a shipped config is free to improve."""
    values = flatten(stored.model_dump())
    kept = {key: values[key] for key in keys}
    if kept:
        settings = ", ".join(f"{key}={value}" for key, value in kept.items())
        logger.warning("%s keeps its own %s, whatever the config says.", owner, settings)
    return with_values(config, kept)


def fresh_start(config: Config, data: TrainingData) -> Start:
    network = build_network(config, data.corpus.tokenizer)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.training.seed)
        initialise(network, torch.from_numpy(data.piece_counts))
    network.output.restrict(_predictable(config, data))
    return Start(weights_of(network), Progress(), data.longest_source, data.conventions)


def _fine_tuning_start(config: Config, data: TrainingData, model: StoredModel, path: Path) -> Start:
    corpus = data.corpus
    if model.tokenizer.fingerprint != corpus.tokenizer.fingerprint:
        raise NmtError(
            f"{corpus.folder} was prepared with another tokenizer than {path}'s, so its ids mean other pieces.",
            f"Prepare it again with `tokenizer_from={path}`.",
        )
    network = network_of(model)
    output = network.output
    new = _predictable(config, data) & ~output.predictable
    # A piece that leaves the shared class has an untrained row; start it as rare as it was.
    output.bias[new] = output.bias[0] - output.log_sharers()
    output.restrict(output.predictable | new)
    longest_source = max(data.longest_source, model.facts.longest_source)
    source, target = map(Conventions.after, data.conventions, model.conventions)
    return Start(weights_of(network), Progress(), longest_source, (source, target))


def _resumed_start(config: Config, corpus: PreparedCorpus, checkpoint: Checkpoint, run: Path) -> Start:
    model, facts = checkpoint.model, checkpoint.model.facts
    if facts.corpus_fingerprint != corpus.fingerprint:
        same_pieces = model.tokenizer.fingerprint == corpus.tokenizer.fingerprint
        other = "other text" if same_pieces else "another tokenizer"
        sizes = f"{facts.pairs.get('train')} training pairs then, {corpus.manifest['pairs']['train']} now"
        raise NmtError(
            f"{run} cannot be resumed: the corpus in {corpus.folder} has {other} ({sizes}).", _RESTORE
        )
    for text in differences(model.config, config).values():
        logger.info("changed since the checkpoint: %s", text)
    weights = weights_of(network_of(model))
    return Start(
        weights, checkpoint.progress, facts.longest_source, model.stored_conventions, checkpoint.trainer
    )


def _predictable(config: Config, data: TrainingData) -> Tensor:
    seen = torch.from_numpy(data.piece_counts > 0)
    if config.training.made_pairs:
        seen[data.corpus.tokenizer.target.symbols] = True
    # Subword sampling makes targets of pieces that the usual segmentation never uses.
    everything = config.model.output_vocabulary == "all" or config.training.samples_targets
    return torch.ones_like(seen) if everything else seen
