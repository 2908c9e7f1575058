"""The work that a GPU waits for, which is all Python. Each figure is from a process of its own."""

from pathlib import Path
from statistics import median

from benchmarking.measuring import print_table, probe
from benchmarking.workspace import Workspace


def measure(work: Workspace, model: Path) -> None:
    data, log = work.corpus.folder, work.log("host")
    cases = {
        "Seconds before the first step": ("start-up", data, work.folder / "start-up"),
        "Target tokens/s in batches of 1,024, with each epoch's synthetic pairs": ("batches", data, 1024),
        "The same in batches of 4,096": ("batches", data, 4096),
        "Seconds of `translate` outside the network": (
            "outside",
            model,
            data / "train.en",
            work.folder / "out",
        ),
    }
    rounds = [[probe(log, *arguments) for arguments in cases.values()] for _ in range(work.rounds)]
    rows = [[name, f"{median(figures):,.2f}"] for name, *figures in zip(cases, *rounds, strict=True)]
    print_table(["", "Median"], rows, 1, "Times leave out the import of torch.")
