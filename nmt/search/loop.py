"""The search loop. Every decision in it is made for one sentence, so neighbours never matter."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from nmt.corpus.tokenizer import BOS, EOS
from nmt.search.interface import Prediction, Selection, Sources, Stepper
from nmt.search.rules import Live, Rules
from nmt.search.strategies import Strategy

_LEAST_COVERAGE = 1e-3  # hard and local attention give some words exactly 0


class Found(NamedTuple):
    pieces: list[int]  # without the end token
    score: float
    attention: np.ndarray | None  # [len(pieces), the sentence's own length]
    positions: np.ndarray | None  # [len(pieces)]


@dataclass(frozen=True)
class Ranking:
    """score = log p / length^length_penalty + coverage_penalty * sum_j log min(1, sum_t a_tj)

    log p and the length both count the end token.
    """

    n_best: int = 1
    length_penalty: float = 1.0
    coverage_penalty: float = 0.0
    attention: bool = False  # whether to hand it back


class _Finished:
    """The hypotheses that have ended, for each sentence of the batch."""

    def __init__(self, lengths: list[int], ranking: Ranking) -> None:
        self.lengths, self.ranking = lengths, ranking
        self.found: list[list[tuple[float, Found]]] = [[] for _ in lengths]
        self.to_beat = np.full(len(lengths), -np.inf)  # the score that enters the n best
        self.attention: list[np.ndarray] = []  # for each step, [R, S]
        self.positions: list[np.ndarray] = []

    def record(self, prediction: Prediction) -> None:
        if self.ranking.attention or self.ranking.coverage_penalty:
            if prediction.attention is not None:
                self.attention.append(prediction.attention.cpu().numpy())
            if prediction.positions is not None:
                self.positions.append(prediction.positions.cpu().numpy())

    def add(self, live: Live, row: int, log_prob: float, place: int | None) -> None:
        """End the hypothesis in `row`. Results are ordered by `place`, or without one by score."""
        sentence, length = live.sentence[row], live.pieces.shape[1]
        score = log_prob / (length + 1) ** self.ranking.length_penalty
        attention = positions = None
        if self.attention:
            attention = _along(self.attention, live.rows[row])[:, : self.lengths[sentence]]
            coverage = attention.sum(axis=0).clip(_LEAST_COVERAGE, 1)
            score += self.ranking.coverage_penalty * float(np.log(coverage).sum())
        if self.positions:
            positions = _along(self.positions, live.rows[row])
        key = -score if place is None else place
        found = self.found[sentence]
        found.append((key, Found(live.pieces[row].tolist(), score, attention, positions)))
        found.sort(key=lambda entry: entry[0])
        del found[self.ranking.n_best :]
        if place is None and len(found) == self.ranking.n_best:
            self.to_beat[sentence] = found[-1][1].score


def _along(steps: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    picked = [step[row] for step, row in zip(steps, rows, strict=False)]
    return np.array(picked).reshape(len(rows), *steps[0].shape[1:])


@torch.inference_mode()
def search(
    model: Stepper, sources: Sources, pieces: np.ndarray, rules: Rules, strategy: Strategy, ranking: Ranking
) -> list[list[Found]]:
    """Each sentence's n best. `pieces` [B, C] names the piece in each of its columns."""
    count, width = len(sources.lengths), strategy.width
    finished = _Finished(sources.lengths.tolist(), ranking)
    active, vacancies = np.arange(count), np.full(count, width)
    nothing = np.zeros((count, 0), np.int64)
    live = Live(active, active * width, np.zeros(count), np.zeros_like(active), nothing, nothing)
    state, previous = model.start(sources), np.full(count, BOS)

    def allow(live: Live, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        sentences = live.sentence[rows]
        named = pieces[sentences] if columns is None else pieces[sentences[:, None], columns]
        return rules.allow(live, rows, named)

    while True:
        prediction, state = model.step(state, torch.from_numpy(previous).to(sources.ids.device))
        finished.record(prediction)
        log_probs = torch.log_softmax(prediction.logits, dim=1, out=prediction.logits)
        rows, columns, totals = strategy.choose(log_probs, live, vacancies, partial(allow, live))
        chosen = pieces[active[:, None], columns]

        ends = (totals > -np.inf) & (chosen == EOS)
        best_scores = totals / (live.pieces.shape[1] + 1) ** ranking.length_penalty  # coverage only lowers it
        worth_keeping = ends & (best_scores > finished.to_beat[active, None])
        for at in zip(*worth_keeping.nonzero(), strict=True):
            finished.add(live, rows[at], float(totals[at]), None if strategy.ranks else at[1])
        goes_on = (totals > -np.inf) & ~ends
        # log p only falls, so no continuation can score more than it would at the length limit.
        longest = (rules.limits[active] + 1.0) ** ranking.length_penalty
        hopeful = np.where(goes_on, totals, -np.inf).max(axis=1) / longest > finished.to_beat[active]
        if not hopeful.any():
            return [[entry[1] for entry in found] for found in finished.found]

        goes_on &= hopeful[:, None]
        active, vacancies = active[hopeful], (vacancies - ends.sum(axis=1))[hopeful]
        parents, previous, places = rows[goes_on], chosen[goes_on], np.flatnonzero(goes_on[hopeful])
        live = Live(
            live.sentence[parents],
            places,
            totals[goes_on],
            rules.grammar.following[live.state[parents], previous],
            np.column_stack([live.pieces[parents], previous]),
            np.column_stack([live.rows[parents], parents]),
        )
        kept = None if hopeful.all() else np.flatnonzero(hopeful)
        state = model.select(state, Selection(parents, places, width, kept))
