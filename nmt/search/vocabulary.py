"""The pieces worth scoring: all that a model can predict, or a shortlist for each sentence."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np

from nmt.errors import NmtError
from nmt.tokenizer import EOS, PAD, UNK, Tokenizer

# A sentence's shortlist: the SHARED commonest pieces, and the strongest partners of its own source pieces.
# An own column costs as much as some 15 shared ones, since no two sentences read the same weights.
SHARED, OWN_PER_PIECE, OWN_AT_LEAST = 1536, 1, 16
SHORTLIST_TABLES = ("common", "partners", "strengths")
BLOCK = 16  # C is a multiple of this


class OutputVocabulary:
    """The pieces that search chooses among: those shared by all sentences, then each sentence's own.

    Both parts are filled up with PAD, whose logit there is -inf.
    """

    def __init__(
        self,
        predictable: np.ndarray,
        tokenizer: Tokenizer,
        tables: Mapping[str, np.ndarray] | None = None,
        symbols: Sequence[int] = (),
    ) -> None:
        """`predictable` is [V]. Without shortlist `tables`, every predictable piece is shared."""
        self._joint, self._partners = tokenizer.joint, None
        shared = predictable.copy()
        if tables is not None:
            common, self._partners, self._strengths = checked_tables(tables, tokenizer)
            wanted = np.zeros_like(shared)
            wanted[common[:SHARED]] = wanted[[UNK, EOS, *symbols]] = True
            # So that a character that has been started in bytes can always be finished.
            wanted[[p for p in range(len(shared)) if (tokenizer.target.byte_value(p) or 0) >> 6 == 2]] = True
            shared &= wanted
        self._may_be_own = predictable & ~shared
        self._may_be_own[PAD] = False

        pieces = np.flatnonzero(shared)
        self.shared = np.pad(pieces, (0, -len(pieces) % BLOCK), constant_values=PAD)
        self.column_of = shared * (shared.cumsum() - 1)  # [V]; 0 for a piece that is not shared
        self.offsets = np.where(self.shared == PAD, -np.inf, 0)  # to add to the logits
        if tables is None:  # column 0 holds the probability of all the pieces that have no column
            self.offsets[0] = np.log(len(shared) - len(pieces) + 1)

    def own(
        self, sources: Sequence[Sequence[int]], guides: Sequence[Sequence[int]] = ()
    ) -> np.ndarray | None:
        """The own pieces, [B, any], of each source sentence. They include those of its guide."""
        if self._partners is None:
            return None
        ids = np.array(list(zip_longest(*sources, fillvalue=PAD))).T
        pieces, strengths = (table[ids].reshape(len(ids), -1) for table in (self._partners, self._strengths))
        if self._joint:  # names and numbers are copied
            pieces, strengths = (
                np.column_stack([pieces, ids]),
                np.column_stack([strengths, np.ones(ids.shape)]),
            )
        room = OWN_AT_LEAST + OWN_PER_PIECE * np.count_nonzero(ids != PAD, axis=1)
        if any(guides):
            wanted = np.array(list(zip_longest(*guides, fillvalue=PAD))).T.clip(min=PAD)
            pieces = np.column_stack([pieces, wanted])
            strengths = np.column_stack([strengths, np.full(wanted.shape, np.inf)])
            room += np.count_nonzero(self._may_be_own[wanted], axis=1)
        sentence, place = self._may_be_own[pieces].nonzero()
        size = len(self._may_be_own)
        keys, key = np.unique(sentence * size + pieces[sentence, place], return_inverse=True)
        if len(keys) == 0:
            return None
        order = np.lexsort((-np.bincount(key, strengths[sentence, place]), keys // size))
        sentence, piece = np.divmod(keys[order], size)  # by sentence, the strongest first
        rank = ranks_within(sentence)
        best = rank < room[sentence]
        own = np.full((len(ids), (rank[best].max() // BLOCK + 1) * BLOCK), PAD)
        own[sentence[best], rank[best]] = piece[best]
        return own

    def columns(self, own: np.ndarray | None, pieces: np.ndarray) -> np.ndarray:
        """Those of each sentence's `pieces` [B, any], with 0 for one that has none."""
        columns = self.column_of[pieces]
        if own is None:
            return columns
        is_own = (pieces[:, :, None] == own[:, None]) & (pieces != PAD)[:, :, None]
        return np.where(is_own.any(axis=2), len(self.shared) + is_own.argmax(axis=2), columns)

    def pieces(self, own: np.ndarray | None, sentences: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        """The pieces in `columns` [n, any] of `sentences` [n]. None is all C, which is one row if all share it."""
        shared = self.shared[None] if columns is None else self.shared.take(columns, mode="clip")
        if own is None:
            return shared
        if columns is None:
            return np.column_stack([shared.repeat(len(sentences), axis=0), own[sentences]])
        among_own = columns - len(self.shared)
        return np.where(among_own < 0, shared, own[sentences[:, None], among_own.clip(min=0)])


def checked_tables(
    tables: Mapping[str, np.ndarray], tokenizer: Tokenizer
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not tables.keys() >= set(SHORTLIST_TABLES):
        raise NmtError("this model has no shortlist. Translate without --shortlist.")
    common, partners = (tables[name].astype(np.int64) for name in SHORTLIST_TABLES[:2])
    strengths = np.nan_to_num(tables["strengths"].astype(float)).clip(0, 1)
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


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """Each entry's place within its group; `groups` is sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
