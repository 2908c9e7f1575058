"""The default threads against one thread, beside a busy process."""

import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarking.measuring import print_table, read_pace, say
from benchmarking.workspace import Workspace


def compare(work: Workspace, model: Path, seconds: float) -> None:
    speeds: dict[tuple[str, int], list[float]] = defaultdict(list)
    out, lines = work.folder / "busy", work.valid_sources * max(1, round(seconds / 5))
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        for _ in range(work.rounds):
            for threads in (work.threads, 1):
                own = replace(work, threads=threads)
                own.train("luong_general", work.corpus.folder, out, max_minutes=seconds / 60)
                speeds["training, tokens/s", threads].append(read_pace(out).tokens_per_second)
                speeds["translating, lines/s", threads].append(
                    len(lines) / own.translate(model, lines)[1].seconds
                )
            for (name, threads), measured in speeds.items():
                say(f"{name}, with --threads {threads}: {measured[-1]:,.0f}")
    rows = []
    for name in dict.fromkeys(name for name, _ in speeds):
        several, one = (median(speeds[name, threads]) for threads in (work.threads, 1))
        rows.append([name, f"{several:,.0f}", f"{one:,.0f}", f"{several / one:.2f}"])
    note = f"Beside one busy process; median of {work.rounds} runs, of {seconds:g} s for training."
    print_table(["", f"{work.threads} threads", "1 thread", "ratio"], rows, work.threads, note)
