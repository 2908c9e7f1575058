"""Sharing the cores with other programs.

OpenMP's threads spin while they wait for each other. On free cores that is the fastest way, but when one of them
has lost its core, the others burn theirs. Fewer threads would round sums differently, and a run could not resume
bit for bit. So the threads stay, and while the machine is busy they sleep instead of spinning.
"""

import ctypes
import os
import threading
import time
from functools import cache
from pathlib import Path

SECONDS_BETWEEN_LOOKS = 0.25


@cache  # one watcher, however many models are loaded
def give_way_when_busy(threads: int) -> None:
    """For Linux, where torch's OpenMP is GNU's. Call it before any product is made."""
    library = ctypes.CDLL(None)
    if not hasattr(library, "GOMP_parallel") or not Path("/proc/stat").exists():
        return
    if "GenuineIntel" in Path("/proc/cpuinfo").read_text():
        # Otherwise MKL's threads also spin for each other inside a product, which OpenMP cannot stop.
        os.environ.setdefault("MKL_CBWR", "AUTO,STRICT")

    def throttle() -> None:
        # libgomp hardly spins while it has more threads than cores. This idle team lasts as long as its thread.
        library.GOMP_parallel(library.free, None, (os.cpu_count() or 1) + 1, 0)
        while _is_busy(threads):
            pass

    def watch() -> None:
        while True:
            if _is_busy(threads):
                holder = threading.Thread(target=throttle, daemon=True)
                holder.start()
                holder.join()

    threading.Thread(target=watch, daemon=True).start()


def _is_busy(threads: int) -> bool:
    """Whether, over the next moment, other programs leave fewer cores than `threads`."""
    before, began = _available_seconds(), time.perf_counter()
    time.sleep(SECONDS_BETWEEN_LOOKS)
    return (_available_seconds() - before) / (time.perf_counter() - began) < threads - 0.4


def _available_seconds() -> float:
    """The time that our cores have been idle or at our own work."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = map(str.split, Path("/proc/stat").read_text().splitlines())
    idle = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours)
    return idle / os.sysconf("SC_CLK_TCK") + time.process_time()
