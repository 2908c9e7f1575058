"""Aligning the words of a corpus before any model exists.

This is IBM model 2 with a prior for the diagonal (Dyer et al. 2013), in both directions, which share their
counts (Liang et al. 2006). A cell is a source word with a target word of the same pair.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

_ROUNDS = 6
_DIAGONAL = 2.0  # how strongly the prior prefers it
_NULL = 0.05  # the weight of leaving a word unlinked


class Links(NamedTuple):
    linked: np.ndarray  # [source word, target word]
    sure: np.ndarray  # [source word]: whether it has a link that both directions agree on


def align(sources: Sequence[list[str]], targets: Sequence[list[str]]) -> list[Links]:
    source, widths = _numbered(sources)
    target, heights = _numbered(targets)
    sizes = widths * heights
    pair = np.arange(len(sizes)).repeat(sizes)  # of each cell
    i, j = np.divmod(np.arange(sizes.sum()) - _starts(sizes)[pair], heights[pair])
    prior = np.exp(-_DIAGONAL * np.abs((i + 0.5) / widths[pair] - (j + 0.5) / heights[pair]))
    prior = prior.astype(np.float32)
    tokens = (
        _starts(widths)[pair] + i,
        _starts(heights)[pair] + j,
    )  # each cell's places in `source` and `target`
    del pair, i, j

    # An entry is a source word with a target word, in whichever pairs they meet.
    entries, entry = np.unique(source[tokens[0]] * len(target) + target[tokens[1]], return_inverse=True)
    entry_words = np.divmod(entries, len(target))
    counts: np.ndarray = np.ones(len(entries))
    for done in range(_ROUNDS):
        posteriors = []
        for side, words in enumerate((source, target)):  # each word of this side chooses one of the other
            given = entry_words[1 - side]
            odds = (counts / (np.bincount(given, counts)[given] + 1))[entry]
            if done > 1:  # the first two rounds are model 1's
                odds *= prior
            totals = np.bincount(tokens[side], odds)
            if done > 0:
                totals += _NULL * (np.bincount(words) / len(words))[words]
            posteriors.append(odds / (totals + 1e-30)[tokens[side]])
        counts = np.bincount(entry, np.sqrt(posteriors[0] * posteriors[1]))

    linked = np.split(np.maximum(*posteriors) > 0.4, _starts(sizes)[1:])
    sure = np.split(np.minimum(*posteriors) > 0.6, _starts(sizes)[1:])
    return [
        Links(either.reshape(width, -1), np.any(both.reshape(width, -1), axis=1))
        for either, both, width in zip(linked, sure, widths, strict=True)
    ]


def _starts(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


def _numbered(sentences: Sequence[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Every word as a number, and each sentence's length."""
    numbers: dict[str, int] = {}
    words = [numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(sentences)]
    return np.array(words), np.array([len(sentence) for sentence in sentences])
