"""A sentence's attention, arranged for a figure or a page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmt.alignment.links import merge_pieces
from nmt.text.words import group_words
from nmt.translation.results import AttentionWeights

MAX_PLOT_PIECES = 300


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
    ) -> "AttentionMap":
        matrix = np.asarray(weights, dtype=np.float32).reshape(len(target), len(source))
        if positions is None:
            return cls(list(source), list(target), matrix)
        # A window is where its row has weight, and so it ends where its own sentence does.
        first = (matrix > 0).argmax(axis=1)
        last = len(source) - 1 - (matrix[:, ::-1] > 0).argmax(axis=1)
        inside = np.clip(positions, first, last + 0.4)  # p_t may lie just past the last piece
        return cls(list(source), list(target), matrix, inside, np.stack([first, last], axis=1))

    def by_words(self) -> "AttentionMap":
        """Merge pieces into words. A word's window spans those of its pieces, and its p_t is their mean."""
        source, columns = group_words(self.source)
        target, rows = group_words(self.target)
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


def map_of(attention: AttentionWeights | None) -> AttentionMap | None:
    if attention is None or not attention.source_pieces or not attention.target_pieces:
        return None
    source, target = attention.source_pieces, attention.target_pieces
    return AttentionMap.of_pieces(source, target, attention.weights, attention.positions)
