"""Putting a segment's tags back among the words that translate what they stood by, well nested whatever the model."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.batching import best_run
from nmt.formats.units import Part, Role
from nmt.text.conventions import Conventions
from nmt.text.punctuation import folded
from nmt.text.words import group_words
from nmt.translation.passages import Code
from nmt.translation.protect import piece_ends
from nmt.translation.restore import SYMBOL, Draft, attention_of
from nmt.translation.segment import Segment
from nmt.translation.traits import Traits

_BELONGS, _UNSEEN = 0.4, 0.05  # of a word's attention
_TAKEN = -1e6


class Element(NamedTuple):
    """A pair of tags, or of quotes, around the source's characters from `start` to `end`."""

    start: int
    end: int
    opening: tuple[Part, ...]
    closing: tuple[Part, ...]


class Alignment(NamedTuple):
    words: list[str]  # the target's
    shares: np.ndarray  # [target word, source piece]
    ends: list[int]  # where in the passage each source piece ends

    def of(self, start: int, end: int) -> np.ndarray:
        """The share of each target word's attention that went to these characters."""
        return self.shares[:, bisect_right(self.ends, start) : bisect_left(self.ends, end) + 1].sum(axis=1)


def with_tags(draft: Draft, traits: Traits) -> tuple[list[list[Part]], bool]:
    """The parts of each target piece, and whether every pair of tags found words to go around."""
    segment = draft.prompt.segment
    if not segment.tags and not draft.prompt.hidden_marks:
        return [_parts(piece, draft) for piece in draft.pieces], True
    words, owners = group_words([draft.spelled(piece) for piece in draft.pieces])
    alignment = Alignment(words, _shares(draft, owners, traits), piece_ends(draft.prompt, traits))
    elements, halves, marks = _sorted_out(draft, traits.target)

    before: list[list[Part]] = [[] for _ in words]
    after: list[list[Part]] = [[] for _ in words]
    cuts = _cuts(halves, alignment, segment)
    zones = np.searchsorted(cuts, np.arange(len(words)), "right")
    is_placed = _place_elements(elements, halves, zones, alignment, segment, traits.target, before, after)
    _place_marks(marks, alignment, segment, before, after)
    leading: list[list[Part]] = [[] for _ in words]
    for tag, cut in zip(halves, cuts, strict=True):
        if cut == 0 or (tag.role == Role.OPEN and cut < len(words)):
            leading[cut] += tag.parts
        else:
            after[cut - 1] += tag.parts
    before = [outer + inner for outer, inner in zip(leading, before, strict=True)]
    return _rows(draft, owners, before, after), is_placed


def as_target_mark(mark: str, opens: bool, target: Conventions) -> str:
    """A quote, a bracket or a pause as the target's corpus writes it."""
    if folded(mark) == '"' and target.quotes:
        return target.quotes[0 if opens else 1]
    return mark if folded(mark) in ('"', "'") and mark not in "「」『』《》" else target.typed(mark)


def _parts(piece: str, draft: Draft) -> list[Part]:
    if not draft.spans:
        return [piece]
    parts: list[Part] = []
    for text in SYMBOL.split(piece):
        span = draft.spans.get(text)
        parts += (span.parts or [span.text]) if span else [text]
    return parts


def _shares(draft: Draft, owners: list[int], traits: Traits) -> np.ndarray:
    weights = attention_of(draft).astype(float)
    ends = piece_ends(draft.prompt, traits)
    for row, piece in enumerate(draft.pieces):  # where a span went is known, and need not be guessed
        for symbol in SYMBOL.findall(piece):
            span = draft.spans[symbol]
            columns = slice(bisect_right(ends, span.start), bisect_left(ends, span.end) + 1)
            weights[row] = weights[:, columns] = 0
            weights[row, columns] = 1
    weights /= weights.sum(axis=1, keepdims=True) + 1e-9
    has_text = np.array([bool(piece.strip()) for piece in draft.pieces])
    shares = np.zeros((owners[-1] + 1, weights.shape[1]))
    np.add.at(shares, owners, weights * has_text[:, None])
    return shares / np.bincount(owners, has_text).clip(min=1)[:, None]


def _sorted_out(draft: Draft, target: Conventions) -> tuple[list[Element], list[Code], list[Code]]:
    """The pairs, outermost first; the tags whose partner is in another segment; and what has no partner."""
    segment = draft.prompt.segment
    elements: list[Element] = []
    halves, marks, opened = [], [], []
    for tag in segment.tags:
        if tag.role == Role.MARK:
            marks.append(tag)
        elif not segment.start <= tag.partner <= segment.end:
            halves.append(tag)
        elif tag.role == Role.OPEN:
            opened.append(len(elements))
            elements.append(Element(tag.start, tag.partner, tag.parts, ()))
        else:
            number = opened.pop()
            elements[number] = elements[number]._replace(closing=tag.parts)
    for opener, closer in draft.prompt.hidden_marks:
        start, end = segment.start + opener, segment.start + closer + 1
        if opener < closer:
            opening = as_target_mark(segment.text[opener], True, target)
            elements.append(
                Element(start, end, (opening,), (as_target_mark(segment.text[closer], False, target),))
            )
        else:
            opens = folded(segment.text[opener]) in "([" or _starts_word(segment, start)
            at = end if opens else start
            marks.append(
                Code(
                    at,
                    at,
                    Role.OPEN if opens else Role.CLOSE,
                    (as_target_mark(segment.text[opener], opens, target),),
                )
            )
    elements.sort(key=lambda element: (element.start, -element.end))
    return elements, halves, sorted(marks, key=lambda mark: mark.start)


