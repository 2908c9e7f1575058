"""The processes that torchrun started, or the only one. Rank 0 is the main one: it alone reads and writes the run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from nmt.backends.devices import choose_device
from nmt.errors import NmtError

T = TypeVar("T")
PATIENCE = timedelta(hours=1)  # the others wait while rank 0 validates and saves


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
        return self._reduce(values, dist.ReduceOp.MAX) if self.count > 1 else list(values)

    def total(self, *values: float) -> list[float]:
        return self._reduce(values, dist.ReduceOp.SUM) if self.count > 1 else list(values)

    def from_main(self, value: T) -> T:
        box = [value]
        if self.count > 1:
            dist.broadcast_object_list(box, src=0, group=self.decisions, device=torch.device("cpu"))
        return box[0]

    def _reduce(self, values: tuple[float, ...], operation: Any) -> list[float]:
        tensor = torch.tensor(values, dtype=torch.float64, device="cpu")
        dist.all_reduce(tensor, operation, group=self.decisions)
        return tensor.tolist()


@contextmanager
def join_ranks(device_name: str) -> Iterator[Ranks]:
    device = choose_device(device_name)
    count = int(os.environ.get("WORLD_SIZE", "1")) if "MASTER_ADDR" in os.environ else 1
    if count > 1 and device.type == "cuda":
        device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', device.index or 0)}")
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    if count == 1:
        yield Ranks(device)
        return
    if device.type == "mps":
        raise NmtError("--device mps cannot be shared between processes. Use --device cpu, or one process.")

    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    rank = dist.get_rank()
    try:
        yield Ranks(device, rank, count, dist.new_group(backend="gloo", timeout=PATIENCE))
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):
            raise NmtError(
                f"rank {rank} stops, because another rank has failed. Mend that, then add --resume."
            ) from None
        raise
    dist.destroy_process_group()  # not after a failure: under NCCL it would wait for ranks that wait for this one
