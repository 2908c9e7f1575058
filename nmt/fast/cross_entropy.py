"""The output layer fused with its loss, which is most of training's arithmetic.

With logits z = W x + b, smoothing eps and its spread u over the classes, one token has

    loss = logsumexp(z) - (1 - eps) z_y - eps u . z
    dz   = softmax(z) - (1 - eps) onehot(y) - eps u

So a block of logits can turn into its own gradient in place while it is still in the cache, and the
logits of the whole batch never exist at once. The term in u is the same for all tokens: it is added at the end.
"""

import torch
from torch import Tensor

from nmt.fast.tape import Gradients

LOGITS_IN_CPU_BLOCK, LOGITS_IN_GPU_BLOCK = 2_500_000, 1 << 27
CLASSES_IN_CPU_TILE = 1280  # a product whose weights stay in the cache is a third faster


class CrossEntropy:
    def __init__(
        self, x: Tensor, weight: Tensor, bias: Tensor, answers: Tensor, spread: Tensor, smoothing: float
    ) -> None:
        self.inputs = [x, weight, bias]
        self.answers, self.spread, self.smoothing = answers[:, None], spread, smoothing
        device = x.device.type
        self.product_dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
        )

    def forward(self) -> tuple[Tensor, ...]:
        x, weight, bias = self.inputs
        exact, keep = weight.dtype, 1 - self.smoothing
        low_x, low_weight, low_bias = (tensor.to(self.product_dtype) for tensor in self.inputs)
        on_cpu = x.device.type == "cpu"
        blocks = -(-len(x) * len(weight) // (LOGITS_IN_CPU_BLOCK if on_cpu else LOGITS_IN_GPU_BLOCK))
        tiles = -(-len(weight) // CLASSES_IN_CPU_TILE) if on_cpu else 1

        # Start from the term in u.
        even = self.smoothing * self.spread
        x_sum, even_weight = x.sum(dim=0, dtype=exact), even @ weight
        loss = -(x_sum @ even_weight + len(x) * (even @ bias))
        d_x = (-even_weight).repeat(len(x), 1)
        d_weight, d_bias = torch.outer(even, -x_sum), -len(x) * even

        for rows, d_rows, answers in zip(*(t.chunk(blocks) for t in (low_x, d_x, self.answers)), strict=True):
            z = rows.new_empty(len(rows), len(weight))
            for w, b, tile in zip(
                low_weight.chunk(tiles), low_bias.chunk(tiles), z.chunk(tiles, 1), strict=True
            ):
                torch.addmm(b, rows, w.T, out=tile)
            z = z.to(exact)
            largest, right = z.amax(dim=1), z.gather(1, answers)
            p = torch.softmax(z, dim=1, out=z)
            # logsumexp(z) = z_k - log p_k for any k, and the largest p cannot underflow.
            loss += (largest - p.amax(dim=1).log_()).sum() - keep * right.sum()
            d_z = p.scatter_add_(1, answers, right.fill_(-keep))
            d_bias += d_z.sum(dim=0)
            d_z = d_z.to(self.product_dtype)
            _add_product(d_rows, d_z, low_weight)
            _add_product(d_weight, d_z.T, rows)
        self.unscaled = d_x, d_weight, d_bias
        return (loss,)

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients:
        return {t: d.mul_(d_outputs[0]) for t, d in zip(self.inputs, self.unscaled, strict=True)}


def _add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    if total.dtype == left.dtype:
        total.addmm_(left, right)
    else:
        total.add_(left @ right)