def _starts_word(segment: Segment, at: int) -> bool:
    return not segment.text[: at - segment.start][-1:].strip()


def _cuts(halves: Sequence[Code], alignment: Alignment, segment: Segment) -> list[int]:
    """For each tag, how many target words come before it."""
    cuts = []
    for tag in halves:
        gains = alignment.of(segment.start, tag.start) - alignment.of(tag.start, segment.end)
        cuts.append(int(np.append(0, gains.cumsum()).argmax()))
    return sorted(cuts)


def _place_elements(
    elements: Sequence[Element],
    halves: Sequence[Code],
    zones: np.ndarray,
    alignment: Alignment,
    segment: Segment,
    target: Conventions,
    before: list[list[Part]],
    after: list[list[Part]],
) -> bool:
    """Each goes around a run of the words that its parent has and no sibling has taken."""
    # Who has each word: an element's number, or before any does a negative one for the stretch between two halves.
    owner = -1 - zones
    half_starts = [tag.start for tag in halves]
    around: list[tuple[int, int]] = []  # the end of each enclosing element, and the owner of its words
    is_placed = True
    for number, element in enumerate(elements):
        while around and around[-1][0] < element.end:
            around.pop()
        parent = around[-1][1] if around else -1 - bisect_right(half_starts, element.start)
        free = owner == parent
        text = segment.text[element.start - segment.start : element.end - segment.start].strip()
        if isinstance(element.opening[0], str):  # a quote or a bracket, which is no part of what it holds
            text = text[1:-1].strip()
        if free.any() and text:
            first, last = _best_words(element, text, free, alignment, target)
            owner[first : last + 1] = parent = number
            before[first] += element.opening
            after[last][:0] = element.closing
            is_placed = is_placed and alignment.of(element.start, element.end).max() > _UNSEEN
        else:
            after[int(alignment.of(element.start, element.end).argmax())][:0] = (
                element.opening + element.closing
            )
            is_placed = is_placed and not text
        around.append((element.end, parent))
    return is_placed


def _best_words(
    element: Element, text: str, free: np.ndarray, alignment: Alignment, target: Conventions
) -> tuple[int, int]:
    words = alignment.words
    is_word = [any(map(str.isalnum, word)) for word in words]
    shares = alignment.of(element.start, element.end)
    if any(map(str.isalnum, text)):
        shares = np.where(is_word, shares, -0.01)  # punctuation looks anywhere
    first, last = best_run(np.where(free, shares - _BELONGS, _TAKEN))
    # A word with no source of its own, such as an article, looks at the noun after it.
    source_pieces = bisect_left(alignment.ends, element.end) + 1 - bisect_right(alignment.ends, element.start)
    while last - first >= max(1, source_pieces) and words[first].strip().lower() in target.function_words:
        first += 1

    def is_free_punctuation(word: int) -> bool:
        return 0 <= word < len(words) and bool(free[word]) and not is_word[word]

    while (
        not text[0].isalnum()
        and is_free_punctuation(first - 1)
        and (first == 1 or words[first - 1][0] == " ")
    ):
        first -= 1
    while not text[-1].isalnum() and is_free_punctuation(last + 1) and not words[last + 1][:1].isspace():
        last += 1
    return first, last


def _place_marks(
    marks: Sequence[Code],
    alignment: Alignment,
    segment: Segment,
    before: list[list[Part]],
    after: list[list[Part]],
) -> None:
    """Each stays with the word that it touched, and they keep their order."""
    places = []
    for mark in marks:
        leads = mark.role == Role.OPEN or (mark.role == Role.MARK and _starts_word(segment, mark.start))
        start = mark.start if leads else mark.start - 1
        places.append((int(alignment.of(start, start + 1).argmax()), not leads))
    trailing: list[list[Part]] = [[] for _ in after]
    for mark, (word, trails) in zip(marks, sorted(places), strict=True):
        (trailing if trails else before)[word] += mark.parts
    for word, parts in enumerate(trailing):
        after[word][:0] = parts


def _rows(
    draft: Draft, owners: list[int], before: list[list[Part]], after: list[list[Part]]
) -> list[list[Part]]:
    rows = []
    started = -1  # the last word that has got its first letter
    for row, (piece, word) in enumerate(zip(draft.pieces, owners, strict=True)):
        is_last = owners[row + 1 : row + 2] != [word]
        text = piece.lstrip()
        parts: list[Part] = [piece.removesuffix(text)]
        if word > started and (text or is_last):
            parts += before[word]
            started = word
        rows.append([*parts, *_parts(text, draft), *(after[word] if is_last else [])])
    return rows
