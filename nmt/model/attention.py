"""Attention is a score times a window."""

import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.model.noise import Noise
from nmt.model.scores import SCORES
from nmt.model.state import Attended, Memory
from nmt.model.windows import WINDOWS, positions


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.score = SCORES[config.attention.score](config)
        self.window = WINDOWS[config.attention.window](config)

    def forward(self, query: Tensor, memory: Memory, step: int, noise: Noise) -> Attended:
        query = query.unflatten(0, (len(memory.lengths), -1))  # [R, H] -> [B, N, H]
        scores = self.score(query, memory.keys)
        scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
        lengths = memory.lengths.to(scores.dtype)[:, None, None]
        scores = scores.masked_fill(positions(scores) >= lengths, -torch.inf)
        weights, position = self.window(scores, query, lengths, step, noise)
        context = weights @ memory.annotations  # c_t = sum_j a_tj h_j
        return Attended(
            context.flatten(0, 1), weights.flatten(0, 1), None if position is None else position.flatten()
        )
