import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import (
    Beam,
    Columns,
    Device,
    Encoding,
    Lowercase,
    Split,
    Ter,
    Test,
    Threads,
    Tokenize,
    Verbatim,
    tune_for_search,
)
from nmt.cli.streams import check_outputs
from nmt.files.atomic import atomic_file
from nmt.translation.options import SearchOptions

logger = logging.getLogger(__name__)


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders; the first is the baseline.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to write.")] = Path(
        "report.html"
    ),
    test: Test = None,
    split: Split = "test",
    title: Annotated[str, Option(metavar="TEXT", help="The page's heading.")] = "Translation report",
    samples: Annotated[int, Option(min=1, max=200, metavar="N", help="Sentences to show.")] = 8,
    beam: Beam = SearchOptions.beam,
    verbatim: Verbatim = False,
    tokenize: Tokenize = None,
    lowercase: Lowercase = False,
    ter: Ter = None,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Compare runs on one HTML page: scores, learning curves, and translations with their attention."""
    from nmt.corpus.locate import possible_paths
    from nmt.evaluation.held_out import TestChoice

    choice, search = TestChoice(test, split, columns, encoding), SearchOptions(beam=beam, verbatim=verbatim)
    check_outputs([output], possible_paths(test) if test else [], runs)

    from nmt.backends.devices import choose_device
    from nmt.report.contents import Settings, gather
    from nmt.report.page import render

    workers = tune_for_search(threads)
    settings = Settings(
        choice, search, tokenize, lowercase, ter, samples, str(choose_device(device)), workers
    )
    with atomic_file(output) as file:
        file.write(render(*gather(runs, settings), settings, title).encode("utf-8", "backslashreplace"))
    logger.info("Wrote %s", output)
