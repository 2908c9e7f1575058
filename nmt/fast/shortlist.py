"""The pieces worth scoring: all that a model can predict, or a shortlist for each sentence."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from nmt.corpus.sequences import EncodedPairs, Sequences
from nmt.corpus.tokenizer import EOS, PAD, UNK, Tokenizer
from nmt.errors import NmtError
from nmt.search.strategies import BLOCK

# A sentence's shortlist: the SHARED commonest pieces, and the strongest partners of its own source pieces.
# An own column costs as much as some 15 shared ones, since no two sentences read the same weights.
SHARED, OWN_PER_PIECE, OWN_AT_LEAST = 1536, 1, 16
# What is stored: so many pieces by rank, and for each source piece its partners outside the very commonest.
_RANKED, NEVER_PARTNERS, _PARTNERS = 4096, 1024, 32
_TABLES = ("common", "partners", "strengths")
_MOST_PAIRINGS = 10_000_000  # of a source piece with a target piece; past it, the corpus is sampled


def build_shortlist(pairs: EncodedPairs, tokenizer: Tokenizer) -> dict[str, Tensor]:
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
    pairings, pairing = np.unique(
        source.repeat(per_line[source_line]) * targets + target[met], return_inverse=True
    )
    lines_with = np.bincount(source, minlength=sources)[pairings // targets] + 1
    source, target = np.divmod(pairings, targets)

    # p(target | source), after one round of IBM model 1: a line's source pieces compete for each target piece.
    claims = (np.bincount(pairing) / lines_with)[pairing]
    strength = np.bincount(pairing, claims / np.bincount(met, claims)[met]) / lines_with
    order = np.argsort(source - strength, kind="stable")  # by source piece, the best partners first
    source, target, strength = source[order], target[order], strength[order]
    rank = _ranks(source)
    best = rank < _PARTNERS
    partners, strengths = (
        np.full((sources, _PARTNERS), PAD, np.int32),
        np.zeros((sources, _PARTNERS), np.float16),
    )
    partners[source[best], rank[best]], strengths[source[best], rank[best]] = target[best], strength[best]
    tables = zip(_TABLES, (common.astype(np.int32), partners, strengths), strict=True)
    return {name: torch.from_numpy(table) for name, table in tables}


def _sample(pairs: EncodedPairs) -> np.ndarray:
    """Lines from all over the corpus."""
    lines = np.arange(0, len(pairs), max(1, len(pairs) // 200_000))
    source, target = (side.offsets[lines + 1] - side.offsets[lines] for side in (pairs.source, pairs.target))
    return lines[:: max(1, -(-int((source * target).sum()) // _MOST_PAIRINGS))]


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each entry's place within its group; `groups` is sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """arange(start, start + length) of each pair, joined."""
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)


def _distinct_pieces(side: Sequences, lines: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    """(place in `lines`, piece), ordered by line, with no piece twice in a line."""
    lengths = side.offsets[lines + 1] - side.offsets[lines]
    ids = side.ids[_ranges(side.offsets[lines], lengths)]
    keys = np.sort(np.arange(len(lines)).repeat(lengths) * vocabulary + ids)
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], vocabulary)


class Columns:
    """The pieces that search chooses among: those shared by all sentences, then each sentence's own.

    Both parts are filled up with PAD, whose logit there is -inf.
    """

    def __init__(
        self, predictable: np.ndarray, tokenizer: Tokenizer, tables: Mapping[str, Tensor] | None = None
    ) -> None:
        """`predictable` is [V]. Without shortlist `tables`, every predictable piece is shared."""
        self._joint, self._partners = tokenizer.joint, None
        shared = predictable.copy()
        if tables is not None:
            common, self._partners, self._strengths = _checked(tables, tokenizer)
            wanted = np.zeros_like(shared)
            wanted[common[:SHARED]] = wanted[[UNK, EOS]] = True
            # So that a character that has been started in bytes can always be finished.
            wanted[[p for p in range(len(shared)) if (tokenizer.target.byte_value(p) or 0) >> 6 == 2]] = True
            shared &= wanted
        self._may_be_own = predictable & ~shared
        self._may_be_own[PAD] = False

        pieces = np.flatnonzero(shared)
        self.shared = np.pad(pieces, (0, -len(pieces) % BLOCK), constant_values=PAD)
        self.offsets = np.where(self.shared == PAD, -np.inf, 0)  # to add to the logits
        if tables is None:  # column 0 holds the probability of all the pieces that have no column
            self.offsets[0] = np.log(len(shared) - len(pieces) + 1)

    def own(self, ids: np.ndarray) -> np.ndarray | None:
        """The own pieces, [B, any], of source sentences [B, S]."""
        if self._partners is None:
            return None
        pieces, strengths = (table[ids].reshape(len(ids), -1) for table in (self._partners, self._strengths))
        if self._joint:  # names and numbers are copied
            pieces, strengths = (
                np.column_stack([pieces, ids]),
                np.column_stack([strengths, np.ones(ids.shape)]),
            )
        sentence, place = self._may_be_own[pieces].nonzero()
        size = len(self._may_be_own)
        keys, key = np.unique(sentence * size + pieces[sentence, place], return_inverse=True)
        if len(keys) == 0:
            return None
        order = np.lexsort((-np.bincount(key, strengths[sentence, place]), keys // size))
        sentence, piece = np.divmod(keys[order], size)  # by sentence, the strongest first
        rank = _ranks(sentence)
        best = rank < (OWN_AT_LEAST + OWN_PER_PIECE * np.count_nonzero(ids != PAD, axis=1))[sentence]
        own = np.full((len(ids), (rank[best].max() // BLOCK + 1) * BLOCK), PAD)
        own[sentence[best], rank[best]] = piece[best]
        return own

    def pieces(self, sentences: int, own: np.ndarray | None) -> np.ndarray:
        """The piece in each column of each sentence, [B, C]."""
        shared = np.broadcast_to(self.shared, (sentences, len(self.shared)))
        return shared if own is None else np.column_stack([shared, own])


def _checked(tables: Mapping[str, Tensor], tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not tables.keys() >= set(_TABLES):
        raise NmtError("this model has no shortlist. Translate without --shortlist.")
    common, partners = (tables[name].long().numpy().copy() for name in _TABLES[:2])
    strengths = tables["strengths"].double().nan_to_num().clamp(0, 1).numpy()
    in_range = all(((table >= 0) & (table < len(tokenizer.target))).all() for table in (common, partners))
    if not (
        in_range
        and partners.shape[:-1] == (len(tokenizer.source),)
        and partners.shape == strengths.shape
        and common.ndim == 1
    ):
        raise NmtError("this model's shortlist does not fit its tokenizer. Translate without --shortlist.")
    partners[PAD] = PAD
    return common, partners, strengths
