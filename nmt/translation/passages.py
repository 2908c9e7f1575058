"""A unit laid out flat: its text as one string, and its inline codes by their places in it."""

import html
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import regex

from nmt.formats.documents.units import Inline, Part, Role, Unit
from nmt.text import without_controls
from nmt.text.languages import UNSPACED_LETTER

_OBJECT = "\ufffc"  # Unicode's own stand-in for something inline
_PROSE_CHUNK = regex.compile(r"(?<!\S)[^\s/\\@_{}<>%$=`]++(?!\S)")
_CONTROLS = regex.compile("([\x00-\x08\x0e-\x1b\x7f\u202a-\u202e\u2066-\u2069]+)")
_LIGATURE = regex.compile("[\ufb00-\ufb06]")
_ENTITY_IN_WORD = regex.compile(r"(?<=\p{L})&#?\w+;|&\w+;(?=\p{L})")
_NOTE_MARK = regex.compile(r"[\d\p{P}]*[\d*†‡][\d\p{P}]*")
_BEFORE_NOTE_MARK = regex.compile(rf"(?!{UNSPACED_LETTER})[\w\p{{Terminal_Punctuation}}\p{{Pe}}\p{{Pf}}]")


class _Control(Inline):
    """It is text to the unit's writer."""


@dataclass(frozen=True, eq=False)
class Code:
    """Only a WORD and a BREAK take up room in the text."""

    start: int
    end: int
    role: Role
    parts: tuple[Part, ...]  # what the translation gets
    partner: int = -1  # for an OPEN or a CLOSE, the place of the other
    source: str = ""  # for a MARK whose parts are a translation


class Passage(NamedTuple):
    text: str
    codes: Sequence[Code] = ()

    def parts(self, start: int, end: int, codes: Iterable[Code]) -> tuple[Part, ...]:
        """A stretch of the text as it stands, with these of its codes."""
        parts: list[Part] = []
        for code in codes:
            parts += [self.text[start : code.start], *code.parts]
            start = code.end
        return tuple(part for part in [*parts, self.text[start:end]] if part)


def flatten(unit: Unit) -> Passage:
    texts: list[str] = []
    codes: list[Code] = []
    opened: list[int] = []  # the numbers of the codes that wait for their CLOSE
    at = 0
    for part, carried in _with_note_marks(list(_with_controls(unit.parts))):
        if isinstance(part, str):
            text = _readable(part)
        else:
            text = {Role.WORD: part.text or _OBJECT, Role.BREAK: "\n"}.get(part.role, "")
            carried = tuple(each.markup if isinstance(each, _Control) else each for each in carried)
            code = Code(at, at + len(text), part.role, carried)
            if part.role == Role.OPEN:
                opened.append(len(codes))
            elif part.role == Role.CLOSE:
                number = opened.pop()
                codes[number] = replace(codes[number], partner=at)
                code = replace(code, partner=codes[number].start)
            codes.append(code)
        texts.append(text)
        at += len(text)
    return Passage("".join(texts), codes)


def with_marks(passage: Passage, marks: Sequence[Code]) -> Passage:
    """The characters of these MARKs, which hold no code, leave the text."""
    text, starts, ends = passage.text, [mark.start for mark in marks], [mark.end for mark in marks]
    removed = list(accumulate((mark.end - mark.start for mark in marks), initial=0))

    def moved(at: int) -> int:
        return at - removed[bisect_right(ends, at)]

    # The sort is stable, so a code that stood just before a mark still does.
    codes = sorted([*passage.codes, *marks], key=lambda code: code.start)
    codes = [
        replace(code, start=moved(code.start), end=moved(code.end), partner=moved(code.partner))
        for code in codes
    ]
    kept = zip([0, *ends], [*starts, len(text)], strict=True)
    return Passage("".join(text[start:end] for start, end in kept), codes)


def _with_controls(parts: Sequence[Part]) -> Iterator[Part]:
    """A bell or a direction's isolate in a document's string stays with its word."""
    for part in parts:
        if isinstance(part, Inline) or part.isprintable():
            yield part
            continue
        for at, text in enumerate(_CONTROLS.split(part)):
            yield _Control(Role.MARK, text) if at % 2 else text


def _readable(text: str) -> str:
    """Words get the form that a corpus has. What may be a path or an address keeps its own bytes."""
    text = without_controls(text)
    if "&" in text:
        text = _PROSE_CHUNK.sub(lambda chunk: _ENTITY_IN_WORD.sub(_as_letter, chunk[0]), text)
    if text.isascii() or (unicodedata.is_normalized("NFC", text) and not _LIGATURE.search(text)):
        return text

    def composed(chunk: regex.Match[str]) -> str:
        word = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), chunk[0])
        return unicodedata.normalize("NFC", word)

    return _PROSE_CHUNK.sub(composed, text)


def _as_letter(entity: regex.Match[str]) -> str:
    """As in caf&eacute; or boy&#39;s. Any other entity stays as it is written."""
    character, text = html.unescape(entity[0]), entity.string
    is_inside = text[entity.start() - 1 : entity.start()].isalpha() and text[entity.end() :][:1].isalpha()
    return character if character.isalpha() or (character in "'’" and is_inside) else entity[0]


def _with_note_marks(parts: Sequence[Part]) -> list[tuple[Part, tuple[Part, ...]]]:
    """Each part, with what it carries. A pair of tags that holds no text, or a note's number, is one MARK."""
    found: list[tuple[Part, tuple[Part, ...]]] = []
    opened: list[tuple[int, int, str]] = []  # the place in `found` and in `parts`, and the character before
    last_character = " "
    for number, part in enumerate(parts):
        found.append((part, (part,)))
        if isinstance(part, str):
            last_character = part[-1:] or last_character
        elif part.role == Role.OPEN:
            opened.append((len(found) - 1, number, last_character))
        elif part.role == Role.CLOSE:
            first, first_part, before = opened.pop()
            is_short = len(found) - first < 10
            after = next((each[:1] for each in parts[number + 1 : number + 4] if isinstance(each, str)), "")
            if is_short and _is_note_mark([held for held, _ in found[first + 1 : -1]], before, after):
                found[first:] = [(Inline(Role.MARK), tuple(parts[first_part : number + 1]))]
                last_character = before
        elif part.role != Role.MARK:
            last_character = " "
    return found


def _is_note_mark(held: Sequence[Part], before: str, after: str) -> bool:
    if any(isinstance(part, Inline) and part.role != Role.MARK for part in held):
        return False
    text = "".join(part for part in held if isinstance(part, str))
    ends_word = _BEFORE_NOTE_MARK.match(before) and not after.isalnum()  # unlike the 2 of H<sub>2</sub>O
    return not text or bool(ends_word and _NOTE_MARK.fullmatch(text))
