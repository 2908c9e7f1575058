"""Where a run starts from: fresh weights, another model's, or its own last checkpoint."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.backends.weights import build_network, network_of, weights_of
from nmt.config import Config
from nmt.config.loading import TUNED_FOR_AN_OPTIMIZER, differences, fitted, flatten, given_keys, with_values
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.initialise import initialise
from nmt.model.state import is_card
from nmt.store import load_model
from nmt.store.model import EMBEDDINGS, StoredModel
from nmt.text.conventions import Conventions
from nmt.text.languages import best_matches
from nmt.tokenizer import BOS
from nmt.training.data import Synthetic, TrainingData
from nmt.training.direction import DirectionData
from nmt.training.distillation import distil
from nmt.training.progress import Progress
from nmt.training.run_folder import Checkpoint, RunFolder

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
    teachers: Sequence[Path] = ()
    overrides: Sequence[str] = ()  # the key=value settings that were put into `config`
    automatic: Sequence[str] = ()  # the keys of `config` that follow the corpus and the budget


@dataclass(frozen=True)
class Start:
    """Rank 0 makes this and sends it to the others, so they need not see the run folder."""

    weights: dict[str, Tensor]
    progress: Progress
    learned: list["Learned"]  # for each direction that the model offers
    trainer: dict[str, Any] | None = None
    back_translated: Synthetic = field(default_factory=dict)


class Learned(NamedTuple):
    """What a model knows of one direction's text, from this corpus and any that it was trained on before."""

    longest_source: int
    conventions: tuple[Conventions, Conventions] | None
    predictable: np.ndarray


def find_origin(
    job: Job, folder: RunFolder, corpus: PreparedCorpus, device: torch.device
) -> tuple[Origin, Config]:
    """With the config that goes with it."""
    job = replace(job, config=fitted(job.config, job.automatic, corpus.size, is_card(device)))
    checkpoint = folder.newest_checkpoint() if job.resume else None
    if checkpoint and (checkpoint.progress.step > 0 or checkpoint.distilled):
        return checkpoint, _resumed_config(job, checkpoint.model.config)
    if checkpoint:  # a fine-tuning that had saved only the model that it began with
        model = checkpoint.model
    elif not job.init_from:
        return None, job.config
    else:
        _check_outside_run(job.init_from, job, "init_from")
        model = load_model(job.init_from)
    return model, _fine_tuning_config(job, model.config)


def find_distilled(job: Job, corpus: PreparedCorpus, origin: Origin, device: torch.device) -> Synthetic:
    """A resumed student has its teacher's translations in its checkpoint."""
    if isinstance(origin, Checkpoint):
        if job.teachers and not origin.distilled:
            raise NmtError(f"{job.out} cannot be resumed: it began without a teacher.", _RESTORE)
        return origin.distilled
    for teacher in job.teachers:
        _check_outside_run(teacher, job, "teacher")
    return distil(job.teachers, corpus, str(device)) if job.teachers else {}


def _check_outside_run(model: Path, job: Job, option: str) -> None:
    if model.resolve().is_relative_to(job.out.resolve()):
        raise NmtError(f"{model} would be overwritten by this run.", "Name another `out`.", option=option)


def find_start(job: Job, config: Config, data: TrainingData, origin: Origin) -> Start:
    if isinstance(origin, Checkpoint):
        return _resumed_start(config, data.corpus, origin, job.out)
    if origin:
        return _fine_tuning_start(config, data, as_parent(origin, data, job))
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
    # What was chosen stays, whatever this release would choose. Only another budget changes the length.
    has_same_budget = not changes.keys() & {"training.max_steps", "training.max_minutes"}
    fixed += [key for key in job.automatic if key != "training.epochs" or has_same_budget]
    if "training.batch_tokens" in job.automatic:  # the run may have had the other kind of size
        fixed.append("training.batch_sentences")
    return _keeping(job, stored, fixed, job.out)


def _fine_tuning_config(job: Job, stored: Config) -> Config:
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


def fresh_start(config: Config, data: TrainingData) -> Start:
    network = build_network(config, data.corpus.tokenizer)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.training.seed)
        initialise(network, torch.from_numpy(data.piece_counts))
    network.output.restrict(_all_predictable(config, data))
    learned = [
        Learned(each.longest_source, each.conventions, _predictable(config, each)) for each in data.offered
    ]
    return Start(weights_of(network), Progress(), learned)


def as_parent(model: StoredModel, data: TrainingData, job: Job) -> StoredModel:
    """The model to be fine-tuned, with the corpus's directions in place of its own."""
    corpus, path = data.corpus, job.init_from or job.out
    if model.tokenizer.fingerprint != corpus.tokenizer.fingerprint:
        raise NmtError(
            f"{corpus.folder} was prepared with another tokenizer than {path}'s, so its ids mean other pieces.",
            f"Prepare it again with `tokenizer_from={path}`.",
        )
    model.check_not_onnx()
    known = model.each_direction()
    embeddings = model.weights[EMBEDDINGS].copy()
    parents = []
    for each in data.directions:
        source, target = each.direction
        writers = [known[place] for place in best_matches(target, [one.direction.target for one in known])]
        readers = [
            writers[place] for place in best_matches(source, [one.direction.source for one in writers])
        ]
        nearest = (readers or writers or known)[0]
        if writers:
            embeddings[each.start] = nearest.weights[EMBEDDINGS][BOS]
        facts = nearest.facts.model_copy(
            update={"corpus_fingerprint": corpus.fingerprint, "pairs": each.corpus.pairs}
        )
        parents.append(replace(nearest, direction=each.direction, facts=facts, is_part=False))
    if corpus.layout.is_plain:
        return parents[0]
    facts = parents[0].facts.model_copy(update={"pairs": corpus.manifest["pairs"]})
    joined = StoredModel.joining(parents[: len(data.offered)], [each.start for each in data.offered], facts)
    return replace(joined, weights={**model.weights, EMBEDDINGS: embeddings})


def _fine_tuning_start(config: Config, data: TrainingData, parent: StoredModel) -> Start:
    network = network_of(parent)
    output = network.output
    new = _all_predictable(config, data) & ~output.predictable
    # A piece that leaves the shared class has an untrained row; start it as rare as it was.
    output.bias[new] = output.bias[0] - output.log_sharers()
    output.restrict(output.predictable | new)
    learned = []
    for each, earlier in zip(data.offered, parent.each_direction(), strict=True):
        longest_source = max(each.longest_source, earlier.facts.longest_source)
        source, target = map(Conventions.after, each.conventions, earlier.conventions)
        learned.append(
            Learned(longest_source, (source, target), _predictable(config, each) | earlier.predictable)
        )
    return Start(weights_of(network), Progress(), learned)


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
    learned = [
        Learned(each.facts.longest_source, each.stored_conventions, each.predictable)
        for each in model.each_direction()
    ]
    return Start(weights, checkpoint.progress, learned, checkpoint.trainer, checkpoint.back_translated)


def _predictable(config: Config, data: DirectionData) -> np.ndarray:
    # Subword sampling makes targets of pieces that the usual segmentation never uses.
    everything = config.model.output_vocabulary == "all" or config.training.samples_targets
    return np.ones_like(data.predictable) if everything else data.predictable


def _all_predictable(config: Config, data: TrainingData) -> Tensor:
    return torch.from_numpy(np.any([_predictable(config, each) for each in data.directions], axis=0))
