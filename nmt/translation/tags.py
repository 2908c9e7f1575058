"""Putting a segment's tags back among the words that translate what they stood by, well nested whatever the model."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt.batching import best_run
from nmt.formats.documents.units import Part, Role
from nmt.text.conventions import Conventions
from nmt.text.punctuation import folded
from nmt.text.words import group_words
from nmt.translation.passages import Code
from nmt.translation.protect import piece_places
from nmt.translation.restore import SYMBOL, Draft, attention_of
from nmt.translation.segment import Segment
from nmt.translation.spans import masked
from nmt.translation.traits import Traits

_BELONGS, _UNSEEN = 0.4, 0.05  # of a word's attention
_TAKEN = -1e6
_WORD_BEFORE = regex.compile(r"(?r)\p{Cased}[\p{Cased}\p{M}'’-]*")


class TagPair(NamedTuple):
    """A pair of tags, or of quotes, around the source's characters from `start` to `end`."""

    start: int
    end: int
    opening: tuple[Part, ...]
    closing: tuple[Part, ...]


class Mark(NamedTuple):
    """What has no partner, and stays with a word."""

    at: int
    parts: tuple[Part, ...]
    leads: bool  # whether that is the word after it
    is_enclosed: bool = False  # by a pair of tags


class Edges:
    """What goes before each target word, and what after it."""

    def __init__(self) -> None:
        self.before: dict[int, list[Part]] = defaultdict(list)
        self.after: dict[int, list[Part]] = defaultdict(list)


class Alignment(NamedTuple):
    words: list[str]  # the target's
    shares: np.ndarray  # [target word, source piece]
    starts: list[int]  # of each source piece, in the passage
    ends: list[int]

    def pieces(self, start: int, end: int) -> slice:
        """The source pieces that have any of these characters, or else the next one."""
        first = bisect_right(self.ends, start)
        return slice(first, max(first + 1, bisect_left(self.starts, end)))

    def of(self, start: int, end: int) -> np.ndarray:
        """The share of each target word's attention that went to these characters."""
        return self.shares[:, self.pieces(start, end)].sum(axis=1)


def with_tags(draft: Draft, traits: Traits) -> tuple[list[list[Part]], bool]:
    """The parts of each target piece, and whether every pair of tags found words to go around."""
    segment = draft.prompt.segment
    if not segment.tags and not draft.prompt.hidden_marks:
        return [_parts(piece, draft) for piece in draft.pieces], True
    # Like a Chinese character, a span is a word of its own, whatever suffix touches it.
    words, owners = group_words([SYMBOL.sub("字", piece) for piece in draft.pieces])
    starts, ends = piece_places(draft.prompt, traits)
    alignment = Alignment(words, _shares(draft, owners, ends), starts, ends)
    elements, halves, marks = _sorted_out(draft, traits.target)
    cuts = _cuts(halves, alignment, segment)
    pairs, is_placed = _place_elements(elements, halves, cuts, alignment, segment, traits.target)
    outer_marks, inner_marks = _place_marks(marks, alignment, segment)
    nested = [_place_halves(halves, cuts, len(words)), outer_marks, pairs, inner_marks]
    return _rows(draft, owners, nested), is_placed


def as_target_mark(mark: str, opens: bool, target: Conventions) -> str:
    """A quote, a bracket or a pause as the target's corpus writes it."""
    if folded(mark) == '"' and target.quotes:
        return target.quotes[0 if opens else 1]
    is_western_quote = folded(mark) in ('"', "'") and mark not in "「」『』《》〈〉"
    return mark if is_western_quote else target.typed(mark)


def _parts(piece: str, draft: Draft) -> list[Part]:
    if not draft.spans:
        return [piece]
    parts: list[Part] = []
    for text in SYMBOL.split(piece):
        span = draft.spans.get(text)
        parts += (span.parts or [span.text]) if span else [text]
    return parts


def _shares(draft: Draft, owners: list[int], ends: list[int]) -> np.ndarray:
    weights = attention_of(draft).astype(float)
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


def _sorted_out(draft: Draft, target: Conventions) -> tuple[list[TagPair], list[Code], list[Mark]]:
    """The pairs, outermost first; the tags whose partner is in another segment; and what has no partner."""
    segment = draft.prompt.segment
    elements: list[TagPair] = []
    halves, marks = [], []
    opened: list[int] = []
    for tag in segment.tags:
        if tag.role == Role.MARK:
            marks.append(Mark(tag.start, tag.parts, _starts_word(segment, tag.start), bool(opened)))
        elif not segment.start <= tag.partner <= segment.end:
            halves.append(tag)
        elif tag.role == Role.OPEN:
            opened.append(len(elements))
            elements.append(TagPair(tag.start, tag.partner, tag.parts, ()))
        else:
            number = opened.pop()
            elements[number] = elements[number]._replace(closing=tag.parts)
    for opener, closer in draft.prompt.hidden_marks:
        start, end = segment.start + opener, segment.start + closer + 1
        opening = as_target_mark(segment.text[opener], True, target)
        closing = as_target_mark(segment.text[closer], False, target)
        if opener < closer:
            elements.append(TagPair(start, end, (opening,), (closing,)))
        elif folded(opening) in "([" or _starts_word(segment, start):
            marks.append(Mark(end, (opening,), leads=True))
        else:
            marks.append(Mark(start, (closing,), leads=False))
    elements.sort(key=lambda element: (element.start, -element.end))
    return elements, halves, sorted(marks, key=lambda mark: mark.at)


