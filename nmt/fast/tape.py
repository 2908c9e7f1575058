"""What the hand-written passes share: the bridge to autograd, and embeddings multiplied once for each piece."""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

Gradients = dict[Tensor, Tensor]  # an input, by identity -> its gradient


class Tape(Protocol):
    """One pass: `forward` runs once and keeps what `backward` needs; `backward` runs once and may ruin it."""

    inputs: list[Tensor]

    def forward(self) -> tuple[Tensor, ...]: ...

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients: ...


def run(tape: Tape) -> tuple[Tensor, ...]:
    return _Taped.apply(tape, *dict.fromkeys(tape.inputs))


class _Taped(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tape: Tape, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.tape = tape
        with torch.autocast(inputs[0].device.type, enabled=False):
            # Aliases: a tape that held its own outputs would be a reference cycle.
            return tuple(output.detach() for output in tape.forward())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        tape, ctx.tape = ctx.tape, None
        with torch.autocast(d_outputs[0].device.type, enabled=False):
            gradients = tape.backward(d_outputs)
        return None, *(gradients[tensor] for tensor in dict.fromkeys(tape.inputs))


def factor(weight: Tensor) -> Tensor:
    """A weight as the loops multiply by it: in bfloat16 under the CPU's autocast. A GPU is bound by its launches."""
    low = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return weight.detach().bfloat16() if low else weight.detach()


def product(left: Tensor, right: Tensor) -> Tensor:
    """Multiplied in the precision of `right`, and given in that of `left`."""
    if left.dtype == right.dtype:
        return left @ right
    return (left.to(right.dtype) @ right).to(left.dtype)


def add_product(total: Tensor, left: Tensor, right: Tensor) -> Tensor:
    if total.dtype != right.dtype:
        return total.add_(left.to(right.dtype) @ right)
    return total.addmm_(left, right) if total.dim() == 2 else total.baddbmm_(left, right)


def outer_sum(left: Tensor, right: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """A weight's gradient over all steps in one product: [..., T, B, m], [..., T, B, n] -> [..., m, n]"""
    return product(left.flatten(-3, -2).mT, right.flatten(-3, -2).to(dtype or right.dtype))


def steps(sequence: Tensor) -> tuple[Tensor, ...]:
    """A view for each step of [..., T, B, n]. Made all at once, they cost far less than indexing in a loop."""
    return sequence.unbind(-3)


class Embedded(NamedTuple):
    vectors: Tensor  # [T, B, E]; or with `places`, a row for each different piece
    places: Tensor | None = None  # [T, B]: each token's row. A batch has about three tokens for each piece

    def dense(self) -> Tensor:
        return self._spread(self.vectors)

    def linear(self, weight: Tensor, bias: Tensor) -> Tensor:
        return self._spread(F.linear(self.vectors, weight, bias))

    def _spread(self, rows: Tensor) -> Tensor:
        if self.places is None:
            return rows
        return rows.index_select(0, self.places.flatten()).unflatten(0, self.places.shape)
