"""Aligning the words of a corpus before any model exists.

This is IBM model 2 with a prior for the diagonal (Dyer et al. 2013), in both directions, which share their
counts (Liang et al. 2006). A cell is a source word with a target word of the same pair. An entry is a source word
with a target word, in whichever pairs they meet.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nmt.tokenizer.sequences import Sequences

_ROUNDS = 6
_DIAGONAL = 2.0  # how strongly the prior prefers it
_NULL = 0.05  # the weight of leaving a word unlinked


class Links(NamedTuple):
    linked: list[np.ndarray]  # for each pair, [source word, target word]
    # For each source word of the corpus:
    sure: np.ndarray  # whether it has a link that both directions agree on
    partner: np.ndarray  # the id of the first target word that it is linked to


class _Block(NamedTuple):
    """The n pairs that have S source words and T target words. Their cells are an array of [S, T, n]."""

    pairs: np.ndarray  # [n]
    source: np.ndarray  # [S, 1, n]: word ids
    target: np.ndarray  # [1, T, n]
    prior: np.ndarray  # [S, T, 1]
    cells: slice  # among all the corpus's


def align(source: Sequences, target: Sequences) -> Links:
    """The sequences are of word ids, and none is empty."""
    if not len(source):
        return Links([], np.zeros(0, bool), np.zeros(0, int))
    blocks = list(_blocks(source, target))
    target_words = int(target.ids.max()) + 1
    meetings = np.concatenate([(block.source * target_words + block.target).ravel() for block in blocks])
    entries, entry_of_cell = _distinct(meetings)
    entry_source, entry_target = np.divmod(entries, target_words)
    null_source, null_target = (_NULL * np.bincount(side.ids) / len(side.ids) for side in (source, target))

    def posteriors(block: _Block, done: int) -> tuple[np.ndarray, np.ndarray]:
        """Each source word chooses a target word, and each target word a source word."""
        entry = entry_of_cell[block.cells].reshape(*block.prior.shape[:2], -1)
        forward, backward = given_target.take(entry), given_source.take(entry)
        if done > 1:  # the first two rounds are model 1's
            forward *= block.prior
            backward *= block.prior
        forward /= forward.sum(axis=1, keepdims=True) + (null_source[block.source] if done else 1e-30)
        backward /= backward.sum(axis=0, keepdims=True) + (null_target[block.target] if done else 1e-30)
        return forward, backward

    counts: np.ndarray = np.ones(len(entries))
    agreement = np.empty(len(meetings))
    for done in range(_ROUNDS):
        given_target = counts / (np.bincount(entry_target, counts) + 1)[entry_target]
        given_source = counts / (np.bincount(entry_source, counts) + 1)[entry_source]
        if done + 1 < _ROUNDS:
            for block in blocks:
                np.sqrt(np.multiply(*posteriors(block, done)).ravel(), out=agreement[block.cells])
            counts = np.bincount(entry_of_cell, agreement)

    linked: dict[int, np.ndarray] = {}
    sure, partner = np.zeros(len(source.ids), bool), np.zeros(len(source.ids), int)
    for block in blocks:
        forward, backward = posteriors(block, _ROUNDS - 1)
        either = np.maximum(forward, backward) > 0.4
        linked.update(zip(block.pairs.tolist(), either.transpose(2, 0, 1).copy(), strict=True))
        words = source.offsets[block.pairs] + np.arange(len(either))[:, None]
        sure[words] = (np.minimum(forward, backward) > 0.6).any(axis=1)
        partner[words] = np.take_along_axis(block.target[0], either.argmax(axis=1), axis=0)
    return Links([linked[pair] for pair in range(len(source))], sure, partner)


def _blocks(source: Sequences, target: Sequences) -> Iterator[_Block]:
    widths, heights = source.lengths, target.lengths
    sizes = widths * (heights.max() + 1) + heights
    order = sizes.argsort(kind="stable")
    first_cell = 0
    for pairs in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        i, j = np.arange(widths[pairs[0]])[:, None], np.arange(heights[pairs[0]])[:, None]
        prior = np.exp(-_DIAGONAL * np.abs((i + 0.5) / len(i) - (j.T + 0.5) / len(j))).astype(np.float32)
        cells = slice(first_cell, first_cell + prior.size * len(pairs))
        sources = source.ids[source.offsets[pairs] + i].astype(np.int64)
        targets = target.ids[target.offsets[pairs] + j].astype(np.int64)
        yield _Block(pairs, sources[:, None], targets[None], prior[..., None].astype(float), cells)
        first_cell = cells.stop


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """np.unique(return_inverse=True). Sorting each key with its place in its low bits is much faster than argsort."""
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)
    packed = np.sort(keys << bits | np.arange(len(keys)))
    ordered = packed >> bits
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    inverse = np.empty_like(keys)
    inverse[packed & ((1 << bits) - 1)] = is_new.cumsum() - 1
    return ordered[is_new], inverse
