"""Beam search, and the loop that it shares with sampling.

Every decision in it is made for one sentence, so neighbours never matter.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from nmt.search import Choices, Scores, Selection, Stepper
from nmt.search.constraints import Active, Constraints
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import EOS

_LEAST_COVERAGE = 1e-3  # hard and local attention give some words exactly 0
_UNPLACED_COST = 10.0  # in log p, for each symbol that a hypothesis ends without

# (rows [n], columns [n, any] or None for all C) -> whether the constraints allow each
Allow = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


class Strategy(Protocol):
    width: int
    ranks: bool  # whether results are ordered by score, or else by place

    def choose(self, scores: Scores, active: Active, vacancies: np.ndarray, allow: Allow) -> Choices:
        """`vacancies` [B] is how many more finished hypotheses each sentence has room for."""


@dataclass
class Beam:
    """Bahdanau's beam: each hypothesis that ends leaves it one narrower, until `width` have ended."""

    width: int
    margin: float = math.inf  # a hypothesis this far below its sentence's best, in log p, is dropped
    ranks = True

    def choose(self, scores: Scores, active: Active, vacancies: np.ndarray, allow: Allow) -> Choices:
        def best() -> Choices:
            top = scores.top_k(self.width)
            dropped = np.arange(self.width) >= vacancies[:, None]
            if self.margin < math.inf:
                dropped |= top.log_probs < top.log_probs[:, :1] - self.margin
            top.log_probs[dropped] = -np.inf
            return top

        # The best choices are nearly always allowed, so the constraints see a whole row only when one is not.
        choices = best()
        allowed = allow(choices.rows.ravel(), choices.columns.reshape(-1, 1)).reshape(choices.rows.shape)
        faulty = np.logical_or.reduce(~allowed & (choices.log_probs > -np.inf), axis=1)
        if not faulty.any():
            return choices
        rows = np.flatnonzero(faulty[active.place // self.width])
        scores.forbid(rows, ~allow(rows, None))
        return best()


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


class _NBest:
    """The hypotheses that have ended, for each sentence of the batch."""

    def __init__(self, lengths: list[int], ranking: Ranking) -> None:
        self.lengths, self.ranking = lengths, ranking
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

    def add(self, active: Active, row: int, log_prob: float, place: int | None) -> None:
        """End the hypothesis in `row`. Results are ordered by `place`, or without one by score."""
        sentence, length = active.sentence[row], active.pieces.shape[1]
        score = log_prob / (length + 1) ** self.ranking.length_penalty
        attention = positions = None
        if self.attention and self.wanted[sentence]:
            attention = _along(self.attention, active.rows[row])[:, : self.lengths[sentence]]
            coverage = attention.sum(axis=0).clip(_LEAST_COVERAGE, 1)
            score += self.ranking.coverage_penalty * float(np.log(coverage).sum())
        if self.positions and self.wanted[sentence]:
            positions = _along(self.positions, active.rows[row])
        key = -score if place is None else place
        found = self.found[sentence]
        found.append((key, Finished(active.pieces[row].tolist(), score, attention, positions, log_prob)))
        found.sort(key=lambda entry: entry[0])
        del found[self.ranking.n_best :]
        if place is None and len(found) == self.ranking.n_best:
            self.to_beat[sentence] = found[-1][1].score


def _along(steps: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    picked = [step[row] for step, row in zip(steps, rows, strict=False)]
    return np.array(picked).reshape(len(rows), *steps[0].shape[1:])


def search(
    model: Stepper,
    sources: Sequence[Sequence[int]],
    vocabulary: OutputVocabulary,
    constraints: Constraints,
    strategy: Strategy,
    ranking: Ranking,
) -> list[list[Finished]]:
    """Each sentence's n best."""
    count, width, own = len(sources), strategy.width, vocabulary.own(sources)
    pieces = vocabulary.pieces(count, own)  # [B, C]: the piece in each column
    finished = _NBest([len(source) for source in sources], ranking)
    searched, vacancies = np.arange(count), np.full(count, width)
    nothing = np.zeros((count, 0), np.int64)
    active = Active(searched, searched * width, np.zeros(count), np.zeros_like(searched), nothing, nothing)
    state, selection = model.start(sources, own), Selection.first(count)

    def allow(active: Active, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        sentences = active.sentence[rows]
        named = pieces[sentences] if columns is None else pieces[sentences[:, None], columns]
        return constraints.allow(active, rows, named)

    while True:
        scores, state = model.step(state, selection)
        rows, columns, totals = strategy.choose(scores, active, vacancies, partial(allow, active))
        finished.record(scores)
        chosen = pieces[searched[:, None], columns]

        ends = (totals > -np.inf) & (chosen == EOS)
        best_scores = (
            totals / (active.pieces.shape[1] + 1) ** ranking.length_penalty
        )  # coverage only lowers it
        worth_keeping = ends & (best_scores > finished.to_beat[searched, None])
        for at in zip(*worth_keeping.nonzero(), strict=True):
            unplaced = constraints.unplaced(active.sentence[rows[at]], active.pieces[rows[at]].tolist())
            finished.add(
                active,
                rows[at],
                float(totals[at]) - _UNPLACED_COST * unplaced,
                None if strategy.ranks else at[1],
            )
        goes_on = (totals > -np.inf) & ~ends
        # log p only falls, so no continuation can score more than it would at the length limit.
        longest = (constraints.limits[searched] + 1.0) ** ranking.length_penalty
        hopeful = np.where(goes_on, totals, -np.inf).max(axis=1) / longest > finished.to_beat[searched]
        if not hopeful.any():
            return [[entry[1] for entry in found] for found in finished.found]

        goes_on &= hopeful[:, None]
        searched, vacancies = searched[hopeful], (vacancies - ends.sum(axis=1))[hopeful]
        parents, previous, places = rows[goes_on], chosen[goes_on], np.flatnonzero(goes_on[hopeful])
        active = Active(
            active.sentence[parents],
            places,
            totals[goes_on],
            constraints.automaton.following[active.state[parents], previous],
            np.column_stack([active.pieces[parents], previous]),
            np.column_stack([active.rows[parents], parents]),
        )
        kept = None if hopeful.all() else np.flatnonzero(hopeful)
        selection = Selection(parents, places, width, kept, len(searched), previous, active.log_prob)
