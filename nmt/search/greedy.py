"""Greedy search: what a beam of one finds, without its books. A sentence has one row until it ends."""

from collections.abc import Sequence

import numpy as np

from nmt.search import Selection, Stepper
from nmt.search.constraints import Active, Constraints
from nmt.search.guides import Guides
from nmt.search.ranking import Finished, NBest, Ranking
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import EOS


def greedy(
    model: Stepper,
    sources: Sequence[Sequence[int]],
    vocabulary: OutputVocabulary,
    constraints: Constraints,
    ranking: Ranking,
    guides: Sequence[Sequence[int]] = (),
) -> list[list[Finished]]:
    """Each sentence's translation, or none where the constraints leave it no way to end."""
    count, own = len(sources), vocabulary.own(sources, guides)
    guiding = Guides(guides, vocabulary, own) if any(guides) else None
    finished = NBest(sources, ranking, constraints)
    active, rows = Active.first(count, 1), np.arange(count)
    state, selection = model.start(sources, own), Selection.first(count)
    while True:
        scores, state = model.step(state, guiding.rewarded(selection) if guiding else selection)
        columns, log_probs = scores.best()
        chosen = vocabulary.pieces(own, active.sentence, columns[:, None])[:, 0]
        allowed = constraints.allow(active, rows, chosen[:, None])[:, 0]
        if not allowed.all():
            faulty = rows[~allowed]
            every_piece = vocabulary.pieces(own, active.sentence[faulty], None)
            scores.forbid(faulty, ~constraints.allow(active, faulty, every_piece))
            columns, log_probs = scores.best()
            chosen = vocabulary.pieces(own, active.sentence, columns[:, None])[:, 0]
        finished.record(scores)

        totals = active.log_prob + log_probs
        is_possible, ends = totals > -np.inf, chosen == EOS
        ended = rows[is_possible & ends]
        finished.add(active, ended, totals[ended], np.zeros_like(ended))
        parents = rows[is_possible & ~ends]
        if not len(parents):
            return finished.results()

        kept = None if len(parents) == len(rows) else parents
        rows, previous = rows[: len(parents)], chosen[parents]
        active = active.continued(parents, rows, previous, totals[parents], constraints.automaton)
        selection = Selection(parents, rows, 1, kept, len(rows), previous, active.log_prob)
