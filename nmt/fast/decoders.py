"""One hand-written loop for each decoder. Compare nmt/model/decoders.py.

Going back, a step carries only the state's gradient. Each weight's gradient is one product after the loop.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from nmt.fast.attention import Attention
from nmt.fast.cells import CELLS, Cell
from nmt.fast.recurrence import Recurrence
from nmt.fast.tape import Embedded, Gradients, add_product, factor, outer_sum, product, run, steps
from nmt.model.decoders import BahdanauDecoder, Decoder, LuongDecoder
from nmt.model.dropout import DropoutRng
from nmt.model.state import DecoderState, Encoded, LayerState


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
        self.cell, self.w_late, self.factor = cell, w_late, factor(w_late)
        self.w_late_t = self.factor.T
        self.masks = None if masks is None else steps(masks)
        self.late: list[Tensor] = []

    def forward(self, t: int, late: Tensor | None) -> Tensor:
        if late is not None:
            self.late.append(late if self.masks is None else late * self.masks[t])
            add_product(self.cell.gate_steps[t], self.late[-1], self.w_late_t)
        return self.cell.forward(t)

    def d_late(self, t: int) -> Tensor:
        gradient = product(self.cell.d_gate_steps[t], self.factor)
        return gradient if self.masks is None else gradient.mul_(self.masks[t])

    def gradients(self) -> Gradients:
        gradients = self.cell.gradients()
        if self.late:  # only the first steps can lack one
            d_gates = self.cell.d_gates[-len(self.late) :]
            gradients[self.w_late] = outer_sum(d_gates, torch.stack(self.late), self.factor.dtype)
        else:
            gradients[self.w_late] = torch.zeros_like(self.w_late)
        return gradients


class Stack:
    """The decoder's layers over T steps, when part of their input is known only step by step."""

    def __init__(self, decoder: Decoder, embedded: Embedded, start: DecoderState, rng: DropoutRng) -> None:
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
                masks = rng.mask(name, shape, config.dropout, like=weight)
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


class BahdanauLoop:
    """Gives s_t and c_t for all steps."""

    def __init__(self, stack: Stack, attention: Attention) -> None:
        self.stack, self.attention = stack, attention
        self.inputs = stack.inputs + attention.inputs

    def forward(self) -> tuple[Tensor, ...]:
        contexts = []
        for t, previous in enumerate(self.stack.top.h[:-1]):
            contexts.append(self.attention.forward(t, previous))
            self.stack.forward(t, contexts[t])
        return self.stack.top.states[0][1:], torch.stack(contexts)

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients:
        stack = self.stack
        d_states, d_contexts = map(steps, d_outputs)
        stack.turn_back()
        for t in reversed(range(len(d_states))):
            stack.backward(t, d_states[t])
            self.attention.backward(t, stack.bottom.d_late(t).add_(d_contexts[t]), stack.top.d_state)
        return stack.gradients() | self.attention.gradients(stack.top.states[0][:-1])


