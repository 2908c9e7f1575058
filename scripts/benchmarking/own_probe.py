"""Measurements that need torch, each run as a process of its own. The figure is the last word printed."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NoReturn
from unittest import mock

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


def start_up(data: str, out: str) -> NoReturn:
    """The seconds from the command's start to its first update."""
    began = time.perf_counter()
    from nmt.training.update import Update

    def report(*_: object) -> NoReturn:
        print(time.perf_counter() - began, flush=True)
        os._exit(0)

    with mock.patch.object(Update, "__call__", report):
        _nmt("train", "--config", "luong_general", "--data", data, "--out", out, "--force")
    raise AssertionError("no update was made")


def batches(data: str, batch_tokens: str) -> float:
    """Target tokens a second, in a GPU's padded batches, from the second epoch to the end of the twentieth."""
    from nmt.config import load_config
    from nmt.corpus.prepared import PreparedCorpus
    from nmt.training.curriculum import Curriculum
    from nmt.training.data.packing import Packer
    from nmt.training.progress import Place
    from nmt.training.run_folder import ModelPairs

    config = load_config("luong_general", [f"training.batch_tokens={batch_tokens}"]).training
    curriculum = Curriculum(PreparedCorpus.open(Path(data)), config, ModelPairs())
    training = curriculum.epochs(curriculum.phases[0])
    training.epoch(0)
    began = time.perf_counter()
    steps = training.steps(Place(epoch=1), Packer(config, None), 0, 1)
    tokens = sum(step.tokens for step in takewhile(lambda step: step.after.epoch < 20, steps))
    return tokens / (time.perf_counter() - began)


def outside_network(model: str, source: str, output: str) -> float:
    """The seconds of `nmt translate`, less those of the network's steps and of choosing among its scores."""
    began, inside = time.perf_counter(), []
    from nmt.backends.pytorch import TorchScores, TorchStepper

    def timed(method: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            start = time.perf_counter()
            result = method(*arguments)
            inside.append(time.perf_counter() - start)
            return result

        return call

    for owner, names in ((TorchStepper, ("start", "step")), (TorchScores, ("top_k", "best", "forbid"))):
        for name in names:
            setattr(owner, name, timed(getattr(owner, name)))
    _nmt("translate", model, source, "-o", output)
    return time.perf_counter() - began - sum(inside)


def _nmt(*words: str) -> None:
    from nmt.cli import main

    sys.argv = ["nmt", *words, "--device", "cpu", "--threads", "1"]
    with suppress(SystemExit):
        main()


PROBES: dict[str, Callable[..., float]] = {
    "matrix-rate": matrix_rate,
    "latency": latency,
    "start-up": start_up,
    "batches": batches,
    "outside": outside_network,
}

if __name__ == "__main__":
    print(PROBES[sys.argv[1]](*sys.argv[2:]))
