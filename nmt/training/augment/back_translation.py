"""Iterated back-translation (Hoang et al. 2018), by the model that is being trained.

It gives a run its phases: real pairs, rounds of back-translation, and real pairs again.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from nmt.bars import progress_bar
from nmt.decoding.options import DecodingOptions
from nmt.decoding.searcher import Query, Searcher
from nmt.store.model import StoredModel
from nmt.text.repeats import repeats
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.data.direction import DirectionData
from nmt.training.progress import Progress

logger = logging.getLogger(__name__)

BEGIN, END = 0.25, 0.9  # shares of the budget. Before and after these, training is on real pairs alone
_WIDEST_RATIO = 2.5  # between a translation's length and the usual one
_RUN, _LEAST_NEW_RUNS = 4, 0.8  # a translation loops if a smaller share of its runs of so many pieces is new


class Phase(NamedTuple):
    number: int
    name: str  # empty where there is only one
    until: float  # the share of the budget at which it ends
    directions: list[DirectionData]
    back_translates: bool = False


def phases_of(directions: list[DirectionData], offered: list[DirectionData], rounds: int) -> list[Phase]:
    if not rounds or not any(len(each.mono) for each in directions):
        return [Phase(0, "", 1.0, directions)]
    count = rounds + 2
    phases = [Phase(0, f"phase 1 of {count}: real pairs", BEGIN, directions)]
    for number, end in enumerate(np.linspace(BEGIN, END, rounds + 1).tolist()[1:], 1):
        name = f"phase {number + 1} of {count}: back-translation {number} of {rounds}"
        learned = (
            directions if number < rounds else offered
        )  # after the last round, nothing is translated back
        phases.append(Phase(number, name, end, learned, back_translates=True))
    return [*phases, Phase(rounds + 1, f"phase {count} of {count}: real pairs again", 1.0, offered)]


def back_translate(
    model: StoredModel,
    directions: list[DirectionData],
    wanting: list[DirectionData],
    targets_of: Callable[[DirectionData], np.ndarray],
    progress: Progress,
    until: float,
    device: torch.device,
    stop_signal: Callable[[], int],
) -> Iterator[EncodedPairs]:
    """The pairs for each of those `wanting` them, in a round that ends when the share `until` of the budget is spent.

    They depend only on the weights and the step, so a resumed run makes the same.
    """
    random = np.random.default_rng([model.config.training.seed, progress.step, 3])
    opposites = {each.languages.opposite: each for each in directions}
    pools = [_pool(each, random) for each in wanting]
    share = _affordable_share(model, progress, until, sum(len(pool.ids) for pool in pools))
    for each, pool in zip(wanting, pools, strict=True):
        targets = [pool[number].tolist() for number in range(int(share * len(pool)))]
        backward = opposites[each.languages]
        sources = _translate(model, backward, targets_of(backward), targets, device, stop_signal)
        kept = [i for i in sorted(sources) if is_sound(sources[i], targets[i], backward.length_ratio)]
        name = each.languages.name
        logger.info(f"{name}: back-translated {len(sources):,} sentences, and kept {len(kept):,}")
        yield EncodedPairs(
            Sequences.from_lists([sources[i] for i in kept]), Sequences.from_lists([targets[i] for i in kept])
        )


def is_sound(translation: list[int], original: list[int], length_ratio: float) -> bool:
    """Neither a copy, nor far too short or too long, nor a loop."""
    usual = length_ratio * len(original) + 2  # a few pieces more or less mean nothing
    runs = max(0, len(translation) - _RUN + 1)
    return (
        translation != original
        and usual / _WIDEST_RATIO <= len(translation) + 2 <= usual * _WIDEST_RATIO
        and runs - len(repeats(translation, _RUN)) >= _LEAST_NEW_RUNS * runs
    )


def _pool(data: DirectionData, random: np.random.Generator) -> Sequences:
    drawn = random.choice(len(data.mono), data.corpus.mono_in_a_round, replace=False)
    return data.mono.take(drawn[data.mono.lengths[drawn] <= data.config.max_length])


def _affordable_share(model: StoredModel, progress: Progress, until: float, tokens: int) -> float:
    """A short budget translates no more than its round can train on. One in epochs grows with the data."""
    training, spent = model.config.training, progress.spent(model.config)
    if not (training.max_steps or training.max_minutes):
        return 1.0
    tokens_in_round = progress.target_tokens / spent * (until - spent)
    return min(1.0, tokens_in_round / 2 / max(tokens, 1))


def _translate(
    model: StoredModel,
    data: DirectionData,
    predictable: np.ndarray,
    sentences: list[list[int]],
    device: torch.device,
    stop_signal: Callable[[], int],
) -> dict[int, list[int]]:
    """By the sentence's number. A signal cuts it short."""
    # Search needs no more of a direction than this. The model may not offer it, and so may have no entry for it.
    backward = replace(
        model.first, start_token=data.start_token, predictable=predictable, length_ratio=data.length_ratio
    )
    searcher = Searcher([replace(model, directions=[backward]).facing()], str(device))
    found = searcher.search(list(map(Query, sentences)), DecodingOptions(beam=1))
    translations = {}
    with progress_bar(found, total=len(sentences), desc="back-translating", unit=" lines") as bar:
        for number, (best,) in bar:
            if stop_signal():
                break
            translations[number] = best.pieces
    return translations
