"""Giving a target to each open unit of an XLIFF 1.2 or 2 file. All else stays as it was written."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, unescape

from nmt.formats import xml
from nmt.formats.documents.locales import check_language, language_tag
from nmt.formats.documents.strings import lone_tag, split_at_tags
from nmt.formats.documents.units import (
    Document,
    DocumentOptions,
    Inline,
    Note,
    Part,
    Role,
    Tag,
    Unit,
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


def read_xliff(content: bytes, options: DocumentOptions) -> Document:
    tree = _Tree(options.decoded(content, xml.declared_encoding(content)), options)
    declarations = _declarations(tree, options)
    _look_up_originals(tree.root)
    segments = list(_open_segments(tree.root, tree, is_wanted=True, keeps_space=False))
    for segment in segments:
        for target in segment.element.findall("target"):
            check_language(target.get("xml:lang", ""), "target", options)

    def write(translations: Sequence[Unit]) -> bytes:
        edits = list(declarations)
        for segment, translation in zip(segments, translations, strict=True):
            edits += _target_edits(segment, translation, tree)
        notes = {each.element: own.note for each, own in zip(segments, translations, strict=True) if own.note}
        edits += [edit for unit in tree.root.iter("unit") for edit in _notes_of_unit(unit, notes, tree)]
        return edited(tree.text, edits).encode()

    return Document([segment.unit for segment in segments], write)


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


def _open_segments(element: Element, tree: _Tree, is_wanted: bool, keeps_space: bool) -> Iterator[_Segment]:
    is_wanted = {"yes": True, "no": False}.get(element.get("translate", ""), is_wanted)
    keeps_space = keeps_space or element.get("xml:space") == "preserve"
    if element.tag not in ("trans-unit", "segment"):
        for child in element:
            yield from _open_segments(child, tree, is_wanted, keeps_space)
        return
    sources = element.findall("seg-source") or element.findall("source")
    if is_wanted and sources and _is_open(element, sources[0]):
        parts = _parts(sources[0], tree, keeps_space or sources[0].get("xml:space") == "preserve")
        line = tree.lines.number_at(tree.places[sources[0]].start)
        yield _Segment(element, sources[0], Unit(merged(parts), line, usage=Usage(xml.context_of(element))))


def _is_open(segment: Element, source: Element) -> bool:
    target = segment.find("target")
    if target is None:
        return True
    state = target.get("state") or segment.get("state")
    if segment.get("approved") == "yes" or state in ("final", "signed-off", "reviewed"):
        return False
    own, original = ("".join(each.itertext()).strip() for each in (target, source))
    is_empty = not own and (bool(original) or len(source) > len(target))  # a source may be codes alone
    return state in xml.UNFINISHED or is_empty or (state == "initial" and own == original)


def _parts(element: Element, tree: _Tree, keeps_space: bool) -> tuple[Part, ...]:
    """Codes that are empty elements pair only with their siblings, so that no pair crosses an element."""
    parts = _text_parts(element.text, keeps_space)
    ends = {end.get("startRef"): end for end in element.iterfind("em")}
    done = 0
    for child in element:
        place = tree.places[child]
        if place.start < done:  # between two markers that protect it
            continue
        last = child
        is_protected = child.get("translate") == "no" or child.get("mtype") == "protected"
        if child.tag == "sm" and is_protected and child.get("id") in ends:
            last = max(child, ends[child.get("id")], key=tree.places.__getitem__)
            done = tree.places[last].end
            parts.append(Inline(Role.WORD, tree.text[place.start : done]))
        elif child.tag in xml.CODES or is_protected or place.inner_start == place.end:
            parts.append(_code(child, tree.text[place.start : place.end]))
        else:
            # No word may leave one of a seg-source's segments.
            edges = [Inline(Role.BREAK), Inline(Role.BREAK)] if child.get("mtype") == "seg" else ["", ""]
            parts += [edges[0], Inline(Role.OPEN, tree.opening(child)), *_parts(child, tree, keeps_space)]
            parts += [Inline(Role.CLOSE, tree.text[place.inner_end : place.end]), edges[1]]
        parts += _text_parts(last.tail, keeps_space)
    return paired(parts, _lone)


def _text_parts(text: str | None, keeps_space: bool) -> list[Part | Tag]:
    """The text may hold escaped markup of its own, such as HTML's."""
    text = text or ""
    parts = split_at_tags(text if keeps_space else _INDENTED_LINE.sub(" ", text))
    return [part if isinstance(part, str) else replace(part, markup=_escaped(part.markup)) for part in parts]


def _lone(tag: Tag) -> Part:
    if tag.markup.startswith("<"):  # one of XLIFF's own codes
        return Inline(Role.MARK, tag.markup)
    part = lone_tag(tag)
    return unescape(part, {"&#13;": "\r"}) if isinstance(part, str) else part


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
    if str(translation) == str(segment.unit):
        place = tree.places[segment.source]
        return tree.text[place.inner_start : place.inner_end]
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
