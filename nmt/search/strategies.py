"""Two ways to choose the next pieces: the best ones, or at random."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from nmt.search.rules import Live

BLOCK = 16  # C is a multiple of this


class Choices(NamedTuple):
    """Up to `width` continuations for each sentence, all [B, width]."""

    rows: np.ndarray
    columns: np.ndarray
    log_probs: np.ndarray  # of the whole hypothesis; -inf where a place stays empty


# (rows [n], columns [n, any] or None for all C) -> whether the rules allow each
Allow = Callable[[np.ndarray, np.ndarray | None], np.ndarray]


class Strategy(Protocol):
    width: int
    ranks: bool  # whether results are ordered by score, or else by place

    def choose(self, log_probs: Tensor, live: Live, vacancies: np.ndarray, allow: Allow) -> Choices:
        """`vacancies` [B] is how many more finished hypotheses each sentence has room for."""


def _forbid(log_probs: Tensor, rows: np.ndarray, allow: Allow) -> None:
    forbidden = torch.from_numpy(~allow(rows, None)).to(log_probs.device)
    index = torch.from_numpy(rows).to(log_probs.device)
    log_probs[index] = log_probs[index].masked_fill_(forbidden, -torch.inf)


class Beam:
    """Bahdanau's beam: each hypothesis that ends leaves it one narrower, until `width` have ended."""

    ranks = True

    def __init__(self, width: int) -> None:
        self.width = width

    def choose(self, log_probs: Tensor, live: Live, vacancies: np.ndarray, allow: Allow) -> Choices:
        # The best choices are nearly always allowed, so the rules see a whole row only when one is not.
        choices = self._best(log_probs, live, vacancies)
        allowed = allow(choices.rows.ravel(), choices.columns.reshape(-1, 1)).reshape(choices.rows.shape)
        faulty = np.logical_or.reduce(~allowed & (choices.log_probs > -np.inf), axis=1)
        if not faulty.any():
            return choices
        _forbid(log_probs, np.flatnonzero(faulty[live.place // self.width]), allow)
        return self._best(log_probs, live, vacancies)

    def _best(self, log_probs: Tensor, live: Live, vacancies: np.ndarray) -> Choices:
        """An exact top-k in two stages: the k best entries lie in the k blocks with the best maxima."""
        blocks = log_probs.unflatten(1, (BLOCK, -1))  # block j is [:, :, j]
        count, sentences = blocks.shape[2], len(vacancies)
        places = torch.from_numpy(live.place).to(blocks.device)
        so_far = torch.from_numpy(live.log_prob).to(blocks)

        maxima = blocks.new_full((sentences * self.width, count), -torch.inf)
        maxima.index_copy_(0, places, blocks.amax(dim=1).add_(so_far[:, None]))
        best_maxima, best = maxima.view(sentences, -1).topk(self.width)
        row_at = places.new_zeros(len(maxima)).index_copy_(
            0, places, torch.arange(len(places), device=places.device)
        )
        rows, block = row_at.view(sentences, -1).gather(1, best // count), best % count

        before = so_far[rows].masked_fill_(best_maxima.isneginf(), -torch.inf)
        totals, best = blocks[rows, :, block].add_(before[..., None]).flatten(1).topk(self.width)
        which = best // BLOCK
        columns = best % BLOCK * count + block.gather(1, which)
        kept = np.where(np.arange(self.width) < vacancies[:, None], totals.cpu().numpy(), -np.inf)
        return Choices(rows.gather(1, which).cpu().numpy(), columns.cpu().numpy(), kept)


class Sampler:
    """`width` independent samples of each sentence. Their scores are the model's own, untempered."""

    ranks = False

    def __init__(
        self, width: int, seeds: Sequence[Sequence[int]], temperature: float, top_k: int, top_p: float
    ) -> None:
        """Each sample draws from a stream of its own, so it depends on its sentence's seed alone."""
        self.width, self.temperature, self.top_k, self.top_p = width, temperature, top_k, top_p
        self.streams = [[np.random.default_rng([place, *seed]) for place in range(width)] for seed in seeds]

    def choose(self, log_probs: Tensor, live: Live, vacancies: np.ndarray, allow: Allow) -> Choices:
        rows, places = np.arange(len(log_probs)), live.place
        _forbid(log_probs, rows, allow)
        if live.pieces.shape[1] == 0:  # all of a sentence's samples start from its one empty hypothesis
            rows, places = rows.repeat(self.width), np.arange(len(rows) * self.width)
            log_probs = log_probs.repeat_interleave(self.width, dim=0)
        owners = zip(live.sentence[rows], places % self.width, strict=True)
        draws = np.array([self.streams[sentence][place].random() for sentence, place in owners])
        columns = self._draw(log_probs, torch.from_numpy(draws).to(log_probs)[:, None])

        size = len(vacancies) * self.width
        choices = Choices(np.zeros(size, np.int64), np.zeros(size, np.int64), np.full(size, -np.inf))
        choices.rows[places], choices.columns[places] = rows, columns.cpu().numpy()[:, 0]
        choices.log_probs[places] = live.log_prob[rows] + log_probs.gather(1, columns).cpu().numpy()[:, 0]
        return Choices(*(part.reshape(-1, self.width) for part in choices))

    def _draw(self, log_probs: Tensor, draws: Tensor) -> Tensor:
        order = None
        if self.top_k or self.top_p < 1:
            log_probs, order = log_probs.topk(min(self.top_k or log_probs.shape[1], log_probs.shape[1]))
        probabilities = (log_probs / self.temperature).softmax(dim=1)
        if self.top_p < 1:
            probabilities *= probabilities.cumsum(dim=1) - probabilities < self.top_p
        cumulative = probabilities.cumsum(dim=1)
        wanted = (draws * cumulative[:, -1:]).clamp_(min=torch.finfo(draws.dtype).tiny)
        columns = torch.searchsorted(cumulative, wanted).clamp_(max=log_probs.shape[1] - 1)
        return columns if order is None else order.gather(1, columns)
