"""Where a run's weights come from: its own last checkpoint, another model, a teacher, or chance."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nmt.backends.devices import gpu_bytes
from nmt.backends.weights import arrays_of, build_network, network_of
from nmt.config import Config
from nmt.config.automatic import Chooser
from nmt.config.loading import differences, with_values
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.initialise import initialise
from nmt.store import load_model
from nmt.store.model import EMBEDDINGS, ModelDirection, StoredModel
from nmt.text.conventions import Conventions
from nmt.text.languages import Direction, best_matches
from nmt.training.augment.distillation import distil
from nmt.training.curriculum import Curriculum
from nmt.training.data.direction import DirectionData
from nmt.training.job import Job
from nmt.training.kept_settings import RESTORE, fine_tuning_config, resumed_config
from nmt.training.progress import Progress
from nmt.training.run_folder import Checkpoint, ModelPairs, RunFolder
from nmt.training.shortlist import build_shortlist

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """Rank 0 finds it and sends it to the others, so they need not see the run folder."""

    config: Config
    resumed: StoredModel | None = None
    parent: StoredModel | None = None  # to be fine-tuned
    update_state: dict[str, Any] | None = None
    progress: Progress = field(default_factory=Progress)
    written: ModelPairs = field(default_factory=ModelPairs)


def find_origin(job: Job, corpus: PreparedCorpus, folder: RunFolder, device: torch.device) -> Origin:
    chooser = Chooser(job.config, job.automatic, corpus.size, gpu_bytes(device))
    job = replace(job, config=with_values(job.config, chooser.values()))
    checkpoint = folder.newest_checkpoint() if job.resume else None
    if checkpoint and (checkpoint.progress.step or checkpoint.written.distilled):
        return _resuming(job, corpus, checkpoint)

    parent = None
    if checkpoint:  # a fine-tuning that had saved only the model that it began with
        parent = checkpoint.model
    elif job.init_from:
        _check_outside_run(job.init_from, job, "init_from")
        parent = load_model(job.init_from)
    config = job.config
    if parent:
        config = fine_tuning_config(job, parent.config)
        _check_parent(parent, corpus, job.init_from or job.out)
    elif reason := chooser.held_back():
        logger.info(reason)

    for teacher in job.teachers:
        _check_outside_run(teacher, job, "teacher")
    distilled = distil(job.teachers, corpus, str(device)) if job.teachers else {}
    return Origin(config, parent=parent, written=ModelPairs(distilled=distilled))


def _resuming(job: Job, corpus: PreparedCorpus, checkpoint: Checkpoint) -> Origin:
    model = checkpoint.model
    config = resumed_config(job, model.config)
    refusal = f"{job.out} cannot be resumed"
    if job.teachers and not checkpoint.written.distilled:
        raise NmtError(f"{refusal}: it began without a teacher.", RESTORE)
    if model.corpus_fingerprint != corpus.fingerprint:
        other = (
            "other text"
            if model.tokenizer.fingerprint == corpus.tokenizer.fingerprint
            else "another tokenizer"
        )
        sizes = f"{model.pairs.get('train')} training pairs then, {corpus.manifest['pairs']['train']} now"
        raise NmtError(f"{refusal}: the corpus in {corpus.folder} has {other} ({sizes}).", RESTORE)
    for text in differences(model.config, config).values():
        logger.info("changed since the checkpoint: %s", text)
    return Origin(config, model, None, checkpoint.update_state, checkpoint.progress, checkpoint.written)


def _check_outside_run(model: Path, job: Job, option: str) -> None:
    if model.resolve().is_relative_to(job.out.resolve()):
        raise NmtError(f"{model} would be overwritten by this run.", "Name another `out`.", option=option)


def _check_parent(parent: StoredModel, corpus: PreparedCorpus, path: Path) -> None:
    if parent.tokenizer.fingerprint != corpus.tokenizer.fingerprint:
        raise NmtError(
            f"{corpus.folder} was prepared with another tokenizer than {path}'s, so its ids mean other pieces.",
            f"Prepare it again with `tokenizer_from={path}`.",
        )
    parent.check_not_onnx()


def first_model(origin: Origin, curriculum: Curriculum) -> StoredModel:
    """The model that takes the run's next step."""
    if origin.resumed:
        return replace(origin.resumed.with_measured({}), config=origin.config)

    config, corpus = origin.config, curriculum.corpus
    directions = [_new_direction(each, config, curriculum) for each in curriculum.offered]
    every_direction = [_predictable(each, config, curriculum) for each in curriculum.directions]
    predictable = torch.from_numpy(np.any(every_direction, axis=0))
    if origin.parent:
        parent = as_parent(origin.parent, curriculum)
        directions = list(map(_remembering, directions, parent.directions))
        network = network_of(parent)
        output = network.output
        # A piece that leaves the shared class has an untrained row; start it as rare as it was.
        output.bias[predictable & ~output.predictable] = output.bias[0] - output.log_sharers()
        predictable |= output.predictable
    else:
        network = build_network(config, corpus.tokenizer).requires_grad_(False)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.training.seed)
            initialise(network, torch.from_numpy(curriculum.target_counts))
    network.output.restrict(predictable)
    is_student = bool(origin.written.distilled)
    return StoredModel(
        config, corpus.tokenizer, arrays_of(network), directions, corpus.fingerprint, 0, is_student
    )


