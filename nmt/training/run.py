"""A whole run, in order: find its origin, set it up, and loop. Every rank runs this, and takes the same decisions."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from nmt.backends import collector_paused
from nmt.backends.weights import arrays_of, network_of
from nmt.bars import stages
from nmt.config import Config
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.store.model import StoredModel
from nmt.training import messages
from nmt.training.curriculum import Curriculum, Phase
from nmt.training.data.packing import Packer
from nmt.training.data.softmax import SoftmaxSampler
from nmt.training.job import Job
from nmt.training.optimizer import learning_rate, teacher_forcing
from nmt.training.origin import Origin, as_parent, find_origin, first_model
from nmt.training.progress import Place, Progress
from nmt.training.ranks import Ranks, computing_on, join_ranks
from nmt.training.recorder import Recorder
from nmt.training.replay import make_update
from nmt.training.run_folder import RunFolder
from nmt.training.signals import stop_requests
from nmt.training.update import Update
from nmt.training.validation import DIVERGENCE_ADVICE, Validator

logger = logging.getLogger(__name__)

MOST_SKIPS_IN_A_ROW = 5
MOST_SKIPS_WITH_LOSS_SCALING = 25  # float16 overflows on purpose until it has found its scale


@dataclass(frozen=True)
class Run:
    config: Config
    progress: Progress
    curriculum: Curriculum  # gives each epoch's pairs
    packer: Packer  # turns a batch of them into tensors
    update: Update  # holds the network, and changes its weights
    ranks: Ranks
    blank: StoredModel  # all but the weights

    @property
    def model(self) -> StoredModel:
        """As it now stands."""
        return replace(self.blank, weights=arrays_of(self.update.averaged), step=self.progress.step)


def train(job: Job) -> int:
    """Gives 0 when the run is finished, or the number of the signal that paused it."""
    with computing_on(job.device) as device, join_ranks(device) as ranks, ExitStack() as resources:
        corpus = PreparedCorpus.open(job.data)
        ranks.check_same(job.config, corpus)
        folder = RunFolder(job.out)
        if ranks.is_main:
            resources.enter_context(folder.locked(resume=job.resume, force=job.force))

        origin = ranks.on_main(lambda: find_origin(job, corpus, folder, device))
        if origin.progress.is_over(origin.config):
            messages.nothing_left(job, origin.config, origin.progress)
            return 0
        run = set_up(origin, corpus, ranks)
        validator = Validator(corpus, run.config.validation, str(device))
        validate_every = validator.steps_between(run.curriculum.directions, ranks.count)

        stop_signal = resources.enter_context(stop_requests())
        recorder = None
        if ranks.is_main:
            recorder = resources.enter_context(
                closing(Recorder(folder, run.config, corpus, run.progress, validator))
            )
            messages.introduce(job, run.update, run.curriculum, run.progress)
            _record_origin(origin, run, recorder)
        del origin  # it holds a copy of the weights

        signal = 0
        while not signal and not run.progress.is_over(run.config):
            phase = run.curriculum.phase_at(run.progress.spent(run.config))
            if recorder:
                recorder.metrics.enter_phase(phase.name)
            signal = _begin(phase, run, stop_signal) or _loop(
                phase, run, recorder, validate_every, stop_signal
            )
        ranks.on_main(lambda: None)  # no rank leaves before the last checkpoint is safe
        if not signal:
            messages.conclude(job, run.config, run.progress)
        return signal


def set_up(origin: Origin, corpus: PreparedCorpus, ranks: Ranks) -> Run:
    """Nothing is written yet, so a run that cannot start replaces no other."""
    config, progress, training = origin.config, origin.progress, origin.config.training
    with stages(4) as stage, collector_paused():
        stage("studying the corpus")
        curriculum = Curriculum(corpus, training, origin.written, ahead=ranks.device.type != "cpu")
        stage("making the model")
        model = ranks.on_main(lambda: first_model(origin, curriculum))
        network = network_of(model, ranks.device).requires_grad_(True)
        update = make_update(network, config, ranks, origin.update_state)
        sampler = SoftmaxSampler(network.output, curriculum.target_counts, training.sampled_softmax)
        packer = Packer(training, None if update.engine.pads else sampler)
        stage("sorting the pairs into batches")
        epoch = curriculum.epochs(curriculum.phase_at(progress.spent(config))).epoch(progress.place[0])
        stage("trying the largest batches")
        update.rehearse(packer.largest(epoch), training.teacher_forcing)
    return Run(config, progress, curriculum, packer, update, ranks, replace(model, weights={}))


def _loop(
    phase: Phase,
    run: Run,
    recorder: Recorder | None,
    validate_every: int | None,
    stop_signal: Callable[[], int],
) -> int:
    """Train until the phase or the run is over and give 0, or until a signal and give its number."""
    config, progress, ranks = run.config, run.progress, run.ranks
    steps = run.curriculum.epochs(phase).steps(Place(*progress.place), run.packer, ranks.rank, ranks.count)
    began = time.perf_counter() - progress.seconds
    while True:
        step_began = time.perf_counter()
        work = next(steps)
        spent = min(1.0, progress.spent(config))  # the clock may have run out between two phases
        rate = learning_rate(config, progress.step, spent)
        run.update(work, progress.step, rate, teacher_forcing(config.training, spent))
        progress.advance(work.after, work.tokens)
        signal, progress.seconds = ranks.largest(stop_signal(), time.perf_counter() - began)

        spent = progress.spent(config)
        is_finished, ends_phase = spent >= 1, spent >= phase.until
        validates = bool(validate_every and (is_finished or progress.step % validate_every == 0))
        logs = ends_phase or validates or progress.step % config.training.log_every == 0
        saves = (
            ends_phase or validates or bool(signal) or progress.step % config.training.checkpoint_every == 0
        )
        # Reading a GPU's numbers makes it wait, so there it is done only when they are needed.
        if logs or saves or ranks.device.type == "cpu":
            is_in_doubt = _take_tally(run.update, progress)
            if is_in_doubt and not (is_finished or signal):
                validates = saves = False  # the weights may be what is wrong, and must not displace good ones
        progress.recent_seconds += time.perf_counter() - step_began

        if recorder:
            figures = recorder.metrics.after_step(progress, run.update, rate, logs)
            if saves:
                recorder.save(run.model, run.update, run.curriculum.written, figures, validates)
            elif figures:
                recorder.metrics.write(progress, run.update, figures)
        if validates:
            progress.validations_since_best = ranks.on_main(lambda: progress.validations_since_best)
        if progress.is_over(config):
            return 0
        if signal or ends_phase:
            return int(signal)


def _take_tally(update: Update, progress: Progress) -> bool:
    """Move the latest updates' sums into the progress. Says whether skipped ones put the weights in doubt."""
    tally = update.take_tally()
    progress.recent_loss += tally.loss
    progress.recent_tokens += tally.tokens
    if not tally.skipped:
        return False
    in_a_row = int(update.skipped_in_a_row)
    if in_a_row >= (MOST_SKIPS_WITH_LOSS_SCALING if update.scales_loss else MOST_SKIPS_IN_A_ROW):
        steps = f"{in_a_row} steps in a row, up to step {progress.step}"
        raise NmtError(f"the loss or its gradient was not finite for {steps}.", DIVERGENCE_ADVICE)
    if update.scales_loss:
        return in_a_row > 1  # one overflow is how it feels its way
    logger.warning("step %d: skipped %d update: loss or gradient not finite", progress.step, tally.skipped)
    return in_a_row > 0


