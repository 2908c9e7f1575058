"""The two decoders. They differ in order: Bahdanau attends and then recurs, Luong recurs and then attends."""

import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.model.attention import Attention
from nmt.model.dropout import DropoutRng
from nmt.model.encoder import resize
from nmt.model.state import Annotations, DecoderState, Encoded, LayerState, Step


class Decoder(nn.Module):
    feature_size: int  # of what a step hands to the output layer

    def __init__(self, config: ModelConfig, input_size: int) -> None:
        super().__init__()
        self.config = config
        cell = nn.LSTMCell if config.cell == "lstm" else nn.GRUCell
        inputs = [input_size] + [config.hidden_size] * (config.layers - 1)
        self.cells = nn.ModuleList(cell(width, config.hidden_size) for width in inputs)
        self.attention = Attention(config) if config.attends else None

    def annotate(self, encoded: Encoded) -> Annotations:
        """Compute once what attention will read at every step."""
        annotations = encoded.annotations
        keys = self.attention.score.keys(annotations) if self.attention else annotations
        return Annotations(annotations, keys, encoded.lengths, summary=encoded.last_states[-1][0])

    def start(self, encoded: Encoded) -> DecoderState:
        """Make the first state, s_0, from the encoder's last."""
        raise NotImplementedError

    def step(self, embedded: Tensor, state: DecoderState, annotations: Annotations, rng: DropoutRng) -> Step:
        """Read E y_{t-1}, [R, E], attend, and move the state on by one word."""
        raise NotImplementedError

    def recur(
        self, inputs: Tensor, layers: tuple[LayerState, ...], rng: DropoutRng
    ) -> tuple[LayerState, ...]:
        """One step of the stack of cells. The new s_t is `result[-1][0]`."""
        updated = []
        for depth, (cell, state) in enumerate(zip(self.cells, layers, strict=True)):
            if depth:
                inputs = rng.dropout(f"decoder {depth}", inputs, self.config.dropout)
            dtype = state[0].dtype  # under autocast, the parts may come in other dtypes
            if self.config.cell == "lstm":
                state = cell(inputs.to(dtype), (state[0], state[1].to(dtype)))
            else:
                state = (cell(inputs.to(dtype), state[0]),)
            updated.append(state)
            inputs = state[0]
        return tuple(updated)


class BahdanauDecoder(Decoder):
    """s_{t-1} -> a_t -> c_t -> s_t"""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, config.embedding_size + config.annotation_size)
        self.feature_size = config.maxout_size or config.embedding_size
        self.W_s = nn.Linear(config.encoder_size, config.layers * config.hidden_size)
        # U_o, V_o and C_o side by side
        inputs = config.hidden_size + config.embedding_size + config.annotation_size
        self.deep_output = nn.Linear(inputs, 2 * self.feature_size)

    def start(self, encoded: Encoded) -> DecoderState:
        # s_0 = tanh(W_s backward_0), Bahdanau appendix A.2.2. A one-way encoder gives its last state.
        backward = encoded.last_states[-1][0][:, -self.config.encoder_size :]
        hidden = torch.tanh(self.W_s(backward)).chunk(self.config.layers, dim=1)
        layers = tuple((s, torch.zeros_like(s)) if self.config.cell == "lstm" else (s,) for s in hidden)
        return DecoderState(layers, None, 0)

    def step(self, embedded: Tensor, state: DecoderState, annotations: Annotations, rng: DropoutRng) -> Step:
        if self.attention:
            attended = self.attention(state.layers[-1][0], annotations, state.step, rng)
            context = attended.context
        else:  # RNNencdec, Bahdanau (3): the same context at every step
            attended = None
            hypotheses = embedded.shape[0] // annotations.summary.shape[0]  # N, for each sentence
            context = annotations.summary[:, None].expand(-1, hypotheses, -1).flatten(0, 1)
        # s_t = cell([E y_{t-1} ; c_t], s_{t-1}), Bahdanau section 3.1
        layers = self.recur(torch.cat([embedded, context], dim=1), state.layers, rng)
        features = self.read_out(layers[-1][0], embedded, context)
        return Step(features, DecoderState(layers, None, state.step + 1), attended)

    def read_out(self, hidden: Tensor, embedded: Tensor, context: Tensor) -> Tensor:
        """maxout(U_o s_t + V_o E y_{t-1} + C_o c_t), over adjacent pairs: the g of Bahdanau (4)"""
        pairs = self.deep_output(torch.cat([hidden, embedded, context], dim=-1))
        return torch.maximum(pairs[..., 0::2], pairs[..., 1::2])


class LuongDecoder(Decoder):
    """s_t -> a_t -> c_t -> s~_t"""

    def __init__(self, config: ModelConfig) -> None:
        size = config.hidden_size
        super().__init__(config, config.embedding_size + (size if config.feeds_input else 0))
        self.feature_size = size
        self.bridges = nn.ModuleList(resize(config.annotation_size, size) for _ in range(config.layers))
        if config.attends:
            self.W_c = nn.Linear(config.annotation_size + size, size, bias=False)

    def start(self, encoded: Encoded) -> DecoderState:
        # Layers are matched from the top down; those that the encoder lacks start from its first.
        extra = len(encoded.last_states) - len(self.bridges)
        layers = []
        for depth, bridge in enumerate(self.bridges):
            last_state = encoded.last_states[max(0, depth + extra)]
            layers.append(tuple(bridge(part) for part in last_state))
        attentional = torch.zeros_like(layers[0][0]) if self.config.feeds_input else None  # s~_0
        return DecoderState(tuple(layers), attentional, 0)

    def step(self, embedded: Tensor, state: DecoderState, annotations: Annotations, rng: DropoutRng) -> Step:
        # s_t = cells([E y_{t-1} ; s~_{t-1}], s_{t-1}), Luong (3) with the input feeding of section 3.3
        inputs = embedded
        if state.attentional is not None:
            inputs = torch.cat([embedded, rng.dropout("feed", state.attentional, self.config.dropout)], dim=1)
        layers = self.recur(inputs, state.layers, rng)
        hidden = layers[-1][0]
        if not self.attention:
            return Step(hidden, DecoderState(layers, None, state.step + 1), None)
        attended = self.attention(hidden, annotations, state.step, rng)
        attentional = self.read_out(hidden, attended.context)
        fed = attentional if self.config.feeds_input else None
        return Step(attentional, DecoderState(layers, fed, state.step + 1), attended)

    def read_out(self, hidden: Tensor, context: Tensor) -> Tensor:
        """s~_t = tanh(W_c [c_t ; s_t]), Luong (5)"""
        return torch.tanh(self.W_c(torch.cat([context, hidden], dim=-1)))


DECODERS: dict[str, type[BahdanauDecoder] | type[LuongDecoder]] = {
    "bahdanau": BahdanauDecoder,
    "luong": LuongDecoder,
}
