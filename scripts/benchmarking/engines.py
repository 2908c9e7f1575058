"""The fast engine against the reference, on the same batches."""

import multiprocessing
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarking.measuring import WARM_UP_STEPS, failure, print_table, read_pace, say
from benchmarking.workspace import Workspace
from nmt import cli

LUONG = ["dot", "general", "concat", "location", "local_m", "local_p", "hard"]
CONFIGS = ["no_attention", "bahdanau", *(f"luong_{name}" for name in LUONG)]


def run_nmt(arguments: list[str], log: Path) -> None:
    with log.open("wb") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.argv[1:] = arguments
    cli.main()


def tokens_per_second(work: Workspace, config: str, data: Path, engine: str, steps: int) -> float:
    out, log = work.folder / "engines", work.log("engines")
    arguments = work.train_arguments(config, data, out, engine=engine, max_steps=WARM_UP_STEPS + steps)
    # Each run is a new process, but forked from one that has torch loaded: there are a hundred of them.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "nmt.cli"])
    process = context.Process(target=run_nmt, args=(arguments, log))
    process.start()
    process.join()
    if process.exitcode:
        raise failure(f"nmt {' '.join(arguments)}", log)
    return read_pace(out).tokens_per_second


def compare_on(work: Workspace, config: str, data: Path, steps: int) -> list[str]:
    speeds: dict[str, list[float]] = {"reference": [], "fast": []}
    for _ in range(work.rounds):
        for engine, measured in speeds.items():
            measured.append(tokens_per_second(work, config, data, engine, steps))
    reference, fast = median(speeds["reference"]), median(speeds["fast"])
    say(f"{config} on {data}: {reference:,.0f} -> {fast:,.0f} tokens/s, {fast / reference:.2f} x")
    return [f"{reference:,.0f}", f"{fast:,.0f}", f"{fast / reference:.2f}"]


def compare(work: Workspace, corpora: Sequence[Path], configs: Sequence[str], steps: int) -> None:
    for data in corpora:
        print_table(
            [f"config, on {data.resolve().name}", "reference, tokens/s", "fast, tokens/s", "ratio"],
            [[f"`{config}`", *compare_on(work, config, data, steps)] for config in configs],
            work.threads,
            f"Median of {work.rounds} runs of the same {steps} batches, after {WARM_UP_STEPS} to warm up.",
        )
