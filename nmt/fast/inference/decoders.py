"""The two decoders of nmt.model.decoders, with the work that siblings share done once."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.fast.inference.attention import FastAttention, Grid, Source
from nmt.fast.inference.cells import Cell, EmbeddedLinear, tanh_of_half_
from nmt.fast.inference.kernels import FloatKernels
from nmt.model.decoders import BahdanauDecoder, Decoder, LuongDecoder
from nmt.model.state import Attended, DecoderState, Encoded, LayerState, Step


class Family(NamedTuple):
    """A step's rows, and their distinct parents. The decoder's state has a row for each parent."""

    rows: Grid
    parents: Grid  # each at the place of its first child
    spread: Tensor | None  # [R]: each row's parent; None where they are one to one


class FastDecoder:
    def __init__(self, decoder: Decoder, embedding: Tensor, kernels: FloatKernels, bounded: bool) -> None:
        """`embedding` is scaled. `bounded` says that what the first cell reads beside it lies in [-1, 1]."""
        first, *others = decoder.cells
        early = first.get_parameter("weight_ih").shape[1] - embedding.shape[1]
        self.cells = [Cell(first, "", kernels, early, bounded), *(Cell(cell, "", kernels) for cell in others)]
        self.from_piece = EmbeddedLinear(
            embedding, self.cells[0].late_weight, self.cells[0].late_bias, kernels
        )
        self.from_below = [
            kernels.make(cell.late_weight, cell.late_bias, bounded=True) for cell in self.cells[1:]
        ]
        self.dtype = embedding.dtype
        self.attention = FastAttention(decoder.attention, kernels, self.dtype) if decoder.attention else None

    def annotate(self, encoded: Encoded) -> Source:
        if self.attention:
            return self.attention.annotate(
                encoded.annotations, self.values(encoded.annotations), encoded.lengths
            )
        summary = encoded.last_states[-1][0].to(self.dtype)
        return Source(encoded.lengths, summary, encoded.lengths, encoded.lengths)  # only its values are read

    def values(self, annotations: Tensor) -> Tensor:
        return annotations.to(self.dtype)

    def recur(
        self, previous: Tensor, early: Tensor | None, state: DecoderState, spread: Tensor | None
    ) -> tuple[LayerState, ...]:
        layers = [self.cells[0](self.from_piece(previous), state.layers[0], early, spread)]
        for cell, product, layer in zip(self.cells[1:], self.from_below, state.layers[1:], strict=True):
            layers.append(cell(product(layers[-1][0]), layer, None, spread))
        return tuple(layers)

    def step(self, previous: Tensor, state: DecoderState, source: Source, family: Family) -> Step:
        raise NotImplementedError


class FastLuong(FastDecoder):
    """W_c [c ; s] = sum_j a_j (W_c' h_j) + W_c'' s, and W_c' h_j is made once for each sentence."""

    def __init__(self, decoder: LuongDecoder, embedding: Tensor, kernels: FloatKernels) -> None:
        super().__init__(decoder, embedding, kernels, bounded=True)
        self.feeds_input = decoder.config.feeds_input
        if self.attention:
            doubled, width = 2 * decoder.W_c.weight.to(self.dtype), decoder.config.annotation_size
            self.from_annotation = kernels.make(doubled[:, :width])
            self.from_hidden = kernels.make(doubled[:, width:], bounded=True)

    def values(self, annotations: Tensor) -> Tensor:
        folded = self.from_annotation(annotations.flatten(0, 1).to(self.dtype))
        return folded.unflatten(0, annotations.shape[:2])

    def step(self, previous: Tensor, state: DecoderState, source: Source, family: Family) -> Step:
        layers = self.recur(previous, state.attentional, state, family.spread)
        features, attended = layers[-1][0], None
        if self.attention:
            attended = self.attention(features, source, family.rows, state.step)
            features = tanh_of_half_(self.from_hidden(features).add_(attended.context))
        return Step(
            features, DecoderState(layers, features if self.feeds_input else None, state.step + 1), attended
        )


class FastBahdanau(FastDecoder):
    """Attention reads only s_{t-1}, so siblings share it."""

    def __init__(self, decoder: BahdanauDecoder, embedding: Tensor, kernels: FloatKernels) -> None:
        super().__init__(decoder, embedding, kernels, bounded=False)
        config, deep_output = decoder.config, decoder.deep_output
        # Maxout's adjacent pairs are moved into two halves, each of which is then contiguous.
        weight, bias = (
            torch.cat([part[0::2], part[1::2]]).to(self.dtype) for part in deep_output.parameters()
        )
        U_o, V_o, C_o = weight.split(
            [config.hidden_size, config.embedding_size, config.annotation_size], dim=1
        )
        self.U_o, self.C_o = kernels.make(U_o, bounded=True), kernels.make(C_o)
        self.V_o = EmbeddedLinear(embedding, V_o, bias, kernels)

    def step(self, previous: Tensor, state: DecoderState, source: Source, family: Family) -> Step:
        def widen(rows: Tensor) -> Tensor:
            return rows if family.spread is None else rows.index_select(0, family.spread)

        attended = None
        if self.attention:
            context, weights, position = self.attention(
                state.layers[-1][0], source, family.parents, state.step
            )
            attended = Attended(context, widen(weights), None if position is None else widen(position))
        else:
            context = source.values.index_select(0, family.parents.owners)
        layers = self.recur(previous, context, state, family.spread)
        halves = self.V_o(previous).add_(self.U_o(layers[-1][0])).add_(widen(self.C_o(context)))
        return Step(
            torch.maximum(*halves.chunk(2, dim=1)), DecoderState(layers, None, state.step + 1), attended
        )


FAST_DECODERS: dict[type, Callable[..., FastDecoder]] = {
    LuongDecoder: FastLuong,
    BahdanauDecoder: FastBahdanau,
}
