"""The values that pass between the encoder, the decoder's steps and search."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

LayerState = tuple[Tensor, ...]  # (h,) for a GRU, (h, c) for an LSTM


class Encoded(NamedTuple):
    annotations: Tensor  # h_j, [B, S, A]
    last_states: list[LayerState]  # for each layer, [B, A]: the directions side by side, forward first
    lengths: Tensor  # [B]


@dataclass(frozen=True)
class Annotations:
    """What the decoder reads of the source. It is held once for each sentence, never for each hypothesis."""

    vectors: Tensor  # h_j, [B, S, A]
    keys: Tensor  # the part of the score that depends on h_j alone, [B, S, any]
    lengths: Tensor  # [B]
    summary: Tensor  # the encoder's last state, [B, A]

    @cached_property
    def padding(self) -> Tensor:
        """[B, 1, S] bool"""
        return torch.arange(self.vectors.shape[1], device=self.lengths.device) >= self.lengths[:, None, None]

    def select(self, sentences: Tensor) -> "Annotations":
        parts = (self.vectors, self.keys, self.lengths, self.summary)
        return Annotations(*(part[sentences] for part in parts))


@dataclass(frozen=True)
class DecoderState:
    layers: tuple[LayerState, ...]  # each part [R, H]
    attentional: Tensor | None  # Luong's s~ of the step before, [R, H], where it is fed back
    step: int  # t

    def select(self, rows: Tensor) -> "DecoderState":
        layers = tuple(tuple(part[rows] for part in layer) for layer in self.layers)
        return DecoderState(layers, None if self.attentional is None else self.attentional[rows], self.step)


class Attended(NamedTuple):
    context: Tensor  # c_t, [R, A]
    weights: Tensor  # a_t, [R, S]
    position: Tensor | None  # p_t of a local window, [R]


class Step(NamedTuple):
    features: Tensor  # what the output layer reads, [R, any]
    state: DecoderState
    attended: Attended | None  # None without attention


class Prediction(NamedTuple):
    """One step of decoding, for the C columns of search's output vocabulary."""

    logits: Tensor  # [R, C]; may be written over
    attention: Tensor | None  # a_t, [R, S]
    positions: Tensor | None  # p_t of a local window, [R]


def is_card(device: torch.device) -> bool:
    """Whether it is a GPU with memory of its own, which the host must neither wait for nor keep waiting."""
    return device.type not in ("cpu", "mps")


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor to a device. Only a card's copy does not wait: on mps that can corrupt it (pytorch#189690)."""
    return tensor.to(device, non_blocking=is_card(device))
