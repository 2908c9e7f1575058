"""A Word paragraph as a unit, and back. Runs that are formatted alike are one, however Word has cut them up."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from lxml.etree import SubElement
from lxml.etree import _Element as Element

from nmt.formats.documents.docx.kept import TYPED_FIELD, name_of, why_control_is_kept, word_name
from nmt.formats.documents.units import Inline, Left, Part, Role, merged
from nmt.formats.edits import NOT_IN_XML

_CHARACTERS = {"noBreakHyphen": "-", "softHyphen": "", "lastRenderedPageBreak": ""}
_BREAKS = {"br", "cr", "tab", "ptab", "fldChar", "instrText", "fldData"}  # a field may span paragraphs
_WORDS = {"sym", "object", "ruby", "pgNum", "oMath", "oMathPara", "fldSimple", "sdt"}
_HOLDERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
_KEPT_ROLES = {Left.CODE: Role.WORD, Left.HIDDEN: Role.MARK}
_NOT_FORMATTING = {"lang", "noProof"}
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

Kept = Mapping[Element, Left]


@dataclass(frozen=True, eq=False)
class _Code(Inline):
    elements: Sequence[Element] = ()
    # For an OPEN: where among its elements its content goes, if not after them, and a run formatted as its text is.
    holder: Element | None = None
    run: Element | None = None


class _Text(NamedTuple):
    text: str
    run: Element


class Paragraph:
    """Reading one cuts its runs into one for each thing that they hold."""

    def __init__(self, element: Element, kept: Kept) -> None:
        self.element = element
        self.parts, self._run = _parts(_content(element), kept)

    def rewrite(self, parts: Sequence[Part]) -> None:
        """With its own codes, and any text."""
        _empty(self.element)
        around = [(self.element, self._run)]
        for part in _with_marks_outside(parts, self.parts):
            holder, run = around[-1]
            if isinstance(part, _Code):
                holder.extend(part.elements)
                if part.holder is not None:
                    _empty(part.holder)
                if part.role == Role.OPEN:
                    around.append((holder if part.holder is None else part.holder, part.run))
                elif part.role == Role.CLOSE:
                    around.pop()
            else:
                holder.append(_text_run(str(part), run, self.element))


def _links_around(parts: Sequence[Part]) -> Iterator[tuple[Part, bool]]:
    """Each part, and whether it leaves a link or another holder open."""
    opened: list[bool] = []
    for part in parts:
        if isinstance(part, _Code) and part.role == Role.OPEN:
            opened.append(bool(part.elements))
        elif isinstance(part, _Code) and part.role == Role.CLOSE:
            opened.pop()
        yield part, any(opened)


def _with_marks_outside(parts: Sequence[Part], source: Sequence[Part]) -> Iterator[Part]:
    """A mark that has followed its word into a link, as a footnote's may, goes after that link."""
    marks = {part: inside for part, inside in _links_around(source) if getattr(part, "role", "") == Role.MARK}
    waiting: list[Part] = []
    for part, inside in _links_around(parts):
        if inside and part in marks and (waiting or not marks[part]):
            waiting.append(part)
            continue
        yield part
        if not inside:
            yield from waiting
            waiting = []


def _is_properties(element: Element) -> bool:
    return name_of(element).endswith("Pr")


def _empty(holder: Element) -> None:
    for child in list(holder):
        if not _is_properties(child):
            holder.remove(child)


def _run_like(run: Element) -> Element:
    """An empty one."""
    new = run.makeelement(run.tag, run.attrib)
    first = next(iter(run), None)
    if first is not None and _is_properties(first):
        new.append(deepcopy(first))
    return new


def _text_run(text: str, like: Element | None, paragraph: Element) -> Element:
    run = paragraph.makeelement(word_name(paragraph, "r")) if like is None else _run_like(like)
    SubElement(run, word_name(run, "t"), {_XML_SPACE: "preserve"}).text = NOT_IN_XML.sub("", text)
    return run


def _content(holder: Element) -> list[Element]:
    """Its children, with one thing in each run."""
    content = []
    for child in holder:
        held = [each for each in child if not _is_properties(each)] if name_of(child) == "r" else []
        if len(held) > 1:
            for each in held:
                content.append(_run_like(child))
                content[-1].append(each)
        elif not _is_properties(child) and name_of(child) != "proofErr":
            content.append(child)
    return content


