"""`nmt train`: check everything, find the starting point, and run the loop."""

import logging
import math
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType

from nmt.backends.devices import choose_device
from nmt.backends.weights import build_network, set_weights
from nmt.config import Config
from nmt.config.loading import differences
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError, explaining_lack_of_memory
from nmt.store import ModelFacts, StoredModel, load_model
from nmt.training.data import Place, SoftmaxSampler, TrainingData, prefetch
from nmt.training.ranks import Ranks, join_ranks
from nmt.training.recorder import Recorder, Validator
from nmt.training.run_folder import Checkpoint, RunFolder
from nmt.training.shortlist import build_shortlist
from nmt.training.start import (
    Start,
    fine_tuning_config,
    fine_tuning_start,
    fresh_start,
    resumed_config,
    resumed_start,
)
from nmt.training.trainer import Trainer

logger = logging.getLogger(__name__)

LARGEST_USUAL_L2_PENALTY = 0.01
TIMED_SECONDS = 3.0  # by --dry-run, whose first two steps only warm up

# By default validation comes after an epoch's worth of steps, kept within these.
FEWEST_STEPS_BETWEEN_VALIDATIONS, MOST_STEPS_BETWEEN_VALIDATIONS = 250, 5000

# Job runners send one signal twice, to the process and to its group; a person takes longer.
SECONDS_BEFORE_INSISTING = 2.0


@dataclass(frozen=True)
class Job:
    config: Config
    data: Path
    out: Path
    device: str = "auto"
    resume: bool = False
    force: bool = False
    init_from: Path | None = None
    overrides: Sequence[str] = ()  # what --set put into `config`


def train(job: Job) -> int:
    """Gives 0 when the run is finished, or the number of the signal that paused it."""
    too_large = "too little memory for this model. Lower model.hidden_size or model.layers."
    with join_ranks(job.device) as ranks, explaining_lack_of_memory(too_large), ExitStack() as resources:
        if not ranks.is_main:
            logging.getLogger("nmt").setLevel(logging.ERROR)
        corpus = PreparedCorpus.open(job.data)
        _check_same_job(job, corpus, ranks)
        folder = RunFolder(job.out)
        if ranks.is_main:
            resources.enter_context(folder.locked(resume=job.resume, force=job.force))
        try:
            origin, config = _find_origin(job, folder) if ranks.is_main else (None, job.config)
            job = replace(job, config=ranks.from_main(config))
            data = TrainingData(corpus, job.config.training, ahead=ranks.device.type != "cpu")
            start = ranks.from_main(_find_start(job, data, origin) if ranks.is_main else None)
            del origin  # it holds a copy of the weights
            if start is None:
                return 0
            return _run(job, ranks, data, folder, start, resources)
        except OSError as error:
            if error.filename and not Path(error.filename).resolve().is_relative_to(job.out.resolve()):
                raise
            raise NmtError(
                f"could not write to {job.out}: {error.strerror or error}. Its checkpoints from before are "
                "whole; mend that, then add --resume."
            ) from None


