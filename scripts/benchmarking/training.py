"""Training on the yardstick: speed, models for the other benchmarks, and memory against the corpus's size."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarking import peers
from benchmarking.measuring import MEBIBYTE, Pace, print_table, probe, read_pace, run, say, spread
from benchmarking.workspace import LANGUAGES, NMT, Workspace, read_lines, write_lines
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError

YARDSTICKS = {"yardstick": "nmt, exact softmax", "yardstick_sampled": "nmt, sampled softmax"}
NAMES = peers.NAMES | YARDSTICKS
CONTESTANTS = list(NAMES)
COPIES = 10


def flops_per_token(vocabulary: int) -> int:
    """Two operations for each weight, in one product forward and two back; a source token a target token."""
    encoder = 2 * (4 * 128) * (256 + 128)
    decoder = (4 * 256) * (256 + 256 + 256)
    attention = 256 * 256 + 256 * 512
    return 6 * (encoder + decoder + attention + 256 * vocabulary)


def time_steps(work: Workspace, name: str, seconds: float) -> tuple[Pace, float]:
    """A contestant's pace after its warm-up, and its peak memory."""
    out = work.folder / f"speed-{name}"
    if name in peers.NAMES:
        usage = peers.train(work, name, out, seconds=seconds)
    else:  # nmt's limit includes the warm-up, of about a second
        usage = work.train(name, work.corpus.folder, out, max_minutes=(seconds + 1) / 60)
    pace = read_pace(out)
    say(f"{NAMES[name]}: {pace.tokens_per_second:,.0f} tokens/s, {usage.peak_mebibytes:,.0f} MiB")
    return pace, usage.peak_mebibytes


def compare_speed(work: Workspace, names: Sequence[str], seconds: float) -> None:
    # nmt's softmax has a class for each piece that is ever a target, the end token, and one for all others.
    classes = len(np.unique(work.corpus.encoded("train").target.ids)) + 2
    needed = dict.fromkeys(peers.NAMES, flops_per_token(len(work.corpus.tokenizer.target)))
    needed["yardstick"] = flops_per_token(classes)
    runs: dict[str, list[tuple[Pace, float]]] = {name: [] for name in names}
    rates = []
    for _ in range(work.rounds):
        rates.append(probe(work.log("matrix-rate"), "matrix-rate"))
        for name in runs:
            runs[name].append(time_steps(work, name, seconds))

    speeds = {name: [pace.tokens_per_second for pace, _ in runs[name]] for name in runs}
    rows = []
    for name in runs:
        speed = median(speeds[name])
        rows.append(
            [
                NAMES[name],
                f"{speed:,.0f}",
                spread(speeds[name]),
                f"{speed / median(speeds['opennmt']):.2f}" if "opennmt" in speeds else "",
                f"{median(pace.tokens / pace.steps for pace, _ in runs[name]):,.0f}",
                f"{median(memory for _, memory in runs[name]):,.0f}",
                f"{speed * needed[name] / median(rates):.0%}" if name in needed else "",
            ]
        )
    print_table(
        ["", "tokens/s", "range", "x OpenNMT-py", "tokens a batch", "peak MiB", "share of the matrix rate"],
        rows,
        work.threads,
        f"Median of {work.rounds} runs of {seconds:g} s. Large float32 products reach "
        f"{median(rates) / 1e9:.0f} GFLOP/s; a token takes {needed['opennmt'] / 1e6:.1f} MFLOP in the "
        f"peers, and {needed['yardstick'] / 1e6:.1f} in nmt's exact softmax over {classes:,} classes.",
    )


def trained(work: Workspace, name: str) -> Path:
    if not (model := work.folder / f"model-{name}").exists():
        raise NmtError(
            f"{work.folder} has no trained models.", "Run the command models with the same --work first."
        )
    return model


def train_models(work: Workspace, steps: int) -> None:
    peers.train(work, "opennmt", work.folder / "model-opennmt", steps=steps)
    work.train("yardstick", work.corpus.folder, work.folder / "model-yardstick", max_steps=steps)


def multiplied_corpus(work: Workspace) -> PreparedCorpus:
    """The corpus COPIES times over, with the same pieces. A number at the end keeps the copies distinct."""
    prepared = work.folder / "prepared-multiplied"
    if not prepared.exists():
        say(f"Preparing {COPIES} times the corpus")
        for language in ("en", "de"):
            lines = read_lines(work.corpus.folder / f"train.{language}")
            copies = (f"{line} {copy}" if copy else line for copy in range(COPIES) for line in lines)
            write_lines(work.folder / f"multiplied.{language}", copies)
        options = ["--tokenizer-from", work.corpus.folder, "--out", prepared]
        options += ["--valid-size", 0, "--test-size", 0]
        run([*NMT, "prepare", work.folder / "multiplied", *LANGUAGES, *options], work.log("prepare"))
    return PreparedCorpus.open(prepared)


def compare_memory(work: Workspace, steps: int) -> None:
    out = work.folder / "memory"

    def peak(corpus: PreparedCorpus) -> float:
        usage = work.train("yardstick", corpus.folder, out, max_steps=steps)
        say(f"{len(corpus.encoded('train')):,} pairs: {usage.peak_mebibytes:,.0f} MiB")
        return usage.peak_mebibytes

    def row(corpus: PreparedCorpus, peaks: Sequence[float]) -> list[str]:
        pairs = corpus.encoded("train")
        mapped = sum(side.ids.nbytes + side.offsets.nbytes for side in (pairs.source, pairs.target))
        return [f"{len(pairs):,}", f"{median(peaks):,.0f}", spread(peaks), f"{mapped / MEBIBYTE:,.1f}"]

    multiplied = multiplied_corpus(work)
    small, large = [], []
    for _ in range(work.rounds):
        small.append(peak(work.corpus))
        large.append(peak(multiplied))
    print_table(
        ["training pairs", "peak MiB", "range", "MiB of mapped ids and their index"],
        [row(work.corpus, small), row(multiplied, large)],
        work.threads,
        f"The yardstick; median of {work.rounds} runs of {steps} steps.",
    )