def _new_direction(data: DirectionData, config: Config, curriculum: Curriculum) -> ModelDirection:
    tokenizer = data.corpus.tokenizer
    return ModelDirection(
        data.languages,
        data.start_token,
        data.corpus.pairs,
        data.longest_source,
        data.length_ratio,
        data.conventions,
        read=data.pairs.source.counts(len(tokenizer.source)) > 0,
        predictable=_predictable(data, config, curriculum),
        shortlist=build_shortlist(data.pairs, tokenizer),
    )


def _predictable(data: DirectionData, config: Config, curriculum: Curriculum) -> np.ndarray:
    # Subword sampling makes targets of pieces that the usual segmentation never uses.
    everything = config.model.output_vocabulary == "all" or config.training.samples_targets
    return curriculum.targets_of(data) | everything


def _remembering(new: ModelDirection, earlier: ModelDirection) -> ModelDirection:
    """A fine-tuned model still knows what it learnt before."""
    source, target = map(Conventions.after, new.conventions, earlier.conventions)
    return replace(
        new,
        longest_source=max(new.longest_source, earlier.longest_source),
        conventions=(source, target),
        read=new.read | earlier.read,
        predictable=new.predictable | earlier.predictable,
    )


def as_parent(model: StoredModel, curriculum: Curriculum) -> StoredModel:
    """The model to be fine-tuned, with the corpus's directions in place of the nearest of its own."""
    embeddings = model.weights[EMBEDDINGS].copy()
    directions = []
    for data in curriculum.directions:
        nearest = _nearest(model, data.languages)
        if nearest:  # the corpus may ask for that language by another token
            embeddings[data.start_token] = model.weights[EMBEDDINGS][nearest.start_token]
        own = {"languages": data.languages, "start_token": data.start_token, "pairs": data.corpus.pairs}
        directions.append(replace(nearest or model.first, **own))  # type: ignore[arg-type]
    return replace(
        model,
        weights={**model.weights, EMBEDDINGS: embeddings},
        directions=directions[: len(curriculum.offered)],
        corpus_fingerprint=curriculum.corpus.fingerprint,
        step=0,
    ).with_measured({})


def _nearest(model: StoredModel, languages: Direction) -> ModelDirection | None:
    """One that writes the same language, and if possible reads the same too."""
    targets = [each.languages.target for each in model.directions]
    writers = [model.directions[place] for place in best_matches(languages.target, targets)]
    readers = best_matches(languages.source, [each.languages.source for each in writers])
    return writers[readers[0] if readers else 0] if writers else None
