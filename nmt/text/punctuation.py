"""How a sentence ends, which of its quotes and brackets go together, and which marks are the same in other type."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import regex

_FINAL = regex.compile(r"(?r)(\s?[\p{Terminal_Punctuation}…]+)?[\s\p{Pe}\p{Quotation_Mark}]*")
_QUOTES = '"“”„«»‹›「」『』《》〈〉'
ENCLOSING = regex.compile(
    rf"""[()\[\]（）［］【】〔〕⟨⟩{_QUOTES}]
    | ['‘‚`] (?<!\w.) (?=\S) | ['’‘] (?<=\S.) (?!\w)  # a single quote at a word's start, or at its end
    """,
    regex.VERBOSE,
)
_OPENING_QUOTE = regex.compile(r"\p{Ps}|(?<![^\s(]).\w")  # by its shape, or by its place
_FOLDED = str.maketrans(
    {**dict.fromkeys(_QUOTES, '"'), **dict.fromkeys("‘’‚´`", "'"), **dict.fromkeys("‐‑", "-")}
    | dict(zip("。｡、،؛؟【】〔〕⟨⟩", "..,,;?[][][]", strict=True))
)


class Ending(StrEnum):
    NONE = "none"
    STOP = "."
    QUESTION = "?"
    EXCLAMATION = "!"
    ELLIPSIS = "..."
    PAUSE = ","


@lru_cache(maxsize=1024)
def folded(marks: str) -> str:
    """In ASCII, where it has the like."""
    return unicodedata.normalize("NFKC", marks.translate(_FOLDED))


def mark_of(text: str) -> str:
    """Its closing mark, with the space before it."""
    start, end = closing_mark(text)
    return text[start:end]


def closing_mark(text: str) -> tuple[int, int]:
    """Where it lies, with the space before it. For a text with none, that is an empty range at its end."""
    start, end = _FINAL.match(text).span(1)  # type: ignore[union-attr]
    return (start, end) if start >= 0 else (len(text), len(text))


@lru_cache(maxsize=1024)
def ending_of(mark: str) -> Ending:
    """By Unicode alone. `Conventions.ending_of` also knows the language's own marks."""
    mark = folded(mark).strip()
    if not mark:
        return Ending.NONE
    if "?" in mark or "፧" in mark:
        return Ending.QUESTION
    if "!" in mark:
        return Ending.EXCLAMATION
    if ".." in mark:
        return Ending.ELLIPSIS
    return Ending.STOP if regex.match(r"\p{Sentence_Terminal}", mark[-1]) else Ending.PAUSE


class Enclosure(NamedTuple):
    """The places of two quotes or brackets that go together. One that has no partner stands at both."""

    opener: int
    closer: int


def enclosures(text: str, single_quotes: bool = True) -> list[Enclosure]:
    """A single quote with no partner is taken for an apostrophe, and left out."""
    if not ENCLOSING.search(text):
        return []
    found: list[Enclosure] = []
    waiting: dict[str, list[int]] = {'"': [], "'": [], "(": [], "[": []}
    for match in ENCLOSING.finditer(text):
        at, mark = match.start(), folded(match[0])
        openers = waiting[{")": "(", "]": "["}.get(mark, mark)]
        if mark == "'":
            starts_word = not text[at - 1 : at].strip(" ([")
            if single_quotes and starts_word:
                openers[:] = [at]
            elif openers:
                found.append(Enclosure(openers.pop(), at))
        elif mark in ")]" or (mark == '"' and openers and not _OPENING_QUOTE.match(text, at)):
            found.append(Enclosure(openers.pop() if openers else at, at))
        else:
            openers.append(at)
    return sorted(found + [Enclosure(at, at) for mark in '"([' for at in waiting[mark]])


def count_lone(text: str) -> int:
    return sum(opener == closer for opener, closer in enclosures(text))


def count_enclosing(marks: Iterable[str]) -> Counter[str]:
    """Quotes, and brackets. Languages differ in which of each they use."""
    return Counter("quotes" if folded(mark) in "\"'" else "brackets" for mark in marks)
