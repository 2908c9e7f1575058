"""Timing a process, reading a training log, and printing a table."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from nmt.errors import NmtError

WARM_UP_STEPS = 5  # left out of every contestant's speed
MEBIBYTE = 2**20


class Usage(NamedTuple):
    seconds: float
    peak_mebibytes: float


class Pace(NamedTuple):
    steps: int
    tokens: int  # real target tokens: the end token counts and padding does not
    seconds: float

    @property
    def tokens_per_second(self) -> float:
        return self.tokens / self.seconds


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def failure(what: str, log: Path) -> NmtError:
    tail = "\n".join(log.read_text(encoding="utf-8", errors="replace").splitlines()[-15:])
    return NmtError(f"{what} failed. The end of {log}:\n{tail}")


def run(command: Sequence[object], log: Path, env: dict[str, str] | None = None) -> Usage:
    """Run a command to its end, with all that it prints going to `log`.

    A child's peak memory starts from its parent's, which is why this process never imports torch.
    """
    words = [str(word) for word in command]
    with log.open("wb") as file:
        start = time.perf_counter()
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=os.environ | (env or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise failure(" ".join(words), log)
    return Usage(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MEBIBYTE)


def probe(log: Path, *arguments: object) -> float:
    """The figure that own_probe.py measures in a process of its own."""
    run([sys.executable, Path(__file__).with_name("own_probe.py"), *arguments], log)
    return float(log.read_text(encoding="utf-8").split()[-1])


def read_pace(run_folder: Path, after_step: int = WARM_UP_STEPS) -> Pace:
    """What was trained after `after_step`, by the running totals in metrics.jsonl."""
    path = run_folder / "metrics.jsonl"
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    totals = [(line["step"], line["target_tokens"], line["seconds"]) for line in records if "loss" in line]
    kept = [total for total in [(0, 0, 0.0), *totals] if total[0] >= after_step]
    if len(kept) < 2:
        raise NmtError(f"{path} has no steps beyond the warm-up.", "Measure for longer.")
    return Pace(*(last - first for first, last in zip(kept[0], kept[-1], strict=True)))


def cpu_name() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def spread(values: Sequence[float]) -> str:
    return f"{min(values):,.0f} to {max(values):,.0f}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], threads: int, note: str) -> None:
    for cells in [header, ["---", *["--:"] * (len(header) - 1)], *rows]:
        print("| " + " | ".join(cells) + " |")
    print(f"\n{cpu_name()}, {threads} threads, torch {version('torch')}. {note}\n", flush=True)
