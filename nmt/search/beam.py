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
        """Choose each sentence's next pieces. `vacancies` [B] is how many more of its hypotheses may end."""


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
    """Extend all the sentences' hypotheses a piece at a time, and give each sentence's n best."""
    count, width = len(sources), strategy.width
    own = vocabulary.own(sources, guides)  # with a shortlist, the pieces that each sentence adds to it
    guiding = Guides(guides, vocabulary, own) if any(guides) else None  # a memory's matches, to follow
    finished = NBest(sources, ranking, constraints, strategy.ranks)
    searched = np.arange(count)  # the sentences that are still going, [B]
    vacancies = np.full(count, width)  # [B]
    active = Active.first(count, width)  # their live hypotheses, a row for each
    longest = (constraints.limits + 1.0) ** ranking.length_penalty  # a score's divisor at the length limit
    state = model.start(sources, own)
    selection = Selection.first(count)

    def allow(active: Active, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        return constraints.allow(active, rows, vocabulary.pieces(own, active.sentence[rows], columns))

    while True:
        # Extend. Each choice, [B, width], is a parent's row, a piece, and the log p of the two together.
        scores, state = model.step(state, guiding.rewarded(selection) if guiding else selection)
        rows, columns, totals = strategy.choose(scores, active, vacancies, partial(allow, active))
        finished.record(scores)
        chosen = vocabulary.pieces(own, searched, columns)
        is_possible = totals > -np.inf

        # Set aside those that end.
        ends = is_possible & (chosen == EOS)
        if ends.any():
            length = active.pieces.shape[1] + 1
            best_scores = totals / length**ranking.length_penalty  # the coverage penalty only lowers these
            kept = (ends & (best_scores > finished.to_beat[searched, None])).nonzero()
            finished.add(active, rows[kept], totals[kept], places=kept[1])
            vacancies = vacancies - _count_in_rows(ends)

        # Stop where nothing can win. log p only falls, so no hypothesis can beat its score at the length limit.
        goes_on = is_possible & ~ends
        can_win = totals / longest[searched, None] > finished.to_beat[searched, None]
        hopeful = _count_in_rows(goes_on & can_win) > 0  # [B]
        if not hopeful.any():
            return finished.results()

        # The other choices are the next step's hypotheses.
        going = np.flatnonzero(goes_on & hopeful[:, None])
        parents, previous = rows.take(going), chosen.take(going)
        places = np.flatnonzero(goes_on[hopeful])  # in the next step's [B, width] grid
        active = active.continued(parents, places, previous, totals.take(going), constraints.automaton)
        searched, vacancies = searched[hopeful], vacancies[hopeful]
        staying = None if hopeful.all() else np.flatnonzero(hopeful)
        selection = Selection(parents, places, width, staying, len(searched), previous, active.log_prob)


def _count_in_rows(marks: np.ndarray) -> np.ndarray:
    """Count each row's marks. NumPy's own sum is slow over short rows."""
    return np.bincount(np.flatnonzero(marks) // marks.shape[1], minlength=len(marks))
