"""`nmt report`: scores runs, and writes one HTML page that compares them."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from nmt.commands.options import ReportFlags
from nmt.commands.outputs import check_outputs
from nmt.commands.process import Process
from nmt.corpus.locate import possible_paths
from nmt.evaluation.held_out import TestChoice
from nmt.files.atomic import atomic_file
from nmt.report.contents import Group, Settings, gather
from nmt.report.page import render
from nmt.translation.options import SearchOptions

logger = logging.getLogger(__name__)


def report(options: ReportFlags, process: Process) -> list[Group]:
    search = SearchOptions(beam=options.beam, verbatim=options.verbatim)
    check_outputs([options.output], possible_paths(options.test) if options.test else [])
    settings = Settings(
        TestChoice(options.test, options.split, options.columns, options.encoding),
        search,
        workers=process.share_threads(options.threads),
        **options.model_dump(include={"tokenize", "lowercase", "ter", "samples", "device"}),
    )
    return write_report(options.runs, settings, options.title, options.output)


def write_report(
    runs: Sequence[Path] | Mapping[str, Sequence[Path]], settings: Settings, title: str, path: Path
) -> list[Group]:
    """Score the runs and write their page. Give the groups that it shows."""
    with atomic_file(path) as file:  # a path that cannot be written shows before the work
        systems, groups = gather(runs, settings)
        file.write(render(systems, groups, settings, title).encode("utf-8", "backslashreplace"))
    logger.info("Wrote %s", path)
    return groups
