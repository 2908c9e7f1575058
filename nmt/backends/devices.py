"""Choosing the device, and the process-wide tuning that only the command line may apply."""

import ctypes
import os
import re
import sys
from functools import cache

import torch

from nmt.backends.busy import give_way_when_busy
from nmt.batching import usable_cores
from nmt.errors import NmtError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9]\d?))?", name):
        raise NmtError(f"--device {name}: use auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise NmtError("--device mps: this torch sees no Apple GPU. Use --device cpu.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise NmtError(
            f"--device {name}: this torch sees {torch.cuda.device_count()} GPUs. Use --device cpu."
        )
    if device.type == "cuda":
        try:  # torch only warns of a card that is too old for it
            torch.ones(1, device=device).add_(1).item()
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise NmtError(f"this torch cannot use {name} ({cause}). Use --device cpu.") from None
    return device


@cache  # asked before `tune_process` changes it
def default_threads() -> int:
    return min(torch.get_num_threads(), usable_cores())


def keep_memory_flat() -> None:
    """For a process that lasts. oneDNN keeps a kernel for each shape that it meets, up to a thousand."""
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]


def tune_process(threads: int | None, tf32: bool = False) -> None:
    """Call before any tensor work, and never from library code: these settings hold for the whole process."""
    # Worker threads inherit this when they start. Arithmetic on denormals is many times slower.
    torch.set_flush_denormal(True)
    if tf32:  # tensor cores for the decoder's loop, which autocast leaves in float32
        torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN's attention builds a plan for each new shape
    torch.set_num_threads(threads := threads or default_threads())
    if sys.platform == "linux" and threads > 1:
        give_way_when_busy(threads)
    if sys.platform == "linux" and "CS_GNU_LIBC_VERSION" in os.confstr_names:
        # glibc would hand every large block back to the kernel, and fault it in again at the next step.
        mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
        if mallopt:
            if not mallopt(_M_MMAP_THRESHOLD, 1 << 30):
                mallopt(_M_MMAP_THRESHOLD, 1 << 25)  # the most that older versions accept
            mallopt(_M_TRIM_THRESHOLD, 1 << 30)
