"""Writing translations into a text file in place, so that all the rest of it stays as it was written."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import regex

from nmt.formats.documents.units import (
    Document,
    Inline,
    Left,
    Part,
    Role,
    Tag,
    Unit,
    has_words,
    merged,
    paired,
)
from nmt.formats.edits import Edit, Lines, edited

FOLD = "\n"  # a piece of white space, such as a line end, that is read as one space
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3000-\u303f\uff00-\uffef]{2}")

Writer = Callable[[Sequence[Part]], str]


class Piece(NamedTuple):
    """What the file's characters from `start` to `end` stand for."""

    start: int
    end: int
    part: Part | Tag


class _Place(NamedTuple):
    start: int
    end: int
    unit: Unit
    codes: dict[Inline, Piece]
    write: Writer


class Splicer:
    """Gathers a file's units. One may lie in a code of another, as an image's description does in a paragraph."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = Lines(text)
        self.left: Counter[Left] = Counter()
        self._places: list[_Place] = []
        self._edits: list[Edit] = []

    def replace(self, start: int, end: int, text: str) -> None:
        self._edits.append(Edit(start, end, text))

    def add(self, pieces: Sequence[Piece], write: Writer) -> None:
        """A unit, if the pieces have any words."""
        if not any(has_words(piece.part) for piece in pieces):
            return
        start, end = pieces[0].start, pieces[-1].end
        pieces = [piece for piece in self._folded(pieces) if piece.part != ""]
        parts = paired((piece.part for piece in pieces), lambda tag: Inline(Role.BREAK, tag.markup))
        codes = {part: piece for part, piece in zip(parts, pieces, strict=True) if isinstance(part, Inline)}
        unit = Unit(merged(parts), self.lines.number_at(start))
        self._places.append(_Place(start, end, unit, codes, write))

    def document(self) -> Document:
        self._places.sort(key=lambda place: place.start)
        return Document([place.unit for place in self._places], self._write, self.left)

    def _folded(self, pieces: Sequence[Piece]) -> Iterator[Piece]:
        """White space between words is one space, or none in Chinese. Elsewhere it is layout, and stays."""
        layout = {*_before_words(pieces), *_before_words(reversed(pieces))}
        for piece in pieces:
            start, end, part = piece
            if part != FOLD:
                yield piece
            elif start in layout:
                yield Piece(start, end, Inline(Role.BREAK, self.text[start:end]))
            elif not _UNSPACED.match(self.text[start - 1] + self.text[end]):
                yield Piece(start, end, " ")

    def _write(self, translations: Sequence[Unit]) -> bytes:
        changes: list[Edit | _Place] = [
            place._replace(unit=translation)
            for place, translation in zip(self._places, translations, strict=True)
            if merged(translation.parts) != place.unit.parts
        ]
        changes += self._edits
        edits: list[Edit] = []
        for change in sorted(changes, key=_inner_first):
            if isinstance(change, _Place):
                first = bisect_right(edits, change.start, key=lambda edit: edit.end)
                edits[first:] = [_written(change, edits[first:])]
            else:
                edits.append(change)
        return edited(self.text, edits).encode()


def _before_words(pieces: Iterable[Piece]) -> Iterator[int]:
    """Where the white space starts that has nothing but tags between it and the edge or a break."""
    at_edge = True
    for start, _, part in pieces:
        if part == FOLD and at_edge:
            yield start
        elif isinstance(part, str) and part.strip():
            at_edge = False
        elif isinstance(part, Inline) and part.role != Role.MARK:
            at_edge = part.role == Role.BREAK


def _inner_first(change: Edit | _Place) -> tuple[int, bool, int]:
    """Whatever lies in a unit comes just before the unit. An insertion at its end does not lie in it."""
    return change.end, change.start == change.end, -change.start


def _written(place: _Place, inner: Sequence[Edit]) -> Edit:
    parts: list[Part] = []
    for part in merged(place.unit.parts):
        if isinstance(part, Inline) and inner:
            start, end, _ = place.codes[part]
            first = bisect_left(inner, start, key=lambda edit: edit.start)
            last = bisect_left(inner, end, key=lambda edit: edit.start)
            part = replace(part, markup=edited(part.markup, inner[first:last], start))
        parts.append(part)
    return Edit(place.start, place.end, place.write(parts))
