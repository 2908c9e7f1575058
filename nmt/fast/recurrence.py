"""A recurrent layer whose inputs are all known beforehand: the encoder, or a decoder without attention."""

from typing import Any

import torch
from torch import Tensor, nn

from nmt.fast.cells import CELLS, Cell, Lstm
from nmt.fast.tape import Embedded, Gradients, run, steps
from nmt.model.dropout import DropoutRng
from nmt.model.encoder import Encoder, reversal
from nmt.model.state import Encoded, LayerState


class Recurrence:
    """Gives every step's state: h, and an LSTM's c."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.inputs = cell, cell.inputs

    def forward(self) -> tuple[Tensor, ...]:
        for t in range(len(self.cell.gate_steps)):
            self.cell.forward(t)
        return tuple(history[..., 1:, :, :] for history in self.cell.states)

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients:
        cell = self.cell
        cell.turn_back()
        d_h, d_c = steps(d_outputs[0]), steps(d_outputs[-1])
        for t in reversed(range(len(d_h))):
            if isinstance(cell, Lstm):
                cell.d_c.add_(d_c[t])
            cell.backward(t, d_h[t])
        return cell.gradients()


def encode(encoder: Encoder, source: Embedded, lengths: Tensor, rng: DropoutRng) -> Encoded:
    dense = source.dense()

    def run_layer(layer: nn.RNNBase, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, LayerState]:
        return _run_dense(layer, source if inputs is dense else Embedded(inputs), lengths.to(inputs.device))

    return encoder(dense, lengths, rng, run_layer)


def _run_dense(layer: nn.RNNBase, inputs: Embedded, lengths: Tensor) -> tuple[Tensor, LayerState]:
    """An encoder layer without packing, which is slow on a CPU and cannot be replayed on a GPU.

    The backward direction reads each sentence reversed within its own length. So both directions meet padding
    only after a sentence's end, where their states are never used.
    """
    size, sentences = (inputs.vectors if inputs.places is None else inputs.places).shape[:2]
    columns = torch.arange(sentences, device=lengths.device)
    mirror = (reversal(lengths, size) * sentences + columns).flatten()

    kind = CELLS[layer.mode.lower()]
    # Biases are added before stacking: the other way round, their two .grad would share memory.
    directions = [
        (w_ih, w_hh, kind.input_bias(b_ih, b_hh), b_hh) for w_ih, w_hh, b_ih, b_hh in layer.all_weights
    ]
    w_ih, w_hh, bias, b_hh = map(torch.stack, zip(*directions, strict=True))
    gates = _input_gates(inputs, w_ih, bias, mirror).to(w_hh.dtype)
    zeros = [
        w_hh.new_zeros(len(gates), sentences, layer.hidden_size) for _ in range(2 if kind is Lstm else 1)
    ]
    states = run(Recurrence(kind(gates.unflatten(1, (size, sentences)), w_hh, b_hh, tuple(zeros))))

    ends = (lengths - 1) * sentences + columns
    last = tuple(part.flatten(1, 2).index_select(1, ends).transpose(0, 1).flatten(1) for part in states)
    forward, *backward = states[0].flatten(1, 2)
    outputs = torch.cat([forward, _Mirror.apply(backward[0], mirror)], dim=1) if backward else forward
    return outputs.unflatten(0, (size, sentences)), last


def _input_gates(inputs: Embedded, weight: Tensor, bias: Tensor, mirror: Tensor) -> Tensor:
    """[directions, S * B, G], each direction in its own reading order."""
    rows, directions = inputs.vectors.flatten(0, -2), len(weight)
    if inputs.places is None:
        read = torch.stack([rows, _Mirror.apply(rows, mirror)]) if directions == 2 else rows[None]
        return torch.baddbmm(bias[:, None], read, weight.mT)
    by_piece = torch.baddbmm(bias[:, None], rows.expand(directions, -1, -1), weight.mT).flatten(0, 1)
    places = inputs.places.flatten()
    places = torch.cat([places, places[mirror] + len(rows)][:directions])
    return by_piece.index_select(0, places).unflatten(0, (directions, -1))


class _Mirror(torch.autograd.Function):
    """A permutation of rows that is its own inverse, so that its gradient needs no scatter."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, mirror: Tensor) -> Tensor:
        ctx.save_for_backward(mirror)
        return rows.index_select(0, mirror)

    @staticmethod
    def backward(ctx: Any, d_rows: Tensor) -> tuple[Tensor, None]:
        return d_rows.index_select(0, *ctx.saved_tensors), None
