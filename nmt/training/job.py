"""A training job: check everything, find the starting point, and run the loop."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from nmt.backends.devices import rnn_precision
from nmt.backends.weights import build_network, set_weights
from nmt.config import Config
from nmt.config.loading import differences, flatten
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError, explaining_lack_of_memory, import_extra
from nmt.model.dropout import keeping_generator
from nmt.store.model import PREDICTABLE, ModelFacts, StoredModel
from nmt.training.data import TrainingData
from nmt.training.metrics import MetricsLog
from nmt.training.packing import Packer
from nmt.training.phases import mean_epoch, run_phases
from nmt.training.progress import Place, Progress
from nmt.training.ranks import Ranks, join_ranks, own_device
from nmt.training.recorder import Recorder
from nmt.training.replay import make_update
from nmt.training.run_folder import RunFolder, step_of
from nmt.training.shortlist import build_shortlist
from nmt.training.signals import stop_requests
from nmt.training.softmax import SoftmaxSampler
from nmt.training.start import Job, Start, as_parent, find_distilled, find_origin, find_start
from nmt.training.trainer import Trainer
from nmt.training.update import Update
from nmt.training.validation import Validator

logger = logging.getLogger(__name__)

TIMED_SECONDS = 3.0  # by `estimate`, whose first two steps only warm up
# By default validation comes after an epoch's worth of steps, kept within these.
FEWEST_STEPS_BETWEEN_VALIDATIONS, MOST_STEPS_BETWEEN_VALIDATIONS = 250, 5000
TRAINED_FOR_A_VALIDATED_PAIR = 25  # at least, or a small corpus would spend its time on validation


def train(job: Job) -> int:
    """Gives 0 when the run is finished, or the number of the signal that paused it."""
    with _computing(job) as device, join_ranks(device) as ranks, ExitStack() as resources:
        if not ranks.is_main:
            ours = logging.getLogger("nmt")
            resources.callback(ours.setLevel, ours.level)
            ours.setLevel(logging.ERROR)
        corpus = PreparedCorpus.open(job.data)
        _check_same_job(job, corpus, ranks)
        folder = RunFolder(job.out)
        if ranks.is_main:
            resources.enter_context(folder.locked(resume=job.resume, force=job.force))
        try:
            return _run(job, corpus, folder, ranks, resources)
        except OSError as error:
            if error.filename and not Path(error.filename).resolve().is_relative_to(job.out.resolve()):
                raise
            fix = "Its checkpoints from before are whole. Fix that, then add `resume`."
            raise NmtError(f"could not write to {job.out}: {error.strerror or error}.", fix) from None


def estimate(job: Job) -> dict[str, float]:
    """What the whole run would take, from timing a few steps. Nothing is written."""
    corpus = PreparedCorpus.open(job.data)
    with _computing(job) as device:
        origin, config = find_origin(replace(job, resume=False), RunFolder(job.out), corpus, device)
        _show_chosen(job, config)
        training = config.training
        data = TrainingData(corpus, training)
        update = _update(config, data, find_start(job, config, data, origin), Ranks(device))
        steps = data.steps(Place(), _packer(update, data), 0, 1)
        times = [time.perf_counter()]
        while len(times) < 4 or (times[-1] - times[0] < TIMED_SECONDS and len(times) < 100):
            update(next(steps), 0, 0.0, training.teacher_forcing)
            update.take_tally()  # waits for a GPU
            times.append(time.perf_counter())
    step_seconds = (times[-1] - times[2]) / (len(times) - 3)
    per_epoch = math.ceil(mean_epoch(data) * len(data.epoch(0).plan) / training.accumulate)
    by_epochs = (training.epochs or math.inf) * per_epoch
    by_minutes = (training.max_minutes or math.inf) * 60 / step_seconds
    total = math.ceil(min(training.max_steps or math.inf, by_epochs, by_minutes))
    return {
        "weights": sum(parameter.numel() for parameter in update.parameters),
        "pairs": data.usable_pairs,
        "steps": total,
        "epochs": round(total / per_epoch, 1),
        "minutes": round(total * step_seconds / 60, 1),
    }


@contextmanager
def _computing(job: Job) -> Iterator[torch.device]:
    """What training needs of torch's settings. They are the caller's, so each is put back."""
    too_large = "too little memory for this model. Lower model.hidden_size or model.layers."
    precision = rnn_precision(tf32=job.config.training.precision != "float32")
    with (
        own_device(job.device) as device,
        explaining_lack_of_memory(too_large),
        torch.enable_grad(),
        precision,
        keeping_generator(device),
    ):
        yield device


def _run(job: Job, corpus: PreparedCorpus, folder: RunFolder, ranks: Ranks, resources: ExitStack) -> int:
    origin, config = find_origin(job, folder, corpus, ranks.device) if ranks.is_main else (None, job.config)
    config = ranks.from_main(config)
    distilled = ranks.from_main(find_distilled(job, corpus, origin, ranks.device) if ranks.is_main else None)
    data = TrainingData(corpus, config.training, ahead=ranks.device.type != "cpu", distilled=distilled)
    start = ranks.from_main(find_start(job, config, data, origin) if ranks.is_main else None)
    assert start is not None
    progress = start.progress
    if progress.spent(config) >= 1:
        is_by_epochs = Place(*progress.place).epochs_done >= (config.training.epochs or math.inf)
        larger = "A larger training.epochs" if is_by_epochs else "A larger one"
        logger.info(
            f"Nothing left to do: {job.out} spent its budget at step {progress.step}. {larger} extends it."
        )
        return 0
    if progress.out_of_patience(config):
        logger.info(
            f"Nothing left to do: {job.out} stopped early at step {progress.step}. Raise validation.patience."
        )
        return 0

    update = _update(config, data, start, ranks)
    validator = _validator(corpus, config, ranks)
    validate_every = _steps_between_validations(config, data, validator, ranks) if validator else None
    packer = _packer(update, data)
    update.rehearse(packer.largest(data.epoch(progress.place[0])), config.training.teacher_forcing)

    stop_signal = resources.enter_context(stop_requests())
    recorder = None
    if ranks.is_main:
        model = _stored_model(config, data, start)
        if config.training.tensorboard:  # its absence must show before an earlier run is replaced
            import_extra("torch.utils.tensorboard", "tensorboard")
        folder.begin(config, corpus, progress)
        _introduce(job, update, data, progress)
        metrics = resources.enter_context(closing(MetricsLog(folder, config, progress)))
        recorder = Recorder(folder, model, update, validator, metrics, start.back_translated, data.distilled)
        if isinstance(origin, StoredModel):
            recorder.record_start(as_parent(origin, data, job), progress)
        elif origin and validator and origin.model.config != config and not origin.model.facts.scores:
            # The new settings may ruin these weights, so they compete first.
            recorder.record(progress, 0.0, log=False, validate=True, save=True)
        if distilled and not progress.step:  # so that a killed run need not ask its teacher again
            recorder.record(progress, 0.0, log=False, validate=False, save=True)
    del origin  # it holds a copy of the weights

    signal = run_phases(Trainer(update), data, packer, start, recorder, validate_every, stop_signal)
    ranks.from_main(None)  # no rank leaves before the last checkpoint is safe
    if not signal:
        _conclude(job, progress)
    return signal


def _check_same_job(job: Job, corpus: PreparedCorpus, ranks: Ranks) -> None:
    config, fingerprint = ranks.from_main((job.config, corpus.fingerprint))
    if fingerprint != corpus.fingerprint:
        raise NmtError(
            f"rank {ranks.rank} has another corpus in {job.data} than rank 0.", "Copy the same one."
        )
    if changes := differences(config, job.config):
        raise NmtError(f"rank {ranks.rank} has another config than rank 0: {'; '.join(changes.values())}.")


def _update(config: Config, data: TrainingData, start: Start, ranks: Ranks) -> Update:
    network = build_network(config, data.corpus.tokenizer)
    set_weights(network, start.weights)
    start.weights.clear()
    return make_update(network.to(ranks.device), config, ranks, start.trainer)


def _packer(update: Update, data: TrainingData) -> Packer:
    sampler = SoftmaxSampler(update.network.output, data.piece_counts, data.config.sampled_softmax)
    return Packer(data.config, None if update.engine.pads else sampler)


def _validator(corpus: PreparedCorpus, config: Config, ranks: Ranks) -> Validator | None:
    if not config.validation.enabled:
        return None
    validator = Validator(corpus, config.validation, str(ranks.device))
    if not validator.sets:
        logger.warning(
            "%s has no validation pairs, so the last checkpoint will stand for the best", corpus.folder
        )
        return None
    return validator


def _steps_between_validations(config: Config, data: TrainingData, validator: Validator, ranks: Ranks) -> int:
    if config.validation.every:
        return config.validation.every
    validated = sum(len(each.pairs) for each in validator.sets.values())
    epochs = max(
        1, TRAINED_FOR_A_VALIDATED_PAIR * validated / sum(len(each.usable) for each in data.directions)
    )
    steps = math.ceil(epochs * data.batches_in_plain_epoch() / (ranks.count * config.training.accumulate))
    return min(max(steps, FEWEST_STEPS_BETWEEN_VALIDATIONS), MOST_STEPS_BETWEEN_VALIDATIONS)


def _stored_model(config: Config, data: TrainingData, start: Start) -> StoredModel:
    """All but the weights, which each checkpoint fills in."""
    corpus, models = data.corpus, []
    for each, learned in zip(data.offered, start.learned, strict=True):
        facts = ModelFacts(
            step=start.progress.step,
            corpus_fingerprint=corpus.fingerprint,
            pairs=each.corpus.pairs,
            longest_source=learned.longest_source,
            length_ratio=each.length_ratio,
            distilled=bool(data.distilled),
        )
        shortlist = build_shortlist(each.pairs, corpus.tokenizer)
        if not corpus.layout.is_plain:
            shortlist["read"] = each.source_pieces
        weights = {PREDICTABLE: learned.predictable}
        models.append(
            StoredModel(
                config, weights, corpus.tokenizer, each.direction, facts, shortlist, None, learned.conventions
            )
        )
    if corpus.layout.is_plain:
        return models[0]
    facts = models[0].facts.model_copy(update={"pairs": corpus.manifest["pairs"]})
    return StoredModel.joining(models, [each.start for each in data.offered], facts)


def _introduce(job: Job, update: Update, data: TrainingData, progress: Progress) -> None:
    if progress.step:
        logger.info("resuming %s from step %d", job.out, progress.step)
    weights = sum(parameter.numel() for parameter in update.parameters)
    where = f"{update.precision} on {update.ranks.device}"
    if update.ranks.count > 1:
        where += f" in {update.ranks.count} processes"
    logger.info(f"training {weights:,} weights on {data.usable_pairs:,} pairs, {where}")
    logger.info("engine: %s", update.engine.description)
    _show_chosen(job, update.config)
    if left_out := sum(len(each.pairs) for each in data.offered) - data.usable_pairs:
        logger.warning("%d pairs are longer than training.max_length and are left out", left_out)


def _show_chosen(job: Job, config: Config) -> None:
    values = flatten(config.model_dump())
    if chosen := [f"{key}={values[key]}" for key in job.automatic if values[key]]:
        logger.info("chosen for this corpus, budget and device: %s", ", ".join(chosen))


def _conclude(job: Job, progress: Progress) -> None:
    summary = f"finished {job.out} after {progress.step} steps and {progress.seconds / 60:.1f} minutes"
    if not progress.best:
        logger.info(summary)
        return
    best, _ = progress.best[0]
    logger.info(f"{summary}; its best checkpoint is {best}")
    if step_of(best) == 0:
        logger.warning(
            "No checkpoint validated better than the model that the run began with, so the run stands for that "
            "model. A lower optimizer.learning_rate may do better."
        )
