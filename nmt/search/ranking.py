"""The hypotheses that have ended, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmt.search import Scores
from nmt.search.constraints import Active, Constraints

_LEAST_COVERAGE = 1e-3  # hard and local attention give some words exactly 0
_UNPLACED_COST = 10.0  # in log p, for each symbol that a hypothesis ends without


class Finished(NamedTuple):
    pieces: list[int]  # without the end token
    score: float
    attention: np.ndarray | None  # [len(pieces), the sentence's own length]
    positions: np.ndarray | None  # [len(pieces)]
    log_prob: float = 0.0  # with no penalty for length or coverage


@dataclass(frozen=True)
class Ranking:
    """score = log p / length^length_penalty + coverage_penalty * sum_j log min(1, sum_t a_tj)

    log p and the length both count the end token.
    """

    n_best: int = 1
    length_penalty: float = 1.0
    coverage_penalty: float = 0.0
    attention: bool | Sequence[bool] = False  # whether to hand it back, for all sentences or for each


class NBest:
    """For each sentence of a batch."""

    def __init__(self, sources: Sequence[Sequence[int]], ranking: Ranking, constraints: Constraints) -> None:
        lengths = [len(source) for source in sources]
        self.lengths, self.ranking, self.constraints = lengths, ranking, constraints
        self.found: list[list[tuple[float, Finished]]] = [[] for _ in lengths]
        self.to_beat = np.full(len(lengths), -np.inf)  # the score that enters the n best
        self.wanted = np.broadcast_to(ranking.attention, len(lengths)) | bool(ranking.coverage_penalty)
        self.attention: list[np.ndarray] = []  # for each step, [R, S]
        self.positions: list[np.ndarray] = []

    def record(self, scores: Scores) -> None:
        if self.wanted.any():
            for steps, part in zip((self.attention, self.positions), scores.attention(), strict=True):
                if part is not None:
                    steps.append(part)

    def add(self, active: Active, row: int, log_prob: float, place: int | None = None) -> None:
        """End the hypothesis in `row`. Results are ordered by `place`, or without one by score."""
        sentence, pieces = active.sentence[row], active.pieces[row].tolist()
        log_prob -= _UNPLACED_COST * self.constraints.unplaced(sentence, pieces)
        score = log_prob / (len(pieces) + 1) ** self.ranking.length_penalty
        attention = positions = None
        if self.attention and self.wanted[sentence]:
            attention = _along(self.attention, active.rows[row])[:, : self.lengths[sentence]]
            coverage = attention.sum(axis=0).clip(_LEAST_COVERAGE, 1)
            score += self.ranking.coverage_penalty * float(np.log(coverage).sum())
        if self.positions and self.wanted[sentence]:
            positions = _along(self.positions, active.rows[row])
        key = -score if place is None else place
        found = self.found[sentence]
        found.append((key, Finished(pieces, score, attention, positions, log_prob)))
        found.sort(key=lambda entry: entry[0])
        del found[self.ranking.n_best :]
        if place is None and len(found) == self.ranking.n_best:
            self.to_beat[sentence] = found[-1][1].score

    def results(self) -> list[list[Finished]]:
        return [[finished for _, finished in found] for found in self.found]


def _along(steps: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    picked = [step[row] for step, row in zip(steps, rows, strict=False)]
    return np.array(picked).reshape(len(rows), *steps[0].shape[1:])
