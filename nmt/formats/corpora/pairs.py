"""What every corpus reader is asked for, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from nmt.errors import NmtError
from nmt.files.lines import MAX_LINE_CHARS
from nmt.text.usage import Usage

T = TypeVar("T")

# How many rows are looked at to tell what a file holds.
SAMPLE_ROWS = 500


class OtherLanguagesError(NmtError):
    """A corpus is not in the two languages that were asked for, though it may be in others."""


class Pair(NamedTuple):
    """Both sides as written, and where they were found. A side may be empty or hold a newline."""

    source: str
    target: str
    origin: str
    line: int
    usage: Usage = Usage()
    date: str = ""  # digits, from the year down to the second


@dataclass(frozen=True)
class ReadOptions:
    src: str
    tgt: str
    columns: tuple[str, str] | None = None
    encoding: str | None = None
    as_memory: bool = False  # with numbered tags for inline codes, and with every plural form


def look_ahead(items: Iterator[T], count: int = SAMPLE_ROWS) -> tuple[list[T], Iterator[T]]:
    """The first items of a stream, and the whole stream again."""
    first = list(islice(items, count))
    return first, chain(first, items)


def text_too_long(name: str, line: int) -> NmtError:
    cause = f"a text is longer than the limit of {MAX_LINE_CHARS:,} characters."
    return NmtError(cause, "Split it into sentences.", file=name, line=line)
