"""The baseline that followed the two papers: a pre-norm Transformer (Vaswani et al. 2017).

D is its width, and a head's vectors are [any, heads, positions, D / heads].
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.config import ModelConfig
from nmt.model.dropout import DropoutRng
from nmt.model.encoder import SelfAttentionLayer, feed_forward
from nmt.model.state import Annotations, Attended, DecoderState, Encoded, LayerState, Step, moved


def position_encoding(first: int, like: Tensor) -> Tensor:
    """sin and cos of t / 10000^(2i / D) for `like` [T, any, D], from position `first`. Section 3.5."""
    length, _, size = like.shape
    places, halves = (torch.arange(count, device=like.device).float() for count in (length, size // 2))
    angles = (first + places)[:, None, None] / 10000 ** (2 * halves / size)
    return torch.cat([angles.sin(), angles.cos()], dim=2).to(like.dtype)


class TransformerEncoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.layers = nn.ModuleList(
            SelfAttentionLayer(size, config, f"self {depth}") for depth in range(config.encoder_layers)
        )
        self.norm = nn.LayerNorm(size)

    def forward(self, embedded: Tensor, lengths: Tensor, rng: DropoutRng) -> Encoded:
        lengths = moved(lengths, embedded.device)
        states = (embedded + position_encoding(0, embedded)).transpose(0, 1)
        for layer in self.layers:
            states = layer(states, lengths, rng)
        return Encoded(self.norm(states), [], lengths)


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, name: str) -> None:
        super().__init__()
        size = config.hidden_size
        self.heads, self.dropout, self.name = config.encoder.self_attention_heads, config.dropout, name
        self.query_key_value = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.source_query = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size))
        self.merge, self.source_merge = nn.Linear(size, size), nn.Linear(size, size)
        self.feed_forward = feed_forward(size, config)

    def forward(
        self, states: Tensor, cache: LayerState, source: Tensor, padding: Tensor, rng: DropoutRng
    ) -> tuple[Tensor, LayerState, Tensor]:
        """`states` [R, T, D] follow the keys and values in `cache`; `source` is those of the source, [B, S, 2D].

        Gives the new states and cache, and the attention on the source, [B, heads, N * T, S].
        """
        query, *new = map(self._split, self.query_key_value(states).chunk(3, dim=2))
        key, value = (torch.cat(parts, dim=2) for parts in zip(cache, new, strict=True))
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=bool(states.shape[1] > 1))
        states = states + rng.dropout(
            self.name, self.merge(attended.transpose(1, 2).flatten(2)), self.dropout
        )

        # softmax(Q K^T / sqrt(d_k)) V, equation 1, written out so that its weights can be shown
        query = self._split(self.source_query(states).reshape(source.shape[0], -1, states.shape[2]))
        source_key, source_value = map(self._split, source.chunk(2, dim=2))
        scores = query @ source_key.transpose(2, 3) * query.shape[3] ** -0.5
        weights = scores.masked_fill(padding[:, None], -torch.inf).softmax(dim=3)
        context = (weights @ source_value).transpose(1, 2).reshape(states.shape)
        states = states + rng.dropout(self.name, self.source_merge(context), self.dropout)
        return states + rng.dropout(self.name, self.feed_forward(states), self.dropout), (key, value), weights

    def _split(self, vectors: Tensor) -> Tensor:
        return vectors.view(*vectors.shape[:2], self.heads, -1).transpose(1, 2)


class TransformerDecoder(nn.Module):
    """Its state is each layer's keys and values so far, so a step computes one position."""

    attention = None  # it has no score or window of nmt.model.attention

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size = self.feature_size = config.hidden_size
        self.heads = config.encoder.self_attention_heads
        self.source_key_value = nn.Linear(size, config.layers * 2 * size)
        self.layers = nn.ModuleList(
            DecoderLayer(config, f"decoder {depth}") for depth in range(config.layers)
        )

    def annotate(self, encoded: Encoded) -> Annotations:
        annotations = encoded.annotations
        return Annotations(
            annotations, self.source_key_value(annotations), encoded.lengths, annotations[:, 0]
        )

    def start(self, encoded: Encoded) -> DecoderState:
        empty = encoded.annotations.new_zeros(
            encoded.lengths.shape[0], self.heads, 0, self.feature_size // self.heads
        )
        return DecoderState(((empty, empty),) * len(self.layers), None, 0)

    def step(self, embedded: Tensor, state: DecoderState, annotations: Annotations, rng: DropoutRng) -> Step:
        features, after, weights = self.run(embedded[None], state, annotations, rng)
        weights = weights.to(torch.promote_types(weights.dtype, torch.float32)).mean(dim=1).flatten(0, 1)
        return Step(features[0], after, Attended(features[0], weights, None))

    def run(
        self, embedded: Tensor, state: DecoderState, annotations: Annotations, rng: DropoutRng
    ) -> tuple[Tensor, DecoderState, Tensor]:
        """One position, or in training all T from the start: [T, R, D] in and out."""
        states, caches, attention = (
            (embedded + position_encoding(state.step, embedded)).transpose(0, 1),
            [],
            [],
        )
        for layer, cache, source in zip(
            self.layers, state.layers, annotations.keys.chunk(len(self.layers), dim=2), strict=True
        ):
            states, cache, weights = layer(states, cache, source, annotations.padding, rng)
            caches.append(cache)
            attention.append(weights)
        # The last layer but one is the most like a word alignment (Garg et al. 2019).
        return (
            states.transpose(0, 1),
            DecoderState(tuple(caches), None, state.step + len(embedded)),
            attention[-2:][0],
        )
