"""How well the two sides of a pair translate each other, by the word links of the corpus itself.

This is IBM model 1 in both directions, which share their counts (Liang et al. 2006). A pair is scored by a
model that has not seen it, or any two rare words would vouch for each other.
"""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

# Words are cut into runs of four letters, so that their forms share counts. A Chinese character stands alone.
_PIECE = regex.compile(r"\p{Han}|[^\W\p{Han}]{1,4}|\S")
_MOST_KNOWN = 3000  # pieces of a side that have an id of their own
_SHARED_IDS = 1000  # for the rarer pieces, after id 0, which is padding
_MOST_PIECES = 80  # of a sentence
_BATCH = 128
_FOLDS = 4
_ROUNDS = 4
_SMOOTHING = 0.01  # in links
_NAME_LINKS = 4  # that a rare piece starts with to itself, since it is likely a name or a number
_LINKED_SHARE = 0.9  # of the pieces of a true translation
_LENGTH_WEIGHT = 2

_CLEARLY_BETTER = 0.1
_LEAST_FALSE_PAIRS = 20
_MOST_FALSE_SHARE = 0.75
_MOST_OVERLAP = 0.3  # the share of the true pairs that score as chance pairs can
_LEAST_CAUGHT = 0.7  # a cut that spares more of the false pairs runs through the tail of a single group


