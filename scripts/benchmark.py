#!/usr/bin/env python3
"""Measure nmt beside OpenNMT-py and Joey NMT, and print Markdown tables.

Run it with the Python that has nmt installed, on Linux or macOS, with nothing else running. The peers are
installed into .venv-peers on first use. Contestants run in turn, and each figure is the median of the rounds.
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarking import busy, decoding, host, students, training
from benchmarking.workspace import REPOSITORY, Workspace

from nmt.errors import NmtError

LUONG = ["dot", "general", "concat", "location", "local_m", "local_p", "hard"]
NINE_CONFIGS = ["no_attention", "bahdanau", *(f"luong_{name}" for name in LUONG)]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, about: str, *, corpus: bool = True, rounds: int = 3) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        if corpus:
            sub.add_argument(
                "corpus",
                help="a folder with train.en, train.de, val.en and val.de, or a built-in name: multi30k",
            )
        sub.add_argument(
            "--work",
            type=Path,
            default=REPOSITORY / "runs/benchmark",
            help="keeps prepared data, models and logs between calls (default: runs/benchmark)",
        )
        sub.add_argument("--threads", type=positive, default=2, help="for each contestant (default: 2)")
        sub.add_argument("--rounds", type=positive, default=rounds, help=f"(default: {rounds})")
        return sub

    train = command("train", "training speed and peak memory on the yardstick")
    train.add_argument("--seconds", type=float, default=60, help="of timed steps in each run (default: 60)")
    train.add_argument("--only", nargs="+", choices=training.CONTESTANTS, default=training.CONTESTANTS)

    models = command("models", "train both toolkits' yardstick, for the commands below", rounds=1)
    models.add_argument("--steps", type=positive, default=2800, help="(default: 2800)")

    shared = command("busy", "training and translating beside a busy process")
    shared.add_argument("--seconds", type=float, default=20, help="of training in each run (default: 20)")

    load = command("serve", "the server's throughput and latency")
    load.add_argument("--seconds", type=float, default=20, help="of each case in each round (default: 20)")

    soak = command("soak", "the server's statuses and memory, under good and bad requests")
    soak.add_argument("--minutes", type=positive, default=10, help="(default: 10)")
    waits = command("host", "what a GPU waits for: starting, making batches, and handling text")
    ways = command("interfaces", "each feature through each interface, on small and large inputs", rounds=1)
    ways.add_argument("--text", type=Path, nargs=2, required=True, help="English lines, and their German")
    ways.add_argument("--lines", type=positive, default=1000, help="in the large input (default: 1000)")
    for served in (load, soak, waits, ways):
        served.add_argument("--model", type=Path, help="English to German (default: that of `models`)")

    decode = command("decode", "beam search against OpenNMT-py")
    decode.add_argument("--lines", type=positive, default=10_000, help="about how many (default: 10000)")

    small = command("student", "a student against OpenNMT-py, and a Transformer in CTranslate2")
    small.add_argument("--student", type=Path, required=True, help="a run that had --teacher")
    small.add_argument("--transformer", type=Path, required=True, help="a run of transformer.yaml")
    small.add_argument("--lines", type=positive, default=100_000, help="(default: 100000)")
    small.add_argument("--peer-lines", type=positive, default=10_000, help="for OpenNMT-py (default: 10000)")

    both = command("engines", "the fast engine against the reference, for each shipped config", corpus=False)
    both.add_argument("--data", type=Path, nargs="+", required=True, help="folders made by nmt prepare")
    both.add_argument("--steps", type=positive, default=10, help="timed steps in each round (default: 10)")
    both.add_argument("--configs", nargs="+", default=NINE_CONFIGS, help="(default: the nine)")

    command("windows", "the decoder's time for a token at source lengths 50 and 500", corpus=False, rounds=5)

    memory = command("memory", "peak memory of training on the corpus and on ten times the corpus")
    memory.add_argument("--steps", type=positive, default=50, help="in each run (default: 50)")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    # Every child inherits these; the peers have no flag for threads.
    os.environ.update(
        OMP_NUM_THREADS=str(options.threads), MKL_NUM_THREADS=str(options.threads), CUDA_VISIBLE_DEVICES=""
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or start-up would include compiling the sources
    work = Workspace(options.work.resolve(), getattr(options, "corpus", ""), options.threads, options.rounds)
    work.folder.mkdir(parents=True, exist_ok=True)
    match options.command:
        case "train":
            training.compare_speed(work, options.only, options.seconds)
        case "models":
            training.train_models(work, options.steps)
        case "busy":
            busy.compare(work, training.trained(work, "yardstick"), options.seconds)
        case "serve" | "soak":
            from benchmarking import serving  # needs the dev extra

            model = options.model or training.trained(work, "yardstick")
            if options.command == "serve":
                serving.load(work, model, options.seconds)
            else:
                serving.soak(work, model, options.minutes)
        case "host":
            host.measure(work, options.model or training.trained(work, "yardstick"))
        case "interfaces":
            from benchmarking import interfaces  # needs the dev extra

            model = options.model or training.trained(work, "yardstick")
            interfaces.measure(work, model, options.text, options.lines)
        case "decode":
            decoding.compare_speed(work, options.lines)
        case "student":
            students.compare(work, options.student, options.transformer, options.lines, options.peer_lines)
        case "engines":
            from benchmarking import engines  # these two import torch, which would count in others' memory

            engines.compare(work, options.data, options.configs, options.steps)
        case "windows":
            from benchmarking import windows

            windows.compare(work)
        case "memory":
            training.compare_memory(work, options.steps)


if __name__ == "__main__":
    try:
        main()
    except NmtError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
