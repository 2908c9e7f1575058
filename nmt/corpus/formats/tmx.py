"""TMX translation memories. No DTD or entity is ever loaded."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.parsers import expat

from nmt.corpus.formats.headers import quoted
from nmt.corpus.pairs import Pair, ReadOptions, text_too_long
from nmt.errors import NmtError
from nmt.files.archives import InputFile
from nmt.files.lines import MAX_LINE_CHARS, decode
from nmt.text.languages import best_matches

logger = logging.getLogger(__name__)

MAX_NESTING = 32
MAX_UNIT_CHARS = 10_000_000

Unit = tuple[int, list[str], list[str]]  # a line number, the languages and their texts

_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})  # these hold the original document's markup
_BREAK = re.compile(r"<(\w+:)?(br|tab)\b|^\\[nt]$", re.IGNORECASE)
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf|UTF|[uU]nicode)([\w.-]+)""")


def read_tmx(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    seen: dict[str, None] = {}
    found = skipped = 0
    read: set[tuple[str, str]] = set()
    for line, languages, texts in _units(file, request.encoding):
        sources, targets = _sides(tuple(languages), request.src, request.tgt)
        if not sources or not targets or sources == targets:
            skipped += 1
            seen.update(dict.fromkeys(languages))
            continue
        for places, flag in ((sources, "--src"), (targets, "--tgt")):
            if len(places) > 1 and len(rivals := sorted({languages[place].lower() for place in places})) > 1:
                raise NmtError(
                    f"{file.name}, line {line}: a unit has {quoted(rivals)}. Choose one with {flag}."
                )
        found += 1
        read.add((languages[sources[0]].lower(), languages[targets[0]].lower()))
        for source in sources:  # a unit may give several wordings in one language
            for target in targets:
                yield Pair(texts[source], texts[target], file.name, line)
    if not found:
        raise NmtError(
            f"{file.name} has no unit in both '{request.src}' and '{request.tgt}'. "
            + (
                f"Its languages are {quoted(list(seen))}. Check --src and --tgt."
                if seen
                else "It has no units."
            )
        )
    for flag, codes in zip(("--src", "--tgt"), map(set, zip(*read, strict=True)), strict=True):
        if len(codes) > 1:
            logger.warning(
                "%s: read %s as one language. Choose one with %s.", file.name, quoted(sorted(codes)), flag
            )
    if skipped:
        logger.info(
            "%s: %d of %d units lack %s or %s.", file.name, skipped, found + skipped, request.src, request.tgt
        )


@lru_cache(maxsize=256)
def _sides(languages: tuple[str, ...], src: str, tgt: str) -> tuple[list[int], list[int]]:
    return best_matches(src, languages), best_matches(tgt, languages)


def _units(file: InputFile, encoding: str | None) -> Iterator[Unit]:
    collector = _Collector(file.name)
    with file.open() as stream:
        declared = _DECLARED.match(stream.peek(200))
        unfinished = 0
        for chunk in decode(stream, file.name, encoding or (declared[1].decode() if declared else None)):
            units = collector.feed(chunk)
            unfinished = 0 if units else unfinished + len(chunk)
            if unfinished > MAX_UNIT_CHARS:
                raise collector.fault(f"no unit ends within the limit of {MAX_UNIT_CHARS:,} characters")
            yield from units
        yield from collector.feed("", is_last=True)


class _Collector:
    """Gathers the text of each <seg> from expat's events. lxml loses count of lines past 65,535."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.StartDoctypeDeclHandler = self._doctype
        self.parser.SkippedEntityHandler = self._entity
        self.units: list[Unit] = []
        self.unit: Unit = (0, [], [])
        self.language = ""
        self.pieces: list[str] | None = None  # None outside <seg>
        self.depth = self.code_depth = 0

    def feed(self, chunk: str, is_last: bool = False) -> list[Unit]:
        try:
            self.parser.Parse(chunk, is_last)
        except expat.ExpatError as error:
            cause = "the file is cut short" if is_last else expat.ErrorString(error.code)
            raise self.fault(f"not well-formed XML: {cause}") from None
        units, self.units = self.units, []
        return units

    def fault(self, cause: str) -> NmtError:
        return NmtError(
            f"{self.name}, line {self.parser.CurrentLineNumber}: {cause}. Mend it, or export it again."
        )

    def _doctype(self, name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise self.fault("its DOCTYPE declares entities or a DTD of its own, which nmt never loads")

    def _entity(self, name: str, is_parameter: bool) -> None:
        raise self.fault(f"the entity &{name}; is not part of XML, and nmt never loads a DTD")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.fault(f"tags nest deeper than the limit of {MAX_NESTING} levels")
        if self.pieces is not None:
            self.code_depth += tag in _CODES
        elif tag == "seg":
            self.pieces = []
        elif tag == "tuv":
            self.language = attributes.get("xml:lang") or attributes.get("lang", "")
        elif tag == "tu":
            self.unit = (self.parser.CurrentLineNumber, [], [])

    def _text(self, text: str) -> None:
        if self.pieces is None:
            return
        if not self.code_depth:
            self.pieces.append(text)
        elif _BREAK.search(text):
            self.pieces.append(" ")

    def _end(self, tag: str) -> None:
        self.depth -= 1
        if self.pieces is None:
            if tag == "tu":
                self.units.append(self.unit)
        elif tag in _CODES:
            self.code_depth -= 1
        elif tag == "seg":
            line, languages, texts = self.unit
            languages.append(self.language)
            texts.append("".join(self.pieces))
            self.pieces = None
            if len(texts[-1]) > MAX_LINE_CHARS:
                raise text_too_long(self.name, line)