class PairScorer:
    """Learns from normalised pairs, and then scores those or any others."""

    def __init__(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        self._pieces = _Pieces(sources), _Pieces(targets)
        self._length = _Laplace.fit(_log_lengths(targets))
        self._length_ratio = _Laplace.fit(_log_lengths(targets) - _log_lengths(sources))
        batches = list(self._batches(sources, targets))
        shape = self._pieces[0].size, self._pieces[1].size
        self._lifts = [
            _learn_lifts([batch for batch in batches if batch.fold != fold], shape) for fold in range(_FOLDS)
        ]

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        """The log odds for a translation against two chance sentences, over the root of the pair's size."""
        source_length, target_length = _log_lengths(sources), _log_lengths(targets)
        if_translated = self._length_ratio.density(target_length - source_length)
        if_unrelated = self._length.density(target_length)
        scores = _LENGTH_WEIGHT * np.log(0.05 + 0.95 * if_translated / if_unrelated)
        for batch in self._batches(sources, targets):
            lifts = self._lifts[batch.fold]
            lift = lifts.take(batch.cells(lifts.shape))
            in_source, in_target = batch.source > 0, batch.target > 0
            widths, heights = in_source.sum(1), in_target.sum(1)
            scores[batch.rows] += _evidence(np.einsum("bst->bt", lift) / widths[:, None], in_target)
            scores[batch.rows] += _evidence(np.einsum("bst->bs", lift) / heights[:, None], in_source)
            scores[batch.rows] /= np.sqrt(widths + heights)
        return scores

    def least_true_score(self, sources: Sequence[str], targets: Sequence[str]) -> float | None:
        """The score below which a pair is more likely false than true. None unless two groups stand apart."""
        scores = self.score(sources, targets)
        # A false pair is two chance sentences or, where a sentence aligner made it, two of fitting lengths.
        shuffled = np.random.default_rng(0).permutation(len(targets))
        by_length = shuffled[np.argsort(_log_lengths(targets)[shuffled], kind="stable")]
        folds = _folds(sources)
        decoys = self.score(sources, _passed_on(targets, shuffled, folds))
        fitting_decoys = self.score(sources, _passed_on(targets, by_length, folds))
        if _misfit(scores, fitting_decoys) < _misfit(scores, decoys) - _CLEARLY_BETTER:
            decoys = fitting_decoys
        return _best_cut(scores, decoys)

    def _batches(self, sources: Sequence[str], targets: Sequence[str]) -> Iterator["_Batch"]:
        source, target = self._pieces[0].encode(sources), self._pieces[1].encode(targets)
        by_size = np.argsort(np.count_nonzero(source, 1) + np.count_nonzero(target, 1), kind="stable")
        folds = _folds(sources)[by_size]
        for fold in range(_FOLDS):
            in_fold = by_size[folds == fold]
            for start in range(0, len(in_fold), _BATCH):
                rows = in_fold[start : start + _BATCH]
                yield _Batch(fold, rows, _distinct(source[rows]), _distinct(target[rows]))


def _passed_on(targets: Sequence[str], order: np.ndarray, folds: np.ndarray) -> list[str]:
    """Each pair's target goes to the next pair of its fold, whose model has not seen it either."""
    givers = np.empty_like(order)
    for fold in range(_FOLDS):
        rows = order[folds[order] == fold]
        givers[rows] = np.roll(rows, 1)
    return [targets[giver] for giver in givers.tolist()]


def _misfit(scores: np.ndarray, decoys: np.ndarray) -> float:
    """0 if the lowest scores are spread as the decoys' are, with as many in their first third as in their second."""
    first, both = ((scores < cut).sum() for cut in np.quantile(decoys, [1 / 3, 2 / 3]))
    return abs(first / max(both, 1) - 0.5)


def _best_cut(scores: np.ndarray, decoys: np.ndarray) -> float | None:
    """The score that best parts the false pairs from the true ones, if there are two such groups.

    False pairs score as the decoys do, and hardly a true pair scores below their median. So twice the
    share below it is the share of false pairs (Storey 2002), and each cut's gain and loss can be counted.
    """
    # At 0 there is no evidence either way, as in a pair of rare words.
    cuts = np.minimum(np.quantile(decoys, np.linspace(0.5, 0.99, 50)), 0)
    caught = np.searchsorted(np.sort(decoys), cuts) / len(
        decoys
    )  # the share of the false pairs below each cut
    dropped = np.searchsorted(np.sort(scores), cuts) / len(scores)
    false_share = 2 * dropped[0]
    true_lost = dropped - false_share * caught
    best = np.argmax(false_share * caught - true_lost)

    are_enough = false_share * len(scores) >= _LEAST_FALSE_PAIRS
    overlap = np.mean(scores < np.quantile(decoys, 0.99)) - false_share
    true_stand_apart = overlap < _MOST_OVERLAP * (1 - false_share) and false_share < _MOST_FALSE_SHARE
    return cuts[best] if are_enough and true_stand_apart and caught[best] >= _LEAST_CAUGHT else None


class _Pieces:
    """One side's vocabulary."""

    def __init__(self, lines: Sequence[str]) -> None:
        counts: Counter[str] = Counter()
        for word, count in Counter(chain.from_iterable(map(str.split, lines))).items():
            for piece in _PIECE.findall(word.lower()):
                counts[piece] += count
        known = [piece for piece, count in counts.most_common(_MOST_KNOWN) if count > 1]
        self._ids = {piece: number for number, piece in enumerate(known, 1 + _SHARED_IDS)}
        self._cached = lru_cache(1 << 17)(self._encode_word)
        self.size = 1 + _SHARED_IDS + len(known)

    def encode(self, lines: Sequence[str]) -> np.ndarray:
        """[line, place] ids, cut or padded to one length."""
        packed = [b"".join(map(self._cached, line.split(" "))) for line in lines]
        return np.array(packed, f"S{2 * _MOST_PIECES}").view("<u2").reshape(len(lines), _MOST_PIECES)

    def _encode_word(self, word: str) -> bytes:
        pieces = _PIECE.findall(word.lower())[:_MOST_PIECES]
        ids = [self._ids.get(piece) or 1 + zlib.crc32(piece.encode()) % _SHARED_IDS for piece in pieces]
        return np.array(ids, "<u2").tobytes()


class _Batch(NamedTuple):
    """Pairs of one fold and of like sizes. An id stands only once in a sentence."""

    fold: int
    rows: np.ndarray  # [B]
    source: np.ndarray  # [B, S]
    target: np.ndarray  # [B, T]

    def cells(self, shape: tuple[int, ...]) -> np.ndarray:
        """[B, S, T] places in a flattened table of source ids by target ids."""
        return self.source[:, :, None] * shape[1] + self.target[:, None, :]


def _learn_lifts(batches: list[_Batch], shape: tuple[int, int]) -> np.ndarray:
    """[source id, target id] how many times more often two pieces are linked than chance would have it."""
    source_counts, target_counts = (np.zeros(size, np.float32) for size in shape)
    for batch in batches:
        source_counts += np.bincount(batch.source.ravel(), minlength=shape[0])
        target_counts += np.bincount(batch.target.ravel(), minlength=shape[1])
    total = (source_counts[1:].sum() + target_counts[1:].sum()) / 2
    by_chance = np.outer(source_counts, target_counts / max(total, 1)) + _SMOOTHING
    by_chance[0, :] = by_chance[:, 0] = np.inf  # padding links to nothing

    lifts = np.isfinite(by_chance).astype(np.float32)
    for _ in range(_ROUNDS):
        links = np.full(shape, _SMOOTHING, np.float32)
        np.fill_diagonal(links[: 1 + _SHARED_IDS, : 1 + _SHARED_IDS], _NAME_LINKS)
        for batch in batches:
            cells = batch.cells(shape)
            lift = lifts.take(cells)
            # The geometric mean of the two directions' posteriors. The 1 stands for no link.
            for_targets, for_sources = np.einsum("bst->bt", lift) + 1, np.einsum("bst->bs", lift) + 1
            posterior = lift / np.sqrt(for_targets)[:, None, :] / np.sqrt(for_sources)[:, :, None]
            np.add.at(links.ravel(), cells.ravel(), posterior.ravel())
        lifts = np.divide(links, by_chance, out=links)
    return lifts


def _folds(sources: Sequence[str]) -> np.ndarray:
    return np.array([zlib.crc32(source.encode()) % _FOLDS for source in sources], int)


def _distinct(ids: np.ndarray) -> np.ndarray:
    """Each row's different ids, padded to as few columns as hold them."""
    ids = np.sort(ids)
    ids[:, 1:][ids[:, 1:] == ids[:, :-1]] = 0
    return np.sort(ids)[:, -np.count_nonzero(ids, 1).max() :].astype(np.intp)


def _evidence(mean_lift: np.ndarray, is_piece: np.ndarray) -> np.ndarray:
    """Each sentence's sum of log p(piece | the other side) / p(piece)."""
    return (np.log(1 - _LINKED_SHARE + _LINKED_SHARE * mean_lift) * is_piece).sum(1)


def _log_lengths(lines: Sequence[str]) -> np.ndarray:
    return np.log(np.fromiter(map(len, lines), float, len(lines)) + 5)


class _Laplace(NamedTuple):
    centre: float
    scale: float

    @classmethod
    def fit(cls, values: np.ndarray) -> "_Laplace":
        centre = np.median(values)
        return cls(centre, max(np.median(np.abs(values - centre)) / np.log(2), 0.05))

    def density(self, values: np.ndarray) -> np.ndarray:
        return np.exp(-np.abs(values - self.centre) / self.scale) / (2 * self.scale)
