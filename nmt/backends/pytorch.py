"""Search's `Stepper` and `Scores` in PyTorch. The tuned step is in nmt.fast.inference."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.backends.devices import choose_device
from nmt.backends.transfers import to_device, to_host
from nmt.backends.weights import network_of
from nmt.config import ModelConfig
from nmt.fast import proof
from nmt.fast.inference.kernels import FloatKernels, choose_kernels, int8_pays
from nmt.fast.inference.stepper import FastStepper, is_tuned
from nmt.model import Seq2Seq
from nmt.model.seq2seq import pad
from nmt.model.state import Annotations, DecoderState, Prediction
from nmt.search import Choices, Selection, best_in_rows
from nmt.search.vocabulary import BLOCK, OutputVocabulary
from nmt.store.model import StoredModel
from nmt.tokenizer import PAD, Tokenizer

logger = logging.getLogger(__name__)


def load_stepper(
    models: Sequence[StoredModel], columns: OutputVocabulary, device: str, precision: str, engine: str
) -> "TorchStepper":
    place = choose_device("cpu" if device == "auto" and precision == "int8" else device)
    if precision == "fastest":
        are_recurrent = all(model.config.model.decoder != "transformer" for model in models)
        # In a student's small products, int8 saves less than its rounding costs.
        are_students = all(model.distilled for model in models)
        pays = place.type == "cpu" and are_recurrent and not are_students and int8_pays()
        precision = "int8" if pays else "float32"
    kernels = choose_kernels(precision, place)
    networks = [network_of(model, place) for model in models]
    if precision == "int8" and not all(map(is_tuned, networks)):
        logger.warning("int8 is for the recurrent models. A transformer runs in float32.")
    members = [
        FastStepper(network, columns, kernels)
        if engine == "fast" and is_tuned(network) and _is_proven(network.config, models[0].tokenizer)
        else ReferenceStepper(network, columns)
        for network in networks
    ]
    return TorchStepper(members)


def _is_proven(config: ModelConfig, tokenizer: Tokenizer) -> bool:
    """Whether the tuned step gives what the plain model does."""
    columns = OutputVocabulary(np.ones(proof.VOCABULARY, bool), tokenizer)

    def tuned(network: Seq2Seq) -> list[Tensor]:
        return _predictions(FastStepper(network, columns, FloatKernels()))

    def plain(network: Seq2Seq) -> list[Tensor]:
        return _predictions(ReferenceStepper(network, columns))

    is_same = proof.gives_the_same(config, tuned, plain)
    if not is_same:
        logger.warning("Translating with the reference engine, because %s.", proof.EDITED)
    return is_same


def _predictions(member: "FastStepper | ReferenceStepper") -> list[Tensor]:
    """The log-probabilities and the attention of each step along the proof's targets."""
    stepper, selection = TorchStepper([member]), Selection.first(len(proof.SOURCES))
    sources = [5 * ids for ids in proof.SOURCES]  # long enough for a local window to be gathered
    state, found = stepper.start(sources, None), []
    for pieces in np.transpose(proof.TARGETS):
        scores, state = stepper.step(state, selection)
        found += [scores.log_probs, *scores.attended]
        selection = selection._replace(previous=pieces)
    return found


class _State(NamedTuple):
    annotations: Annotations
    decoder: DecoderState  # has a row for every place in the [B, N] grid, live or not
    own_pieces: Tensor | None
    places: np.ndarray  # of the live rows
    live: Tensor  # the same, on the device
    width: int


