"""Giving a target to each open unit of an XLIFF 1.2 or 2 file. All else stays as it was written."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, unescape

from nmt.formats import xml
from nmt.formats.documents.authorship import with_drafts_checksum
from nmt.formats.documents.locales import check_language, language_tag
from nmt.formats.documents.strings import split_at_tags
from nmt.formats.documents.units import (
    Document,
    DocumentOptions,
    Inline,
    Left,
    Note,
    Part,
    Role,
    Tag,
    Unit,
    has_words,
    merged,
    paired,
)
from nmt.formats.edits import NOT_IN_XML, Edit, Lines, edited
from nmt.text.usage import Usage

_MARKUP = re.compile(
    r"""<!--.*?--> | <!\[CDATA\[.*?\]\]> | <\?.*?\?> | < (?: [^>"'] | "[^"]*" | '[^']*' )*+ >""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s+(?P<name>[^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_ENCODING = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-8)["'])([^"']*)""")
_INDENTED_LINE = re.compile(r"\n[ \t]+")
_ORIGINAL_TAG = re.compile(r"<(?P<closes>/)?(?P<name>\w+)(\s[^<>]*)?(?<!/)>")
_ANGULAR_TAG = re.compile(r"(START|(?P<closes>CLOSE))_(?P<name>\w+?)(_\d+)?")
_UNNUMBERED = re.compile(r"%(?!\d+\$|[({]|\d+$)|\{\}")
_FINAL = ("final", "signed-off", "reviewed")
_STATE_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_STATE_2 = {"state": "translated", "subState": "nmt:machine-translation"}


class _Place(NamedTuple):
    """Where an element, and what it holds, lie in the file's text."""

    start: int
    inner_start: int
    inner_end: int
    end: int


def _places(text: str) -> Iterator[_Place]:
    """Those of all the elements in well-formed XML."""
    opened: list[re.Match[str]] = []
    for tag in _MARKUP.finditer(text):
        if tag[0].startswith("</"):
            yield _Place(*opened.pop().span(), *tag.span())
        elif tag[0].endswith("/>"):
            yield _Place(*tag.span(), tag.end(), tag.end())
        elif not tag[0].startswith(("<!", "<?")):
            opened.append(tag)


class _Tree:
    """A whole file's elements, with their places."""

    def __init__(self, text: str, options: DocumentOptions) -> None:
        parser = xml.Parser(options.name, ["xliff"])
        found = [element for _, element in parser.feed(text) + parser.feed("", is_last=True)]
        places = sorted(_places(text))
        if [element.tag for element in found] != ["xliff"] or len(list(found[0].iter())) != len(places):
            raise options.broken(1, "an XLIFF file is one <xliff> element")
        self.text, self.lines, self.root = text, Lines(text), found[0]
        self.places = dict(zip(self.root.iter(), places, strict=True))
        self._protected = sorted(
            edge for unit in self.root.iter("unit") for edge in self._protected_edges(unit)
        )

    def _protected_edges(self, unit: Element) -> Iterator[int]:
        """XLIFF 2's <sm translate="no"> holds until its <em>, which may be in a later segment."""
        waiting: set[str | None] = set()
        for code in unit.iterfind("*/source//*"):
            if code.tag == "sm" and code.get("translate") == "no":
                if not waiting:
                    yield self.places[code].start + 1
                waiting.add(code.get("id"))
            elif code.tag == "em" and code.get("startRef") in waiting:
                waiting.remove(code.get("startRef"))
                if not waiting:
                    yield self.places[code].end
        if waiting:
            yield self.places[unit].end

    def is_protected(self, at: int) -> bool:
        return bisect_right(self._protected, at) % 2 == 1

    def markup(self, element: Element) -> str:
        return self.text[self.places[element].start : self.places[element].end]

    def content(self, element: Element) -> str:
        return self.text[self.places[element].inner_start : self.places[element].inner_end]

    def opening(self, element: Element) -> str:
        return self.text[self.places[element].start : self.places[element].inner_start]

    def indent_of(self, element: Element, around: Element) -> str:
        before = self.text[self.places[around].inner_start : self.places[element].start]
        return before[len(before.rstrip()) :]

    def with_text(self, element: Element, text: str) -> Edit:
        opening = re.sub("/>$", ">", self.opening(element))
        return Edit(
            self.places[element].start, self.places[element].end, f"{opening}{text}</{_name(opening)}>"
        )

    def with_attributes(self, element: Element, attributes: dict[str, str]) -> Edit:
        place = self.places[element]
        return Edit(place.start, place.inner_start, _with_attributes(self.opening(element), attributes))


@dataclass(frozen=True)
class _Segment:
    element: Element  # XLIFF 1's trans-unit, or XLIFF 2's segment
    source: Element
    unit: Unit
    is_half_done: bool  # whether the unit's codes hold some of its target


class _Inherited(NamedTuple):
    """What an element passes on to those in it."""

    translates: bool = True
    keeps_space: bool = False
    limits: Mapping[str, str] = {}

    def within(self, element: Element) -> "_Inherited":
        own = {name: value for name in ("maxwidth", "size-unit", "maxbytes") if (value := element.get(name))}
        return _Inherited(
            {"yes": True, "no": False}.get(element.get("translate", ""), self.translates),
            self.keeps_space or element.get("xml:space") == "preserve",
            {**self.limits, **own},
        )


def read_xliff(content: bytes, options: DocumentOptions) -> Document:
    tree = _Tree(options.decoded(content, xml.declared_encoding(content)), options)
    declarations = _declarations(tree, options)
    _look_up_originals(tree.root)
    left: Counter[Left] = Counter()
    segments = list(_open_segments(tree.root, tree, _Inherited(), left))
    for segment in segments:
        for target in segment.element.findall("target"):
            check_language(target.get("xml:lang", ""), "target", options)

    def write(translations: Sequence[Unit]) -> bytes:
        edits = list(declarations)
        for segment, translation in zip(segments, translations, strict=True):
            edits += _target_edits(segment, translation, tree)
        notes = {each.element: own.note for each, own in zip(segments, translations, strict=True) if own.note}
        edits += [edit for unit in tree.root.iter("unit") for edit in _notes_of_unit(unit, notes, tree)]
        text = edited(tree.text, edits)
        return (with_drafts_checksum(text, tree.text, options.name) if notes else text).encode()

    return Document([segment.unit for segment in segments], write, left)


def _declarations(tree: _Tree, options: DocumentOptions) -> list[Edit]:
    """The encoding, and the target language where the file names none. Another language is refused."""
    encoding = _ENCODING.match(tree.text)
    edits = [Edit(*encoding.span(1), "UTF-8")] if encoding else []
    is_version_2 = "srcLang" in tree.root.attrib
    for element in [tree.root] if is_version_2 else tree.root.findall("file"):
        source, target = (xml.first_attribute(element, *names) for names in xml.LANGUAGE_ATTRIBUTES)
        check_language(source, "source", options)
        check_language(target, "target", options)
        if not target:
            name = "trgLang" if is_version_2 else "target-language"
            edits.append(tree.with_attributes(element, {name: language_tag(options.direction.target)}))
    return edits


def _look_up_originals(root: Element) -> None:
    """XLIFF 2 may keep what a code stands for in a table of its unit's."""
    for unit in root.iter("unit"):
        originals = {data.get("id"): data.text or "" for data in unit.iter("data")}
        for code in unit.iter("ph"):
            code.text = xml.original_of(code) or originals.get(code.get("dataRef"))


def _open_segments(
    element: Element, tree: _Tree, outer: _Inherited, left: Counter[Left]
) -> Iterator[_Segment]:
    """Those to translate. The others are counted in `left`."""
    inherited = outer.within(element)
    if element.tag not in ("trans-unit", "segment"):
        for child in element:
            yield from _open_segments(child, tree, inherited, left)
        return
    source = next(iter(element.findall("seg-source") or element.findall("source")), None)
    if source is None:
        return
    marks, targets = _marked_segments(source), _marked_segments(element.find("target"))
    reasons = {mid: _why_left(element, mark, targets.get(mid), mid) for mid, mark in marks.items()}
    is_by_marks = marks and _text(element.find("target")) == _text(*map(targets.get, marks))
    if not is_by_marks:
        reasons = dict.fromkeys(marks or [""], _why_left(element, source, element.find("target")))
    if not inherited.translates or _is_locked(element):
        reasons = dict.fromkeys(reasons, Left.LOCKED)
    left.update(
        reason for mid, reason in reasons.items() if reason and has_words(_text(marks.get(mid, source)))
    )
    if all(reasons.values()):
        return
    done = {marks[mid]: tree.markup(targets.get(mid, marks[mid])) for mid in marks if reasons[mid]}
    parts = _parts(source, tree, inherited.within(source).keeps_space, done, left)
    line = tree.lines.number_at(tree.places[source].start)
    unit = Unit(merged(parts), line, usage=Usage(xml.context_of(element)), fits=_fits(inherited.limits))
    yield _Segment(element, source, unit, bool(done))


def _marked_segments(element: Element | None) -> dict[str, Element]:
    """XLIFF 1's, by their ids."""
    marks = [] if element is None else element.iterfind(".//mrk[@mtype='seg']")
    return {mark.get("mid", f"#{number}"): mark for number, mark in enumerate(marks)}


def _text(*elements: Element | None) -> str:
    """Without white space."""
    return "".join("".join(text for each in elements if each is not None for text in each.itertext()).split())


def _is_locked(element: Element) -> bool:
    """Trados, memoQ and Phrase each have an attribute of this name."""
    return any(name.endswith("locked") and value in ("true", "locked") for name, value in element.items())


def _why_left(unit: Element, source: Element, target: Element | None, mid: str = "") -> Left | None:
    """None if it is open. With a `mid`, they are the marks of one of the unit's segments."""
    in_trados = next((each for each in unit.iterfind("seg-defs/seg") if each.get("id") == mid), None)
    if in_trados is not None and _is_locked(in_trados):
        return Left.LOCKED
    if target is None:
        return None
    state = unit.get("state", "initial") if unit.tag == "segment" else unit.findall("target")[0].get("state")
    if unit.get("approved") == "yes" or state in _FINAL:
        return Left.FINISHED
    own, original = _text(target), _text(source)
    is_empty = not own and (bool(original) or len(source) > len(target))  # a source may be codes alone
    is_unconfirmed = state in ("initial", *xml.UNFINISHED) or (
        in_trados is not None and not in_trados.get("conf")
    )
    # A unit's state says nothing of which of its segments a person has done.
    is_outdated = state in xml.UNFINISHED and not mid
    return None if is_empty or is_outdated or (is_unconfirmed and own == original) else Left.FINISHED


def _fits(limits: Mapping[str, str]) -> Callable[[str], bool] | None:
    """A width counts pixels unless it says otherwise, and those cannot be known here."""
    width = limits.get("maxwidth", "") if limits.get("size-unit") in ("char", "glyph", "col") else ""
    size = limits.get("maxwidth" if limits.get("size-unit") == "byte" else "maxbytes", "")
    characters, octets = (int(limit[:9]) if limit.isdecimal() else math.inf for limit in (width, size))
    return (lambda text: len(text) <= characters and len(text.encode()) <= octets) if width or size else None


def _parts(
    element: Element, tree: _Tree, keeps_space: bool, done: Mapping[Element, str], left: Counter[Left]
) -> tuple[Part, ...]:
    """Codes that are empty elements pair only with their siblings, so that no pair crosses an element.

    `done` has what the target gets for each segment that is not open.
    """
    inner_start, inner_end = tree.places[element][1:3]
    protected_from = inner_start if tree.is_protected(inner_start) else None
    parts = _text_parts(element.text, keeps_space) if protected_from is None else []
    for child in element:
        place = tree.places[child]
        is_protected = child.get("translate") == "no" or child.get("mtype") == "protected"
        if tree.is_protected(place.end):
            protected_from = protected_from or place.start
            continue
        if protected_from:
            parts.append(Inline(Role.WORD, tree.text[protected_from : place.end]))
            protected_from = None
            left[Left.LOCKED] += 1
        elif child in done:
            parts.append(Inline(Role.BREAK, done[child]))
        elif child.tag in xml.CODES or is_protected or place.inner_start == place.end:
            parts.append(_code(child, tree.markup(child)))
            left[Left.LOCKED] += is_protected
            left[Left.UNREAD] += has_words(_text(*child.iter("sub")))
        else:
            # No word may leave one of a seg-source's segments.
            edges = [Inline(Role.BREAK), Inline(Role.BREAK)] if child.get("mtype") == "seg" else ["", ""]
            parts += [edges[0], Inline(Role.OPEN, tree.opening(child))]
            parts += _parts(child, tree, keeps_space, done, left)
            parts += [Inline(Role.CLOSE, tree.text[place.inner_end : place.end]), edges[1]]
        parts += _text_parts(child.tail, keeps_space)
    if protected_from:
        parts.append(Inline(Role.WORD, tree.text[protected_from:inner_end]))
        left[Left.LOCKED] += 1
    return paired(parts, _lone)


def _text_parts(text: str | None, keeps_space: bool) -> list[Part | Tag]:
    """The text may hold escaped markup of its own, such as HTML's."""
    text = text or ""
    parts = split_at_tags(text if keeps_space else _INDENTED_LINE.sub(" ", text))
    return [part if isinstance(part, str) else replace(part, markup=_escaped(part.markup)) for part in parts]


def _lone(tag: Tag) -> Part:
    if tag.markup.startswith("<"):  # one of XLIFF's own codes
        return Inline(Role.MARK, tag.markup)
    return unescape(tag.markup, {"&#13;": "\r"})


def _escaped(text: str) -> str:
    return escape(NOT_IN_XML.sub("", text), {"\r": "&#13;"})


def _code(code: Element, markup: str) -> Inline | Tag:
    if code.tag in ("bpt", "bx", "sc", "sm", "ept", "ex", "ec", "em"):
        return Tag("#" + xml.first_attribute(code, "startRef", "rid", "id"), code.tag.startswith("e"), markup)
    if code.tag in ("it", "cp"):
        return Inline(Role.MARK, markup)
    if xml.is_break(code):
        return Inline(Role.BREAK, markup)
    original = xml.original_of(code)
    tag = _ANGULAR_TAG.fullmatch(code.get("equiv") or code.get("id", "")) or _ORIGINAL_TAG.fullmatch(original)
    if tag and tag["name"] != "img":
        return Tag(f"<{tag['name']}>", bool(tag["closes"]), markup)
    ordered = code.get("canReorder") in ("no", "firstNo") or bool(_UNNUMBERED.match(original))
    return Inline(Role.WORD, markup, xml.placeholder_of(code), ordered)


def _content(segment: _Segment, translation: Unit, tree: _Tree) -> str:
    if str(translation) == str(segment.unit) and not segment.is_half_done:
        return tree.content(segment.source)
    return translation.written(_escaped)


def _target_edits(segment: _Segment, translation: Unit, tree: _Tree) -> list[Edit]:
    content, note = _content(segment, translation, tree), translation.note
    source, target = tree.places[segment.source], segment.element.find("target")
    is_version_2 = segment.element.tag == "segment"
    name = re.sub("(seg-)?source", "target", _name(tree.opening(segment.source)))  # with its prefix
    attributes = {} if is_version_2 else dict(_STATE_1)
    if note and note.match == 100 and not is_version_2:
        attributes["state-qualifier"] = "exact-match"
    indent = tree.indent_of(segment.source, segment.element)
    if target is None:  # it goes after its source, on a line of its own if that has one
        start = end = source.end
        gap, opening = indent, f"<{name}>"
        if segment.source.get("xml:space") == "preserve":
            attributes["xml:space"] = "preserve"
    else:
        start, end = tree.places[target].start, tree.places[target].end
        gap, opening = "", re.sub("/>$", ">", tree.opening(target))
    edits = [Edit(start, end, f"{gap}{_with_attributes(opening, attributes)}{content}</{_name(opening)}>")]
    if is_version_2:
        edits.append(tree.with_attributes(segment.element, _STATE_2))
    elif note and (earlier := segment.element.find("note[@from='nmt']")) is not None:
        edits.append(tree.with_text(earlier, str(note)))
    elif note:
        tag = name.replace("target", "note")
        edits.append(Edit(end, end, f'{indent}<{tag} from="nmt">{note}</{tag}>'))
    if (
        target is not None
        and _text(target) not in ("", _text(segment.source))
        and not _marked_segments(target)
    ):
        # Its state asks for a new translation, but the old one may be a person's.
        tag = name.replace("target", "alt-trans")
        old = f'<{tag} alttranstype="previous-version"><{name}>{tree.content(target)}</{name}></{tag}>'
        edits += [] if is_version_2 else [Edit(end, end, indent + old)]
    return edits


def _notes_of_unit(unit: Element, notes: Mapping[Element, Note], tree: _Tree) -> list[Edit]:
    """XLIFF 2 has one list of notes for all of a unit's segments, which comes before them."""
    text = "; ".join(str(notes[segment]) for segment in unit if segment in notes)
    if not text:
        return []
    if (earlier := unit.find("notes/note[@category='nmt']")) is not None:
        return [tree.with_text(earlier, text)]
    prefix = _name(tree.opening(unit)).removesuffix("unit")
    note = f'<{prefix}note category="nmt">{text}</{prefix}note>'
    if (following := unit.find("notes/note")) is None:
        following = next(child for child in unit if child.tag in ("originalData", "segment", "ignorable"))
        note = f"<{prefix}notes>{note}</{prefix}notes>"
    start = tree.places[following].start
    return [Edit(start, start, note + tree.indent_of(following, unit))]


def _name(opening: str) -> str:
    return re.split(r"[\s/>]", opening[1:], maxsplit=1)[0]


def _with_attributes(opening: str, attributes: dict[str, str]) -> str:
    others = _ATTRIBUTE.sub(lambda old: "" if old["name"] in attributes else old[0], opening)
    end = "/>" if others.endswith("/>") else ">"
    added = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return others.removesuffix(end) + added + end
