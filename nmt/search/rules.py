"""Which piece may follow a hypothesis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmt.corpus.tokenizer import EOS

NEVER = 1 << 30


class Grammar(NamedTuple):
    """A finite automaton over pieces. Every hypothesis starts in state 0."""

    following: np.ndarray  # [states, V]: the state after each piece
    cost: np.ndarray  # [states, V]: the fewest pieces, this one included, before the end; NEVER if forbidden

    @classmethod
    def of(cls, following: np.ndarray) -> "Grammar":
        """From a table with -1 for what is forbidden. A state may end if EOS is not forbidden in it."""
        may_end = following[:, EOS] >= 0
        moves = np.delete(following, EOS, axis=1)
        neighbours = [np.flatnonzero(np.bincount(row[row >= 0])) for row in moves]
        to_end = np.append(np.where(may_end, 0, NEVER), NEVER)  # the last entry is what -1 reads
        for _ in following:
            to_end[:-1] = np.minimum(to_end[:-1], [to_end[row].min(initial=NEVER) + 1 for row in neighbours])
        cost = np.minimum(to_end + 1, NEVER).astype(np.int32)[following]
        cost[:, EOS] = np.where(may_end, 0, NEVER)
        return cls(following, cost)


class Live(NamedTuple):
    """The unfinished hypotheses, t pieces long."""

    sentence: np.ndarray  # [R]: its number in the batch
    place: np.ndarray  # [R]: in the flattened [B, N] grid
    log_prob: np.ndarray  # [R]
    state: np.ndarray  # [R]: in the grammar
    pieces: np.ndarray  # [R, t]
    rows: np.ndarray  # [R, t]: the row that predicted each piece, by which to find its attention


@dataclass(frozen=True)
class Rules:
    grammar: Grammar
    limits: np.ndarray  # for each sentence, the most pieces before the end token
    min_length: int = 0
    no_repeat: int = 0  # no run of this many pieces may occur twice

    def allow(self, live: Live, rows: np.ndarray, pieces: np.ndarray) -> np.ndarray:
        """Whether each of `pieces` [n, any] may follow its hypothesis in `rows` [n]."""
        length = live.pieces.shape[1]
        room = self.limits[live.sentence[rows], None] - length
        allowed = self.grammar.cost[live.state[rows, None], pieces] <= room
        if length < self.min_length:
            allowed &= pieces != EOS
        if 0 < self.no_repeat <= length:
            runs = np.lib.stride_tricks.sliding_window_view(live.pieces[rows], self.no_repeat, axis=1)
            ending = runs[:, -1:, 1:]
            row, start = (runs[:, :, :-1] == ending).all(axis=2).nonzero()
            np.logical_and.at(allowed, row, pieces[row] != runs[row, start, -1:])
        return allowed
