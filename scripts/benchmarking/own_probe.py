"""Measurements that need torch, each run as a process of its own. The figure is the last word printed."""

import statistics
import sys
import time
from pathlib import Path

import torch


def matrix_rate() -> float:
    """The best float32 rate, in FLOP/s, that a second of large products reaches."""
    size = 1536
    left, right, out = torch.randn(3, size, size)
    best, end = float("inf"), time.perf_counter() + 1
    while (start := time.perf_counter()) < end:
        torch.mm(left, right, out=out)
        best = min(best, time.perf_counter() - start)
    return 2 * size**3 / best


def latency(model: str, sentences: str, mode: str) -> float:
    """The median seconds for one sentence, with the model already loaded."""
    from nmt import Translator

    translator = Translator.load(model, device="cpu", fast=mode == "fast")
    times = []
    for line in Path(sentences).read_text(encoding="utf-8").splitlines()[:100]:
        start = time.perf_counter()
        translator.translate([line])
        times.append(time.perf_counter() - start)
    return statistics.median(times)


if __name__ == "__main__":
    print({"matrix-rate": matrix_rate, "latency": latency}[sys.argv[1]](*sys.argv[2:]))
