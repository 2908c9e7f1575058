"""One input of `nmt translate`: a document in its own format, or a line out for each line in."""

import logging
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from nmt.bars import progress_bar
from nmt.commands import inputs
from nmt.commands.jsonl import as_jsonl, is_jsonl_output
from nmt.commands.options import TranslateFlags
from nmt.commands.outputs import check_nothing_lost
from nmt.commands.tally import Tally
from nmt.commands.translating import FaultCounts, has_term
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import look_ahead
from nmt.formats.documents.authorship import CATALOGUES, UNMARKED
from nmt.formats.documents.readers import READERS, check_plain_text
from nmt.formats.documents.review import Review
from nmt.formats.documents.units import DocumentOptions, Note, Unit
from nmt.formats.documents.wrapping import looks_wrapped
from nmt.text.usage import Usage
from nmt.translation.options import SearchOptions
from nmt.translation.results import Fault, Rendering
from nmt.translation.translator import Translator, translate_in_chunks, translate_lines

logger = logging.getLogger(__name__)

_WRAPPED = (
    "%s seems to wrap its sentences, and each line is translated alone. "
    "To have each paragraph translated whole, add --input-format md."
)


def kind_of(path: Path, options: TranslateFlags) -> str:
    """Choose how to read an input: a key of READERS for a document, or anything else for lines of text."""
    inputs.check_input(path)
    kind = options.input_format or ("text" if options.verbatim else inputs.suffix_of(path))
    if kind in READERS and (options.verbatim or options.format == "jsonl"):
        unfit = "`verbatim`" if options.verbatim else "`format=jsonl`"
        raise NmtError(
            f"{inputs.input_name(path)} is a document, and comes out in its own format.",
            f"Leave out {unfit}, or use `input_format=text`.",
        )
    if kind not in READERS and not options.input_format:
        check_plain_text([], inputs.input_name(path), kind)  # by its name, since it may not even decode
    return kind


@dataclass
class FileJob:
    """Translates one input to a stream, says what became of it, and adds its segments to the review."""

    path: Path
    kind: str
    output: Path | None  # None for stdout
    translator: Translator
    search: SearchOptions
    options: TranslateFlags
    review: Review | None
    has_terms: bool = False
    tally: Tally = field(default_factory=Tally)

    @property
    def name(self) -> str:
        return inputs.input_name(self.path)

    @property
    def _reading(self) -> DocumentOptions:
        direction = self.translator.model.direction
        return DocumentOptions(self.name, direction, self.options.encoding, self.options.redo_fuzzy)

    def check_output(self) -> None:
        """Before any work, but for a catalogue that has to be compared with its new content."""
        if not self.output or self.options.force:
            return
        named_as = inputs.suffix_of(self.output)
        if named_as in UNMARKED and self.options.format == "jsonl" and is_jsonl_output(self.output):
            return
        if CATALOGUES.get(named_as) != CATALOGUES.get(self.kind):
            check_nothing_lost(self.output, named_as, b"", self._reading)
        elif (
            self.kind in CATALOGUES.keys() - UNMARKED and self.path.is_file()
        ):  # a pipe can be read only once
            check_nothing_lost(self.output, self.kind, inputs.document_bytes(self.path), self._reading)

    def write_to(self, stream: BinaryIO) -> None:
        faults = FaultCounts()
        total = inputs.count_lines(self.path) if sys.stderr.isatty() else None
        is_typed = self.path == inputs.STDIN and sys.stdin.isatty()
        translated = self._document if self.kind in READERS else self._lines
        with progress_bar(
            show=not is_typed, total=total, desc=self.name, unit=" lines", unit_scale=True
        ) as bar:
            for data in translated(bar, faults):
                if data.startswith(b"PK\x03\x04") and stream.isatty():
                    raise NmtError(f"{self.name} is not text for a terminal.", "Name a file with `output`.")
                bar.clear()
                stream.write(data)
                stream.flush()
        faults.warn(self.name)
        self.tally.report(self.name, is_document=self.kind in READERS)

    def _document(self, bar: tqdm, faults: FaultCounts) -> Iterator[bytes]:
        document = READERS[self.kind](inputs.document_bytes(self.path), self._reading)
        bar.reset(len(document.units))
        chunks = translate_in_chunks(self.translator, document.units, self.search, bar.update)
        best = [renderings[0] for chunk in chunks for renderings in chunk]
        best = list(map(_with_width_checked, document.units, best))
        self.tally.left = document.left
        content = document.write([replace(each.unit, note=each.note) for each in best])
        if self.output and not self.options.force:
            check_nothing_lost(self.output, self.kind, content, replace(self._reading, encoding="utf-8"))
        self.has_terms = has_term(self.search, (unit.labelled(unit.labels()) for unit in document.units))
        for unit, rendering in zip(document.units, best, strict=True):
            faults.add(unit.line, rendering.faults)
            self.tally.add(unit.line, rendering)
            if self.review:
                self.review.add(
                    *_as_pair(unit, rendering.unit), rendering.note, self.name, unit.line, unit.usage
                )
        yield content

    def _lines(self, bar: tqdm, faults: FaultCounts) -> Iterator[bytes]:
        first, blocks = look_ahead(inputs.line_blocks(self.path, self.options.encoding), 1)
        if first and not self.options.input_format and not self.options.verbatim:
            check_plain_text(first[0], self.name, self.kind)
            if looks_wrapped(first[0]):
                logger.warning(_WRAPPED, self.name)
        done = 0
        for chunk in translate_lines(self.translator, blocks, self.search, bar.update):
            for number, translation in enumerate(chunk, done + 1):
                best = translation.hypotheses[0]
                faults.add(number, best.faults)
                self.tally.add(number, best)
                if self.review:
                    note = Note(best.confidence, best.match, best.faults, best.matched)
                    self.review.add(translation.source, best.text, note, self.name, number, Usage())
            self.has_terms = self.has_terms or has_term(self.search, (each.source for each in chunk))
            done += len(chunk)
            is_jsonl = self.options.format == "jsonl"
            lines = (as_jsonl(each, self.options) if is_jsonl else each.text for each in chunk)
            yield "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")


def _with_width_checked(source: Unit, rendering: Rendering) -> Rendering:
    if source.fits and not source.fits(
        "".join(part for part in rendering.unit.parts if isinstance(part, str))
    ):
        return rendering._replace(faults=rendering.faults | {Fault.TOO_WIDE})
    return rendering


def _as_pair(source: Unit, translation: Unit) -> tuple[str, str]:
    """Write a unit and its translation as the pair by which a memory finds them again."""
    if translation.original:
        return source.original, translation.original
    labels = source.labels()
    return source.labelled(labels), translation.labelled(labels)
