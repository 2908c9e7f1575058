"""Writing a document as its own text with some stretches replaced, so that all the rest stays as it was."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_LINE_END = re.compile(r"\r{0,2}\n|\r")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap. Those that insert at one place keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def with_line_feeds(text: str) -> tuple[str, str]:
    """The text with LF at each line's end, and the line end that it came with."""
    first = _LINE_END.search(text)
    return _LINE_END.sub("\n", text), first[0] if first else "\n"
