"""One hand-written loop for each decoder. Compare nmt/model/decoders.py.

Going back, a step carries only the state's gradient. Each weight's gradient is one product after the loop.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from nmt.fast.attention import Attention
from nmt.fast.embedded import Embedded
from nmt.fast.recurrence import Recurrence
from nmt.fast.stack import Stack, cell_over, input_layer
from nmt.fast.tape import Gradients, outer_sum, run, steps
from nmt.model.decoders import BahdanauDecoder, Decoder, LuongDecoder
from nmt.model.noise import Noise
from nmt.model.state import Encoded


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
        self.states = stack.top.states[0][1:]
        self.joined = w_c.new_empty(*self.states.shape[:2], w_c.shape[1])  # [c_t ; s_t]
        self.attentional = torch.empty_like(self.states)

    def forward(self) -> tuple[Tensor, ...]:
        fed, w_c_t = None, self.w_c.T
        for t, (joined, attentional) in enumerate(zip(self.joined, self.attentional, strict=True)):
            state = self.stack.forward(t, fed)
            torch.cat([self.attention.forward(t, state), state], dim=1, out=joined)
            torch.mm(joined, w_c_t, out=attentional).tanh_()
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
            d_context, d_state = torch.mm(d_before, self.w_c).split(sizes, dim=1)
            self.attention.backward(t, d_context.contiguous(), d_state)
            stack.backward(t, d_state)
            d_fed = stack.bottom.d_late(t) if self.feeds_input and t else None
        d_w_c = outer_sum(d_before_tanh, self.joined)
        return stack.gradients() | self.attention.gradients(self.states) | {self.w_c: d_w_c}


def decode(decoder: Decoder, embedded: Embedded, encoded: Encoded, noise: Noise) -> Tensor:
    """Teacher-forced features for all steps, [T, B, any], from E y_{t-1}."""
    if decoder.attention is None:
        return _decode_without_attention(decoder, embedded.dense(), encoded, noise)
    stack = Stack(decoder, embedded, decoder.start(encoded), noise)
    annotations = encoded.annotations.to(stack.top.w_hh.dtype)
    attention = Attention(decoder.attention, annotations, encoded.lengths, noise)
    if isinstance(decoder, LuongDecoder):
        return run(LuongLoop(stack, attention, decoder.W_c.weight, decoder.config.feeds_input))[0]
    assert isinstance(decoder, BahdanauDecoder)
    states, contexts = run(BahdanauLoop(stack, attention))
    return _maxout(decoder, torch.cat([states, embedded.dense(), contexts], dim=2), None)


def _decode_without_attention(decoder: Decoder, embedded: Tensor, encoded: Encoded, noise: Noise) -> Tensor:
    """Nothing is fed back, so each layer runs whole before the next."""
    config, states = decoder.config, embedded
    # RNNencdec's context is the same at every step, so its products are made once for each sentence.
    context = encoded.last_states[-1][0] if isinstance(decoder, BahdanauDecoder) else None
    for depth, (module, initial) in enumerate(zip(decoder.cells, decoder.start(encoded).layers, strict=True)):
        if depth:
            states = noise.drop(f"decoder {depth}", states, config.dropout)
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
