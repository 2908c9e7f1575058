"""Beam search, and the loop that it shares with sampling.

Every decision in it is made for one sentence, so neighbours never matter.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from nmt.search import Choices, Scores, Selection, Stepper
from nmt.search.constraints import Active, Constraints
from nmt.search.ranking import Finished, NBest, Ranking
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import EOS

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
    finished = NBest(sources, ranking, constraints)
    searched, vacancies = np.arange(count), np.full(count, width)
    active = Active.first(count, width)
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
        # The coverage penalty only lowers these.
        best_scores = totals / (active.pieces.shape[1] + 1) ** ranking.length_penalty
        worth_keeping = ends & (best_scores > finished.to_beat[searched, None])
        for at in zip(*worth_keeping.nonzero(), strict=True):
            finished.add(active, rows[at], float(totals[at]), None if strategy.ranks else at[1])
        goes_on = (totals > -np.inf) & ~ends
        # log p only falls, so no continuation can score more than it would at the length limit.
        longest = (constraints.limits[searched] + 1.0) ** ranking.length_penalty
        hopeful = np.where(goes_on, totals, -np.inf).max(axis=1) / longest > finished.to_beat[searched]
        if not hopeful.any():
            return finished.results()

        goes_on &= hopeful[:, None]
        searched, vacancies = searched[hopeful], (vacancies - ends.sum(axis=1))[hopeful]
        parents, previous, places = rows[goes_on], chosen[goes_on], np.flatnonzero(goes_on[hopeful])
        active = active.continued(parents, places, previous, totals[goes_on], constraints.automaton)
        kept = None if hopeful.all() else np.flatnonzero(hopeful)
        selection = Selection(parents, places, width, kept, len(searched), previous, active.log_prob)
