"""The two ways to decode other than by a beam: at random, and along given targets."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from nmt.search import Choices, Scores, Selection, Stepper
from nmt.search.beam import Allow
from nmt.search.constraints import Active
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import PAD


class Sampling:
    """`width` independent samples of each sentence. Their scores are the model's own, untempered."""

    ranks = False

    def __init__(
        self,
        width: int,
        seeds: Sequence[Sequence[int]],
        steps: int,
        temperature: float,
        top_k: int,
        top_p: float,
    ) -> None:
        """Each sample draws from a stream of its own, so it depends on its sentence's seed alone."""
        self.width, self.settings = width, (temperature, top_k, top_p)
        streams = (np.random.default_rng([place, *seed]) for seed in seeds for place in range(width))
        self.draws = np.array([stream.random(steps) for stream in streams]).reshape(-1, width, steps)

    def choose(self, scores: Scores, active: Active, vacancies: np.ndarray, allow: Allow) -> Choices:
        rows, places = np.arange(len(active.place)), active.place
        scores.forbid(rows, ~allow(rows, None))
        if active.pieces.shape[1] == 0:  # all of a sentence's samples start from its one empty hypothesis
            rows, places = rows.repeat(self.width), np.arange(len(rows) * self.width)
        draws = self.draws[active.sentence[rows], places % self.width, active.pieces.shape[1]]
        columns = scores.sample(rows, draws, *self.settings)

        size = len(vacancies) * self.width
        choices = Choices(np.zeros(size, np.int64), np.zeros(size, np.int64), np.full(size, -np.inf))
        choices.rows[places], choices.columns[places] = rows, columns
        choices.log_probs[places] = active.log_prob[rows] + scores.gather(rows, columns)
        return Choices(*(part.reshape(-1, self.width) for part in choices))


def force(
    model: Stepper,
    sources: Sequence[Sequence[int]],
    targets: Sequence[Sequence[int]],
    vocabulary: OutputVocabulary,
) -> np.ndarray:
    """The summed log-probability of each target, which includes its end token. There must be no shortlist."""
    totals, lengths = np.zeros(len(targets)), np.array([len(target) for target in targets])
    steps = np.array(list(zip_longest(*targets, fillvalue=PAD)))  # [T, B]
    active = np.arange(len(targets))
    state, selection = model.start(sources, None), Selection.first(len(targets))
    for step in range(lengths.max()):
        scores, state = model.step(state, selection)
        pieces = steps[step, active]
        columns = vocabulary.column_of[pieces]
        # Pieces that the model never predicts share column 0 equally.
        totals[active] += (
            scores.gather(np.arange(len(active)), columns) - (columns == 0) * vocabulary.offsets[0]
        )
        kept = np.flatnonzero(lengths[active] > step + 1)
        active, rows = active[kept], np.arange(len(kept))
        selection = Selection(
            kept, rows, 1, None if len(kept) == len(pieces) else kept, len(kept), pieces[kept], totals[active]
        )
    return totals


def attention_along(model: Stepper, source: Sequence[int], target: Sequence[int]) -> np.ndarray:
    """[T, S]: the attention of the step that predicts each piece of one target."""
    state, selection, steps = model.start([source], None), Selection.first(1), []
    for piece in target:
        scores, state = model.step(state, selection)
        steps.append(scores.attention()[0])
        selection = selection._replace(previous=np.array([piece]))
    return np.concatenate(steps)[:, : len(source)]  # type: ignore[arg-type]
