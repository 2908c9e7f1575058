"""Choosing the device, and the process-wide tuning that only the command line may apply."""

import ctypes
import os
import re
import sys

import torch

from nmt.backends.busy import give_way_when_busy
from nmt.errors import NmtError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_KERNELS_KEPT = 128
_USE_CPU = "Use `device=cpu`."


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9]\d?))?", name):
        raise NmtError(f"'{name}' is not a device.", "Use auto, cpu, cuda, cuda:N or mps.", option="device")
    device = torch.device(name)
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise NmtError("this torch sees no Apple GPU.", _USE_CPU, option="device")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        cause = f"there is no {name}: this torch sees {torch.cuda.device_count()} GPUs."
        raise NmtError(cause, _USE_CPU, option="device")
    if device.type == "cuda":
        try:  # torch only warns of a card that is too old for it
            torch.ones(1, device=device).add_(1).item()
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise NmtError(f"this torch cannot use {name} ({cause}).", _USE_CPU) from None
    return device


def gpu_bytes(device: torch.device) -> int:
    """A card's memory, or 0 for a device that has none of its own."""
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0


def peak_mebibytes(device: torch.device) -> int:
    """The most memory that this process has held: a card's, or else the host's. 0 where the system does not say."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device) >> 20
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def keep_memory_flat() -> None:
    """For a process that lasts. oneDNN keeps a kernel for each shape that it meets, up to a thousand."""
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]


def tune_process(threads: int, mixed_precision: bool = False) -> None:
    """Call before any tensor work, and never from library code: these settings hold for the whole process."""
    # Worker threads inherit this when they start. Arithmetic on denormals is many times slower.
    torch.set_flush_denormal(True)
    if mixed_precision:
        # Each batch brings new shapes. Keeping a bfloat16 kernel for the last thousand takes gigabytes.
        for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(variable, str(_KERNELS_KEPT))
    if sys.platform == "linux" and threads > 1:
        give_way_when_busy(threads)
    if sys.platform == "linux" and "CS_GNU_LIBC_VERSION" in os.confstr_names:
        # glibc would hand every large block back to the kernel, and fault it in again at the next step.
        mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
        if mallopt:
            if not mallopt(_M_MMAP_THRESHOLD, 1 << 30):
                mallopt(_M_MMAP_THRESHOLD, 1 << 25)  # the most that older versions accept
            mallopt(_M_TRIM_THRESHOLD, 1 << 30)