class ReferenceStepper:
    """`Seq2Seq.step` and nothing else: the oracle for the tuned step."""

    def __init__(self, network: Seq2Seq, columns: OutputVocabulary) -> None:
        self.network = network
        self.shared = torch.from_numpy(columns.shared).to(network.device)
        self.offsets = torch.from_numpy(columns.offsets).to(network.output.bias)

    def start(self, ids: Tensor, lengths: Tensor, own_pieces: Tensor | None) -> _State:
        annotations, decoder = self.network.start(ids, lengths)
        live = torch.arange(len(lengths), device=ids.device)
        return _State(annotations, decoder, own_pieces, np.arange(len(lengths)), live, width=1)

    def step(self, state: _State, previous: Tensor) -> tuple[Prediction, _State]:
        live = state.live
        grid = previous.new_full((len(state.annotations.lengths) * state.width,), PAD)
        step = self.network.step(grid.index_copy_(0, live, previous), state.decoder, state.annotations)
        log_probs = self.network.output.log_probs(step.features[live])
        logits = log_probs.index_select(1, self.shared) + self.offsets
        if state.own_pieces is not None:
            own = state.own_pieces[live // state.width]
            logits = torch.cat([logits, log_probs.gather(1, own).masked_fill(own == PAD, -torch.inf)], dim=1)
        _, weights, position = step.attended or (None, None, None)
        attention = (None if part is None else part[live] for part in (weights, position))
        return Prediction(logits, *attention), state._replace(decoder=step.state)

    def plan(self, state: _State, selection: Selection) -> tuple[_State, dict[str, np.ndarray]]:
        """The host's part of a selection, and the indices that `select` needs on the device."""
        parents = np.zeros(selection.sentences * selection.width, np.int64)
        parents[selection.places] = state.places[selection.parents]
        index = {"parents": parents, "live": selection.places}
        if selection.kept is not None:
            index["kept"] = selection.kept
        return state._replace(places=selection.places), index

    def select(self, state: _State, index: dict[str, Tensor], width: int) -> _State:
        annotations, own_pieces = state.annotations, state.own_pieces
        if "kept" in index:
            annotations = annotations.select(index["kept"])
            own_pieces = None if own_pieces is None else own_pieces[index["kept"]]
        decoder = state.decoder.select(index["parents"])
        return _State(annotations, decoder, own_pieces, state.places, index["live"], width)


class TorchStepper:
    """One model, or the mean of several models' logits as in Luong et al., and of the attention that they have."""

    def __init__(self, members: Sequence[FastStepper | ReferenceStepper]) -> None:
        self.members, self.device = members, members[0].network.device
        self.on_cpu = self.device.type == "cpu"

    def is_busy(self) -> bool:
        return self.device.type == "cuda" and not torch.cuda.current_stream(self.device).query()

    @torch.inference_mode()
    def start(self, sources: Sequence[Sequence[int]], own_pieces: np.ndarray | None) -> list[Any]:
        ids, lengths = pad(sources)
        own = None if own_pieces is None else torch.from_numpy(own_pieces).to(self.device)
        return [member.start(ids.to(self.device), lengths, own) for member in self.members]

    @torch.inference_mode()
    def step(self, state: list[Any], selection: Selection) -> tuple["TorchScores", list[Any]]:
        planned = [member.plan(own, selection) for member, own in zip(self.members, state, strict=True)]
        rows = {"previous": selection.previous, "places": selection.places, "so_far": selection.so_far}
        if selection.rewards:
            rows |= selection.rewards._asdict()
        given, *indices = to_device([rows, *(index for _, index in planned)], self.device)
        steps = [
            member.step(member.select(own, index, selection.width), given["previous"])  # type: ignore[arg-type]
            for member, (own, _), index in zip(self.members, planned, indices, strict=True)
        ]
        prediction = steps[0][0]
        if len(steps) > 1:
            logits = torch.stack([each.logits for each, _ in steps]).mean(dim=0)
            weights = [each.attention for each, _ in steps if each.attention is not None]
            prediction = Prediction(logits, torch.stack(weights).mean(dim=0) if weights else None, None)
        if selection.rewards:
            amounts = given["amounts"].to(prediction.logits.dtype)
            prediction.logits.scatter_add_(1, given["columns"][:, None], amounts[:, None])
        return TorchScores(prediction, selection, given["places"], given["so_far"]), [own for _, own in steps]


class TorchScores:
    def __init__(self, prediction: Prediction, selection: Selection, places: Tensor, so_far: Tensor) -> None:
        self.selection, self.places, self.so_far = selection, places, so_far
        self.attended = [part for part in prediction[1:] if part is not None]
        self.fetched: list[np.ndarray] | None = None
        self.log_probs = torch.log_softmax(prediction.logits, dim=1, out=prediction.logits)

    @torch.inference_mode()
    def top_k(self, k: int) -> Choices:
        """Exact, in two stages: the k best entries lie in the k blocks with the best maxima."""
        blocks = self.log_probs.unflatten(1, (BLOCK, -1))  # block j is [:, :, j]
        sentences, width = self.selection.sentences, self.selection.width
        count = blocks.shape[2]
        before = self.so_far.to(blocks.dtype)
        at = self.places if width == k else self.places * k  # at first, a sentence has one row

        maxima = blocks.new_full((sentences * k, count), -torch.inf)
        maxima.index_copy_(0, at, blocks.amax(dim=1).add_(before[:, None]))
        best_maxima, best = maxima.view(sentences, -1).topk(k)
        row_at = at.new_zeros(len(maxima)).index_copy_(0, at, torch.arange(len(at), device=at.device))
        rows = row_at.view(sentences, -1).gather(1, best // count)
        block = best % count

        before = before[rows].masked_fill_(best_maxima.isneginf(), -torch.inf)
        totals, best = blocks[rows, :, block].add_(before[..., None]).flatten(1).topk(k)
        which = best // BLOCK
        columns = best % BLOCK * count + block.gather(1, which)
        found = to_host([rows.gather(1, which), columns, totals, *self.attended])
        self.fetched = found[3:]  # whether wanted or not, to spare a second copy
        return Choices(*found[:3])

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        if self.log_probs.is_cpu:  # torch's argmax is not vectorised there
            return best_in_rows(self.log_probs.numpy())
        log_probs, columns, *self.fetched = to_host([*self.log_probs.max(dim=1), *self.attended])
        return columns, log_probs

    @torch.inference_mode()
    def forbid(self, rows: np.ndarray, forbidden: np.ndarray) -> None:
        index = self._index(rows)
        self.log_probs[index] = self.log_probs[index].masked_fill_(self._index(forbidden), -torch.inf)

    def sample(
        self, rows: np.ndarray, draws: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> np.ndarray:
        log_probs, order = self.log_probs[self._index(rows)], None
        if top_k or top_p < 1:
            log_probs, order = log_probs.topk(min(top_k or log_probs.shape[1], log_probs.shape[1]))
        probabilities = (log_probs / temperature).softmax(dim=1)
        if top_p < 1:
            probabilities *= probabilities.cumsum(dim=1) - probabilities < top_p
        cumulative = probabilities.cumsum(dim=1)
        wanted = torch.from_numpy(draws).to(cumulative)[:, None] * cumulative[:, -1:]
        columns = torch.searchsorted(cumulative, wanted.clamp_(min=torch.finfo(wanted.dtype).tiny))
        columns.clamp_(max=log_probs.shape[1] - 1)
        return (columns if order is None else order.gather(1, columns)).cpu().numpy()[:, 0]

    def gather(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.log_probs[self._index(rows), self._index(columns)].cpu().numpy()

    def attention(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        parts = iter(self.fetched or [part.cpu().numpy() for part in self.attended])
        weights = next(parts, None)  # a model without attention has none
        positions = next(parts, None)  # only a local window has them
        return weights, positions

    def _index(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.log_probs.device)
