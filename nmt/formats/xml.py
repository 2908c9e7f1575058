"""TMX, XLIFF and WMT's XML as corpora. No DTD or entity is ever loaded."""

import logging
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from nmt.errors import NmtError
from nmt.files.archives import InputFile
from nmt.files.lines import MAX_LINE_CHARS, decode
from nmt.formats.headers import quoted
from nmt.formats.pairs import OtherLanguagesError, Pair, ReadOptions, text_too_long
from nmt.text.languages import best_matches
from nmt.text.tokens import Token, find_tokens

logger = logging.getLogger(__name__)

MAX_NESTING = 32
MAX_UNIT_CHARS = 10_000_000

_Versions = tuple[int, list[str], list[str]]  # a unit's line number, its languages and their texts

# The elements that stand for the original document's markup.
CODES = frozenset({"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"})
# The attributes for the source's and the target's language, in XLIFF 1 and in XLIFF 2.
LANGUAGE_ATTRIBUTES = (("source-language", "srcLang"), ("target-language", "trgLang"))
UNFINISHED = ("new", "needs-translation")

_BREAK = re.compile(
    r"<(\w+:)?(br|tab)\b|^\\(n|t|line|par|tab) ?$|^(x-|xlf:)?(lb|cb|pb|br|tab|linebreak)$|^\s+$",
    re.IGNORECASE,
)
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf|UTF|[uU]nicode)([\w.-]+)""")


def read_xml(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    seen: dict[str, None] = {}
    found = skipped = 0
    read: set[tuple[str, str]] = set()
    for line, languages, texts in _units(file, request):
        sources, targets = _sides(tuple(languages), request.src, request.tgt)
        if not sources or not targets or sources == targets:
            skipped += 1
            seen.update(dict.fromkeys(languages))
            continue
        for places, option in ((sources, "src"), (targets, "tgt")):
            if len(places) > 1 and len(rivals := sorted({languages[place].lower() for place in places})) > 1:
                cause = f"{file.name}, line {line}: a unit has {quoted(rivals)}."
                raise NmtError(cause, f"Choose one with `{option}`.")
        found += 1
        read.add((languages[sources[0]].lower(), languages[targets[0]].lower()))
        for source in sources:  # a unit may give several wordings in one language
            for target in targets:
                yield Pair(texts[source], texts[target], file.name, line)
    if not found:
        cause = f"{file.name} has no unit in both '{request.src}' and '{request.tgt}'."
        if not seen:
            raise NmtError(f"{cause} It has no units.")
        raise OtherLanguagesError(
            f"{cause} Its languages are {quoted(list(seen))}.", "Check `src` and `tgt`."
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


def _units(file: InputFile, request: ReadOptions) -> Iterator[_Versions]:
    languages = ["", ""]  # an XLIFF file's
    for line, element in _elements(file, request.encoding):
        if element.tag in ("xliff", "file"):
            for side, names in enumerate(LANGUAGE_ATTRIBUTES):
                languages[side] = first_attribute(element, *names) or languages[side]
            continue
        units: list[list[tuple[str, Element]]] = []
        if element.tag == "tu":
            variants = element.iter("tuv")
            units = [[(_language(each), segment) for each in variants for segment in each.iter("seg")]]
        elif element.tag == "doc":
            # WMT: the source and the first reference in each language, and no system's output.
            segments: dict[str, dict[str, Element]] = defaultdict(dict)
            for version in element.findall("src") + element.findall("ref"):
                for segment in version.iter("seg"):
                    segments[segment.get("id", "")].setdefault(_language(version), segment)
            units = [list(found.items()) for found in segments.values()]
        else:
            source, target = element.find("source"), element.find("target")
            if source is None or target is None or target.get("state") in UNFINISHED:
                continue
            # A file that names one language leaves the other to --src and --tgt.
            first = _language(source) or languages[0] or request.src
            other = request.src if best_matches(request.tgt, [first]) else request.tgt
            second = _language(target) or languages[1] or other
            units = [[(first, source), (second, target)]]
        for unit in units:
            texts = [_text(segment) for _, segment in unit]
            if max(map(len, texts), default=0) > MAX_LINE_CHARS:
                raise text_too_long(file.name, line)
            yield line, [language for language, _ in unit], texts


def first_attribute(element: Element, *names: str) -> str:
    return next(filter(None, map(element.get, names)), "")


def _language(element: Element) -> str:
    return first_attribute(element, "xml:lang", "lang")


def original_of(code: Element) -> str:
    """What an inline code was in the original document, if it says."""
    return "".join(code.itertext()) or first_attribute(code, "equiv-text", "equiv", "disp")


def is_break(code: Element) -> bool:
    hints = (original_of(code), *(code.get(name, "") for name in ("type", "ctype", "subType")))
    return any(map(_BREAK.search, hints))


def placeholder_of(code: Element) -> str:
    """Such as {0} or %s. Nothing, for a code that stands for anything else."""
    original = original_of(code)
    if code.tag not in ("ph", "x") or not original.startswith(("{", "%", "$")) or "\\" in original:
        return ""
    return original if find_tokens(original) == [Token(0, len(original))] else ""


def _text(element: Element) -> str:
    """Without formatting codes. A code for a break is a space, and one for a placeholder is that placeholder."""
    parts = [element.text or ""]
    for child in element:
        if child.tag in CODES:
            parts.append(" " if is_break(child) else placeholder_of(child))
        else:
            parts.append(_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def declared_encoding(head: bytes) -> str | None:
    """Unless it is one of Unicode's, which a byte order mark tells better."""
    declared = _DECLARED.match(head)
    return declared[1].decode() if declared else None


