#!/usr/bin/env python
"""Train several configs on one corpus at an equal budget, and compare them in one report.

    python scripts/compare.py no_attention bahdanau luong_general --set training.max_steps=2000

The first config is the baseline. If it is interrupted, run the same command again: every run resumes.
"""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from nmt.config import load_config
from nmt.config.loading import BUDGET_KEYS
from nmt.corpus.pipeline import usable_cores
from nmt.errors import NmtError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("configs", nargs="+", metavar="CONFIG")
    parser.add_argument("--data", default="data/prepared", help="(default: %(default)s)")
    parser.add_argument("--out", type=Path, default="runs/compare", help="(default: %(default)s)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every config")
    parser.add_argument("--split", choices=["valid", "test"], default="test", help="(default: %(default)s)")
    parser.add_argument(
        "--jobs", type=int, default=1, help="runs at once, which share the cores (default: 1)"
    )
    parser.add_argument(
        "--ensemble",
        type=int,
        metavar="N",
        help="also score the last N runs together, against the last alone",
    )
    options = parser.parse_args()
    try:
        configs = [load_config(name, options.set) for name in options.configs]
    except NmtError as error:
        parser.error(str(error))
    if len({tuple(getattr(config.training, key) for key in BUDGET_KEYS) for config in configs}) > 1:
        parser.error("the configs' budgets differ. Give one, such as --set training.max_minutes=5.")
    if len({Path(name).stem for name in options.configs}) < len(options.configs):
        parser.error("two configs have the same name, and would share a run folder.")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1.")
    if options.ensemble is not None and not 2 <= options.ensemble <= len(configs):
        parser.error("--ensemble must be at least 2, and at most the number of configs.")
    options.tokenize = configs[0].validation.tokenize
    return options


def nmt(*arguments: str | Path) -> int:
    return subprocess.call([sys.executable, "-m", "nmt", *arguments])


def train_all(runs: dict[str, Path], options: argparse.Namespace) -> int:
    shared = ["--data", options.data, "--resume", *(f"--set={setting}" for setting in options.set)]
    if options.jobs > 1:
        shared += ["--threads", str(max(1, usable_cores() // options.jobs))]
    stopped = Event()

    def train(name: str) -> None:
        if not stopped.is_set() and nmt("train", "--config", name, "--out", runs[name], *shared):
            stopped.set()

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            list(pool.map(train, runs))
        except KeyboardInterrupt:  # the trainers got it too, and are saving
            stopped.set()
            raise
    return int(stopped.is_set())


def score_ensemble(members: Sequence[Path], split: str, output: Path, scoring: Sequence[str]) -> int:
    *others, last = members
    together = [f"--ensemble={other}" for other in others]
    return nmt("translate", last, last / f"{split}.src", "-o", output, *together) or nmt(
        "evaluate", last, "--hyp", output, *scoring
    )


def main() -> int:
    options = parse_arguments()
    runs = {name: options.out / Path(name).stem for name in options.configs}
    scoring = ["--split", options.split, *(["--tokenize", options.tokenize] if options.tokenize else [])]
    failure = train_all(runs, options) or nmt(
        "report", *runs.values(), *scoring, "-o", options.out / "report.html"
    )
    if failure or not options.ensemble:
        return failure
    members = list(runs.values())[-options.ensemble :]
    return score_ensemble(members, options.split, options.out / "ensemble.txt", scoring)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
