"""TMX, XLIFF and WMT's XML as corpora. No DTD or entity is ever loaded."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

from nmt.errors import NmtError
from nmt.files.archives import InputFile
from nmt.files.lines import MAX_LINE_CHARS, decode, encoding_for
from nmt.formats.corpora.headers import quoted
from nmt.formats.corpora.pairs import OtherLanguagesError, Pair, ReadOptions, text_too_long
from nmt.formats.corpora.xml_tags import tagged_texts
from nmt.formats.xml import (
    CODES,
    LANGUAGE_ATTRIBUTES,
    UNFINISHED,
    Parser,
    context_of,
    declared_encoding,
    first_attribute,
    is_break,
    placeholder_of,
)
from nmt.text.languages import best_matches
from nmt.text.usage import Usage

logger = logging.getLogger(__name__)

MAX_UNIT_CHARS = 10_000_000


class _Unit(NamedTuple):
    line: int
    element: Element
    languages: list[str]
    segments: list[Element]  # one for each language


def read_xml(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    seen: dict[str, None] = {}
    found = skipped = 0
    read: set[tuple[str, str]] = set()
    for line, unit, languages, segments in _units(file, request):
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
                if request.as_memory:
                    texts = tagged_texts(segments[source], segments[target])
                    facts = Usage(context_of(unit)), _date_of(unit, segments[target])
                else:
                    texts, facts = (_text(segments[source]), _text(segments[target])), (Usage(), "")
                if max(map(len, texts)) > MAX_LINE_CHARS:
                    raise text_too_long(file.name, line)
                yield Pair(*texts, file.name, line, *facts)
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


def _units(file: InputFile, request: ReadOptions) -> Iterator[_Unit]:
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
            yield _Unit(line, element, [language for language, _ in unit], [segment for _, segment in unit])


def _language(element: Element) -> str:
    return first_attribute(element, "xml:lang", "lang")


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


def _date_of(unit: Element, segment: Element) -> str:
    """When TMX says that the translation, or else its unit, was last changed."""
    owners = [*(variant for variant in unit.iter("tuv") if segment in variant), unit]
    dates = (owner.get(name) for name in ("changedate", "creationdate") for owner in owners)
    return re.sub(r"\D", "", next(filter(None, dates), ""))[:14]


def _elements(file: InputFile, encoding: str | None) -> Iterator[tuple[int, Element]]:
    parser = Parser(file.name, ("tu", "trans-unit", "segment", "doc"))
    with file.open() as stream:
        unfinished = 0
        encoding = encoding_for(file.name, encoding) or declared_encoding(stream.peek(200))
        for chunk in decode(stream, file.name, encoding):
            found = parser.feed(chunk)
            unfinished = 0 if found else unfinished + len(chunk)
            if unfinished > MAX_UNIT_CHARS:
                raise parser.fault(f"no unit ends within the limit of {MAX_UNIT_CHARS:,} characters")
            yield from found
        yield from parser.feed("", is_last=True)