class LuongLoop:
    """Gives s~_t for all steps."""

    def __init__(self, stack: Stack, attention: Attention, w_c: Tensor, feeds_input: bool) -> None:
        self.stack, self.attention, self.w_c, self.feeds_input = stack, attention, w_c, feeds_input
        self.inputs = [*stack.inputs, *attention.inputs, w_c]
        self.states, self.factor = stack.top.states[0][1:], factor(w_c)
        self.joined = w_c.new_empty(*self.states.shape[:2], w_c.shape[1])  # [c_t ; s_t]
        self.attentional = torch.empty_like(self.states)

    def forward(self) -> tuple[Tensor, ...]:
        fed, w_c_t = None, self.factor.T
        for t, (joined, attentional) in enumerate(zip(self.joined, self.attentional, strict=True)):
            state = self.stack.forward(t, fed)
            torch.cat([self.attention.forward(t, state), state], dim=1, out=joined)
            torch.tanh(product(joined, w_c_t), out=attentional)
            fed = attentional if self.feeds_input else None
        return (self.attentional,)

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients:
        stack = self.stack
        d_attentional, attentional = steps(d_outputs[0]), steps(self.attentional)
        d_before_tanh = torch.empty_like(self.attentional)
        state_size = self.states.shape[2]
        sizes = [self.joined.shape[2] - state_size, state_size]
        stack.turn_back()
        d_fed = None
        for t, d_before in reversed(list(enumerate(d_before_tanh))):
            total = d_attentional[t] if d_fed is None else d_fed.add_(d_attentional[t])
            torch.ops.aten.tanh_backward(total, attentional[t], grad_input=d_before)
            d_context, d_state = product(d_before, self.factor).split(sizes, dim=1)
            self.attention.backward(t, d_context.contiguous(), d_state)
            stack.backward(t, d_state)
            d_fed = stack.bottom.d_late(t) if self.feeds_input and t else None
        d_w_c = outer_sum(d_before_tanh, self.joined, self.factor.dtype)
        return stack.gradients() | self.attention.gradients(self.states) | {self.w_c: d_w_c}


def decode(decoder: Decoder, embedded: Embedded, encoded: Encoded, rng: DropoutRng) -> Tensor:
    """Teacher-forced features for all steps, [T, B, any], from E y_{t-1}."""
    if decoder.attention is None:
        return _decode_without_attention(decoder, embedded.dense(), encoded, rng)
    stack = Stack(decoder, embedded, decoder.start(encoded), rng)
    annotations = encoded.annotations.to(stack.top.w_hh.dtype)
    attention = Attention(decoder.attention, annotations, encoded.lengths, rng)
    if isinstance(decoder, LuongDecoder):
        return run(LuongLoop(stack, attention, decoder.W_c.weight, decoder.config.feeds_input))[0]
    assert isinstance(decoder, BahdanauDecoder)
    states, contexts = run(BahdanauLoop(stack, attention))
    return _maxout(decoder, torch.cat([states, embedded.dense(), contexts], dim=2), None)


def _decode_without_attention(
    decoder: Decoder, embedded: Tensor, encoded: Encoded, rng: DropoutRng
) -> Tensor:
    """Nothing is fed back, so each layer runs whole before the next."""
    config, states = decoder.config, embedded
    # RNNencdec's context is the same at every step, so its products are made once for each sentence.
    context = encoded.last_states[-1][0] if isinstance(decoder, BahdanauDecoder) else None
    for depth, (module, initial) in enumerate(zip(decoder.cells, decoder.start(encoded).layers, strict=True)):
        if depth:
            states = rng.dropout(f"decoder {depth}", states, config.dropout)
        weight, bias = input_layer(config.cell, module)
        gates = _linear_beside(states, None if depth else context, weight, bias)
        states = run(Recurrence(cell_over(config.cell, module, gates, initial)))[0]
    if not isinstance(decoder, BahdanauDecoder):
        return states
    return _maxout(decoder, torch.cat([states, embedded], dim=2), context)


def _maxout(decoder: BahdanauDecoder, sequence: Tensor, constant: Tensor | None) -> Tensor:
    """max(a, b) = a + relu(b - a), and both a and b - a come straight from products, with no strided pass."""
    (w_a, w_b), (b_a, b_b) = (
        part.unflatten(0, (-1, 2)).unbind(1) for part in decoder.deep_output.parameters()
    )
    a = _linear_beside(sequence, constant, w_a, b_a)
    return a + _linear_beside(sequence, constant, w_b - w_a, b_b - b_a).relu()


def _linear_beside(sequence: Tensor, constant: Tensor | None, weight: Tensor, bias: Tensor) -> Tensor:
    """W [x_t ; constant] + b for all steps."""
    if constant is None:
        return F.linear(sequence, weight, bias)
    w_sequence, w_constant = weight.split([sequence.shape[2], constant.shape[1]], dim=1)
    return F.linear(sequence, w_sequence) + F.linear(constant, w_constant, bias)
