"""The encoder: source embeddings to annotations.

forward_j = cell(E x_j, forward_{j-1})     Bahdanau (1); backward_j likewise, from the other end
h_j = [forward_j ; backward_j]             Bahdanau (7)
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from nmt.config import ModelConfig
from nmt.model.dropout import DropoutRng
from nmt.model.state import Encoded, LayerState, moved

# (layer, inputs [S, B, any], lengths [B]) -> (outputs [S, B, A], last state)
LayerRunner = Callable[[nn.RNNBase, Tensor, Tensor], tuple[Tensor, LayerState]]


def reversal(lengths: Tensor, size: int) -> Tensor:
    """The positions, [S, B], that reverse each sentence within its own length. Padding stays put."""
    positions = torch.arange(size, device=lengths.device)[:, None]
    return torch.where(positions < lengths, lengths - 1 - positions, positions)


def run_packed(layer: nn.RNNBase, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, LayerState]:
    """Run one layer over packed sentences, so that neither direction ever reads padding."""
    # As pack_padded_sequence(enforce_sorted=False) would, but without waiting for a GPU.
    ordered_lengths, order = lengths.cpu().sort(descending=True, stable=True)
    restore = moved(order.argsort(), inputs.device)
    packed = pack_padded_sequence(inputs.index_select(1, moved(order, inputs.device)), ordered_lengths)
    if _must_leave_autocast(inputs.device.type):
        with torch.autocast(inputs.device.type, enabled=False):
            packed, last = layer(packed.float())
    else:
        packed, last = layer(packed)
    outputs, _ = pad_packed_sequence(packed, total_length=len(inputs))
    parts = last if isinstance(last, tuple) else (last,)  # (h, c) or (h,), each [directions, B, any]
    last_state = tuple(torch.cat(list(part), dim=1)[restore] for part in parts)
    return outputs.index_select(1, restore), last_state


def _must_leave_autocast(device: str) -> bool:
    if device == "cpu":  # most have no 16-bit LSTM
        return torch.is_autocast_enabled(device)
    # cuDNN may run in float16 even when asked for bfloat16, and then nothing scales the loss.
    return (
        device == "cuda"
        and torch.is_autocast_enabled(device)
        and torch.get_autocast_dtype(device) == torch.bfloat16
    )


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        rnn = nn.LSTM if config.cell == "lstm" else nn.GRU
        size = config.annotation_size
        inputs = [config.embedding_size] + [size] * (config.encoder_layers - 1)
        self.layers = nn.ModuleList(
            rnn(width, config.encoder_size, bidirectional=config.directions == 2) for width in inputs
        )
        self.shortcut = resize(config.embedding_size, size) if config.encoder.add_embeddings else None
        self.self_attention = nn.ModuleList(
            SelfAttentionLayer(size, config, f"self {depth}")
            for depth in range(config.encoder.self_attention_layers)
        )
        self.norm = nn.LayerNorm(size) if config.layer_norm else nn.Identity()

    def forward(
        self, embedded: Tensor, lengths: Tensor, rng: DropoutRng, run: LayerRunner = run_packed
    ) -> Encoded:
        """Annotate `embedded`, [S, B, E]. Packing waits for a GPU unless `lengths` is on the CPU."""
        device_lengths = moved(lengths, embedded.device)
        states = self._in_reading_order(embedded, device_lengths)
        last_states = []
        for depth, layer in enumerate(self.layers):
            assert isinstance(layer, nn.RNNBase)
            if depth:
                states = rng.dropout(f"encoder {depth}", states, self.config.dropout)
            states, last = run(layer, states, lengths)
            last_states.append(last)
        # Mirrored back, so that every window and every plot sees the original word order.
        states = self._in_reading_order(states, device_lengths)

        if self.shortcut is not None:
            states = states + self.shortcut(embedded)
        annotations = states.transpose(0, 1)
        for layer in self.self_attention:
            annotations = layer(annotations, device_lengths, rng)
        annotations = rng.dropout("annotations", self.norm(annotations.contiguous()), self.config.dropout)
        return Encoded(annotations, last_states, device_lengths)

    def _in_reading_order(self, sequence: Tensor, lengths: Tensor) -> Tensor:
        if self.config.encoder.direction != "reversed":
            return sequence
        return sequence.gather(0, reversal(lengths, sequence.shape[0])[..., None].expand_as(sequence))


def resize(inputs: int, outputs: int) -> nn.Module:
    """A projection where sizes differ."""
    return nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias=False)


def feed_forward(size: int, config: ModelConfig) -> nn.Sequential:
    inner = config.feed_forward_size or 2 * size
    return nn.Sequential(nn.LayerNorm(size), nn.Linear(size, inner), nn.ReLU(), nn.Linear(inner, size))


class SelfAttentionLayer(nn.Module):
    """An option that neither paper has: a Transformer layer over the annotations.

    Pre-norm, with no position encoding: the recurrent layers below have supplied the order.
    """

    def __init__(self, size: int, config: ModelConfig, name: str) -> None:
        super().__init__()
        self.heads, self.dropout, self.name = config.encoder.self_attention_heads, config.dropout, name
        self.attention_norm = nn.LayerNorm(size)
        self.query_key_value = nn.Linear(size, 3 * size)
        self.merge = nn.Linear(size, size)
        self.feed_forward = feed_forward(size, config)

    def forward(self, annotations: Tensor, lengths: Tensor, rng: DropoutRng) -> Tensor:
        real = torch.arange(annotations.shape[1], device=lengths.device) < lengths[:, None]
        projected = self.query_key_value(self.attention_norm(annotations))
        query, key, value = projected.view(*real.shape, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, attn_mask=real[:, None, None])
        merged = self.merge(attended.transpose(1, 2).flatten(2))
        annotations = annotations + rng.dropout(self.name, merged, self.dropout)
        return annotations + rng.dropout(self.name, self.feed_forward(annotations), self.dropout)
