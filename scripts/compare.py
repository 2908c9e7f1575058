#!/usr/bin/env python
"""Train several configs on one corpus at an equal budget, and compare them in one report.

    python scripts/compare.py no_attention bahdanau luong_general --set training.max_steps=2000

The first config is the baseline. If it is interrupted, run the same command again: every run resumes.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from nmt.config import load_config
from nmt.config.loading import BUDGET_KEYS
from nmt.errors import NmtError

NMT = [sys.executable, "-m", "nmt"]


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
    options = parser.parse_args()
    try:
        trainings = [load_config(name, options.set).training for name in options.configs]
    except NmtError as error:
        parser.error(str(error))
    if len({tuple(getattr(training, key) for key in BUDGET_KEYS) for training in trainings}) > 1:
        parser.error("the configs' budgets differ. Give one, such as --set training.max_minutes=5.")
    if len({Path(name).stem for name in options.configs}) < len(options.configs):
        parser.error("two configs have the same name, and would share a run folder.")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1.")
    return options


def main() -> int:
    options = parse_arguments()
    runs = {name: str(options.out / Path(name).stem) for name in options.configs}
    shared = ["--data", options.data, "--resume", *(f"--set={setting}" for setting in options.set)]
    if options.jobs > 1:
        shared += ["--threads", str(max(1, (os.cpu_count() or 1) // options.jobs))]
    stopped = Event()

    def train(name: str) -> None:
        if not stopped.is_set() and subprocess.call(
            [*NMT, "train", "--config", name, "--out", runs[name], *shared]
        ):
            stopped.set()

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            list(pool.map(train, runs))
        except KeyboardInterrupt:  # the trainers got it too, and are saving
            stopped.set()
            return 130
    if stopped.is_set():
        return 1
    report = ["report", *runs.values(), "--split", options.split, "-o", str(options.out / "report.html")]
    return subprocess.call([*NMT, *report])


if __name__ == "__main__":
    sys.exit(main())
