"""Attention over T steps, forward and backward: any score with any window."""

import torch
from torch import Tensor

from nmt.fast.scores import SCORES, GatheredSpan, WholeSpan
from nmt.fast.tape import Gradients, outer_sum
from nmt.fast.windows import WINDOWS, LocalMonotonic
from nmt.model import attention as plain
from nmt.model.dropout import DropoutRng

# Copying a local window out pays once the source is this many windows long.
GATHER_FROM_WINDOWS = 4.0


class Attention:
    def __init__(
        self, attention: plain.Attention, annotations: Tensor, lengths: Tensor, rng: DropoutRng
    ) -> None:
        size = annotations.shape[1]
        window = WINDOWS[type(attention.window)]
        width = 2 * attention.window.half_width + 1
        gathers = issubclass(window, LocalMonotonic) and size >= GATHER_FROM_WINDOWS * width
        self.annotations = (GatheredSpan if gathers else WholeSpan)(annotations)
        self.score = SCORES[type(attention.score)](attention.score, self.annotations)
        lengths = lengths.clamp(max=self.score.reach or size).to(annotations.dtype)[:, None, None]
        self.window = window(attention.window, lengths, size, gathers, rng)

        self.projection = self.score.projection
        self.inputs = [annotations, *self.score.inputs, *self.window.inputs]
        if self.projection is not None:
            self.inputs.append(self.projection)
        self.queries: list[Tensor] = []
        self.weights: list[Tensor] = []
        self.d_queries: list[Tensor] = []

    def forward(self, t: int, state: Tensor) -> Tensor:
        """s, [B, H] -> c, [B, A]"""
        rows = self.window.locate(t, state)
        self.annotations.look(t, rows)
        if self.score.keys:
            self.score.keys.look(t, rows)
        query = state if self.projection is None else torch.mm(state, self.projection.T)
        self.queries.append(query.unsqueeze(1))
        self.weights.append(self.window.forward(t, self.score.forward(t, self.queries[t])))
        return torch.bmm(self.weights[t], self.annotations.at(t)).squeeze(1)

    def backward(self, t: int, d_context: Tensor, d_state: Tensor) -> None:
        """Adds to `d_state`. `d_context` is kept, and must not change afterwards."""
        d_context = d_context.unsqueeze(1)
        self.annotations.add_outer(t, self.weights[t], d_context)
        d_weights = torch.bmm(d_context, self.annotations.at(t).mT)
        d_scores = self.window.backward(t, self.weights[t], d_weights, d_state)
        d_query = self.score.backward(t, self.queries[t], d_scores).squeeze(1)
        if self.projection is None:
            d_state.add_(d_query)
        else:
            self.d_queries.append(d_query)
            d_state.addmm_(d_query, self.projection)

    def gradients(self, states: Tensor) -> Gradients:
        """`states` is the s of every step, [T, B, H]."""
        gradients = self.score.gradients() | self.window.gradients(states)
        gradients[self.annotations.source] = self.annotations.gradient()
        if self.projection is not None:
            gradients[self.projection] = outer_sum(torch.stack(self.d_queries[::-1]), states)
        return gradients
