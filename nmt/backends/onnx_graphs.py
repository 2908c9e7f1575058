"""The plain model traced into two ONNX graphs: the encoder, and one step of the decoder.

docs/serving.md lists their inputs and outputs.
"""

import io
import warnings
from collections.abc import Callable
from itertools import chain, islice

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from nmt.backends.weights import network_of
from nmt.model import Seq2Seq
from nmt.model.dropout import EVAL
from nmt.model.encoder import Encoder
from nmt.model.state import Annotations, DecoderState, LayerState
from nmt.store.model import Graphs, StoredModel
from nmt.tokenizer import BOS, UNK

OPSET = 17

Named = dict[str, Tensor]


def trace(model: StoredModel) -> Graphs:
    network = network_of(model)
    source = {"source": torch.full((3, 7), UNK), "lengths": torch.tensor([7, 5, 2])}
    like = network.start(source["source"].T, source["lengths"])[1]

    output = network.output
    # Gathered once, and not at each step. As a buffer, the matrix is stored among the graph's weights.
    weight, bias = output.weight[output.pieces].detach(), output.bias[output.pieces]
    network.register_buffer("predictable_weight", weight)

    def encode(given: Named) -> Named:
        embedded = network.embed(given["source"].transpose(0, 1), "source", EVAL)
        runner = [_run_unsorted] if isinstance(network.encoder, Encoder) else []
        encoded = network.encoder(embedded, given["lengths"], EVAL, *runner)
        annotations, state = network.decoder.annotate(encoded), network.decoder.start(encoded)
        parts = {"annotations": annotations.vectors, "keys": annotations.keys, "summary": annotations.summary}
        return parts | _named(state, "state") | {"pieces": output.pieces}

    def step(given: Named) -> Named:
        annotations = Annotations(*(given[name] for name in ("annotations", "keys", "lengths", "summary")))
        parts = (given[name] for name in _named(like, "state"))
        layers = tuple(tuple(islice(parts, len(layer))) for layer in like.layers)
        before = DecoderState(layers, next(parts, None), given["step"])  # type: ignore[arg-type]
        features, after, attended = network.step(
            given["previous"], before, annotations.select(given["sentence"])
        )
        log_probs = F.linear(output.prepare(features), weight, bias).log_softmax(dim=1)
        _, weights, position = attended or (None, None, None)
        named = {"log_probs": log_probs, "attention": weights, "position": position} | _named(after, "next")
        return {name: part for name, part in named.items() if part is not None}

    rows = {"previous": torch.full((3,), BOS), "sentence": torch.arange(3), "step": torch.tensor(0)}
    inputs = encode(source) | rows | {"lengths": source["lengths"]}
    # From the second step, where a Transformer's keys and values are no longer empty.
    inputs |= {name.replace("next", "state"): part for name, part in step(inputs).items() if "next" in name}
    encoder, decoder = _graph(network, encode, source), _graph(network, step, inputs)
    if model.distilled:
        encoder, decoder = _compact(encoder), _compact(decoder)
    return Graphs(encoder, decoder, model.parameter_count)


def _named(state: DecoderState, prefix: str) -> Named:
    parts = [*chain.from_iterable(state.layers), state.attentional]
    return {f"{prefix}_{number}": part for number, part in enumerate(parts) if part is not None}


def _run_unsorted(layer: nn.RNNBase, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, LayerState]:
    """Packing becomes the lengths of ONNX's own LSTM or GRU, which takes them in any order."""
    packed, last = layer(pack_padded_sequence(inputs, lengths))
    parts = last if isinstance(last, tuple) else (last,)
    return pad_packed_sequence(packed)[0], tuple(part.transpose(0, 1).flatten(1) for part in parts)


class _Traced(nn.Module):
    def __init__(self, network: Seq2Seq, function: Callable[[Named], Named], names: list[str]) -> None:
        super().__init__()
        self.network, self.function, self.names = network, function, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = self.function(dict(zip(self.names, inputs, strict=True)))
        # Copies, since two outputs that are one tensor would share a name.
        return tuple(part.clone() for part in outputs.values())


def _graph(network: Seq2Seq, function: Callable[[Named], Named], inputs: Named) -> bytes:
    """By torch's older exporter, which takes a second where the newer takes half a minute."""
    outputs, file = function(inputs), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traced(network, function, list(inputs)),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: _axes(name, part, inputs) for name, part in (inputs | outputs).items()},
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()


def _compact(stored: bytes) -> bytes:
    """Weights that float16 holds exactly are stored so, and cast back as the graph loads."""
    model = onnx.load_from_string(stored)
    for tensor in model.graph.initializer:
        name, weights = tensor.name, onnx.numpy_helper.to_array(tensor)
        if weights.dtype == np.float32 and np.array_equal(weights, halved := weights.astype(np.float16)):
            tensor.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.float16"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model.SerializeToString()


def _axes(name: str, part: Tensor, inputs: Named) -> dict[int, str]:
    """Those whose size may change."""
    if name.startswith(("state", "next")):
        rows = {0: "B" if "source" in inputs else "R"}
        return rows | ({2: f"{name}_steps"} if part.dim() == 4 else {})
    if name in ("source", "annotations", "keys"):
        return {0: "B", 1: "S"}
    if name in ("lengths", "summary"):
        return {0: "B"}
    if name == "attention":
        return {0: "R", 1: "S"}
    return {} if name in ("step", "pieces") else {0: "R"}
