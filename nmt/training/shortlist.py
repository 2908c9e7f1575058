"""Building the tables behind the shortlist, which travel with a model."""

import math

import numpy as np

from nmt.search.vocabulary import SHORTLIST_TABLES, ranks_within
from nmt.tokenizer import PAD, Tokenizer
from nmt.tokenizer.sequences import EncodedPairs, Sequences

# What is stored: so many pieces by rank, and for each source piece its partners outside the very commonest.
_RANKED = 4096
NEVER_PARTNERS = 1024
_PARTNERS = 32
_MOST_PAIRINGS = 10_000_000  # of a source piece with a target piece; past it, the corpus is sampled


def build_shortlist(pairs: EncodedPairs, tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    """The commonest target pieces, and for each source piece its likeliest partners among the others."""
    sources, targets = len(tokenizer.source), len(tokenizer.target)
    sample = _sample(pairs)
    source_line, source = _distinct_pieces(pairs.source, sample, sources)
    target_line, target = _distinct_pieces(pairs.target, sample, targets)
    target_counts = np.bincount(target, minlength=targets)
    common = np.argsort(-target_counts, kind="stable")[: min(_RANKED, np.count_nonzero(target_counts))]

    # Each source piece meets each uncommon target piece of its line.
    uncommon = ~np.isin(target, common[:NEVER_PARTNERS])
    target_line, target = target_line[uncommon], target[uncommon]
    per_line = np.bincount(target_line, minlength=len(sample))
    met = _ranges((per_line.cumsum() - per_line)[source_line], per_line[source_line])
    meetings = source.repeat(per_line[source_line]) * targets + target[met]
    pairings, pairing = np.unique(meetings, return_inverse=True)
    lines_with = np.bincount(source, minlength=sources)[pairings // targets] + 1
    source, target = np.divmod(pairings, targets)

    # p(target | source), after one round of IBM model 1: a line's source pieces compete for each target piece.
    claims = (np.bincount(pairing) / lines_with)[pairing]
    strength = np.bincount(pairing, claims / np.bincount(met, claims)[met]) / lines_with
    order = np.argsort(source - strength, kind="stable")  # by source piece, the best partners first
    source, target, strength = source[order], target[order], strength[order]
    rank = ranks_within(source)
    best = rank < _PARTNERS
    partners = np.full((sources, _PARTNERS), PAD, np.min_scalar_type(targets))
    partners[source[best], rank[best]] = target[best]
    strengths = np.zeros((sources, _PARTNERS), np.float16)
    strengths[source[best], rank[best]] = strength[best]
    return dict(zip(SHORTLIST_TABLES, (common.astype(np.int32), partners, strengths), strict=True))


def _sample(pairs: EncodedPairs) -> np.ndarray:
    """Lines from all over the corpus."""
    lines = np.arange(0, len(pairs), max(1, len(pairs) // 200_000))
    pairings = (pairs.source.lengths[lines] * pairs.target.lengths[lines]).sum()
    return lines[:: max(1, math.ceil(pairings / _MOST_PAIRINGS))]


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """arange(start, start + length) of each pair, joined."""
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)


def _distinct_pieces(side: Sequences, lines: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    """(place in `lines`, piece), ordered by line, with no piece twice in a line."""
    chosen = side.take(lines)
    keys = np.sort(np.arange(len(lines)).repeat(chosen.lengths) * vocabulary + chosen.ids)
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], vocabulary)
