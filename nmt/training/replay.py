"""The update as CUDA graphs. A step is a thousand small kernels, and a graph launches them all in one call.

One graph for each shape of batch adds into the gradients, and one more descends them. A step gives the same bits
whether it is replayed or not, so it may run either way at any time.
"""

import logging
import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nmt.config import Config
from nmt.model import Seq2Seq
from nmt.model.dropout import DeviceRng
from nmt.model.state import is_card
from nmt.training.data.packing import MicroBatch
from nmt.training.data.shapes import Shape
from nmt.training.engine import Engine, choose_engine
from nmt.training.ranks import Ranks
from nmt.training.update import Update

logger = logging.getLogger(__name__)

MOST_GRAPHS = 128  # of gradients. Common shapes come first, so those that find no room are rare ones


def make_update(
    network: Seq2Seq, config: Config, ranks: Ranks, state: dict[str, Any] | None = None
) -> Update:
    """The fastest update that suits the network and its device."""
    engine = choose_engine(network, config.training)
    if engine.pads and not config.training.schedules_sampling:
        return ReplayedUpdate(network, config, engine, ranks, state)
    if engine.pads:
        logger.info("no graphs, because scheduled sampling takes a new number from the host at each step")
    elif is_card(network.device):
        logger.info("no graphs, because the plain model's batches have no fixed shapes")
    return Update(network, config, engine, ranks, state)


class ReplayedUpdate(Update):
    def __init__(
        self, network: Seq2Seq, config: Config, engine: Engine, ranks: Ranks, state: dict[str, Any] | None
    ) -> None:
        super().__init__(network, config, engine, ranks, state)
        self.graphs = Graphs()
        self.inputs: dict[Shape, Tensor] = {}  # a graph reads its batch from one place
        if not self.is_fused:
            logger.info("no graph for the descent, because this optimiser is not fused")
            return
        for group in self.optimizer.param_groups:
            if "capturable" in group:
                group["capturable"] = True
        self.optimizer._warned_capturable_if_run_uncaptured = True  # its first step is meant to be

    def add_gradients(self, micro_batch: MicroBatch, teacher_forcing: float) -> None:
        shape = micro_batch.shape
        if shape not in self.inputs:
            if len(self.inputs) == MOST_GRAPHS:
                super().add_gradients(micro_batch, teacher_forcing)
                return
            self.inputs[shape] = torch.empty_like(micro_batch.ids, device=self.device)
        self.inputs[shape].copy_(micro_batch.ids.pin_memory(), non_blocking=True)
        in_place = micro_batch._replace(ids=self.inputs[shape])
        work = partial(super().add_gradients, in_place, teacher_forcing)
        if not self.graphs.run(shape, work):
            DeviceRng(micro_batch.seed).seed_device(self.device)  # a pass that was given up has drawn from it
            work()

    def descend(self) -> None:
        if not (self.is_fused and self.graphs.run("descent", super().descend)):
            super().descend()

    def rehearse(self, micro_batches: Sequence[MicroBatch], teacher_forcing: float) -> None:
        """Twice, so that they are captured too. The later and smaller graphs then reuse their memory."""
        super().rehearse([*micro_batches, *micro_batches], teacher_forcing)


class Graphs:
    """No graph has an output, so all share one pool of memory, which is about as large as the largest needs."""

    def __init__(self) -> None:
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        self.proven: set[Hashable] = set()
        self.captured: dict[Hashable, torch.cuda.CUDAGraph] = {}
        self.can_capture = True

    def run(self, key: Hashable, work: Callable[[], None]) -> bool:
        """A key's first work runs as it stands, which shows that it can be captured. Its second is captured.

        Gives False where the work is left to the caller, since some work has waited for the card.
        """
        if not self.can_capture:
            return False
        if key not in self.captured:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                if key in self.proven:
                    self._capture(key, work)
                else:
                    self._prove(key, work)
            torch.cuda.current_stream().wait_stream(self.stream)
        if key in self.captured:
            self.captured[key].replay()
        return self.can_capture

    def _prove(self, key: Hashable, work: Callable[[], None]) -> None:
        """A capture that fails leaves the device's generator unusable, so what would fail it is found first."""
        with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
            torch.cuda.set_sync_debug_mode("error")
        try:
            work()
            self.proven.add(key)
        except RuntimeError as error:
            if "synchronizing" not in str(error):
                raise
            logger.info("no graphs, because the model waits for the card, as .item() or a boolean mask does")
            self.can_capture = False
        finally:
            torch.cuda.set_sync_debug_mode("default")

    def _capture(self, key: Hashable, work: Callable[[], None]) -> None:
        # Not by torch.cuda.graph, which collects garbage and empties the cache each time.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(
            self.pool, capture_error_mode="thread_local"
        )  # NCCL's own thread asks after events
        try:
            work()
        finally:
            graph.capture_end()
        self.captured[key] = graph
