"""Scores: how well the decoder's state s suits each annotation h_j. A new one is a class and an entry."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.config import ModelConfig


class Score(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()

    def keys(self, annotations: Tensor) -> Tensor:
        """The part that depends on h_j alone, computed once for each sentence."""
        return annotations

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        """query [B, N, H], keys [B, S, any] -> e [B, N, S]"""
        raise NotImplementedError


class Dot(Score):
    """e_j = s . h_j"""

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        return query @ keys.mT


class General(Dot):
    """e_j = s . W h_j"""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.annotation_size, config.hidden_size, bias=False)

    def keys(self, annotations: Tensor) -> Tensor:
        return self.W(annotations)


class Concat(Score):
    """e_j = v . tanh(W s + U h_j): Bahdanau's additive score, and Luong's concat with its matrix in halves."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.hidden_size, config.attention_size, bias=False)
        self.U = nn.Linear(config.annotation_size, config.attention_size, bias=False)
        self.v = nn.Linear(config.attention_size, 1, bias=False)

    def keys(self, annotations: Tensor) -> Tensor:
        return self.U(annotations)

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        return self.v(torch.tanh(self.W(query)[:, :, None] + keys[:, None])).squeeze(3)


class Location(Score):
    """e_j = (W s)_j, for a fixed number of slots. Words past them get weight 0."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.hidden_size, config.attention.location_slots, bias=False)

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        return F.pad(self.W(query), (0, keys.shape[1] - self.W.out_features), value=-torch.inf)


SCORES: dict[str, type[Score]] = {
    "dot": Dot,
    "general": General,
    "concat": Concat,
    "additive": Concat,
    "location": Location,
}