def _parts(content: Sequence[Element], kept: Kept) -> tuple[Sequence[Part], Element | None]:
    """Also a run with the formatting that most of the text has. Any other formatting is a pair of codes."""
    items = list(_items(content, kept))
    lengths: Counter[tuple] = Counter()
    runs: dict[tuple, Element] = {}
    for item in items:
        if isinstance(item, _Text):
            formatting = _formatting(item.run)
            lengths[formatting] += len(item.text)
            runs.setdefault(formatting, item.run)
    usual = current = max(lengths, key=lengths.__getitem__, default=())
    parts: list[Part] = []
    waiting: list[Part] = []  # the codes since the last text, which a pair holds only if its text goes on
    for item in items:
        if not isinstance(item, _Text):
            waiting += item
            continue
        formatting = _formatting(item.run)
        if current not in (formatting, usual):
            parts.append(_Code(Role.CLOSE))
        parts += waiting
        if formatting not in (current, usual):
            parts.append(_Code(Role.OPEN, run=item.run))
        parts.append(item.text)
        current, waiting = formatting, []
    if current != usual:
        parts.append(_Code(Role.CLOSE))
    return merged([*parts, *waiting]), runs.get(usual)


def _formatting(run: Element) -> tuple:
    found = []
    for element in run.iterfind("{*}rPr//*"):
        values = sorted(item for item in element.items() if not item[0].endswith("}hint"))
        if name_of(element) not in _NOT_FORMATTING and (values or name_of(element) != "rFonts"):
            found.append((element.tag, *values))
    return tuple(found)


def _items(content: Sequence[Element], kept: Kept) -> Iterator[_Text | list[Part]]:
    fields = _fields(content)
    at = 0
    while at < len(content):
        if at in fields:
            result, end = fields[at]
            yield _field(content[at:result], content[result:end], content[end], kept)
            at = end
        elif item := _item(content[at], kept):
            yield item
        at += 1


def _item(element: Element, kept: Kept) -> _Text | list[Part] | None:
    thing = element[-1] if name_of(element) == "r" and len(element) else element
    name = name_of(thing)
    if thing in kept:
        return [_Code(_KEPT_ROLES.get(kept[thing], Role.BREAK), elements=[element])]
    if name == "t" or name in _CHARACTERS:
        text = _CHARACTERS.get(name, thing.text)
        return _Text(text.replace("\n", " "), element) if text else None
    holder = _holder(element)
    if holder is not None:
        parts, run = _parts(_content(holder), kept)
        return [_Code(Role.OPEN, elements=[element], holder=holder, run=run), *parts, _Code(Role.CLOSE)]
    if name in _WORDS or thing.find("{*}inline") is not None:  # the last is a picture in the line
        return [_Code(Role.WORD, elements=[element])]
    return [_Code(Role.BREAK if name in _BREAKS else Role.MARK, elements=[element])]


def _holder(element: Element) -> Element | None:
    """For an element that holds runs to translate: itself, or its child that does."""
    name = name_of(element)
    if name == "sdt" and not why_control_is_kept(element):
        return element.find("{*}sdtContent")
    is_typed = name == "fldSimple" and TYPED_FIELD.match(element.get(word_name(element, "instr"), ""))
    return element if name in _HOLDERS or is_typed else None


def _fields(content: Sequence[Element]) -> dict[int, tuple[int, int]]:
    """For the run that begins each field that also ends here: where its result starts, and the run that ends it."""
    fields = {}
    begun: list[int] = []
    results = {}
    for at, element in enumerate(content):
        mark = element.find("{*}fldChar")
        kind = None if mark is None else mark.get(word_name(mark, "fldCharType"))
        if kind == "begin":
            begun.append(at)
        elif kind == "separate" and begun:
            results[begun[-1]] = at + 1
        elif kind == "end" and begun:
            begin = begun.pop()
            fields[begin] = results.get(begin, at), at
    return fields


def _field(start: Sequence[Element], result: Sequence[Element], end: Element, kept: Kept) -> list[Part]:
    """Word computes a field's result, unless it is a link's text or a person typed it. An index entry has none."""
    typed = TYPED_FIELD.match("".join(run.findtext("{*}instrText", "") for run in start))
    if not typed:
        return [_Code(Role.WORD if result else Role.MARK, elements=[*start, *result, end])]
    parts, run = _parts(result, kept)
    pair = [_Code(Role.OPEN, elements=start, run=run), *parts, _Code(Role.CLOSE, elements=[end])]
    # No word of a form's own may move into what was filled in.
    return pair if typed[1] == "HYPERLINK" else [_Code(Role.BREAK), *pair, _Code(Role.BREAK)]
