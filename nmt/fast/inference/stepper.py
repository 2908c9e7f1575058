"""start, step and select over the tuned parts, and the output layer for the columns that search may choose."""

import copy
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from nmt.fast.inference.attention import Grid, Source
from nmt.fast.inference.cells import EncoderLayer
from nmt.fast.inference.decoders import FAST_DECODERS, Family
from nmt.fast.inference.kernels import FloatKernels
from nmt.model import Seq2Seq
from nmt.model.decoders import Decoder
from nmt.model.dropout import EVAL
from nmt.model.encoder import Encoder, LayerRunner, run_packed
from nmt.model.output import OutputLayer
from nmt.model.state import DecoderState, Prediction
from nmt.search import Selection
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import PAD

_DROP_AT = 0.75  # dropping finished sentences copies the others' memory, so wait until this share is left

Module = TypeVar("Module", bound=nn.Module)


class OwnColumns(NamedTuple):
    weight: Tensor  # [B, columns, features]
    bias: Tensor  # [B, 1, columns]

    def select(self, sentences: Tensor) -> "OwnColumns":
        return OwnColumns(*(part.index_select(0, sentences) for part in self))


class _State(NamedTuple):
    source: Source
    own: OwnColumns | None
    held: np.ndarray  # [B]: where each of search's sentences lies in `source` and `own`
    decoder: DecoderState
    family: Family


def is_tuned(network: Seq2Seq) -> bool:
    return type(network.decoder) in FAST_DECODERS


class FastStepper:
    @torch.no_grad()
    def __init__(self, network: Seq2Seq, columns: OutputVocabulary, kernels: FloatKernels) -> None:
        assert isinstance(network.encoder, Encoder) and isinstance(network.decoder, Decoder)
        self.network, self.device, self.dtype = network, network.device, network.output.bias.dtype
        self.encoder, self.reference, self.invariant_dtype = network.encoder, network.decoder, self.dtype
        if kernels.batch_invariant:
            self.encoder = _in_float64(network.encoder, but=network.encoder.layers)
            self.reference = _in_float64(network.decoder, but=network.decoder.cells)
            self.invariant_dtype = torch.float64
        self.run: LayerRunner = run_packed  # cuDNN, on a GPU
        if self.device.type == "cpu":
            layers = {layer: EncoderLayer(layer, kernels) for layer in self.encoder.layers}
            self.run = lambda layer, inputs, lengths: layers[layer](inputs, lengths)
        embedding = network.target_embedding.weight * network.embedding_scale
        self.decoder = FAST_DECODERS[type(network.decoder)](self.reference, embedding, kernels)
        self.output = FastOutput(network.output, columns, kernels, bounded=network.config.decoder == "luong")

    def start(self, ids: Tensor, lengths: Tensor, own_pieces: Tensor | None) -> _State:
        embedded = self.network.embed(ids, "source", EVAL)
        encoded = self.encoder(embedded.to(self.invariant_dtype), lengths, EVAL, self.run)
        decoder = _each_part(self.reference.start(encoded), lambda part: part.to(self.dtype).contiguous())
        own = None if own_pieces is None else self.output.own_columns(own_pieces)
        held = np.arange(len(lengths))
        grid = Grid(torch.arange(len(held), device=self.device), len(held), 1)
        return _State(self.decoder.annotate(encoded), own, held, decoder, Family(grid, grid, None))

    def step(self, state: _State, previous: Tensor) -> tuple[Prediction, _State]:
        features, decoder, attended = self.decoder.step(previous, state.decoder, state.source, state.family)
        _, weights, positions = attended or (None, None, None)
        logits = self.output(features, state.own, state.family.rows)
        return Prediction(logits, weights, positions), state._replace(decoder=decoder)

    def plan(self, state: _State, selection: Selection) -> tuple[_State, dict[str, np.ndarray]]:
        """The host's part of a selection, and the indices that `select` needs on the device."""
        if selection.width == 1 and selection.kept is None:  # each row goes on where it is
            return state, {}
        held = state.held if selection.kept is None else state.held[selection.kept]
        width, index = selection.width, {}
        if len(held) <= _DROP_AT * len(state.source.values):
            index["kept"], held = held, np.arange(len(held))
        places = held[selection.places // width] * width + selection.places % width
        parents, first_child, spread = np.unique(selection.parents, return_index=True, return_inverse=True)
        index |= {"places": places, "parents": selection.parents}
        if len(parents) < len(places):
            index |= {"parents": parents, "parents' places": places[first_child], "spread": spread}
        return state._replace(held=held), index

    def select(self, state: _State, index: dict[str, Tensor], width: int) -> _State:
        if not index:
            return state
        source, own = state.source, state.own
        if (kept := index.get("kept")) is not None:
            source, own = source.select(kept), own and own.select(kept)
        rows = Grid(index["places"], len(source.values), width)
        family = Family(
            rows, rows._replace(places=index.get("parents' places", rows.places)), index.get("spread")
        )
        decoder = _each_part(state.decoder, lambda part: part.index_select(0, index["parents"]))
        return _State(source, own, state.held, decoder, family)


def _each_part(state: DecoderState, change: Callable[[Tensor], Tensor]) -> DecoderState:
    layers = tuple(tuple(map(change, layer)) for layer in state.layers)
    return DecoderState(layers, None if state.attentional is None else change(state.attentional), state.step)


def _in_float64(module: Module, but: nn.Module) -> Module:
    """A copy that shares its child `but`, which stays as it is."""
    copied = copy.deepcopy(module, {id(but): but})
    for child in copied.children():
        if child is not but:
            child.double()
    return copied


class FastOutput:
    def __init__(
        self, layer: OutputLayer, columns: OutputVocabulary, kernels: FloatKernels, bounded: bool
    ) -> None:
        """`bounded` says that the features lie in [-1, 1]."""
        self.norm, self.weight = layer.norm, layer.weight
        self.projection = None
        if isinstance(layer.projection, nn.Linear):
            self.projection = kernels.make(layer.projection.weight, bounded=bounded)
        # In an ensemble, a column may be a piece that this model keeps in its shared class.
        self.row_of = layer.pieces[layer.classes]
        self.bias = layer.bias[self.row_of] - (layer.classes == 0) * layer.log_sharers()
        shared = torch.from_numpy(columns.shared).to(self.bias.device)
        self.shared = kernels.make(
            self.weight[self.row_of[shared]],
            self.bias[shared] + torch.from_numpy(columns.offsets).to(self.bias),
            bounded=bounded and self.projection is None and isinstance(self.norm, nn.Identity),
        )

    def own_columns(self, pieces: Tensor) -> OwnColumns:
        weight = self.weight.index_select(0, self.row_of[pieces.flatten()]).unflatten(0, pieces.shape)
        return OwnColumns(weight, self.bias[pieces].masked_fill_(pieces == PAD, -torch.inf)[:, None])

    def __call__(self, features: Tensor, own: OwnColumns | None, grid: Grid) -> Tensor:
        prepared = self.norm(self.projection(features) if self.projection else features)
        logits = self.shared(prepared)
        if own is None:
            return logits
        own_logits = torch.baddbmm(own.bias, grid.fill(prepared), own.weight.mT)
        return torch.cat([logits, grid.pick(own_logits)], dim=1)
