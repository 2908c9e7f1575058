"""Attention for rows that fill only part of the [B, N] grid."""

from typing import NamedTuple

import torch
from torch import Tensor

from nmt.fast.inference.products import FloatProducts
from nmt.model.attention import Attention
from nmt.model.noise import SILENT
from nmt.model.scores import Concat, Dot, General
from nmt.model.state import Attended
from nmt.model.windows import LocalMonotonic, LocalPredictive

# Gathering a local window pays once the source is this many windows long.
GATHER_FROM: dict[type, int] = {Concat: 2, Dot: 10, General: 10}


class Grid(NamedTuple):
    places: Tensor  # [R]
    sentences: int  # B
    width: int  # N

    @property
    def owners(self) -> Tensor:
        return self.places // self.width

    def fill(self, rows: Tensor) -> Tensor:
        """[R, any] -> [B, N, any], with zeros in the empty places."""
        if len(rows) < self.sentences * self.width:
            rows = rows.new_zeros(self.sentences * self.width, rows.shape[1]).index_copy_(
                0, self.places, rows
            )
        return rows.view(self.sentences, self.width, -1)

    def pick(self, grid: Tensor) -> Tensor:
        rows = grid.flatten(0, 1)
        return rows if len(rows) == len(self.places) else rows.index_select(0, self.places)


class Source(NamedTuple):
    keys: Tensor  # [B, S, any]
    values: Tensor  # what the weights average, [B, S, any]
    lengths: Tensor  # [B, 1, 1]
    padding: Tensor  # [B, 1, S]: -inf there, else 0

    def select(self, sentences: Tensor) -> "Source":
        return Source(*(part.index_select(0, sentences) for part in self))


class FastAttention:
    """Scores and windows are the model's own modules, so a new one works here unchanged."""

    def __init__(self, attention: Attention, products: FloatProducts, dtype: torch.dtype) -> None:
        self.score, self.window, self.dtype = attention.score, attention.window, dtype
        self.is_concat = type(self.score) is Concat
        if isinstance(self.score, Concat):
            # v . tanh(x) = 2v . sigmoid(2x) - sum(v), and no window sees the constant.
            self.W = products.make(2 * self.score.W.weight.to(dtype), bounded=True)
            self.v = 2 * self.score.v.weight.detach()[0].to(dtype)
        self.gather_from = float("inf")
        if type(self.window) in (LocalMonotonic, LocalPredictive) and type(self.score) in GATHER_FROM:
            self.gather_from = GATHER_FROM[type(self.score)] * (2 * self.window.half_width + 1)

    def remember(self, annotations: Tensor, values: Tensor, lengths: Tensor) -> Source:
        keys, lengths = self.score.keys(annotations), lengths.to(values.dtype)[:, None, None]
        beyond = torch.arange(keys.shape[1], device=keys.device) >= lengths
        padding = values.new_zeros(beyond.shape).masked_fill_(beyond, -torch.inf)
        return Source((2 * keys).to(self.dtype) if self.is_concat else keys, values, lengths, padding)

    def __call__(self, query: Tensor, source: Source, grid: Grid, step: int) -> Attended:
        if source.keys.shape[1] >= self.gather_from:
            return self._in_window(query, source, grid, step)
        queries = grid.fill(query.to(source.values.dtype))
        if self.is_concat:
            scores = grid.fill(self._concat(query, source.keys.index_select(0, grid.owners)))
        else:
            scores = self.score(queries, source.keys)
        weights, position = self.window(scores + source.padding, queries, source.lengths, step, SILENT)
        context = grid.pick(weights @ source.values).to(self.dtype)
        return Attended(context, grid.pick(weights), None if position is None else grid.pick(position)[:, 0])

    def _concat(self, query: Tensor, keys: Tensor) -> Tensor:
        """`keys` [R, S, any] is written over."""
        return keys.add_(self.W(query)[:, None]).sigmoid_().mul_(self.v).sum(dim=2)

    def _in_window(self, query: Tensor, source: Source, grid: Grid, step: int) -> Attended:
        """Read only the 2D + 1 words around each centre, so that a step's cost does not grow with S."""
        size, reach, owners = source.keys.shape[1], self.window.half_width, grid.owners
        queries, lengths = query.to(source.values.dtype)[:, None], source.lengths[owners]
        _, position = self.window(torch.zeros_like(lengths), queries, lengths, step, SILENT)
        offsets = torch.arange(-reach, reach + 1, device=query.device)
        words = torch.minimum(position.floor(), lengths - 1) + offsets  # [R, 1, 2D + 1]
        index = words[:, 0].long().clamp_(0, size - 1)
        flat = (owners[:, None] * size + index).flatten()
        keys, values = (
            part.flatten(0, 1).index_select(0, flat).unflatten(0, index.shape) for part in source[:2]
        )

        scores = self._concat(query, keys)[:, None].to(values.dtype) if self.is_concat else queries @ keys.mT
        weights = scores.masked_fill_((words < 0) | (words >= lengths), -torch.inf).softmax(dim=2)
        if type(self.window) is LocalPredictive:
            weights *= torch.exp(-((words - position) ** 2) / (2 * (reach / 2) ** 2))
        everywhere = weights.new_zeros(len(query), size).scatter_add_(1, index, weights[:, 0])
        return Attended((weights @ values)[:, 0].to(self.dtype), everywhere, position.flatten())
