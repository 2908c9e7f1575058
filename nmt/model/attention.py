"""Attention is a score times a window. A new one of either is a class, in its dict or registered.

A score says how well the decoder's state s suits each annotation h_j. A window turns scores e_j into weights a_j.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.config import ModelConfig
from nmt.model.dropout import DropoutRng
from nmt.model.state import Annotations, Attended

Weights = tuple[Tensor, Tensor | None]  # a [B, N, S], and a local window's p_t [B, N, 1]


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.score = SCORES[config.attention.score](config)
        self.window = WINDOWS[config.attention.window](config)

    def forward(self, query: Tensor, annotations: Annotations, step: int, rng: DropoutRng) -> Attended:
        query = query.reshape(annotations.lengths.shape[0], -1, query.shape[1])  # [R, H] -> [B, N, H]
        scores = self.score(query, annotations.keys, annotations.padding)
        scores = scores.to(torch.promote_types(scores.dtype, torch.float32)).masked_fill(
            annotations.padding, -torch.inf
        )
        lengths = annotations.lengths.to(scores.dtype)[:, None, None]
        weights, position = self.window(scores, query, lengths, step, rng)
        context = weights @ annotations.vectors  # c_t = sum_j a_tj h_j, Bahdanau (5)
        return Attended(
            context.flatten(0, 1), weights.flatten(0, 1), None if position is None else position.flatten()
        )


class Score(nn.Module):
    """How well the decoder's state suits each annotation. A subclass writes `forward`, and perhaps `keys`."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()

    def keys(self, annotations: Tensor) -> Tensor:
        """The part that depends on h_j alone, computed once for each sentence."""
        return annotations

    def forward(self, query: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        """query [B, N, H], keys [B, S, any], padding [B, 1, S] bool -> e [B, N, S]"""
        raise NotImplementedError


class Dot(Score):
    """e_j = s . h_j, Luong section 3.1"""

    def forward(self, query: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        return query @ keys.transpose(1, 2)


class General(Dot):
    """e_j = s . W h_j, Luong section 3.1"""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.annotation_size, config.hidden_size, bias=False)

    def keys(self, annotations: Tensor) -> Tensor:
        return self.W(annotations)


class Concat(Score):
    """e_j = v . tanh(W s + U h_j), Bahdanau appendix A.1.2. It is Luong's concat, with his matrix in halves."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.hidden_size, config.attention_size, bias=False)
        self.U = nn.Linear(config.annotation_size, config.attention_size, bias=False)
        self.v = nn.Linear(config.attention_size, 1, bias=False)

    def keys(self, annotations: Tensor) -> Tensor:
        return self.U(annotations)

    def forward(self, query: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        return self.v(torch.tanh(self.W(query)[:, :, None] + keys[:, None])).squeeze(3)


class Location(Score):
    """e_j = (W s)_j, Luong (8), for a fixed number of slots. Words past them get weight 0."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.hidden_size, config.attention.location_slots, bias=False)

    def forward(self, query: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        return F.pad(self.W(query), (0, keys.shape[1] - self.W.out_features), value=-torch.inf)


class AttentionOverAttention(Score):
    """After Cui et al. 2017, whose query has several words. Here K learned views of s stand for them.

    M_jk = h_j . W_k s;   alpha_k = softmax of M_jk over j;   beta = mean over j of (softmax of M_jk over k)
    a = sum_k beta_k alpha_k, and the score is log a, which the global window's softmax turns back into a.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W = nn.Linear(config.hidden_size, config.attention.views * config.annotation_size, bias=False)

    def forward(self, query: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        views = self.W(query).view(keys.shape[0], -1, keys.shape[2])  # [B, N * K, A]
        match = (views @ keys.transpose(1, 2)).view(*query.shape[:2], -1, keys.shape[1])  # M, [B, N, K, S]
        match, padding = match.to(torch.promote_types(match.dtype, torch.float32)), padding[:, None]
        log_alpha = match.masked_fill(padding, -1e9).log_softmax(dim=3)
        log_votes = match.log_softmax(dim=2).masked_fill(padding, -1e9)
        log_beta = log_votes.logsumexp(dim=3, keepdim=True).log_softmax(dim=2)
        return (log_beta + log_alpha).logsumexp(dim=2)


SCORES: dict[str, type[Score]] = {
    "dot": Dot,
    "general": General,
    "concat": Concat,
    "additive": Concat,
    "location": Location,
    "aoa": AttentionOverAttention,
}


class Window(nn.Module):
    """From scores to weights. `forward` gives the weights, and the window's centre or None."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.half_width = config.attention.half_width  # D

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, rng: DropoutRng) -> Weights:
        """scores [B, N, S], -inf at padding; query [B, N, H]; lengths [B, 1, 1], in the scores' dtype."""
        raise NotImplementedError

    def softmax_around(self, centre: Tensor, scores: Tensor) -> Tensor:
        """Over [centre - D, centre + D], cut at the sentence's edges."""
        inside = ((positions(scores) - centre).abs() <= self.half_width) & (scores > -torch.inf)
        # A window wholly past the location score's slots has no word to weigh: all zeros, not NaN.
        return scores.masked_fill(~inside, torch.finfo(scores.dtype).min).softmax(dim=2) * inside


class Global(Window):
    """a_j = softmax(e)_j, Bahdanau (6) and Luong (7)"""

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, rng: DropoutRng) -> Weights:
        return scores.softmax(dim=2), None


class LocalMonotonic(Window):
    """Luong's local-m, section 3.2: p_t = min(t, S - 1), and no Gaussian."""

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, rng: DropoutRng) -> Weights:
        centre = (lengths - 1).clamp(max=step).expand(-1, scores.shape[1], 1)
        return self.softmax_around(centre, scores), centre


class LocalPredictive(Window):
    """Luong's local-p.

        p_t = S sigmoid(v_p . tanh(W_p s))                                     Luong (9)
        a_j = softmax(e)_j exp(-(j - p_t)^2 / (2 sigma^2)), sigma = D / 2      Luong (10)

    The weights are not renormalised, and the gradient reaches p_t through the Gaussian alone.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.W_p = nn.Linear(config.hidden_size, config.attention_size, bias=False)
        self.v_p = nn.Linear(config.attention_size, 1, bias=False)

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, rng: DropoutRng) -> Weights:
        with torch.autocast(query.device.type, enabled=False):  # 16 bits cannot tell word 300 from word 301
            position = lengths * torch.sigmoid(self.v_p(torch.tanh(self.W_p(query.to(scores.dtype)))))
        centre = torch.minimum(position.detach().floor(), lengths - 1)
        sigma = self.half_width / 2
        gaussian = torch.exp(-((positions(scores) - position) ** 2) / (2 * sigma**2))
        return self.softmax_around(centre, scores) * gaussian, position


class Hard(Window):
    """Weight 1 on one word: a sample in training, with the softmax's gradient; the arg-max in decoding."""

    def forward(self, scores: Tensor, query: Tensor, lengths: Tensor, step: int, rng: DropoutRng) -> Weights:
        soft = scores.softmax(dim=2)
        if rng.training:
            scores = scores + rng.gumbel("hard attention", scores.shape, like=scores)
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
