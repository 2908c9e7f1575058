"""An option that neither paper has: Transformer layers over the encoder's annotations."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.model.noise import Noise


class SelfAttentionLayer(nn.Module):
    """Pre-norm, with no position encoding: the recurrent layers below have supplied the order."""

    def __init__(self, size: int, heads: int, dropout: float, name: str) -> None:
        super().__init__()
        self.heads, self.dropout, self.name = heads, dropout, name
        self.attention_norm = nn.LayerNorm(size)
        self.query_key_value = nn.Linear(size, 3 * size)
        self.merge = nn.Linear(size, size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )

    def forward(self, annotations: Tensor, lengths: Tensor, noise: Noise) -> Tensor:
        real = torch.arange(annotations.shape[1], device=lengths.device) < lengths[:, None]
        projected = self.query_key_value(self.attention_norm(annotations))
        query, key, value = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, attn_mask=real[:, None, None])
        merged = self.merge(attended.transpose(1, 2).flatten(2))
        annotations = annotations + noise.drop(self.name, merged, self.dropout)
        return annotations + noise.drop(self.name, self.feed_forward(annotations), self.dropout)
