"""LSTM and GRU cells over T steps, forward and backward by hand.

A cell is handed `gates`, [..., T, B, G]: W_ih x + b for all steps, of whatever input is known beforehand.
It works in that buffer. Leading dimensions are the encoder's directions, which run as one batched product.
Going back, each gate's gradient is the state's gradient times a slope, and the slopes of all steps are
computed at once, so that a step back is a few multiplications and one product.
"""

import torch
from torch import Tensor

from nmt.fast.tape import Gradients, add_product, factor, outer_sum, product, steps
from nmt.model.state import LayerState

aten = torch.ops.aten


class Cell:
    d_gates: Tensor  # with respect to W_ih x + b
    d_gate_steps: tuple[Tensor, ...]
    d_state: Tensor  # the gradient carried back through h

    def __init__(self, gates: Tensor, w_hh: Tensor, b_hh: Tensor, initial: LayerState) -> None:
        # Views, because gradients are filed by identity and two layers may start from one tensor.
        initial = tuple(part.view_as(part) for part in initial)
        self.gates, self.w_hh, self.b_hh, self.initial = gates, w_hh, b_hh, initial
        self.inputs = [gates, w_hh, *initial]
        self.gate_steps = steps(gates.detach())
        self.factor = factor(w_hh)
        self.w_hh_t = self.factor.mT
        # Entry t is the state before step t.
        self.states = [_history(part.detach(), len(self.gate_steps)) for part in initial]
        self.h = steps(self.states[0])

    @staticmethod
    def input_bias(b_ih: Tensor, b_hh: Tensor) -> Tensor:
        """The bias that belongs in `gates`."""
        raise NotImplementedError

    def forward(self, t: int) -> Tensor:
        raise NotImplementedError

    def turn_back(self) -> None:
        """Compute the slopes. Call between the last `forward` and the first `backward`."""
        raise NotImplementedError

    def backward(self, t: int, d_output: Tensor) -> None:
        raise NotImplementedError

    def gradients(self) -> Gradients:
        raise NotImplementedError


class Lstm(Cell):
    """c = f c' + i g;  h = o tanh(c)"""

    def __init__(self, gates: Tensor, w_hh: Tensor, b_hh: Tensor, initial: LayerState) -> None:
        super().__init__(gates, w_hh, b_hh, initial)
        self.c = steps(self.states[1])
        self.tanh_c = torch.empty_like(_after(self.states[1]))
        parts = (*gates.detach().chunk(4, dim=-1), self.tanh_c)
        self.parts = list(zip(*map(steps, parts), strict=True))
        self.minus_one = gates.new_full((), -1)

    @staticmethod
    def input_bias(b_ih: Tensor, b_hh: Tensor) -> Tensor:
        return b_ih + b_hh

    def forward(self, t: int) -> Tensor:
        i, f, g, o, tanh_c = self.parts[t]
        gates = add_product(self.gate_steps[t], self.h[t], self.w_hh_t)
        g.add_(g)  # tanh x = 2 sigmoid(2x) - 1, so one pass serves all four gates
        gates.sigmoid_()
        torch.add(self.minus_one, g, alpha=2, out=g)
        c = torch.mul(f, self.c[t], out=self.c[t + 1]).addcmul_(i, g)
        return torch.mul(o, torch.tanh(c, out=tanh_c), out=self.h[t + 1])

    def turn_back(self) -> None:
        i, f, g, o = self.gates.chunk(4, dim=-1)
        self.d_gates = torch.empty_like(self.gates)
        slope_i, slope_f, slope_g, slope_o = self.d_gates.chunk(4, dim=-1)
        aten.sigmoid_backward(g, i, grad_input=slope_i)  # dc/di = g i (1 - i)
        aten.sigmoid_backward(_before(self.states[1]), f, grad_input=slope_f)
        aten.tanh_backward(i, g, grad_input=slope_g)  # dc/dg = i (1 - g^2)
        aten.sigmoid_backward(self.tanh_c, o, grad_input=slope_o)  # dh/do
        slope_c = aten.tanh_backward(o, self.tanh_c, grad_input=self.tanh_c)  # dh/dc
        through_c = self.d_gates.unflatten(-1, (4, -1))[..., :3, :].unbind(-4)
        self.slopes = list(zip(through_c, steps(slope_o), steps(slope_c), steps(f), strict=True))
        self.d_gate_steps = steps(self.d_gates)
        self.d_state, self.d_c = (torch.zeros_like(self.h[0]) for _ in range(2))
        self.d_c_by_gate = self.d_c.unsqueeze(-2)

    def backward(self, t: int, d_output: Tensor) -> None:
        through_c, slope_o, slope_c, f = self.slopes[t]
        d_h = self.d_state.add_(d_output)
        self.d_c.addcmul_(d_h, slope_c)
        through_c.mul_(self.d_c_by_gate)
        slope_o.mul_(d_h)
        self.d_c.mul_(f)
        self.d_state = product(self.d_gate_steps[t], self.factor)

    def gradients(self) -> Gradients:
        d_w_hh = outer_sum(self.d_gates, _before(self.states[0]), self.factor.dtype)
        h, c = self.initial
        return {self.gates: self.d_gates, self.w_hh: d_w_hh, h: self.d_state, c: self.d_c}


