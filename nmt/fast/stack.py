"""The decoder's layers over T steps, when part of their input is known only step by step."""

from typing import Any

import torch
from torch import Tensor

from nmt.fast.cells import CELLS, Cell
from nmt.fast.embedded import Embedded
from nmt.fast.tape import Gradients, outer_sum, steps
from nmt.model.decoders import Decoder
from nmt.model.noise import Noise
from nmt.model.state import DecoderState, LayerState


def input_layer(kind: str, module: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias that make a torch cell's gates from its input."""
    return module.weight_ih, CELLS[kind].input_bias(module.bias_ih, module.bias_hh)


def cell_over(kind: str, module: Any, gates: Tensor, initial: LayerState) -> Cell:
    dtype = module.weight_hh.dtype  # under autocast too, the state is carried in full precision
    initial = tuple(part.to(dtype) for part in initial)
    return CELLS[kind](gates.to(dtype), module.weight_hh, module.bias_hh, initial)


class Layer:
    """A cell, with the input that arrives during the loop: dropped out by `masks`, then times `w_late`."""

    def __init__(self, cell: Cell, w_late: Tensor, masks: Tensor | None) -> None:
        self.cell, self.w_late, self.w_late_t = cell, w_late, w_late.detach().T
        self.masks = None if masks is None else steps(masks)
        self.late: list[Tensor] = []

    def forward(self, t: int, late: Tensor | None) -> Tensor:
        if late is not None:
            self.late.append(late if self.masks is None else late * self.masks[t])
            self.cell.gate_steps[t].addmm_(self.late[-1], self.w_late_t)
        return self.cell.forward(t)

    def d_late(self, t: int) -> Tensor:
        gradient = torch.mm(self.cell.d_gate_steps[t], self.w_late)
        return gradient if self.masks is None else gradient.mul_(self.masks[t])

    def gradients(self) -> Gradients:
        gradients = self.cell.gradients()
        if self.late:  # only the first steps can lack one
            gradients[self.w_late] = outer_sum(self.cell.d_gates[-len(self.late) :], torch.stack(self.late))
        else:
            gradients[self.w_late] = torch.zeros_like(self.w_late)
        return gradients


class Stack:
    def __init__(self, decoder: Decoder, embedded: Embedded, start: DecoderState, noise: Noise) -> None:
        config = decoder.config
        self.layers = []
        for depth, (module, initial) in enumerate(zip(decoder.cells, start.layers, strict=True)):
            weight, bias = input_layer(config.cell, module)
            if depth == 0:
                size = config.embedding_size
                w_known, w_late = weight.split([size, weight.shape[1] - size], dim=1)
                gates = embedded.linear(w_known, bias)
            else:
                w_late, gates = weight, bias.repeat(*gates.shape[:2], 1)
            masks = None
            if depth or config.feeds_input:
                name, shape = f"decoder {depth}" if depth else "feed", (*gates.shape[:2], config.hidden_size)
                masks = noise.mask(name, shape, config.dropout, like=weight)
            cell = cell_over(config.cell, module, gates, initial)
            self.layers.append(Layer(cell, w_late, masks))
        self.bottom, self.top = self.layers[0], self.layers[-1].cell
        self.inputs = [tensor for layer in self.layers for tensor in (*layer.cell.inputs, layer.w_late)]

    def forward(self, t: int, late: Tensor | None) -> Tensor:
        state = self.bottom.forward(t, late)
        for layer in self.layers[1:]:
            state = layer.forward(t, state)
        return state

    def turn_back(self) -> None:
        for layer in self.layers:
            layer.cell.turn_back()

    def backward(self, t: int, d_state: Tensor) -> None:
        """Afterwards `bottom.d_late(t)` is the gradient of what `forward` was given."""
        for layer in self.layers[:0:-1]:
            layer.cell.backward(t, d_state)
            d_state = layer.d_late(t)
        self.bottom.cell.backward(t, d_state)

    def gradients(self) -> Gradients:
        return {tensor: value for layer in self.layers for tensor, value in layer.gradients().items()}
