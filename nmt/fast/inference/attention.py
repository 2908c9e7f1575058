"""Attention for rows that fill only part of the [B, N] grid."""

from typing import NamedTuple

import torch
from torch import Tensor

from nmt.fast.inference.kernels import FloatKernels, Linear
from nmt.model.attention import Attention, Concat, Dot, General, Global, LocalMonotonic, LocalPredictive
from nmt.model.dropout import EVAL
from nmt.model.state import Attended

# Gathering a local window pays once the source is this many windows long.
GATHER_FROM: dict[type, int] = {Concat: 2, Dot: 10, General: 10}
_EXACT_BITS, _QUERY_BITS, _WEIGHT_BITS = 23, 9, 11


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
    lengths: Tensor  # [B, 1, 1], in the dtype that windows work in
    padding: Tensor  # [B, 1, S]: -inf there, else 0

    def select(self, sentences: Tensor) -> "Source":
        return Source(*(part.index_select(0, sentences) for part in self))


def _snap(numbers: Tensor, largest: Tensor, bits: int) -> Tensor:
    """Round to whole multiples of 2^-bits times the power of two above `largest`."""
    unit = torch.ldexp(torch.ones_like(largest), torch.frexp(largest.clamp(min=1e-20)).exponent - bits)
    return (numbers / unit).round_().mul_(unit)


class FastAttention:
    """Windows, and scores other than the papers', are the model's own modules: a new one works unchanged.

    Where products must be batch-invariant, those with the source are made exact: both factors are rounded to so few
    bits that every partial sum fits in a float32, and the order of summing cannot matter.
    """

    def __init__(self, attention: Attention, kernels: FloatKernels, dtype: torch.dtype) -> None:
        self.score, self.window, self.dtype, self.batch_invariant = (
            attention.score,
            attention.window,
            dtype,
            kernels.batch_invariant,
        )
        self.is_concat, self.is_dot = type(self.score) is Concat, type(self.score) in (Dot, General)
        self.from_annotation: Linear | None = None
        if type(self.score) is General:
            self.from_annotation = kernels.make(self.score.W.weight.to(dtype))
        elif type(self.score) is Concat:
            # v . tanh(x) = 2v . sigmoid(2x) - sum(v), and no window sees the constant.
            self.from_annotation = kernels.make(2 * self.score.U.weight.to(dtype))
            self.W = kernels.make(2 * self.score.W.weight.to(dtype), bounded=True)
            self.v = 2 * self.score.v.weight.detach()[0].to(dtype)
        self.gather_from = float("inf")
        if type(self.window) in (LocalMonotonic, LocalPredictive) and type(self.score) in GATHER_FROM:
            self.gather_from = GATHER_FROM[type(self.score)] * (2 * self.window.half_width + 1)

    def annotate(self, annotations: Tensor, values: Tensor, lengths: Tensor) -> Source:
        lengths = lengths.to(annotations.dtype)[:, None, None]
        beyond = torch.arange(annotations.shape[1], device=lengths.device) >= lengths
        if self.from_annotation:
            keys = self.from_annotation(annotations.flatten(0, 1).to(self.dtype)).unflatten(
                0, values.shape[:2]
            )
        else:
            keys = annotations.to(self.dtype) if self.is_dot else self.score.keys(annotations)
        if self.batch_invariant:
            largest = values.abs().amax(dim=2)[:, None].masked_fill_(beyond, 0).amax(dim=2, keepdim=True)
            values = _snap(values, largest, _EXACT_BITS - _WEIGHT_BITS)
            if self.is_dot:
                keys = _snap(keys, keys.abs().sum(dim=2, keepdim=True), _EXACT_BITS - _QUERY_BITS)
        return Source(keys, values, lengths, lengths.new_zeros(beyond.shape).masked_fill_(beyond, -torch.inf))

    def __call__(self, query: Tensor, source: Source, grid: Grid, step: int) -> Attended:
        if source.keys.shape[1] >= self.gather_from:
            return self._in_window(query, source, grid, step)
        queries = grid.fill(query)
        if self.is_concat:
            scores = grid.fill(self._concat(query, source.keys.index_select(0, grid.owners)))
        elif self.is_dot:
            scores = self._rounded(queries, _QUERY_BITS) @ source.keys.mT
        else:
            scores = self.score(queries.to(source.keys.dtype), source.keys, source.padding < 0)
        if type(self.window) is not Global:  # which never reads them
            queries = queries.to(source.lengths.dtype)
        weights, position = self.window(scores + source.padding, queries, source.lengths, step, EVAL)
        context = grid.pick(self._rounded(weights, _WEIGHT_BITS) @ source.values)
        return Attended(context, grid.pick(weights), None if position is None else grid.pick(position)[:, 0])

    def _rounded(self, numbers: Tensor, bits: int) -> Tensor:
        """`numbers` lie in [-1, 1]."""
        return (
            (numbers * 2.0**bits).round_().mul_(2.0**-bits).to(self.dtype)
            if self.batch_invariant
            else numbers
        )

    def _concat(self, query: Tensor, keys: Tensor) -> Tensor:
        """`keys` [R, S, any] is written over."""
        return keys.add_(self.W(query)[:, None]).sigmoid_().mul_(self.v).sum(dim=2)

    def _in_window(self, query: Tensor, source: Source, grid: Grid, step: int) -> Attended:
        """Read only the 2D + 1 words around each centre, so that a step's cost does not grow with S."""
        size, reach, owners = source.keys.shape[1], self.window.half_width, grid.owners
        lengths = source.lengths[owners]
        _, position = self.window(torch.zeros_like(lengths), query[:, None].to(lengths), lengths, step, EVAL)
        offsets = torch.arange(-reach, reach + 1, device=query.device)
        words = torch.minimum(position.floor(), lengths - 1) + offsets  # [R, 1, 2D + 1]
        index = words[:, 0].long().clamp_(0, size - 1)
        flat = (owners[:, None] * size + index).flatten()
        keys, values = (
            part.flatten(0, 1).index_select(0, flat).unflatten(0, index.shape) for part in source[:2]
        )

        if self.is_concat:
            scores = self._concat(query, keys)[:, None]
        else:
            scores = self._rounded(query[:, None], _QUERY_BITS) @ keys.mT
        weights = scores.to(lengths).masked_fill_((words < 0) | (words >= lengths), -torch.inf).softmax(dim=2)
        if type(self.window) is LocalPredictive:
            weights *= torch.exp(-((words - position) ** 2) / (2 * (reach / 2) ** 2))
        everywhere = weights.new_zeros(len(query), size).scatter_add_(1, index, weights[:, 0])
        return Attended((self._rounded(weights, _WEIGHT_BITS) @ values)[:, 0], everywhere, position.flatten())
