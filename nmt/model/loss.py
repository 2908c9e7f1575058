"""The training loss, in plain autograd: the sum of -log p(y | x) over the pairs, Luong (4)."""

from typing import NamedTuple

import torch
from torch import Tensor

from nmt.model.dropout import DropoutRng
from nmt.model.seq2seq import Batch, Seq2Seq
from nmt.model.state import moved


class Softmax(NamedTuple):
    """Where, and over which C pieces, one batch's softmax is taken: all classes, or a sample of them."""

    positions: Tensor  # [M]: the real targets among the T * B
    pieces: Tensor  # [C]
    answers: Tensor  # [M]: each real target's place among `pieces`
    chances: Tensor  # [C]: each piece's chance of being in `pieces`; 1 for the exact softmax

    def to(self, device: torch.device) -> "Softmax":
        return Softmax(*(moved(part, device) for part in self))

    def spread(self, dtype: torch.dtype) -> Tensor:
        """Label smoothing's even share for each class. A drawn piece also stands for those not drawn."""
        stands_for = 1 / self.chances.to(dtype)
        return stands_for / stands_for.sum()


def summed_loss(
    network: Seq2Seq,
    batch: Batch,
    softmax: Softmax,
    smoothing: float,
    rng: DropoutRng,
    teacher_forcing: float = 1.0,
) -> Tensor:
    """Label-smoothed cross-entropy, summed over the real target tokens."""
    features = network.features(batch, rng, teacher_forcing).flatten(0, 1)
    prepared = network.output.prepare(features.index_select(0, softmax.positions), rng)
    logits = network.output.logits(prepared, softmax.pieces)
    # Dividing exp(logit) by the chance of being drawn keeps the normaliser unbiased (Jean et al. 2015).
    log_probs = (logits - softmax.chances.to(logits.dtype).log()).log_softmax(dim=1)
    right = log_probs.gather(1, softmax.answers[:, None]).sum()
    even = (log_probs.sum(dim=0) * softmax.spread(logits.dtype)).sum()
    return -((1 - smoothing) * right + smoothing * even)
