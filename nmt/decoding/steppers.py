"""The reference model and an ensemble, as search sees them. The tuned step is in nmt.fast.inference."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.corpus.tokenizer import PAD
from nmt.fast.shortlist import Columns
from nmt.model import Seq2Seq
from nmt.model.state import DecoderState, Memory
from nmt.search.interface import Prediction, Selection, Sources, Stepper


class _State(NamedTuple):
    memory: Memory
    decoder: DecoderState  # has a row for every place in the [B, N] grid, live or not
    own_pieces: Tensor | None
    places: np.ndarray
    width: int


class ReferenceStepper:
    """`Seq2Seq.step` and nothing else: the oracle for the tuned step."""

    def __init__(self, network: Seq2Seq, columns: Columns) -> None:
        self.network = network
        self.shared = torch.from_numpy(columns.shared).to(network.device)
        self.offsets = torch.from_numpy(columns.offsets).to(network.output.bias)

    def start(self, sources: Sources) -> _State:
        memory, decoder = self.network.start(sources.ids, sources.lengths)
        return _State(memory, decoder, sources.own_pieces, np.arange(len(sources.lengths)), 1)

    def step(self, state: _State, previous: Tensor) -> tuple[Prediction, _State]:
        live = torch.from_numpy(state.places).to(previous.device)
        grid = previous.new_full((len(state.memory.lengths) * state.width,), PAD)
        step = self.network.step(grid.index_copy_(0, live, previous), state.decoder, state.memory)
        log_probs = self.network.output.log_probs(step.features[live])
        logits = log_probs.index_select(1, self.shared) + self.offsets
        if state.own_pieces is not None:
            own = state.own_pieces[live // state.width]
            logits = torch.cat([logits, log_probs.gather(1, own).masked_fill(own == PAD, -torch.inf)], dim=1)
        _, weights, position = step.attended or (None, None, None)
        attention = (None if part is None else part[live] for part in (weights, position))
        return Prediction(logits, *attention), state._replace(decoder=step.state)

    def select(self, state: _State, selection: Selection) -> _State:
        memory, own_pieces = state.memory, state.own_pieces
        if selection.kept is not None:
            kept = torch.from_numpy(selection.kept).to(self.network.device)
            memory, own_pieces = memory.select(kept), None if own_pieces is None else own_pieces[kept]
        parents = np.zeros(len(memory.lengths) * selection.width, np.int64)
        parents[selection.places] = state.places[selection.parents]
        decoder = state.decoder.select(torch.from_numpy(parents).to(self.network.device))
        return _State(memory, decoder, own_pieces, selection.places, selection.width)


class Ensemble:
    """The mean of the members' logits, as in Luong et al. Attention is the mean over those that have it."""

    def __init__(self, members: Sequence[Stepper]) -> None:
        self.members = members

    def start(self, sources: Sources) -> list[Any]:
        return [member.start(sources) for member in self.members]

    def step(self, state: list[Any], previous: Tensor) -> tuple[Prediction, list[Any]]:
        steps = [member.step(own, previous) for member, own in zip(self.members, state, strict=True)]
        logits = torch.stack([prediction.logits for prediction, _ in steps]).mean(dim=0)
        weights = [prediction.attention for prediction, _ in steps if prediction.attention is not None]
        attention = torch.stack(weights).mean(dim=0) if weights else None
        return Prediction(logits, attention, None), [own for _, own in steps]

    def select(self, state: list[Any], selection: Selection) -> list[Any]:
        return [member.select(own, selection) for member, own in zip(self.members, state, strict=True)]
