import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import Beam, Device, Json, Split, Threads, exit_on_sigterm, tune_for_search
from nmt.errors import NmtError
from nmt.files import DEFAULT_PREPARED
from nmt.files.atomic import atomic_file
from nmt.translation.options import SearchOptions

logger = logging.getLogger(__name__)


def compare(
    configs: Annotated[list[str], Argument(metavar="CONFIG...", help="The first is the baseline.")],
    data: Annotated[Path, Option(metavar="DIR", help="The prepared corpus.")] = DEFAULT_PREPARED,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs and report.html.")] = Path(
        "runs/compare"
    ),
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a key of every config. Repeatable."),
    ] = None,
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Train with each of these values. Repeatable.")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, metavar="N", help="Runs of each system.")] = 1,
    jobs: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Runs at once. Default: one for each core, or one on a GPU."),
    ] = None,
    split: Split = "test",
    beam: Beam = SearchOptions.beam,
    form: Annotated[
        str, Option("--format", metavar="NAME", help="The table's: text, markdown, csv or latex.")
    ] = "text",
    device: Device = "auto",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Train several configs at one budget, and compare them in a table and a report. Run it again to resume."""
    from nmt import experiment
    from nmt.backends.devices import choose_device
    from nmt.batching import usable_cores
    from nmt.config import load_config
    from nmt.corpus.prepared import PreparedCorpus
    from nmt.evaluation.held_out import TestChoice
    from nmt.evaluation.metrics import Scorer
    from nmt.evaluation.tables import FORMS, as_table
    from nmt.report.contents import Settings, gather
    from nmt.report.page import render

    if form not in FORMS:
        raise NmtError(f"--format {form}: use {', '.join(FORMS)}.")
    systems, choice = (
        experiment.plan(configs, overrides or [], vary or [], seeds, out),
        TestChoice(split=split),
    )
    corpus, tokenize = PreparedCorpus.open(data), load_config(configs[0], overrides or []).validation.tokenize
    if not corpus.manifest["pairs"][split]:
        raise NmtError(
            f"{data} has no {split} pairs to score on. Try the other --split, or prepare it with some."
        )
    Scorer(corpus.direction[1], tokenize)  # a missing tokenizer shows before any training
    place, cores = choose_device(device), threads or usable_cores()
    settings = Settings(
        choice, SearchOptions(beam=beam), tokenize, device=str(place), workers=tune_for_search(threads)
    )
    jobs = min(jobs or (cores if place.type == "cpu" else 1), seeds * len(systems))

    exit_on_sigterm()
    experiment.train_all(systems, data, device, jobs, max(1, cores // jobs))
    result = experiment.score_all(systems, settings)
    print(json.dumps(result) if as_json else as_table(experiment.rows_of(result), form))
    if first_seeds := [system.finished[0] for system in systems if system.finished]:
        with atomic_file(out / "report.html") as file:
            file.write(
                render(*gather(first_seeds, settings), settings, "Comparison").encode(
                    "utf-8", "backslashreplace"
                )
            )
        logger.info("Wrote %s", out / "report.html")
    if failed := [str(folder) for system in systems for folder in system.errors]:
        raise NmtError(f"{', '.join(failed)} failed. Mend that and run this again: the other runs are kept.")
