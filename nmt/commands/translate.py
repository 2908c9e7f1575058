"""`nmt translate`."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from tqdm import tqdm

from nmt.commands import streams
from nmt.commands.options import TranslateFlags
from nmt.commands.process import Process
from nmt.commands.translating import (
    FaultCounts,
    has_term,
    load_translator,
    search_options,
    warn_of_unused,
    with_terms,
)
from nmt.errors import NmtError, as_user_errors
from nmt.files.atomic import atomic_file
from nmt.formats.corpora.pairs import look_ahead
from nmt.formats.documents.readers import READERS, check_plain_text
from nmt.formats.documents.review import Review
from nmt.formats.documents.units import DocumentOptions, Note, Unit
from nmt.progress import progress
from nmt.translation.options import SearchOptions
from nmt.translation.results import Hypothesis, Translation, word_links
from nmt.translation.translator import Translator, translate_in_chunks, translate_lines

logger = logging.getLogger(__name__)


def translate(options: TranslateFlags, process: Process, stdout: BinaryIO) -> list[NmtError]:
    """Gives the reason for each file that was refused. All the others are translated."""
    search = search_options(options, n_best=options.n_best, attention=options.attention or options.links)
    _check_formats(options)
    review = Review(options.review) if options.review else None
    inputs = options.files or [streams.STDIN]
    refusals: list[NmtError] = []
    kinds: dict[Path, str] = {}
    for path in inputs:
        with _noting_refusal(path, refusals):
            kinds[path] = _kind_of(path, options)
    if not kinds:
        return refusals

    translator = load_translator(options, options.model, process)
    search = with_terms(search, options, translator.model.direction)
    translator.translate([""], search)  # options that do not suit the model are no file's fault
    outputs = streams.destinations(
        inputs, options.output, translator.model.direction, options.format == "jsonl"
    )
    term_lists = [path for path in (options.dictionary, options.glossary) if path]
    memories = [path for corpus in options.memory for path in _files_of(corpus)]
    streams.check_outputs(outputs, [*inputs, *term_lists, *memories], [options.model, *options.ensemble])
    if options.review and options.review.resolve() in [output.resolve() for output in outputs if output]:
        raise NmtError(f"{options.review} is also an output.", "Name another file.", option="review")
    has_terms = False
    for path, output in zip(inputs, outputs, strict=True):
        if path not in kinds:
            continue
        with (
            _noting_refusal(path, refusals),
            atomic_file(output) if output else nullcontext(stdout) as stream,
        ):
            job = _FileJob(path, kinds[path], translator, search, options, review)
            job.write_to(stream)
            has_terms |= job.has_terms
    if options.glossary and not has_terms and not refusals:
        warn_of_unused(options.glossary, search)
    if review and len(refusals) < len(inputs):
        review.write(translator.model.direction)
    return refusals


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


def _kind_of(path: Path, options: TranslateFlags) -> str:
    """A key of READERS, or anything else for lines of text."""
    streams.check_input(path)
    kind = options.input_format or ("text" if options.verbatim else streams.suffix_of(path))
    if kind in READERS and (options.verbatim or options.format == "jsonl"):
        unfit = "`verbatim`" if options.verbatim else "`format=jsonl`"
        raise NmtError(
            f"{streams.input_name(path)} is a document, and comes out in its own format.",
            f"Leave out {unfit}, or use `input_format=text`.",
        )
    if kind not in READERS and not options.input_format:
        check_plain_text([], streams.input_name(path), kind)  # by its name, since it may not even decode
    return kind


@contextmanager
def _noting_refusal(path: Path, refusals: list[NmtError]) -> Iterator[None]:
    try:
        with as_user_errors():
            yield
    except NmtError as error:
        name = streams.input_name(path)
        if error.cause.startswith("line "):  # the pipeline knows no file
            error.cause = f"{name}, {error.cause}"
        elif name not in error.cause:
            error.cause = f"{name}: {error.cause}"
        refusals.append(error)


@dataclass
class _FileJob:
    path: Path
    kind: str
    translator: Translator
    search: SearchOptions
    options: TranslateFlags
    review: Review | None
    has_terms: bool = False

    @property
    def name(self) -> str:
        return streams.input_name(self.path)

    def write_to(self, stream: BinaryIO) -> None:
        faults = FaultCounts()
        total = streams.count_lines(self.path) if sys.stderr.isatty() else None
        is_typed = self.path == streams.STDIN and sys.stdin.isatty()
        translated = self._document if self.kind in READERS else self._lines
        with progress(show=not is_typed, total=total, desc=self.name, unit=" lines", unit_scale=True) as bar:
            for data in translated(bar, faults):
                if data.startswith(b"PK\x03\x04") and stream.isatty():
                    raise NmtError(f"{self.name} is not text for a terminal.", "Name a file with `output`.")
                bar.clear()
                stream.write(data)
                stream.flush()
        faults.warn(self.name)

    def _document(self, bar: tqdm, faults: FaultCounts) -> Iterator[bytes]:
        reading = DocumentOptions(
            self.name, self.translator.model.direction, self.options.encoding, self.options.redo_fuzzy
        )
        document = READERS[self.kind](streams.document_bytes(self.path), reading)
        bar.reset(len(document.units))
        chunks = translate_in_chunks(self.translator, document.units, self.search, bar.update)
        best = [renderings[0] for chunk in chunks for renderings in chunk]
        content = document.write([replace(each.unit, note=each.note) for each in best])
        self.has_terms = has_term(self.search, (unit.labelled(unit.labels()) for unit in document.units))
        for unit, rendering in zip(document.units, best, strict=True):
            faults.add(unit.line, rendering.faults)
            if self.review:
                self.review.add(*_as_pair(unit, rendering.unit), rendering.note, self.name, unit.line)
        yield content

    def _lines(self, bar: tqdm, faults: FaultCounts) -> Iterator[bytes]:
        first, blocks = look_ahead(streams.line_blocks(self.path, self.options.encoding), 1)
        if first and not self.options.input_format and not self.options.verbatim:
            check_plain_text(first[0], self.name, self.kind)
        done = 0
        for chunk in translate_lines(self.translator, blocks, self.search, bar.update):
            for number, translation in enumerate(chunk, done + 1):
                best = translation.hypotheses[0]
                faults.add(number, best.faults)
                if self.review:
                    note = Note(best.confidence, best.match, best.faults)
                    self.review.add(translation.source, best.text, note, self.name, number)
            self.has_terms = self.has_terms or has_term(self.search, (each.source for each in chunk))
            done += len(chunk)
            text = "".join(f"{self._line(translation)}\n" for translation in chunk)
            yield text.encode("utf-8", "backslashreplace")

    def _line(self, translation: Translation) -> str:
        if self.options.format == "text":
            return translation.text
        hypotheses = [self._fields(hypothesis, translation.source) for hypothesis in translation.hypotheses]
        line = json.dumps({"source": translation.source, "hypotheses": hypotheses}, ensure_ascii=False)
        for separator in "\x85\u2028\u2029":  # JSON allows them bare, but some readers end a line there
            line = line.replace(separator, f"\\u{ord(separator):04x}")
        return line

    def _fields(self, hypothesis: Hypothesis, source: str) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "text": hypothesis.text,
            "score": hypothesis.score,
            "confidence": round(hypothesis.confidence, 4),
            "faults": hypothesis.faults,
        }
        if self.options.memory:
            fields["match"] = hypothesis.match
        attention = hypothesis.attention
        if self.options.attention:
            fields["attention"] = None
            if attention:
                weights = [[round(weight, 6) for weight in row] for row in attention.weights]
                fields["attention"] = vars(attention) | {"weights": weights}
        if self.options.links:
            fields["links"] = word_links(attention, source) if attention else None
        return fields


def _as_pair(source: Unit, translation: Unit) -> tuple[str, str]:
    """As a memory finds it again."""
    if translation.original:
        return source.original, translation.original
    labels = source.labels()
    return source.labelled(labels), translation.labelled(labels)
