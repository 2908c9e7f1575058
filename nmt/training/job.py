"""`nmt train`: check everything, find the starting point, and run the loop."""

import logging
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from nmt.checkpoint import ModelFacts, StoredModel, build_network, set_weights
from nmt.config import Config
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.fast.shortlist import build_shortlist
from nmt.training.data import Place, TrainingData, made_ahead
from nmt.training.learner import Learner, is_lack_of_memory
from nmt.training.loop import Loop
from nmt.training.ranks import Ranks, join_ranks
from nmt.training.recorder import Recorder
from nmt.training.run_folder import RunFolder
from nmt.training.signals import StopRequests
from nmt.training.softmax import SoftmaxChooser
from nmt.training.start import Start, differences, fine_tuning_start, fresh_start, resumed_start
from nmt.training.validation import Validator

logger = logging.getLogger(__name__)

LARGEST_USUAL_L2_PENALTY = 0.01

# By default validation comes after an epoch's worth of steps, kept within these.
FEWEST_STEPS_BETWEEN_VALIDATIONS, MOST_STEPS_BETWEEN_VALIDATIONS = 250, 5000


@dataclass(frozen=True)
class Job:
    config: Config
    data: Path
    out: Path
    device: str = "auto"
    resume: bool = False
    force: bool = False
    init_from: Path | None = None


def train(job: Job) -> int:
    """Gives 0 when the run is finished, or the number of the signal that paused it."""
    with join_ranks(job.device) as ranks, ExitStack() as resources:
        if not ranks.leads:
            logging.getLogger("nmt").setLevel(logging.ERROR)
        data = TrainingData(PreparedCorpus.open(job.data), job.config.training)
        _check_same_job(job, data, ranks)
        folder = RunFolder(job.out)
        if ranks.leads:
            resources.enter_context(folder.locked(resume=job.resume, force=job.force))
        try:
            start = ranks.from_leader(_find_start(job, data, folder) if ranks.leads else None)
            if start is None:
                return 0
            return _run(job, ranks, data, folder, start, resources)
        except (RuntimeError, MemoryError) as error:
            if is_lack_of_memory(error):
                raise NmtError(
                    "too little memory for this model. Lower model.hidden_size or model.layers."
                ) from None
            raise
        except OSError as error:
            if error.filename and not Path(error.filename).resolve().is_relative_to(job.out.resolve()):
                raise
            raise NmtError(
                f"could not write to {job.out}: {error.strerror or error}. Its checkpoints from before are "
                "whole; mend that, then add --resume."
            ) from None


def _check_same_job(job: Job, data: TrainingData, ranks: Ranks) -> None:
    config, fingerprint = ranks.from_leader((job.config, data.corpus.fingerprint))
    if fingerprint != data.corpus.fingerprint:
        raise NmtError(f"rank {ranks.rank} has another corpus in {job.data} than rank 0. Copy the same one.")
    if changes := differences(config, job.config):
        raise NmtError(f"rank {ranks.rank} has another config than rank 0: {'; '.join(changes.values())}.")


def _find_start(job: Job, data: TrainingData, folder: RunFolder) -> Start | None:
    """None if there is nothing left to do."""
    config = job.config
    checkpoint = folder.newest_checkpoint() if job.resume else None
    if checkpoint is None:
        if job.init_from and job.init_from.resolve().is_relative_to(job.out.resolve()):
            raise NmtError(
                f"--init-from {job.init_from} would be overwritten by this run. Name another --out."
            )
        return fine_tuning_start(config, data, job.init_from) if job.init_from else fresh_start(config, data)
    start = resumed_start(config, data.corpus, checkpoint, job.out)
    step = start.progress.step
    if start.progress.spent(config) >= 1:
        logger.info(
            "Nothing left to do: %s spent its budget at step %d. A larger one extends it.", job.out, step
        )
    elif start.progress.out_of_patience(config):
        logger.info(
            "Nothing left to do: %s stopped early at step %d. Raise validation.patience.", job.out, step
        )
    else:
        logger.info("resuming %s from step %d", job.out, step)
        return start
    return None


