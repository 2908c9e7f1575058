"""LSTM and GRU cells in two halves: the products with the last state, and the gates."""

import torch
from torch import Tensor, nn

from nmt.fast.inference.kernels import FloatKernels, Linear
from nmt.model.encoder import reversal
from nmt.model.state import LayerState

_LARGEST_TABLE = 1 << 24  # numbers


def tanh_of_half_(doubled: Tensor) -> Tensor:
    """tanh x from 2x, in place. The 2 is folded into the weights that make x."""
    return doubled.sigmoid_().mul_(2).sub_(1)


class Cell:
    """The input is [late ; early]: `early` is known with the last state, as Luong's fed-back s~ is."""

    def __init__(
        self, module: nn.Module, suffix: str, kernels: FloatKernels, early: int = 0, bounded: bool = True
    ) -> None:
        """`early` is that part's width; `bounded` says that it lies in [-1, 1]."""
        W_i, W_h, b_i, b_h = (
            getattr(module, name + suffix).detach().clone()
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        self.size = size = W_h.shape[1]
        self.is_lstm = len(W_h) == 4 * size
        for part in (W_i, W_h, b_i, b_h):
            part[2 * size : 3 * size] *= 2  # the gate that goes through tanh
        self.late_weight, W_early = W_i.split([W_i.shape[1] - early, early], dim=1)
        self.from_early: Linear | None = None
        if self.is_lstm:
            self.late_bias = b_i + b_h
            self.from_state = kernels.make(torch.cat([W_early, W_h], dim=1), bounded=bounded)
        else:  # the reset gate multiplies the state's product alone
            self.late_bias = b_i
            self.from_state = kernels.make(W_h, b_h, bounded=True)
            self.from_early = kernels.make(W_early, bounded=bounded) if early else None

    def __call__(
        self, gates: Tensor, state: LayerState, early: Tensor | None = None, spread: Tensor | None = None
    ) -> LayerState:
        """`gates` is the late input's product, and is written over.

        `state` and `early` have a row for each parent; `spread` gives each row of `gates` its parent.
        """

        def widen(rows: Tensor) -> Tensor:
            return rows if spread is None else rows.index_select(0, spread)

        if self.is_lstm:
            inputs = state[0] if early is None else torch.cat([early, state[0]], dim=1)
            i, f, g, o = gates.add_(widen(self.from_state(inputs))).sigmoid_().chunk(4, dim=1)
            c = (f * widen(state[1])).addcmul_(i, g, value=2).sub_(i)  # f c + i (2g - 1)
            return tanh_of_half_(c * 2).mul_(o), c
        if self.from_early and early is not None:
            gates += widen(self.from_early(early))
        recurrent, split = widen(self.from_state(state[0])), 2 * self.size
        r, z = (gates[:, :split] + recurrent[:, :split]).sigmoid_().chunk(2, dim=1)
        n = tanh_of_half_(torch.addcmul(gates[:, split:], r, recurrent[:, split:]))
        return (n.lerp_(widen(state[0]), z),)


class EmbeddedLinear:
    """W E y + b of each piece y: from a table, unless that would be huge."""

    def __init__(self, embedding: Tensor, weight: Tensor, bias: Tensor, kernels: FloatKernels) -> None:
        self.product: Linear | None = None
        if len(embedding) * len(weight) <= _LARGEST_TABLE:
            self.table = torch.addmm(bias, embedding, weight.T)
        else:
            self.table, self.product = embedding, kernels.make(weight, bias)

    def __call__(self, pieces: Tensor) -> Tensor:
        rows = self.table.index_select(0, pieces)
        return self.product(rows) if self.product else rows


class EncoderLayer:
    """One encoder layer without packing: the backward direction reads each sentence reversed."""

    def __init__(self, layer: nn.Module, kernels: FloatKernels) -> None:
        suffixes = ("_l0", "_l0_reverse") if layer.bidirectional else ("_l0",)
        self.cells = [Cell(layer, suffix, kernels) for suffix in suffixes]
        self.from_input = [kernels.make(cell.late_weight, cell.late_bias) for cell in self.cells]

    def __call__(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, LayerState]:
        size, count = inputs.shape[:2]
        sentences = torch.arange(count, device=inputs.device)
        mirror = (reversal(lengths, size) * count + sentences).flatten()
        rows, outputs, lasts = inputs.flatten(0, 1).to(self.cells[0].late_bias.dtype), [], []
        for backward, (cell, product) in enumerate(zip(self.cells, self.from_input, strict=True)):
            states: list[LayerState] = [(rows.new_zeros(count, cell.size),) * (1 + cell.is_lstm)]
            for gates in product(rows.index_select(0, mirror) if backward else rows).split(count):
                states.append(cell(gates, states[-1]))
            parts = [torch.cat(part) for part in zip(*states[1:], strict=True)]
            outputs.append(parts[0].index_select(0, mirror) if backward else parts[0])
            lasts.append([part.index_select(0, (lengths - 1) * count + sentences) for part in parts])
        last = tuple(torch.cat(part, dim=1).to(inputs.dtype) for part in zip(*lasts, strict=True))
        return torch.cat(outputs, dim=1).to(inputs.dtype).unflatten(0, (size, count)), last