def _elements(file: InputFile, encoding: str | None) -> Iterator[tuple[int, Element]]:
    parser = Parser(file.name, ("tu", "trans-unit", "segment", "doc"))
    with file.open() as stream:
        unfinished = 0
        for chunk in decode(stream, file.name, encoding or declared_encoding(stream.peek(200))):
            found = parser.feed(chunk)
            unfinished = 0 if found else unfinished + len(chunk)
            if unfinished > MAX_UNIT_CHARS:
                raise parser.fault(f"no unit ends within the limit of {MAX_UNIT_CHARS:,} characters")
            yield from found
        yield from parser.feed("", is_last=True)


class Parser:
    """Gives each unit as a tree, and XLIFF's headers bare, by expat. lxml loses count of lines past 65,535."""

    def __init__(self, name: str, unit_tags: Container[str]) -> None:
        self.name, self.unit_tags = name, unit_tags
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.StartDoctypeDeclHandler = self._doctype
        self.parser.SkippedEntityHandler = self._entity
        self.found: list[tuple[int, Element]] = []
        self.tree = TreeBuilder()
        self.depth = self.unit_depth = self.line = 0  # unit_depth is 0 outside a unit

    def feed(self, chunk: str, is_last: bool = False) -> list[tuple[int, Element]]:
        try:
            self.parser.Parse(chunk, is_last)
        except expat.ExpatError as error:
            cause = "the file is cut short" if is_last else expat.ErrorString(error.code)
            raise self.fault(f"not well-formed XML: {cause}") from None
        found, self.found = self.found, []
        return found

    def fault(self, cause: str) -> NmtError:
        line = self.parser.CurrentLineNumber
        return NmtError(f"{self.name}, line {line}: {cause}.", "Fix it, or export it again.")

    def _doctype(self, name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise self.fault("its DOCTYPE declares entities or a DTD of its own, which nmt never loads")

    def _entity(self, name: str, is_parameter: bool) -> None:
        raise self.fault(f"the entity &{name}; is not part of XML, and nmt never loads a DTD")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        tag = tag.rpartition(":")[2]
        if self.depth > MAX_NESTING:
            raise self.fault(f"tags nest deeper than the limit of {MAX_NESTING} levels")
        if not self.unit_depth and tag in self.unit_tags:
            self.tree = TreeBuilder()
            self.unit_depth = self.depth
            self.line = self.parser.CurrentLineNumber
            self.parser.CharacterDataHandler = self.tree.data
        if self.unit_depth:
            self.tree.start(tag, attributes)
        elif tag in ("xliff", "file"):
            self.found.append((self.parser.CurrentLineNumber, Element(tag, attributes)))

    def _end(self, tag: str) -> None:
        if self.unit_depth:
            element = self.tree.end(tag.rpartition(":")[2])
            if self.depth == self.unit_depth:
                self.found.append((self.line, element))
                self.unit_depth = 0
                self.parser.CharacterDataHandler = None
        self.depth -= 1
