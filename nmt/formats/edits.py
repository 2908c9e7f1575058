"""Writing a document as its own text with some stretches replaced, so that all the rest stays as it was."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LINE_END = re.compile(r"\r{0,2}\n|\r")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Lines:
    """Where a text's lines start, whatever they end with."""

    def __init__(self, text: str) -> None:
        self.starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]

    def number_at(self, position: int) -> int:
        return bisect_right(self.starts, position)


def edited(text: str, edits: Iterable[Edit], offset: int = 0) -> str:
    """`text` starts at `offset` in its file. No edits overlap, and those that insert at one place keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[done : edit.start - offset], edit.text]
        done = edit.end - offset
    return "".join([*pieces, text[done:]])


def with_line_feeds(text: str) -> tuple[str, str]:
    """The text with LF at each line's end, and the line end that it came with."""
    first = _LINE_END.search(text)
    return _LINE_END.sub("\n", text), first[0] if first else "\n"
