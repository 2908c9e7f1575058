"""The fast engine against the reference. All configs take turns at each batch, so noise falls on all alike."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import torch

from benchmarking.measuring import print_table, say
from benchmarking.workspace import Workspace
from nmt.backends.devices import tune_process
from nmt.config import load_config
from nmt.corpus.prepared import PreparedCorpus
from nmt.training.origin import Origin
from nmt.training.progress import Place
from nmt.training.ranks import Ranks
from nmt.training.run import set_up

WARM_UP_STEPS, LEARNING_RATE = 2, 1e-4


class Contestant:
    def __init__(self, name: str, corpus: PreparedCorpus, engine: str) -> None:
        config = load_config(name, [f"training.engine={engine}"])
        run = set_up(Origin(config), corpus, Ranks(torch.device("cpu")))
        self.update = run.update
        self.steps = run.curriculum.epochs(run.curriculum.phases[0]).steps(Place(), run.packer)

    def timed_step(self) -> tuple[int, float]:
        """Tokens and seconds, with the batching and the optimiser."""
        start = time.perf_counter()
        work = next(self.steps)
        self.update(work, 0, LEARNING_RATE, 1.0)
        return work.tokens, time.perf_counter() - start


def speed(steps: Sequence[tuple[int, float]]) -> float:
    return sum(tokens for tokens, _ in steps) / sum(seconds for _, seconds in steps)


def compare_on(names: Sequence[str], corpus: PreparedCorpus, steps: int, rounds: int) -> list[list[str]]:
    trainers = [Contestant(name, corpus, engine) for name in names for engine in ("reference", "fast")]

    def one_round(batches: int) -> list[float]:
        turns = [[trainer.timed_step() for trainer in trainers] for _ in range(batches)]
        return [speed(timed) for timed in zip(*turns, strict=True)]

    say(f"{corpus.folder}: {len(names)} configs in turn")
    one_round(WARM_UP_STEPS)
    speeds = list(zip(*(one_round(steps) for _ in range(rounds)), strict=True))  # [trainer][round]
    rows = []
    for name, reference, fast in zip(names, speeds[::2], speeds[1::2], strict=True):
        ratio = median(after / before for before, after in zip(reference, fast, strict=True))
        rows.append([f"`{name}`", f"{median(reference):,.0f}", f"{median(fast):,.0f}", f"{ratio:.2f}"])
    return rows


def compare(work: Workspace, corpora: Sequence[Path], configs: Sequence[str], steps: int) -> None:
    tune_process(work.threads)
    torch.set_num_threads(work.threads)
    for data in corpora:
        corpus = PreparedCorpus.open(data)
        print_table(
            [f"config, on {data.resolve().name}", "reference, tokens/s", "fast, tokens/s", "ratio"],
            compare_on(configs, corpus, steps, work.rounds),
            work.threads,
            f"Each column is the median of {work.rounds} rounds of {steps} batches.",
        )
