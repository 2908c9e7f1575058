"""A sentence's attention as it is drawn, in a figure or on the page."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmt.evaluation.links import merge_pieces
from nmt.evaluation.systems import is_unspaced


@dataclass(frozen=True)
class AttentionMap:
    source: list[str]  # surfaces: a word's first has the space before it
    target: list[str]
    weights: np.ndarray  # [target, source]
    positions: np.ndarray | None = None  # p_t of a local window, [target]
    windows: np.ndarray | None = None  # its first and last source position, [target, 2]

    @classmethod
    def of_pieces(
        cls,
        source: Sequence[str],
        target: Sequence[str],
        weights: Sequence[Sequence[float]] | np.ndarray,
        positions: Sequence[float] | np.ndarray | None,
        half_width: int,
    ) -> "AttentionMap":
        matrix = np.asarray(weights, dtype=np.float32).reshape(len(target), len(source))
        if positions is None:
            return cls(list(source), list(target), matrix)
        last = len(source) - 1
        centres = np.floor(positions).astype(int).clip(max=last)
        windows = (centres[:, None] + [-half_width, half_width]).clip(0, last)
        return cls(list(source), list(target), matrix, np.asarray(positions, dtype=float), windows)

    def by_words(self) -> "AttentionMap":
        """A word's window spans those of its pieces, and its p_t is their mean."""
        (source, columns), (target, rows) = _words(self.source), _words(self.target)
        weights = merge_pieces(self.weights, columns, rows, (len(target), len(source)))
        if self.positions is None or self.windows is None:
            return AttentionMap(source, target, weights)
        # A word's cell is shared out evenly among its pieces.
        first_pieces = np.searchsorted(columns, np.arange(len(source) + 1))
        moved = np.interp(self.positions + 0.5, first_pieces, np.arange(len(source) + 1)) - 0.5
        starts = np.searchsorted(rows, np.arange(len(target)))
        edges = np.array(columns)[self.windows]
        windows = [np.minimum.reduceat(edges[:, 0], starts), np.maximum.reduceat(edges[:, 1], starts)]
        positions = np.add.reduceat(moved, starts) / np.bincount(rows)
        return AttentionMap(source, target, weights, positions, np.stack(windows, axis=1))


def _words(pieces: Sequence[str]) -> tuple[list[str], list[int]]:
    """The words, and each piece's word. Punctuation at a word's edge, and a Chinese piece, stand alone."""
    words: list[str] = []
    owners = []
    for index, piece in enumerate(pieces):
        if not words or (words[-1].strip() and _starts_word(words[-1], pieces[index:])):
            words.append("")
        words[-1] += piece
        owners.append(len(words) - 1)
    return words, owners


def _starts_word(before: str, pieces: Sequence[str]) -> bool:
    # The first bytes of a character have no text of their own, and go where its last byte goes.
    piece, following = [*filter(None, pieces[:12]), "", ""][:2]
    if not piece:
        return False
    if piece.startswith(" ") or _is_punctuation(before):
        return True
    if unicodedata.category(piece[0]).startswith("M"):
        return False
    if _is_punctuation(piece):
        return not following[:1].isalnum() or is_unspaced([before[-1] + following[0]])
    return is_unspaced([before[-1]]) or is_unspaced([piece[0]])


def _is_punctuation(text: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in text.strip())
