"""A Word paragraph as a unit, and back. Runs that are formatted alike are one, however Word has cut them up."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from lxml.etree import QName, SubElement
from lxml.etree import _Element as Element

from nmt.formats.documents.units import Inline, Part, Role, merged
from nmt.formats.edits import NOT_IN_XML

_CHARACTERS = {"noBreakHyphen": "-", "softHyphen": "", "lastRenderedPageBreak": ""}
_BREAKS = {"br", "cr", "tab", "ptab", "fldChar", "instrText", "fldData"}  # a field may span paragraphs
_WORDS = {"sym", "object", "ruby", "pgNum", "oMath", "oMathPara", "fldSimple", "sdt"}
_HOLDERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
_FILLED_BY_WORD = {"dataBinding", "date", "dropDownList", "citation"}  # kinds of content control
_CODE_STYLES = {"Code", "CodeChar", "HTMLCode", "HTMLPreformatted", "MacroText", "SourceCode", "VerbatimChar"}
_NOT_FORMATTING = {"lang", "noProof"}
_LINK_FIELD = re.compile(r"\s*HYPERLINK\b")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


@dataclass(frozen=True, eq=False)
class _Code(Inline):
    elements: Sequence[Element] = ()
    # For an OPEN: where among its elements its content goes, if not after them, and a run formatted as its text is.
    holder: Element | None = None
    run: Element | None = None


class _Text(NamedTuple):
    text: str
    run: Element


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def word_name(near: Element, name: str) -> str:
    """A tag or an attribute in the namespace of `near`, since strict files have another than usual ones."""
    return QName(QName(near).namespace, name).text


class Paragraph:
    """Reading one cuts its runs into one for each thing that they hold."""

    def __init__(self, element: Element) -> None:
        self.element = element
        self.parts: Sequence[Part] = []
        self._run = None
        if not _has_code_style(element, "{*}pPr/{*}pStyle"):
            self.parts, self._run = _parts(_content(element))

    def rewrite(self, parts: Sequence[Part]) -> None:
        """With its own codes, and any text."""
        _empty(self.element)
        around = [(self.element, self._run)]
        for part in parts:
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


def _parts(content: Sequence[Element]) -> tuple[Sequence[Part], Element | None]:
    """Also a run with the formatting that most of the text has. Any other formatting is a pair of codes."""
    items = list(_items(content))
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


def _has_code_style(element: Element, path: str) -> bool:
    return any(style.get(word_name(style, "val")) in _CODE_STYLES for style in element.iterfind(path))


def _items(content: Sequence[Element]) -> Iterator[_Text | list[Part]]:
    fields = _fields(content)
    at = 0
    while at < len(content):
        if at in fields:
            result, end = fields[at]
            yield _field(content[at:result], content[result:end], content[end])
            at = end
        elif item := _item(content[at]):
            yield item
        at += 1


def _item(element: Element) -> _Text | list[Part] | None:
    thing = element[-1] if name_of(element) == "r" and len(element) else element
    name = name_of(thing)
    if name == "t" and _has_code_style(element, "{*}rPr/{*}rStyle"):
        return [_Code(Role.WORD, elements=[element])]
    if name == "t" or name in _CHARACTERS:
        text = _CHARACTERS.get(name, thing.text)
        return _Text(text.replace("\n", " "), element) if text else None
    holder = _holder(element)
    if holder is not None:
        parts, run = _parts(_content(holder))
        return [_Code(Role.OPEN, elements=[element], holder=holder, run=run), *parts, _Code(Role.CLOSE)]
    if name in _WORDS or thing.find("{*}inline") is not None:  # the last is a picture in the line
        return [_Code(Role.WORD, elements=[element])]
    return [_Code(Role.BREAK if name in _BREAKS else Role.MARK, elements=[element])]


def _holder(element: Element) -> Element | None:
    """For an element that holds runs to translate: itself, or its child that does."""
    name = name_of(element)
    if name == "sdt" and not _FILLED_BY_WORD.intersection(map(name_of, element.iterfind("{*}sdtPr/*"))):
        return element.find("{*}sdtContent")
    is_link = name == "fldSimple" and _LINK_FIELD.match(element.get(word_name(element, "instr"), ""))
    return element if name in _HOLDERS or is_link else None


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


def _field(start: Sequence[Element], result: Sequence[Element], end: Element) -> list[Part]:
    """Word computes a field's result, unless it is a link's text. An index entry has none."""
    instruction = "".join(run.findtext("{*}instrText", "") for run in [*start, *result])
    if _LINK_FIELD.match(instruction) and instruction.count("HYPERLINK") == 1:
        parts, run = _parts(result)
        return [_Code(Role.OPEN, elements=start, run=run), *parts, _Code(Role.CLOSE, elements=[end])]
    return [_Code(Role.WORD if result else Role.MARK, elements=[*start, *result, end])]
