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
from nmt.search.guides import Guides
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
        faulty = ~allowed & (choices.log_probs > -np.inf)
        if not faulty.any():
            return choices
        rows = np.flatnonzero(_count_in_rows(faulty)[active.place // self.width])
        scores.forbid(rows, ~allow(rows, None))
        return best()


def search(
    model: Stepper,
    sources: Sequence[Sequence[int]],
    vocabulary: OutputVocabulary,
    constraints: Constraints,
    strategy: Strategy,
    ranking: Ranking,
    guides: Sequence[Sequence[int]] = (),
) -> list[list[Finished]]:
    """Each sentence's n best."""
    count, width, own = len(sources), strategy.width, vocabulary.own(sources, guides)
    guiding = Guides(guides, vocabulary, own) if any(guides) else None
    finished = NBest(sources, ranking, constraints, strategy.ranks)
    searched, vacancies = np.arange(count), np.full(count, width)
    active = Active.first(count, width)
    longest = (constraints.limits + 1.0) ** ranking.length_penalty
    state, selection = model.start(sources, own), Selection.first(count)

    def allow(active: Active, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        return constraints.allow(active, rows, vocabulary.pieces(own, active.sentence[rows], columns))

    while True:
        scores, state = model.step(state, guiding.rewarded(selection) if guiding else selection)
        rows, columns, totals = strategy.choose(scores, active, vacancies, partial(allow, active))
        finished.record(scores)
        chosen = vocabulary.pieces(own, searched, columns)
        is_possible, to_beat = totals > -np.inf, finished.to_beat[searched, None]

        ends = is_possible & (chosen == EOS)
        if ends.any():
            # The coverage penalty only lowers these.
            best_scores = totals / (active.pieces.shape[1] + 1) ** ranking.length_penalty
            kept = (ends & (best_scores > to_beat)).nonzero()
            finished.add(active, rows[kept], totals[kept], places=kept[1])
            to_beat = finished.to_beat[searched, None]
            vacancies = vacancies - _count_in_rows(ends)
        goes_on = is_possible & ~ends
        # log p only falls, so no continuation can score more than it would at the length limit.
        hopeful = _count_in_rows(goes_on & (totals / longest[searched, None] > to_beat)) > 0
        if not hopeful.any():
            return finished.results()

        going = np.flatnonzero(goes_on & hopeful[:, None])
        searched, vacancies = searched[hopeful], vacancies[hopeful]
        parents, previous, places = rows.take(going), chosen.take(going), np.flatnonzero(goes_on[hopeful])
        active = active.continued(parents, places, previous, totals.take(going), constraints.automaton)
        staying = None if hopeful.all() else np.flatnonzero(hopeful)
        selection = Selection(parents, places, width, staying, len(searched), previous, active.log_prob)


def _count_in_rows(marks: np.ndarray) -> np.ndarray:
    """NumPy's own sum is slow over short rows."""
    return np.bincount(np.flatnonzero(marks) // marks.shape[1], minlength=len(marks))
