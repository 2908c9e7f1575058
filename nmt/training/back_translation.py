"""Iterated, tagged back-translation (Hoang et al. 2018; Caswell et al. 2019), by the model that is being trained."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from nmt.decoding.options import DecodingOptions
from nmt.decoding.searcher import Query, Searcher
from nmt.progress import progress as progress_bar
from nmt.store.model import StoredModel, with_start
from nmt.tokenizer import UNK
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.data import TrainingData
from nmt.training.direction import DirectionData
from nmt.training.progress import Progress

logger = logging.getLogger(__name__)

MARK = UNK  # begins a synthetic source. Subwords spell any text, so no real source has it
_WIDEST_RATIO = 2.5  # between a translation's length and the usual one
_RUN, _LEAST_NEW_RUNS = 4, 0.8  # a translation loops if a smaller share of its runs of so many pieces is new


def back_translate(
    model: StoredModel,
    data: TrainingData,
    directions: list[DirectionData],
    progress: Progress,
    until: float,
    device: torch.device,
    stop_signal: Callable[[], int],
) -> Iterator[EncodedPairs]:
    """Each direction's synthetic pairs, for a round that ends when the share `until` of the budget is spent.

    They depend only on the weights and the step, so a resumed run makes the same.
    """
    random = np.random.default_rng([data.config.seed, progress.step, 3])
    opposites = {each.direction.opposite: each for each in data.directions}
    pools = [_pool(each, random) for each in directions]
    share = _affordable_share(model, progress, until, sum(len(pool.ids) for pool in pools))
    for each, pool in zip(directions, pools, strict=True):
        targets = [pool[number].tolist() for number in range(int(share * len(pool)))]
        backward = opposites[each.direction]
        sources = _translate(model, backward, targets, device, stop_signal)
        kept = [i for i in sorted(sources) if is_sound(sources[i], targets[i], backward.length_ratio)]
        name = each.direction.name
        logger.info(f"{name}: back-translated {len(sources):,} sentences, and kept {len(kept):,}")
        yield EncodedPairs(
            Sequences.from_lists([[MARK, *sources[i]] for i in kept]),
            Sequences.from_lists([targets[i] for i in kept]),
        )


def is_sound(translation: list[int], original: list[int], length_ratio: float) -> bool:
    """Neither a copy, nor far too short or too long, nor a loop."""
    usual = length_ratio * len(original) + 2  # a few pieces more or less mean nothing
    runs = [tuple(translation[start : start + _RUN]) for start in range(len(translation) - _RUN + 1)]
    return (
        translation != original
        and usual / _WIDEST_RATIO <= len(translation) + 2 <= usual * _WIDEST_RATIO
        and len(set(runs)) >= _LEAST_NEW_RUNS * len(runs)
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
    sentences: list[list[int]],
    device: torch.device,
    stop_signal: Callable[[], int],
) -> dict[int, list[int]]:
    """By the sentence's number. A signal cuts it short."""
    weights = with_start(model.weights, data.start, data.predictable)
    facts = model.facts.model_copy(update={"length_ratio": data.length_ratio})
    searcher = Searcher([replace(model, weights=weights, facts=facts, parts=())], str(device))
    found = searcher.search(list(map(Query, sentences)), DecodingOptions(beam=1))
    translations = {}
    with progress_bar(found, total=len(sentences), desc="back-translating", unit=" lines") as bar:
        for number, (best,) in bar:
            if stop_signal():
                break
            translations[number] = best.pieces
    return translations
