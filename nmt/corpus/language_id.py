"""Telling languages apart with no model but the text at hand, so that it works for any language.

This is naive Bayes over the 4-grams of UTF-8 bytes, much as in langid.py (Lui and Baldwin 2012).
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAST_DISTANCE = 0.5  # two domains of one language are up to about 0.3 apart, and English and French 0.65

_HASH_BITS = 18
_HASH_FACTOR = np.uint32(2654435761)  # Knuth's multiplicative hash
_LETTERS = bytes(code if code > 127 or chr(code).isalpha() or code == 10 else 32 for code in range(256))
_IDLE_SPACE = re.compile(rb" (?:(?= )|(?<=[\x80-\xbf] )(?=[\xe3-\xe9\xef]))")  # doubled, or within Chinese
_MOST_ODDS = 100  # that one n-gram gives for a language
_COMMONEST = 100  # n-grams, which stand for a language
_ROUNDS = 4


class Lean(NamedTuple):
    """For each line, the log of the odds for one language against another."""

    total: np.ndarray
    mean: np.ndarray  # for one n-gram

    def __neg__(self) -> "Lean":
        return Lean(-self.total, -self.mean)

    def is_clear(self, strictness: float = 1) -> np.ndarray:
        """At full strictness this takes about three words, most of which lean the same way."""
        return (self.total > 30 * strictness) & (self.mean > strictness)


class Ngrams:
    """The hashed n-grams of normalised lines, end to end. Case, digits and ASCII punctuation are left out."""

    def __init__(self, lines: Sequence[str]) -> None:
        text = "".join(f" {line} \n" for line in lines).lower().encode(errors="ignore")
        text = _IDLE_SPACE.sub(b"", text.translate(_LETTERS))
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        self.lengths = np.diff(ends, prepend=0)
        self._starts = ends - self.lengths
        windows = np.ndarray(len(text), "<u4", text + bytes(3), strides=(1,))
        self._hashes = (windows * _HASH_FACTOR) >> (32 - _HASH_BITS)
        # A line's last windows reach past its end, and become n-gram 0, which is never counted.
        self._hashes[np.maximum(ends[:, None] - np.arange(1, 5), 0)] = 0

    def counts(self, chosen: np.ndarray | None = None) -> np.ndarray:
        """How often each n-gram occurs in the chosen lines, or in all."""
        hashes = self._hashes if chosen is None else self._hashes[chosen.repeat(self.lengths)]
        counts = np.bincount(hashes, minlength=1 << _HASH_BITS)
        counts[0] = 0
        return counts

    def lean(self, weights: np.ndarray) -> Lean:
        """Add up the weights of each line's n-grams."""
        totals = np.add.reduceat(weights.take(self._hashes), self._starts)
        return Lean(totals, totals / np.maximum(self.lengths - 4, 1))


def log_odds(counts: np.ndarray, other_counts: np.ndarray) -> np.ndarray:
    """The weight of each n-gram for one language against another."""
    # With one count taken off, a line cannot vouch for itself.
    rate, other_rate = (np.maximum(each - 1, 0) / max(each.sum(), 1) for each in (counts, other_counts))
    floor = (rate + other_rate) / _MOST_ODDS + 0.3 / max(min(counts.sum(), other_counts.sum()), 1)
    return np.log((rate + floor) / (other_rate + floor)).astype(np.float32)


def distance(counts: np.ndarray, other_counts: np.ndarray) -> float:
    """The share of each text's commonest n-grams that the other all but lacks, from 0 to 1."""
    if not counts.any() or not other_counts.any():
        return 0
    rates = counts / counts.sum(), other_counts / other_counts.sum()
    shares = []
    for own, other in (rates, rates[::-1]):
        is_common = own >= np.partition(own, -_COMMONEST)[-_COMMONEST]
        is_lacking = is_common & (other < own / 20)
        shares.append(own[is_lacking].sum() / own[is_common].sum())
    return float(np.mean(shares))


def odd_group(
    lines: Ngrams, among: np.ndarray, trusted: np.ndarray, anchor: np.ndarray | int = 0
) -> np.ndarray:
    """Which lines form the group that is least like the `trusted` counts. It may be a language, or just a topic.

    The lines with few of the trusted text's common n-grams start it, and the lines that lean to it join.
    The `anchor` counts are on the side of the other lines.
    """
    ranked = np.sort(trusted)[::-1]
    median_count = ranked[np.searchsorted(ranked.cumsum(), trusted.sum() / 2)]
    common_share = lines.lean((trusted >= max(median_count, 1)).astype(np.float32)).mean  # 0.5 on average
    is_odd = among & (common_share < 0.2) & (lines.lengths > 25)
    for _ in range(_ROUNDS):
        weights = log_odds(lines.counts(is_odd), lines.counts(among & ~is_odd) + anchor)
        is_odd = among & lines.lean(weights).is_clear(0.4)
    return is_odd


class ForeignLines:
    """Finds the lines of a text that are not in the language of some trusted lines."""

    def __init__(self, lines: Sequence[str], trusted: Sequence[str], other: Sequence[str]) -> None:
        """`lines` are a sample of the text, and `other` are in a language that it is known not to be in."""
        own, ngrams = Ngrams(trusted).counts(), Ngrams(lines)
        self._for_other = log_odds(Ngrams(other).counts(), own) if other else np.zeros(len(own), np.float32)
        self._for_unknown = []
        is_left = np.ones(len(lines), bool)
        # With the anchor, a language that fills the text is found. Without, one that is rare in a new domain.
        for anchor in (own, 0):
            is_odd = odd_group(ngrams, is_left, own, anchor)
            is_rest = is_left & ~is_odd
            odd, rest = ngrams.counts(is_odd), ngrams.counts(is_rest)
            unlike = [own, own + rest] if is_odd.sum() > is_rest.sum() else [own, rest]
            if all(distance(odd, counts) > LEAST_DISTANCE for counts in unlike):
                self._for_unknown.append(log_odds(odd, own + rest))
                is_left = is_rest

    def among(self, lines: Sequence[str]) -> np.ndarray:
        ngrams = Ngrams(lines)
        is_foreign = ngrams.lean(self._for_other).is_clear()
        for weights in self._for_unknown:
            is_foreign |= ngrams.lean(weights).is_clear(0.5)
        return is_foreign
