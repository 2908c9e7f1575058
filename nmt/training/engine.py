"""Which code computes a batch's loss: the fastest that gives the plain model's results."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.config.schema import TrainingConfig
from nmt.errors import NmtError
from nmt.fast import loss as fast
from nmt.fast import padded, proof
from nmt.model import Seq2Seq
from nmt.model import loss as plain
from nmt.model.dropout import EVAL, DropoutRng
from nmt.model.seq2seq import Batch
from nmt.model.state import is_card
from nmt.training.data.softmax import SoftmaxSampler


class Engine(NamedTuple):
    is_fast: bool = False  # whether the decoder's loop is the hand-written one
    pads: bool = False  # whether it takes batches of a few fixed shapes
    obstacle: str | None = None  # why it is not the fast one

    @property
    def name(self) -> str:
        return "fast" if self.is_fast else "reference"

    @property
    def description(self) -> str:
        return f"{self.name}, because {self.obstacle}" if self.obstacle else self.name

    def summed_loss(
        self,
        network: Seq2Seq,
        batch: Batch,
        softmax: plain.Softmax | None,
        smoothing: float,
        rng: DropoutRng,
        teacher_forcing: float = 1.0,
    ) -> Tensor:
        if self.pads:
            return padded.summed_loss(network, batch, smoothing, rng, teacher_forcing, self.is_fast)
        assert softmax is not None
        if self.is_fast:
            return fast.summed_loss(network, batch, softmax, smoothing, rng)
        return plain.summed_loss(network, batch, softmax, smoothing, rng, teacher_forcing)


def choose_engine(network: Seq2Seq, config: TrainingConfig) -> Engine:
    if config.engine == "reference":
        return Engine()
    pads = is_card(network.device)
    obstacle = _obstacle(network, config)
    if not obstacle:
        engine = Engine(is_fast=True, pads=pads)
        if _is_proven(engine, network, config):
            return engine
        obstacle = proof.EDITED
    if config.engine == "fast":
        raise NmtError(f"training.engine: 'fast' cannot be used: {obstacle}.", "Use 'auto'.")
    engine = Engine(pads=pads, obstacle=obstacle)
    if pads and not _is_proven(engine, network, config):  # the edit is to the encoder's cells or to the loss
        return Engine(obstacle=proof.EDITED)
    return engine


def _obstacle(network: Seq2Seq, config: TrainingConfig) -> str | None:
    if config.schedules_sampling:
        return "scheduled sampling needs each step's prediction before the next step"
    if network.device.type == "mps" and config.engine == "auto":
        return "mps has given wrong gradients for strided outputs (pytorch#175188)"
    return fast.unsupported(network)


def _is_proven(engine: Engine, network: Seq2Seq, config: TrainingConfig) -> bool:
    results = partial(_loss_and_gradients, smoothing=config.label_smoothing)
    return proof.gives_the_same(network.config, partial(results, engine), partial(results, Engine()))


def _loss_and_gradients(engine: Engine, network: Seq2Seq, smoothing: float) -> list[Tensor]:
    batch = Batch.of(proof.SOURCES, proof.TARGETS)
    softmax = SoftmaxSampler(network.output, np.zeros(proof.VOCABULARY), 0).choose(batch.target, EVAL)
    loss = engine.summed_loss(network, batch, softmax, smoothing, DropoutRng([0]))
    return [loss, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)]
