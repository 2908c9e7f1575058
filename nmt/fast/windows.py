"""Each window as a forward and backward pair, from scores e to weights a, both [B, 1, W].

With p = softmax(e), every window's weights have the gradient of p times some factor. So with r = da a
(for hard attention, da p), the gradient of the scores is always r - p sum(r).
"""

import torch
from torch import Tensor

from nmt.fast.tape import Gradients, outer_sum
from nmt.model import attention as plain
from nmt.model.dropout import DropoutRng


class Global:
    inputs: tuple[Tensor, ...] = ()

    def __init__(
        self, window: plain.Window, lengths: Tensor, size: int, gathers: bool, rng: DropoutRng
    ) -> None:
        """`lengths` is [B, 1, 1] in the working dtype; `size` is the padded S."""
        self.lengths, self.rng = lengths, rng
        self.positions = torch.arange(size, device=lengths.device, dtype=lengths.dtype)
        self.outside = self.positions >= lengths
        self.soft: dict[int, Tensor] = {}

    def locate(self, t: int, state: Tensor) -> Tensor | None:
        """Place step t's window. Gives the rows to gather among the B * S, or None for the whole source."""
        return None

    def forward(self, t: int, scores: Tensor) -> Tensor:
        self.soft[t] = scores.masked_fill_(self.outside, -torch.inf).softmax(dim=2)
        return self.soft[t]

    def backward(self, t: int, weights: Tensor, d_weights: Tensor, d_state: Tensor) -> Tensor:
        """Gives the scores' gradient, and adds to `d_state` what reaches it through the window's place."""
        return self._through_softmax(t, d_weights.mul_(self.soft[t]))

    def gradients(self, states: Tensor) -> Gradients:
        return {}

    def _through_softmax(self, t: int, r: Tensor) -> Tensor:
        return r.addcmul_(self.soft[t], r.sum(dim=2, keepdim=True), value=-1)


class Hard(Global):
    def forward(self, t: int, scores: Tensor) -> Tensor:
        super().forward(t, scores)
        if self.rng.training:
            scores += self.rng.gumbel("hard attention", scores.shape, like=scores)
        return torch.zeros_like(scores).scatter_(2, scores.argmax(dim=2, keepdim=True), 1)


class LocalMonotonic(Global):
    def __init__(
        self, window: plain.Window, lengths: Tensor, size: int, gathers: bool, rng: DropoutRng
    ) -> None:
        super().__init__(window, lengths, size, gathers, rng)
        self.half_width, self.gathers, self.size = window.half_width, gathers, size
        self.last, self.padding = lengths - 1, self.outside
        self.offsets = torch.arange(-self.half_width, self.half_width + 1, device=lengths.device)
        self.first_rows = torch.arange(len(lengths), device=lengths.device)[:, None, None] * size

    def centre(self, t: int, state: Tensor) -> Tensor:
        return self.last.clamp(max=t)

    def locate(self, t: int, state: Tensor) -> Tensor | None:
        centre = self.centre(t, state)
        if not self.gathers:
            self.outside = ((self.positions - centre).abs_() > self.half_width).logical_or_(self.padding)
            return None
        self.positions = centre + self.offsets
        self.outside = (self.positions < 0).logical_or_(self.positions > self.last)
        # Clamped as integers, so that a position gone NaN gives a NaN loss and not a bad index.
        return self.positions.long().clamp_(0, self.size - 1).add_(self.first_rows).flatten()


class LocalPredictive(LocalMonotonic):
    """u = tanh(W_p s);  y = sigmoid(v_p . u);  p_t = S y;  a = softmax(e) exp(-(j - p_t)^2 / (2 sigma^2))"""

    def __init__(
        self, window: plain.LocalPredictive, lengths: Tensor, size: int, gathers: bool, rng: DropoutRng
    ) -> None:
        super().__init__(window, lengths, size, gathers, rng)
        self.w_p, self.v_p = self.inputs = window.W_p.weight, window.v_p.weight
        self.precision = (2 / self.half_width) ** 2  # 1 / sigma^2
        self.stretch = lengths[:, 0] * self.precision
        self.u: list[Tensor] = []
        self.y: list[Tensor] = []
        self.distances: list[Tensor] = []
        self.d_before_u: list[Tensor] = []
        self.d_before_y: list[Tensor] = []

    def centre(self, t: int, state: Tensor) -> Tensor:
        self.u.append(torch.mm(state, self.w_p.T).tanh_())
        self.y.append(torch.mm(self.u[t], self.v_p.T).sigmoid_())
        self.position = self.lengths * self.y[t][:, None]
        return torch.minimum(self.position.floor(), self.last)

    def forward(self, t: int, scores: Tensor) -> Tensor:
        self.distances.append(self.positions - self.position)
        return self.distances[t].square().mul_(-self.precision / 2).exp_().mul_(super().forward(t, scores))

    def backward(self, t: int, weights: Tensor, d_weights: Tensor, d_state: Tensor) -> Tensor:
        r = d_weights.mul_(weights)
        d_y = self.distances[t].mul_(r).sum(dim=2).mul_(self.stretch)  # dp_t = sum_j r_j (j - p_t) / sigma^2
        self.d_before_y.append(torch.ops.aten.sigmoid_backward(d_y, self.y[t]))
        self.d_before_u.append(torch.ops.aten.tanh_backward(self.d_before_y[-1] * self.v_p, self.u[t]))
        d_state.addmm_(self.d_before_u[-1], self.w_p)
        return self._through_softmax(t, r)

    def gradients(self, states: Tensor) -> Gradients:
        return {
            self.w_p: outer_sum(torch.stack(self.d_before_u[::-1]), states),
            self.v_p: outer_sum(torch.stack(self.d_before_y[::-1]), torch.stack(self.u)),
        }


WINDOWS: dict[type[plain.Window], type[Global]] = {
    plain.Global: Global,
    plain.LocalMonotonic: LocalMonotonic,
    plain.LocalPredictive: LocalPredictive,
    plain.Hard: Hard,
}
