"""The sampled softmax: which pieces compete with a batch's own."""

import numpy as np
import torch
from torch import Tensor

from nmt.model.dropout import DropoutRng
from nmt.model.loss import Softmax
from nmt.model.output import OutputLayer
from nmt.tokenizer import PAD

FREQUENCY_POWER = 0.6  # flatter than the corpus, so that rare pieces are pushed down now and then


class SoftmaxSampler:
    """Chooses the pieces of each batch's softmax. This is done with the batch, on the CPU, ahead of the step."""

    def __init__(self, output: OutputLayer, piece_counts: np.ndarray, samples: int) -> None:
        """With `samples` above 0, a softmax has the batch's own pieces and about that many drawn ones."""
        self.pieces, self.classes = output.pieces.cpu().numpy(), output.classes.cpu().numpy()
        self.chances: np.ndarray | None = None
        if 0 < samples < len(self.pieces):
            self.chances = _chances((piece_counts[self.pieces] + 1.0) ** FREQUENCY_POWER, samples)

    def choose(self, target: Tensor, rng: DropoutRng) -> Softmax:
        targets = target.numpy().ravel()
        positions = np.flatnonzero(targets != PAD)
        pieces, answers = self.pieces, self.classes[targets[positions]]
        if self.chances is None:
            chances = np.ones(len(pieces), dtype=np.float32)
        else:
            chances = self.chances.copy()
            chances[answers] = 1
            drawn = rng.stream("softmax").random(len(chances)) < chances
            pieces, chances = pieces[drawn], chances[drawn]
            answers = (np.cumsum(drawn) - 1)[answers]  # their places among the drawn
        return Softmax(*map(torch.from_numpy, (positions, pieces, answers, chances)))


def _chances(weights: np.ndarray, total: int) -> np.ndarray:
    """In proportion to the weights but none above 1, adding up to `total`."""
    chances = weights * (total / weights.sum())
    while chances.max() > 1:
        certain = chances >= 1
        chances = np.where(certain, 1, weights * ((total - certain.sum()) / weights[~certain].sum()))
    return chances.astype(np.float32)