class Gru(Cell):
    """n = tanh(x_n + r (W_hn h' + b_hn));  h = (1 - z) n + z h'"""

    def __init__(self, gates: Tensor, w_hh: Tensor, b_hh: Tensor, initial: LayerState) -> None:
        super().__init__(gates, w_hh, b_hh, initial)
        self.inputs.append(b_hh)
        self.recurrent = b_hh.detach()[..., None, None, :].expand_as(gates).clone()  # W_hh h' + b_hh
        size = initial[0].shape[-1]
        gates = gates.detach()
        self.new = torch.empty_like(_after(self.states[0]))
        parts = (
            self.recurrent,
            *self.recurrent.split(2 * size, dim=-1),
            gates[..., : 2 * size],
            *gates.chunk(3, dim=-1),
            self.new,
        )
        self.parts = list(zip(*map(steps, parts), strict=True))

    @staticmethod
    def input_bias(b_ih: Tensor, b_hh: Tensor) -> Tensor:
        return b_ih

    def forward(self, t: int) -> Tensor:
        recurrent, recurrent_rz, recurrent_n, rz, r, z, x_n, n = self.parts[t]
        add_product(recurrent, self.h[t], self.w_hh_t)
        rz.add_(recurrent_rz).sigmoid_()
        torch.addcmul(x_n, r, recurrent_n, out=n).tanh_()
        return torch.lerp(n, self.h[t], z, out=self.h[t + 1])

    def turn_back(self) -> None:
        r, z, _ = self.gates.chunk(3, dim=-1)
        self.d_gates = torch.empty_like(self.gates)
        slope_r, slope_z, slope_n = self.d_gates.chunk(3, dim=-1)
        aten.tanh_backward(1 - z, self.new, grad_input=slope_n)
        aten.sigmoid_backward(_before(self.states[0]) - self.new, z, grad_input=slope_z)
        aten.sigmoid_backward(slope_n * self.recurrent.chunk(3, dim=-1)[2], r, grad_input=slope_r)
        # The recurrent half has the same slopes, except that the reset gate scales its part of n.
        self.d_recurrent = self.recurrent.copy_(self.d_gates)
        self.d_recurrent.chunk(3, dim=-1)[2].mul_(r)
        by_gate = (part.unflatten(-1, (3, -1)).unbind(-4) for part in (self.d_gates, self.d_recurrent))
        self.slopes = list(zip(*by_gate, steps(self.d_recurrent), steps(z), strict=True))
        self.d_gate_steps = steps(self.d_gates)
        self.d_state = torch.zeros_like(self.h[0])

    def backward(self, t: int, d_output: Tensor) -> None:
        input_slopes, recurrent_slopes, d_recurrent, z = self.slopes[t]
        d_h = self.d_state.add_(d_output)
        d_h_by_gate = d_h.unsqueeze(-2)
        input_slopes.mul_(d_h_by_gate)
        recurrent_slopes.mul_(d_h_by_gate)
        add_product(d_h.mul_(z), d_recurrent, self.factor)

    def gradients(self) -> Gradients:
        return {
            self.gates: self.d_gates,
            self.w_hh: outer_sum(self.d_recurrent, _before(self.states[0]), self.factor.dtype),
            self.b_hh: self.d_recurrent.sum(dim=(-3, -2)),
            self.initial[0]: self.d_state,
        }


CELLS: dict[str, type[Cell]] = {"lstm": Lstm, "gru": Gru}


def _history(initial: Tensor, length: int) -> Tensor:
    history = initial.new_empty(*initial.shape[:-2], length + 1, *initial.shape[-2:])
    history[..., 0, :, :] = initial
    return history


def _before(history: Tensor) -> Tensor:
    return history[..., :-1, :, :]


def _after(history: Tensor) -> Tensor:
    return history[..., 1:, :, :]
