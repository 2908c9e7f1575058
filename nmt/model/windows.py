"""Windows: from scores e_j to weights a_j. A new one is a class and an entry."""

import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.model.noise import Noise

Weights = tuple[Tensor, Tensor | None]  # a [B, N, S], and a local window's p_t [B, N, 1]


class Window(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.half_width = config.attention.half_width  # D

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, noise: Noise) -> Weights:
        """scores [B, N, S], -inf at padding; query [B, N, H]; lengths [B, 1, 1], in the scores' dtype."""
        raise NotImplementedError

    def softmax_around(self, centre: Tensor, scores: Tensor) -> Tensor:
        """Over [centre - D, centre + D], cut at the sentence's edges."""
        inside = ((positions(scores) - centre).abs() <= self.half_width) & ~scores.isneginf()
        # A window wholly past the location score's slots has no word to weigh: all zeros, not NaN.
        return scores.masked_fill(~inside, torch.finfo(scores.dtype).min).softmax(dim=2) * inside


class Global(Window):
    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, noise: Noise) -> Weights:
        return scores.softmax(dim=2), None


class LocalMonotonic(Window):
    """p_t = min(t, S - 1), and no Gaussian."""

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, noise: Noise) -> Weights:
        centre = (lengths - 1).clamp(max=step).expand(-1, scores.shape[1], 1)
        return self.softmax_around(centre, scores), centre


class LocalPredictive(Window):
    """p_t = S sigmoid(v_p . tanh(W_p s)); a_j = softmax(e)_j exp(-(j - p_t)^2 / (2 sigma^2)), sigma = D / 2.

    The weights are not renormalised, and the gradient reaches p_t through the Gaussian alone.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W_p = nn.Linear(config.hidden_size, config.attention_size, bias=False)
        self.v_p = nn.Linear(config.attention_size, 1, bias=False)

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, noise: Noise) -> Weights:
        with torch.autocast(query.device.type, enabled=False):  # 16 bits cannot tell word 300 from word 301
            position = lengths * torch.sigmoid(self.v_p(torch.tanh(self.W_p(query.to(scores.dtype)))))
        centre = torch.minimum(position.detach().floor(), lengths - 1)
        sigma = self.half_width / 2
        gaussian = torch.exp(-((positions(scores) - position) ** 2) / (2 * sigma**2))
        return self.softmax_around(centre, scores) * gaussian, position


class Hard(Window):
    """Weight 1 on one word: a sample in training, with the softmax's gradient; the arg-max in decoding."""

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, noise: Noise) -> Weights:
        soft = scores.softmax(dim=2)
        if noise.active:
            scores = scores + noise.gumbel("hard attention", scores.shape, like=scores)
        chosen = positions(scores) == scores.argmax(dim=2, keepdim=True)
        return chosen + (soft - soft.detach()), None  # straight through


def positions(scores: Tensor) -> Tensor:
    return torch.arange(scores.shape[2], device=scores.device, dtype=scores.dtype)


WINDOWS: dict[str, type[Window]] = {
    "global": Global,
    "local_m": LocalMonotonic,
    "local_p": LocalPredictive,
    "hard": Hard,
}
