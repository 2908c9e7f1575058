"""The processes that torchrun started, or the only one. Rank 0 is the main one: it alone reads and writes the run."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist

from nmt.backends.devices import choose_device
from nmt.config import Config
from nmt.config.loading import differences
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError, explaining_lack_of_memory
from nmt.model.dropout import keeping_generator

T = TypeVar("T")
PATIENCE = timedelta(hours=1)  # the others wait while rank 0 validates and saves
_NETWORK_ADVICE = (
    "On several machines, check MASTER_ADDR, and name the network interface that joins them in "
    "GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME."
)


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    count: int = 1
    # Decisions travel between CPUs by gloo, so that taking one never waits for a GPU.
    decisions: Any = None

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def largest(self, *values: float) -> list[float]:
        if self.count == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device="cpu")
        dist.all_reduce(tensor, dist.ReduceOp.MAX, group=self.decisions)
        return tensor.tolist()

    def add_up(self, tensors: list[torch.Tensor]) -> None:
        """Each becomes its sum over all ranks. They travel as one."""
        if self.count == 1:
            return
        joined = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(joined)
        for tensor, total in zip(tensors, joined.split([each.numel() for each in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))

    def on_main(self, work: Callable[[], T]) -> T:
        """Rank 0 does it, and every rank gets the result."""
        box = [work() if self.is_main else None]
        if self.count > 1:
            dist.broadcast_object_list(box, src=0, group=self.decisions, device=torch.device("cpu"))
        return cast(T, box[0])

    def check_same(self, config: Config, corpus: PreparedCorpus) -> None:
        mains_config, mains_corpus = self.on_main(lambda: (config, corpus.fingerprint))
        if mains_corpus != corpus.fingerprint:
            cause = f"rank {self.rank} has another corpus in {corpus.folder} than rank 0."
            raise NmtError(cause, "Copy the same one.")
        if changes := differences(mains_config, config):
            raise NmtError(f"rank {self.rank} has another config than rank 0: {'; '.join(changes.values())}.")


@contextmanager
def computing_on(name: str) -> Iterator[torch.device]:
    """The device, with what training needs of torch's settings. They are the caller's, so each is put back."""
    with (
        own_device(name) as device,
        explaining_lack_of_memory(
            "too little memory for this model. Lower model.hidden_size or model.layers."
        ),
        torch.enable_grad(),
        keeping_generator(device),
    ):
        yield device


@contextmanager
def own_device(name: str) -> Iterator[torch.device]:
    """This process's device. It opens no other card, which would waste that card's memory or be refused."""
    wants_cuda = name.startswith("cuda") or (name == "auto" and torch.cuda.is_available())
    if wants_cuda and _world_size() > 1 and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    device = choose_device(name)
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        yield device


@contextmanager
def join_ranks(device: torch.device) -> Iterator[Ranks]:
    count = _world_size()
    if count == 1:
        yield Ranks(device)
        return
    if device.type == "mps":
        raise NmtError("mps cannot be shared between processes.", "Use `device=cpu`, or one process.")
    try:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
        decisions = dist.new_group(backend="gloo", timeout=PATIENCE)
    except (RuntimeError, ValueError) as error:
        raise NmtError(f"the ranks cannot reach each other: {error}", _NETWORK_ADVICE) from None
    rank, log = dist.get_rank(), logging.getLogger("nmt")
    level = log.level
    log.setLevel(logging.ERROR if rank else level)  # rank 0 speaks for all
    try:
        yield Ranks(device, rank, count, decisions)
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):
            fix = f"If another rank has failed, its log says why: fix that, then add `resume`. {_NETWORK_ADVICE}"
            raise NmtError(f"rank {rank} has lost the others: {error}", fix) from None
        raise
    finally:
        log.setLevel(level)
    dist.destroy_process_group()  # not after a failure: under NCCL it would wait for ranks that wait for this one


def _world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1")) if "MASTER_ADDR" in os.environ else 1