def _starts_word(segment: Segment, at: int) -> bool:
    return not segment.text[: at - segment.start][-1:].strip()


def _cuts(halves: Sequence[Code], alignment: Alignment, segment: Segment) -> list[int]:
    """For each tag, how many target words come before it."""
    cuts = []
    for tag in halves:
        gains = alignment.of(segment.start, tag.start) - alignment.of(tag.start, segment.end)
        cuts.append(int(np.append(0, gains.cumsum()).argmax()))
    return sorted(cuts)


def _place_halves(halves: Sequence[Code], cuts: Sequence[int], words: int) -> Edges:
    edges = Edges()
    for tag, cut in zip(halves, cuts, strict=True):
        if cut == 0 or (tag.role == Role.OPEN and cut < words):
            edges.before[cut] += tag.parts
        else:
            edges.after[cut - 1] += tag.parts
    return edges


def _place_elements(
    elements: Sequence[TagPair],
    halves: Sequence[Code],
    cuts: Sequence[int],
    alignment: Alignment,
    segment: Segment,
    target: Conventions,
) -> tuple[Edges, bool]:
    """Each goes around a run of the words that its parent has and no sibling has taken."""
    edges = Edges()
    # Who has each word: an element's number, or at first a negative one for each stretch between two cuts.
    owner = -1 - np.searchsorted(cuts, np.arange(len(alignment.words)), "right")
    half_starts = [tag.start for tag in halves]
    around: list[tuple[int, int]] = []  # the end of each enclosing element, and the owner of its words
    prose = masked(segment.text, segment.spans, segment.start, filler="x")  # the ++ of C++ is no punctuation
    is_placed = True
    for number, element in enumerate(elements):
        while around and around[-1][0] < element.end:
            around.pop()
        parent = around[-1][1] if around else -1 - bisect_right(half_starts, element.start)
        free = owner == parent
        text = prose[element.start - segment.start : element.end - segment.start].strip()
        if isinstance(element.opening[0], str):  # a quote or a bracket, which is no part of what it holds
            text = text[1:-1].strip()
        shares = alignment.of(element.start, element.end)
        if free.any() and text:
            first, last = _best_words(element, text, free, alignment, target)
            owner[first : last + 1] = parent = number
            edges.before[first] += element.opening
            edges.after[last][:0] = element.closing
        else:
            edges.after[int(shares.argmax())][:0] = element.opening + element.closing
        if text and (not free.any() or shares.max() < _UNSEEN):
            is_placed = False
        around.append((element.end, parent))
    return edges, is_placed


def _best_words(
    element: TagPair, text: str, free: np.ndarray, alignment: Alignment, target: Conventions
) -> tuple[int, int]:
    words = alignment.words
    is_word = [any(map(str.isalnum, word)) for word in words]
    shares = alignment.of(element.start, element.end)
    if any(map(str.isalnum, text)):
        shares = np.where(is_word, shares, -0.01)  # punctuation looks anywhere
    first, last = best_run(np.where(free, shares - _BELONGS, _TAKEN))
    # A word with no source of its own, such as an article, looks at the noun after it.
    source = alignment.pieces(element.start, element.end)
    most = source.stop - source.start
    while last - first >= most and words[first].strip().lower() in target.function_words:
        first += 1

    def is_free_punctuation(word: int) -> bool:
        return 0 <= word < len(words) and bool(free[word]) and not is_word[word]

    starts_with_sign = not text[0].isalnum()
    while starts_with_sign and is_free_punctuation(first - 1) and (first == 1 or words[first - 1][0] == " "):
        first -= 1
    while not text[-1].isalnum() and is_free_punctuation(last + 1) and not words[last + 1][:1].isspace():
        last += 1
    return first, last


def _place_marks(marks: Sequence[Mark], alignment: Alignment, segment: Segment) -> tuple[Edges, Edges]:
    """Those outside the pairs around their word, and those inside. They keep their order."""
    places = []
    for mark in marks:
        start, end = (mark.at, mark.at + 1) if mark.leads else (mark.at - 1, mark.at)
        # A word's last piece alone draws the attention of the word after its translation.
        if not mark.leads and (before := _WORD_BEFORE.match(segment.text, 0, max(0, end - segment.start))):
            start = segment.start + before.start()
        places.append((int(alignment.of(start, end).argmax()), not mark.leads))
    outer, inner = Edges(), Edges()
    for mark, (word, trails) in zip(marks, sorted(places), strict=True):
        if trails:
            edges = inner if mark.is_enclosed and not outer.after[word] else outer
            edges.after[word] += mark.parts
        else:
            edges = inner if mark.is_enclosed or inner.before[word] else outer
            edges.before[word] += mark.parts
    return outer, inner


def _rows(draft: Draft, owners: list[int], nested: Sequence[Edges]) -> list[list[Part]]:
    """The outermost edges come first. A word's space stays outside them all."""
    rows = []
    started = -1  # the last word that has got its first letter
    for row, (piece, word) in enumerate(zip(draft.pieces, owners, strict=True)):
        is_last = owners[row + 1 : row + 2] != [word]
        text = piece.lstrip()
        parts: list[Part] = [piece.removesuffix(text)]
        if word > started and (text or is_last):
            parts += [part for edges in nested for part in edges.before[word]]
            started = word
        parts += _parts(text, draft)
        if is_last:
            parts += [part for edges in reversed(nested) for part in edges.after[word]]
        rows.append(parts)
    return rows