def _begin(phase: Phase, run: Run, stop_signal: Callable[[], int]) -> int:
    """Enter a phase, unless the run is in it. Gives the number of a signal that came meanwhile, or 0."""
    progress = run.progress
    if phase.number == progress.phase:
        return 0
    began = time.perf_counter()
    run.curriculum.begin(phase, run.model, progress, run.ranks, stop_signal)
    signal, seconds = run.ranks.largest(stop_signal(), time.perf_counter() - began)
    if not signal:  # or the run stops at the end of the phase before, which was saved
        progress.phase = phase.number
        progress.seconds += seconds
    return int(signal)


def _record_origin(origin: Origin, run: Run, recorder: Recorder) -> None:
    """Save what must not be lost, whatever the steps to come do."""
    written, resumed = run.curriculum.written, origin.resumed
    if origin.parent:  # it competes as it is, so that the run never hands on a worse one
        recorder.save(as_parent(origin.parent, run.curriculum), run.update, written, {}, validates=True)
    elif resumed and resumed.config != run.config and not resumed.scores and recorder.validator.sets:
        recorder.save(run.model, run.update, written, None, validates=True)  # the new settings may ruin it
    if run.blank.distilled and not run.progress.step:  # so that a killed run need not ask its teacher again
        recorder.save(run.model, run.update, written, None, validates=False)
