"""The hypotheses that have ended, and their scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmt.search import Scores
from nmt.search.constraints import Active, Constraints
from nmt.search.vocabulary import ranks_within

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


class _Ended(NamedTuple):
    """The hypotheses that ended at one step."""

    hypotheses: Active
    scores: np.ndarray
    places: np.ndarray  # among its sentence's N


class NBest:
    """For each sentence of a batch."""

    def __init__(
        self, sources: Sequence[Sequence[int]], ranking: Ranking, constraints: Constraints, ranks: bool = True
    ) -> None:
        """Unless it `ranks`, results are ordered by their places and not by their scores."""
        self.lengths = np.array(list(map(len, sources)))
        self.ranking, self.constraints, self.ranks = ranking, constraints, ranks
        self.ended: list[_Ended] = []
        self.best = np.full(
            (len(sources), ranking.n_best), -np.inf
        )  # each sentence's scores, the worst first
        self.wanted = np.broadcast_to(ranking.attention, len(sources)) | bool(ranking.coverage_penalty)
        self.attention: list[np.ndarray] = []  # for each step, [R, S]
        self.positions: list[np.ndarray] = []

    @property
    def to_beat(self) -> np.ndarray:
        """The score that enters each sentence's n best."""
        return self.best[:, 0]

    def record(self, scores: Scores) -> None:
        if self.wanted.any():
            for steps, part in zip((self.attention, self.positions), scores.attention(), strict=True):
                if part is not None:
                    steps.append(part)

    def add(self, active: Active, rows: np.ndarray, log_probs: np.ndarray, places: np.ndarray) -> None:
        """End the hypotheses in `rows`, of which no two share a sentence and a place."""
        if not len(rows):
            return
        ended = active.select(rows)
        ended = ended._replace(log_prob=log_probs - _UNPLACED_COST * self.constraints.unplaced(ended))
        scores = ended.log_prob / (ended.pieces.shape[1] + 1) ** self.ranking.length_penalty
        if self.ranking.coverage_penalty and self.attention:
            scores += self.ranking.coverage_penalty * self._log_coverage(ended)
        self.ended.append(_Ended(ended, scores, places))
        if self.ranks and self.ranking.n_best == 1:
            np.maximum.at(self.to_beat, ended.sentence, scores)
        elif self.ranks:
            new = np.full((len(self.best), places.max() + 1), -np.inf)
            new[ended.sentence, places] = scores
            self.best = np.sort(np.hstack([self.best, new]), axis=1)[:, -self.ranking.n_best :]

    def _log_coverage(self, ended: Active) -> np.ndarray:
        coverage = _along(self.attention, ended.rows).sum(axis=1).clip(_LEAST_COVERAGE, 1)
        is_word = np.arange(coverage.shape[1]) < self.lengths[ended.sentence, None]
        return (np.log(coverage) * is_word).sum(axis=1)

    def results(self) -> list[list[Finished]]:
        found: list[list[Finished]] = [[] for _ in self.lengths]
        if not self.ended:
            return found
        sentences = np.concatenate([each.hypotheses.sentence for each in self.ended])
        keys = np.concatenate([-each.scores if self.ranks else each.places for each in self.ended])
        order = np.lexsort((keys, sentences))
        order = order[ranks_within(sentences[order]) < self.ranking.n_best]
        is_kept = np.zeros(len(sentences), bool)
        is_kept[order] = True

        finished: list[Finished] = []  # those that are kept, in the order in which they ended
        ends = np.cumsum([len(each.scores) for each in self.ended])
        for each, kept in zip(self.ended, np.split(is_kept, ends[:-1]), strict=True):
            finished += self._as_results(each.hypotheses.select(np.flatnonzero(kept)), each.scores[kept])
        for sentence, number in zip(sentences[order].tolist(), is_kept.cumsum()[order].tolist(), strict=True):
            found[sentence].append(finished[number - 1])
        return found

    def _as_results(self, ended: Active, scores: np.ndarray) -> Iterator[Finished]:
        attention: list[np.ndarray | None] = [None] * len(scores)
        positions = attention.copy()
        wanted = np.flatnonzero(self.wanted[ended.sentence])
        if self.attention and len(wanted):
            for number, weights in zip(wanted, _along(self.attention, ended.rows[wanted]), strict=True):
                attention[number] = weights[:, : self.lengths[ended.sentence[number]]]
        if self.positions and len(wanted):
            for number, centres in zip(wanted, _along(self.positions, ended.rows[wanted]), strict=True):
                positions[number] = centres
        return map(
            Finished, ended.pieces.tolist(), scores.tolist(), attention, positions, ended.log_prob.tolist()
        )


def _along(steps: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """What each step gave in `rows` [n, t], as [n, t, ...]."""
    picked = np.empty((*rows.shape, *steps[0].shape[1:]), steps[0].dtype)
    for step in range(rows.shape[1]):
        picked[:, step] = steps[step][rows[:, step]]
    return picked
