"""The text of a Word document that is not to be translated: what is computed, locked, hidden or code."""

import re
from collections.abc import Container, Iterator

from lxml.etree import QName
from lxml.etree import _Element as Element

from nmt.formats.documents.units import Left

TYPED_FIELD = re.compile(r"\s*(HYPERLINK|FORMTEXT|FILLIN)\b")  # Word computes the result of any other
_FILLED_BY_WORD = {"dataBinding", "date", "dropDownList", "citation"}  # kinds of content control
_CODE_STYLES = {"Code", "CodeChar", "HTMLCode", "HTMLPreformatted", "MacroText", "SourceCode", "VerbatimChar"}


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def word_name(near: Element, name: str) -> str:
    """A tag or an attribute in the namespace of `near`, since strict files have another than usual ones."""
    return QName(QName(near).namespace, name).text


def value_of(owner: Element, path: str, attribute: str = "val") -> str | None:
    """That of a property. None if it is not there."""
    found = owner.find("/".join("{*}" + name for name in path.split("/")))
    return None if found is None else found.get(word_name(found, attribute), "")


def hidden_styles(root: Element) -> set[str]:
    return {
        style.get(word_name(style, "styleId"), "") for style in root.iterfind("{*}style") if _vanishes(style)
    }


def kept_texts(root: Element, hidden: Container[str | None]) -> dict[Element, Left]:
    """Why each <w:t> stays as it is, for those that do. `hidden` has the styles that hide their text."""
    kept = dict.fromkeys(_computed_texts(root), Left.COMPUTED)
    for control in root.iter("{*}sdt"):
        if reason := why_control_is_kept(control):
            kept.update(dict.fromkeys(control.iter("{*}t"), reason))
    for paragraph in root.iter("{*}p"):
        paragraph_style = value_of(paragraph, "pPr/pStyle")
        for run in paragraph.iter("{*}r"):
            styles = paragraph_style, value_of(run, "rPr/rStyle")
            vanishes = _vanishes(run)
            if vanishes or (vanishes is None and any(style in hidden for style in styles)):
                kept.update(dict.fromkeys(run.iterfind("{*}t"), Left.HIDDEN))
            elif _CODE_STYLES.intersection(styles):
                kept.update(dict.fromkeys(run.iterfind("{*}t"), Left.CODE))
    return kept


def why_control_is_kept(control: Element) -> Left | None:
    if value_of(control, "sdtPr/lock") in ("contentLocked", "sdtContentLocked"):
        return Left.LOCKED
    return (
        Left.COMPUTED if _FILLED_BY_WORD.intersection(map(name_of, control.iterfind("{*}sdtPr/*"))) else None
    )


def _vanishes(owner: Element) -> bool | None:
    """None if it does not say."""
    value = value_of(owner, "rPr/vanish")
    return None if value is None else value not in ("0", "false", "off")


def _computed_texts(root: Element) -> Iterator[Element]:
    """A field may span paragraphs, as a bibliography or a table of contents does. One that never ends is none."""
    fields: list[tuple[list[str], list[Element]]] = []  # the instruction and the texts of each that is open
    for element in root.iter("{*}fldChar", "{*}instrText", "{*}t", "{*}fldSimple"):
        name, kind = name_of(element), element.get(word_name(element, "fldCharType"))
        if name == "fldSimple" and not TYPED_FIELD.match(element.get(word_name(element, "instr"), "")):
            yield from element.iter("{*}t")
        elif kind == "begin":
            fields.append(([], []))
        elif fields and name == "instrText":
            fields[-1][0].append(element.text or "")
        elif fields and name == "t":
            fields[-1][1].append(element)
        elif fields and kind == "end":
            instruction, texts = fields.pop()
            if not TYPED_FIELD.match("".join(instruction)):
                yield from texts
            elif fields:
                fields[-1][1].extend(texts)
