"""The mark before a menu item's access key, as in GTK's _File, Qt's E&xit and the Chinese 文件(_F)."""

from collections import Counter
from collections.abc import Container, Iterable
from typing import NamedTuple

import regex

from nmt.formats.documents.units import Unit
from nmt.text.languages import has_cjk

_LONGEST_LABEL = 120
# One mark in a word of letters. AT&T, LD_PRELOAD and &amp; have none, and neither has what is part of a path.
_MARKED = regex.compile(
    r"""
    \ ? \( (?P<mark>[_&]) (?P<key>[A-Z\d]) \) (?P<appended>) (?=\W*$)
    | (?<=^|[\s("“'\p{Ll}-]) (?<!\S[^\s\p{L}-]\S*|(?<!\p{L})-\S*) (?P<mark>[_&]) (?P<key>(?<!\p{L}.)[\p{L}\d]|\p{Ll})
      (?=[\p{L}\p{M}'’-]*[.…:,?!)"”]*(?:\s|$))
    | (?<=(?:^|\s)\p{Lu}) (?P<mark>[_&]) (?P<key>\p{Ll}) (?=[\p{L}\p{M}-]*[.…:,?!]*(?:\s|$))
    """,
    regex.VERBOSE,
)
_WORD = regex.compile(r"(?<!\S)[(\"“„«¿¡]?\K[\p{L}\p{M}]+(?=[\p{L}\p{M}'’-]*[.…:,;?!)\"”“»]*(?:\s|$))")
_CLOSING = regex.compile(r"(?r)[\s.…:：]*$")


class Accelerator(NamedTuple):
    mark: str
    key: str


def marks_in_use(messages: Iterable[str]) -> set[str]:
    """The marks that a catalogue has in menus more than in names such as file_name."""
    votes: Counter[str] = Counter()
    for message in messages:
        if found := _find(message):
            if _is_plain(found):
                votes[found["mark"]] += 1
            elif message[: found.start()][-1:].isalpha():
                votes[found["mark"]] -= 1
    return {mark for mark in "_&" if votes[mark] >= 0}


def without_accelerator(message: str, marks: Container[str]) -> tuple[str, Accelerator | None]:
    found = _find(message)
    if not found or not (_is_plain(found) or (found["mark"] in marks and not message[0].islower())):
        return message, None
    key = "" if found["appended"] is not None else found["key"]
    label = message[: found.start()] + key + message[found.end() :]
    return label.replace(2 * found["mark"], found["mark"]), Accelerator(found["mark"], found["key"])


def with_accelerator(label: Unit, accelerator: Accelerator) -> Unit:
    """Before the same letter if the label has it, else before its first. Chinese gets the key in brackets."""
    mark, key = accelerator
    parts = [part.replace(mark, 2 * mark) if isinstance(part, str) else part for part in label.parts]
    letters = [
        (part[at].lower() != key.lower(), at > word.start(), number, at)
        for number, part in enumerate(parts)
        if isinstance(part, str)
        for word in _WORD.finditer(part)
        for at in range(*word.span())
    ]
    if letters and not has_cjk(str(label)):
        *_, number, at = min(letters)
        added = mark
    else:
        if not parts or not isinstance(parts[-1], str):
            parts.append("")
        number = len(parts) - 1
        at = _CLOSING.search(str(parts[-1])).start()  # type: ignore[union-attr]
        added = f"({mark}{key.upper()})"
    text = str(parts[number])
    parts[number] = text[:at] + added + text[at:]
    return Unit(tuple(parts))


def _find(message: str) -> regex.Match[str] | None:
    if len(message) > _LONGEST_LABEL or "\n" in message:
        return None
    for found in _MARKED.finditer(message):
        if message.replace(2 * found["mark"], "").count(found["mark"]) == 1:
            return found
    return None


def _is_plain(found: regex.Match[str]) -> bool:
    """In a word with a capital, a mark is no part of a name from the program's code."""
    start = found.string.rfind(" ", 0, found.start()) + 1
    return found["key"].isupper() or found.string[start].isupper() or found["appended"] is not None
