"""A run with monolingual text has phases: real pairs, rounds of back-translation, and real pairs again.

The phase follows from the share of the budget that is spent, so every rank and any resumed run agree on it.
"""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nmt.backends.weights import arrays_of
from nmt.tokenizer.sequences import NO_PAIRS, EncodedPairs
from nmt.training.back_translation import back_translate
from nmt.training.data import TrainingData
from nmt.training.direction import DirectionData
from nmt.training.packing import Packer
from nmt.training.progress import Place
from nmt.training.recorder import Recorder
from nmt.training.start import Start
from nmt.training.trainer import Trainer

logger = logging.getLogger(__name__)

BEGIN, END = 0.25, 0.9  # shares of the budget. Before and after these, training is on real pairs alone


class Phase(NamedTuple):
    name: str
    until: float  # the share of the budget at which it ends
    directions: list[DirectionData]
    back_translates: bool = False


def phases_of(data: TrainingData) -> list[Phase]:
    count = data.config.back_translation_rounds
    if not count or not any(len(each.mono) for each in data.directions):
        return [Phase("", 1.0, data.directions)]
    ends = np.linspace(BEGIN, END, count + 1).tolist()
    rounds = [
        # After the last round, nothing is translated back.
        Phase(
            f"back-translation {number} of {count}",
            end,
            data.directions if number < count else data.offered,
            True,
        )
        for number, end in enumerate(ends[1:], 1)
    ]
    return [
        Phase("real pairs", BEGIN, data.directions),
        *rounds,
        Phase("real pairs again", 1.0, data.offered),
    ]


def mean_epoch(data: TrainingData) -> float:
    """The pairs in an epoch over the whole run, as a multiple of those in the first phase."""
    total, begin = 0.0, 0.0
    for phase in phases_of(data):
        pairs = sum(
            len(each.usable) + phase.back_translates * each.corpus.mono_in_a_round
            for each in phase.directions
        )
        total += (phase.until - begin) * pairs
        begin = phase.until
    return total / sum(len(each.usable) for each in data.directions)


def run_phases(
    trainer: Trainer,
    data: TrainingData,
    packer: Packer,
    start: Start,
    recorder: Recorder | None,
    validate_every: int | None,
    stop_signal: Callable[[], int],
) -> int:
    """Gives 0 when the run is finished, or the number of the signal that paused it."""
    ranks, progress, back_translated = trainer.ranks, start.progress, start.back_translated
    phases = phases_of(data)
    while True:
        spent = progress.spent(trainer.config)
        number = next((number for number, each in enumerate(phases) if spent < each.until), len(phases) - 1)
        phase = phases[number]
        if recorder and phase.name:
            logger.info("phase %d of %d: %s", number + 1, len(phases), phase.name)
            recorder.metrics.phase = phase.name
        if number != progress.phase:
            began = time.perf_counter()
            wanting = [each for each in phase.directions if phase.back_translates and len(each.mono)]
            made: Iterator[EncodedPairs] = iter([])
            if recorder and wanting:
                model = replace(recorder.model, weights=arrays_of(trainer.update.averaged))
                made = back_translate(model, data, wanting, progress, phase.until, ranks.device, stop_signal)
            back_translated = {}
            for each in wanting:  # one at a time, since the other ranks wait only so long for rank 0
                back_translated[each.direction] = ranks.from_main(next(made, NO_PAIRS))
            signal, seconds = ranks.largest(stop_signal(), time.perf_counter() - began)
            if signal:  # the end of the phase before was saved
                return int(signal)
            progress.phase = number
            progress.seconds += seconds
            recorder = recorder and replace(recorder, back_translated=back_translated)

        own = data.in_phase(phase.directions, back_translated) if phase.name else data
        steps = own.steps(Place(*progress.place), packer, ranks.rank, ranks.count)
        ending = trainer.run(steps, progress, recorder, validate_every, stop_signal, phase.until)
        if ending is not None:
            return ending
