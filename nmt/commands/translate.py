"""`nmt translate`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from nmt.commands.inputs import STDIN, input_name
from nmt.commands.options import TranslateFlags
from nmt.commands.outputs import check_outputs, destinations
from nmt.commands.process import Process
from nmt.commands.translate_file import FileJob, kind_of
from nmt.commands.translating import load_translator, search_options, warn_of_unused, with_terms
from nmt.errors import NmtError, as_user_errors
from nmt.files.atomic import atomic_file
from nmt.formats.documents.readers import READERS
from nmt.formats.documents.review import Review
from nmt.text.languages import Direction

logger = logging.getLogger(__name__)


def translate(options: TranslateFlags, process: Process, stdout: BinaryIO) -> list[NmtError]:
    """Translate each input, and return the errors of those that were refused. One refusal stops no other."""
    search = search_options(options, n_best=options.n_best, attention=options.attention or options.links)
    _check_formats(options)
    review = Review(options.review) if options.review else None
    inputs = options.files or [STDIN]
    refusals: list[NmtError] = []
    kinds: dict[Path, str] = {}
    for path in inputs:
        with _noting_refusal(path, refusals):
            kinds[path] = kind_of(path, options)
    if not kinds:
        return refusals

    translator = load_translator(options, options.model, process)
    direction = translator.model.direction
    outputs = _plan_outputs(inputs, options, direction)
    search = with_terms(search, options, direction)
    translator.translate([""], search)  # options that do not suit the model are no file's fault
    jobs = []
    for path, output in zip(inputs, outputs, strict=True):
        if path in kinds:
            with _noting_refusal(path, refusals):
                job = FileJob(path, kinds[path], output, translator, search, options, review)
                job.check_output()
                jobs.append(job)

    has_terms = False
    for job in jobs:
        with (
            _noting_refusal(job.path, refusals),
            atomic_file(job.output) if job.output else nullcontext(stdout) as stream,
        ):
            job.write_to(stream)
            has_terms |= job.has_terms
    if options.glossary and not has_terms and not refusals:
        warn_of_unused(options.glossary, search)
    if review and len(refusals) < len(inputs):
        review.write(direction)
    return refusals


def _plan_outputs(inputs: list[Path], options: TranslateFlags, direction: Direction) -> Sequence[Path | None]:
    """Choose each input's output, and refuse one that the command also reads or writes. None is stdout."""
    outputs = destinations(inputs, options.output, direction, options.format == "jsonl")
    term_lists = [path for path in (options.dictionary, options.glossary) if path]
    memories = [path for corpus in options.memory for path in _files_of(corpus)]
    check_outputs(outputs, [*inputs, *term_lists, *memories])
    if options.review and options.review.resolve() in [output.resolve() for output in outputs if output]:
        raise NmtError(f"{options.review} is also an output.", "Name another file.", option="review")
    return outputs


def _files_of(corpus: str) -> list[Path]:
    from nmt.corpus.locate import catalogues_in, possible_paths

    paths = possible_paths(corpus)
    return [*paths, *(file for path in paths if path.is_dir() for file in catalogues_in(path))]


def _check_formats(options: TranslateFlags) -> None:
    if options.input_format not in (None, "text", *READERS):
        cause = f"{options.input_format!r} is not a format."
        raise NmtError(cause, f"Use text, {', '.join(READERS)}.", option="input_format")
    if options.format == "jsonl":
        return
    if options.attention or options.links:
        name = "attention" if options.attention else "links"
        raise NmtError("plain text has no place for this.", "Add `format=jsonl`.", option=name)
    if options.n_best > 1:
        logger.warning(
            "text has one line for each line in. The format jsonl shows all %d best.", options.n_best
        )


@contextmanager
def _noting_refusal(path: Path, refusals: list[NmtError]) -> Iterator[None]:
    try:
        with as_user_errors(input_name(path)):
            yield
    except NmtError as error:
        refusals.append(error)