def _run(
    job: Job, ranks: Ranks, data: TrainingData, folder: RunFolder, start: Start, resources: ExitStack
) -> int:
    config, corpus, progress = job.config, data.corpus, start.progress
    network = build_network(config, corpus.tokenizer)
    set_weights(network, start.weights)
    start.weights.clear()
    learner = Learner(network.to(ranks.device), config, ranks)
    if start.learner:
        learner.restore(start.learner)
    validator = Validator(corpus, config.validation) if config.validation.enabled else None
    if validator and not len(validator.scored):
        logger.warning("%s has no validation pairs, so the last checkpoint will stand for the best", job.data)
        validator = None
    validate_every = _steps_between_validations(config, data, ranks) if validator else None

    place = Place(*progress.place)
    chooser = SoftmaxChooser(network.output, data.piece_counts, config.training.sampled_softmax)
    for number in data.largest_batches(place.epoch):
        learner.rehearse(data.piece(place.epoch, number, chooser))
    learner.share_gradients()

    requests = resources.enter_context(StopRequests())
    recorder = None
    if ranks.leads:
        recorder = Recorder(folder, _stored_model(learner, data, start), learner, validator)
        folder.begin(config, corpus, progress)
        _introduce(learner, data)
        recorder.open(progress)
        resources.callback(recorder.close)
    steps = data.steps(place, chooser, ranks.rank, ranks.count)
    if ranks.device.type != "cpu":
        steps = made_ahead(steps, pin=ranks.device.type == "cuda")
    with closing(steps):
        signal = Loop(learner, progress, recorder, validate_every).run(steps, requests)
    ranks.from_leader(None)  # no rank leaves before the last checkpoint is safe
    if not signal:
        best = f"; its best checkpoint is {progress.best[0][0]}" if progress.best else ""
        logger.info(
            "finished %s after %d steps and %.1f minutes%s",
            job.out,
            progress.step,
            progress.seconds / 60,
            best,
        )
    return signal


def _steps_between_validations(config: Config, data: TrainingData, ranks: Ranks) -> int:
    if config.validation.every:
        return config.validation.every
    epoch = -(-data.batches_in_plain_epoch() // (ranks.count * config.training.accumulate))
    return min(max(epoch, FEWEST_STEPS_BETWEEN_VALIDATIONS), MOST_STEPS_BETWEEN_VALIDATIONS)


def _stored_model(learner: Learner, data: TrainingData, start: Start) -> StoredModel:
    corpus = data.corpus
    facts = ModelFacts(
        step=start.progress.step,
        corpus_fingerprint=corpus.fingerprint,
        pairs=corpus.manifest["pairs"],
        longest_source=start.longest_source,
        length_ratio=data.length_ratio,
    )
    shortlist = build_shortlist(data.pairs, corpus.tokenizer)
    return StoredModel(learner.config, learner.published, corpus.tokenizer, facts, shortlist)


def _introduce(learner: Learner, data: TrainingData) -> None:
    ranks, weights = learner.ranks, sum(parameter.numel() for parameter in learner.parameters)
    processes = f" in {ranks.count} processes" if ranks.count > 1 else ""
    precision = str(learner.engine.dtype).removeprefix("torch.")
    logger.info(
        f"training {weights:,} weights on {len(data.usable):,} pairs, {precision} on {ranks.device}{processes}"
    )
    logger.info("engine: %s", learner.engine.description)
    if left_out := len(data.pairs) - len(data.usable):
        logger.warning("%d pairs are longer than training.max_length and are left out", left_out)
    optimizer = learner.config.optimizer
    # The shipped configs' decay is AdamW's, and is inherited unnoticed when only the name is changed.
    if optimizer.name != "adamw" and optimizer.weight_decay > LARGEST_USUAL_L2_PENALTY:
        logger.warning(
            f"with {optimizer.name}, optimizer.weight_decay is an L2 penalty, and {optimizer.weight_decay} "
            "is enough to stop the model from learning. Try --set optimizer.weight_decay=0."
        )
