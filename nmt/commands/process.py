"""The process that a command runs in. The command line owns its process, and a Python call only borrows one."""

import gc
import logging
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tqdm import tqdm

from nmt.backends import import_torch
from nmt.errors import NmtError, as_user_errors, printable

_LARGEST_KEPT_BYTES = 31 << 20
_MOST_WORKERS = 8  # they take turns at Python's lock, so further cores go to each worker's products
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # at Python's 700, it searches a chunk's living lines again and again


class Process(ExitStack):
    """Within its `with` block, the log is shown and a user's mistake is an NmtError.

    Whatever a command sets is put back when the block ends.
    """

    def __enter__(self) -> Self:
        try:
            Path.cwd()
        except FileNotFoundError:
            raise NmtError("the current folder has been removed.", "Change to another.") from None
        self.enter_context(_showing_log())
        self.enter_context(as_user_errors())
        return self

    def use_threads(self, threads: int | None, mixed_precision: bool = False) -> None:
        """Set torch's threads and arithmetic for the command. Call it before any tensor work."""
        import_torch()
        import torch

        # glibc hands a large block back to the kernel, and faults it in again, until it has seen a larger one freed.
        torch.empty(_LARGEST_KEPT_BYTES, dtype=torch.uint8)
        cuda: Any = torch.backends.cuda
        cudnn: Any = torch.backends.cudnn
        self.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads or self.default_threads)
        self.callback(cuda.enable_cudnn_sdp, cuda.cudnn_sdp_enabled())
        cuda.enable_cudnn_sdp(False)  # cuDNN's attention builds a plan for each new shape
        # TF32 keeps 10 of float32's 23 bits. It is for what autocast leaves in float32, such as the decoder's loop.
        for library in (cuda.matmul, cudnn):
            self.callback(setattr, library, "allow_tf32", library.allow_tf32)
            library.allow_tf32 = mixed_precision

    @cached_property  # asked before the number is changed
    def default_threads(self) -> int:
        import_torch()
        import torch

        from nmt.batching import usable_cores

        return min(torch.get_num_threads(), usable_cores())

    def share_threads(self, threads: int | None, model: Path | None = None) -> int:
        """Share the threads among search workers, and give their number. One for each core is the fastest."""
        from nmt.batching import usable_cores
        from nmt.store import is_onnx

        self.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        if model and is_onnx(model):
            return threads or usable_cores()
        threads = threads or self.default_threads
        each = math.ceil(threads / _MOST_WORKERS)
        self.use_threads(each)
        return threads // each


class OwnProcess(Process):
    """A process that ends with its command, so that it can be tuned in ways that cannot be undone."""

    def use_threads(self, threads: int | None, mixed_precision: bool = False) -> None:
        import_torch(freeze=True)
        from nmt.backends.devices import tune_process

        tune_process(threads or self.default_threads, mixed_precision)
        super().use_threads(threads, mixed_precision)

    @cached_property
    def default_threads(self) -> int:
        import_torch(freeze=True)
        return super().default_threads


class _LogAboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        with suppress(OSError):  # Ctrl-C also ends a `| tee`, and the trainer must still reach its save
            tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def _showing_log() -> Iterator[None]:
    """Show nmt's log on stderr, unless the caller has chosen a level or a handler."""
    logger = logging.getLogger("nmt")
    with ExitStack() as undo:
        if logger.level == logging.NOTSET:
            logger.setLevel(logging.INFO)
            undo.callback(logger.setLevel, logging.NOTSET)
        if not logger.hasHandlers():
            handler = _LogAboveBars()
            logger.addHandler(handler)
            undo.callback(logger.removeHandler, handler)
            undo.callback(setattr, logger, "propagate", logger.propagate)
            logger.propagate = False
        yield