def estimate(job: Job) -> dict[str, float]:
    """What the whole run would take, from timing a few steps. Nothing is written."""
    origin, config = _find_origin(replace(job, resume=False), RunFolder(job.out))
    data, budget = TrainingData(PreparedCorpus.open(job.data), config.training), config.training
    start, ranks = _find_start(replace(job, config=config), data, origin), Ranks(choose_device(job.device))
    assert start is not None
    trainer = _trainer(config, data, start, ranks)
    steps = data.steps(
        Place(), SoftmaxSampler(trainer.network.output, data.piece_counts, budget.sampled_softmax), 0, 1
    )
    times = [time.perf_counter()]
    while len(times) < 4 or (times[-1] - times[0] < TIMED_SECONDS and len(times) < 100):
        trainer.update(next(steps), 0, 0.0, budget.teacher_forcing).tolist()  # waits for a GPU
        times.append(time.perf_counter())
    seconds, per_epoch = (
        (times[-1] - times[2]) / (len(times) - 3),
        -(-len(data.epoch(0).plan) // budget.accumulate),
    )
    limits = (
        budget.max_steps,
        budget.epochs and budget.epochs * per_epoch,
        budget.max_minutes and 60 * budget.max_minutes / seconds,
    )
    total = math.ceil(min(filter(None, limits)))
    return {
        "weights": sum(parameter.numel() for parameter in trainer.parameters),
        "pairs": len(data.usable),
        "steps": total,
        "epochs": round(total / per_epoch, 1),
        "minutes": round(total * seconds / 60, 1),
    }


def _trainer(config: Config, data: TrainingData, start: Start, ranks: Ranks) -> Trainer:
    network = build_network(config, data.corpus.tokenizer)
    set_weights(network, start.weights)
    start.weights.clear()
    trainer = Trainer(network.to(ranks.device), config, ranks)
    if start.trainer:
        trainer.restore(start.trainer)
    return trainer


def _check_same_job(job: Job, corpus: PreparedCorpus, ranks: Ranks) -> None:
    config, fingerprint = ranks.from_main((job.config, corpus.fingerprint))
    if fingerprint != corpus.fingerprint:
        raise NmtError(f"rank {ranks.rank} has another corpus in {job.data} than rank 0. Copy the same one.")
    if changes := differences(config, job.config):
        raise NmtError(f"rank {ranks.rank} has another config than rank 0: {'; '.join(changes.values())}.")


def _find_origin(job: Job, folder: RunFolder) -> tuple[Checkpoint | StoredModel | None, Config]:
    """The checkpoint to resume or the model to fine-tune, if any, and the config that goes with it."""
    if job.resume and (checkpoint := folder.newest_checkpoint()):
        return checkpoint, resumed_config(job.config, job.overrides, checkpoint.model.config, job.out)
    if not job.init_from:
        return None, job.config
    if job.init_from.resolve().is_relative_to(job.out.resolve()):
        raise NmtError(f"--init-from {job.init_from} would be overwritten by this run. Name another --out.")
    model = load_model(job.init_from)
    return model, fine_tuning_config(job.config, job.overrides, model.config, job.init_from)


def _find_start(job: Job, data: TrainingData, origin: Checkpoint | StoredModel | None) -> Start | None:
    """None if there is nothing left to do."""
    config = job.config
    if not isinstance(origin, Checkpoint):
        return fine_tuning_start(config, data, origin, job.init_from) if origin else fresh_start(config, data)
    start = resumed_start(config, data.corpus, origin, job.out)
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
    trainer = _trainer(config, data, start, ranks)
    validator = Validator(corpus, config.validation, str(ranks.device)) if config.validation.enabled else None
    if validator and not len(validator.scored):
        logger.warning("%s has no validation pairs, so the last checkpoint will stand for the best", job.data)
        validator = None
    validate_every = _steps_between_validations(config, data, ranks) if validator else None

    place = Place(*progress.place)
    sampler = SoftmaxSampler(trainer.network.output, data.piece_counts, config.training.sampled_softmax)
    for number in data.largest_batches(place.epoch):
        trainer.dry_run(data.micro_batch(place.epoch, number, sampler))
    trainer.share_gradients()

    requests = resources.enter_context(StopRequests())
    recorder = None
    if ranks.is_main:
        recorder = Recorder(folder, _stored_model(trainer, data, start), trainer, validator)
        folder.begin(config, corpus, progress)
        _introduce(trainer, data)
        recorder.open(progress)
        resources.callback(recorder.close)
        if job.init_from and progress.step == 0:
            recorder.score_start(progress)
    steps = data.steps(place, sampler, ranks.rank, ranks.count)
    if ranks.device.type != "cpu":
        steps = prefetch(steps, pin=ranks.device.type == "cuda")
    with closing(steps):
        signal = trainer.run(steps, progress, recorder, validate_every, lambda: requests.signal)
    ranks.from_main(None)  # no rank leaves before the last checkpoint is safe
    if not signal:
        best = f"; its best checkpoint is {progress.best[0][0]}" if progress.best else ""
        logger.info(
            f"finished {job.out} after {progress.step} steps and {progress.seconds / 60:.1f} minutes{best}"
        )
    return signal


def _steps_between_validations(config: Config, data: TrainingData, ranks: Ranks) -> int:
    if config.validation.every:
        return config.validation.every
    epoch = -(-data.batches_in_plain_epoch() // (ranks.count * config.training.accumulate))
    return min(max(epoch, FEWEST_STEPS_BETWEEN_VALIDATIONS), MOST_STEPS_BETWEEN_VALIDATIONS)


def _stored_model(trainer: Trainer, data: TrainingData, start: Start) -> StoredModel:
    """All but the weights, which each checkpoint fills in."""
    corpus = data.corpus
    facts = ModelFacts(
        step=start.progress.step,
        corpus_fingerprint=corpus.fingerprint,
        pairs=corpus.manifest["pairs"],
        longest_source=start.longest_source,
        length_ratio=data.length_ratio,
    )
    shortlist = build_shortlist(data.pairs, corpus.tokenizer)
    return StoredModel(
        trainer.config, {}, corpus.tokenizer, corpus.direction, facts, shortlist, None, start.conventions
    )


def _introduce(trainer: Trainer, data: TrainingData) -> None:
    ranks, weights = trainer.ranks, sum(parameter.numel() for parameter in trainer.parameters)
    processes = f" in {ranks.count} processes" if ranks.count > 1 else ""
    precision = str(trainer.criterion.dtype).removeprefix("torch.")
    logger.info(
        f"training {weights:,} weights on {len(data.usable):,} pairs, {precision} on {ranks.device}{processes}"
    )
    logger.info("engine: %s", trainer.criterion.description)
    if left_out := len(data.pairs) - len(data.usable):
        logger.warning("%d pairs are longer than training.max_length and are left out", left_out)
    optimizer = trainer.config.optimizer
    # The shipped configs' decay is AdamW's, and is inherited unnoticed when only the name is changed.
    if optimizer.name != "adamw" and optimizer.weight_decay > LARGEST_USUAL_L2_PENALTY:
        logger.warning(
            f"with {optimizer.name}, optimizer.weight_decay is an L2 penalty, and {optimizer.weight_decay} "
            "is enough to stop the model from learning. Try --set optimizer.weight_decay=0."
        )


class StopRequests:
    """SIGINT and SIGTERM as requests to stop once the step is done."""

    def __init__(self) -> None:
        self.signal = 0
        self._since = 0.0

    def __enter__(self) -> "StopRequests":
        self._before = {
            number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: FrameType | None) -> None:
        if not self.signal:
            self.signal, self._since = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._since > SECONDS_BEFORE_INSISTING:
            raise KeyboardInterrupt  # the last checkpoint is whole at every instant
