"""Putting inline tags back around the words that translate what they held."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nmt.batching import best_run
from nmt.text.conventions import Conventions
from nmt.text.spans import Element
from nmt.text.words import group_words

_BELONGS = 0.4  # of a word's attention
_FUNCTION_WORDS = 50
_TAKEN = -1e6


class Block(NamedTuple):
    """A segment's attention, and its place in that of its line."""

    row: int
    column: int
    weights: np.ndarray


def with_tags(
    target: list[str],
    blocks: Sequence[Block],
    ends: Sequence[int],
    line: str,
    elements: Sequence[Element],
    conventions: Conventions,
) -> list[str]:
    """The target's pieces, with well-nested tags whatever the attention.

    `ends` says where in the `line` each source piece ends.
    """
    words: list[str] = []
    owners: list[int] = []
    cells = []
    for block in blocks:
        own_words, own = group_words(target[block.row : block.row + len(block.weights)])
        i, j = np.nonzero(block.weights > 0.01)
        pieces_in_word = np.bincount(own)[own]
        shares = block.weights[i, j] / block.weights.sum(axis=1)[i] / pieces_in_word[i]
        cells.append((len(words) + np.array(own)[i], block.column + j, shares))
        owners += [len(words) + word for word in own]
        words += own_words
    owner, column, share = map(np.concatenate, zip(*cells, strict=True))
    commonest = {word.lower() for word in conventions.words[:_FUNCTION_WORDS]}
    is_word = [any(map(str.isalnum, word)) for word in words]

    innermost, before, after = np.full(len(words), -1), [""] * len(words), [""] * len(words)
    empty = [""] * (len(elements) + 1)  # what found no free word inside each element; last, outside all
    homes: list[int] = []  # each element's number, or for an empty one its parent's
    placed = []
    for number, element in enumerate(elements):
        parent = homes[element.parent] if element.parent >= 0 else -1
        if not (free := innermost == parent).any():
            empty[parent] += element.opening + element.closing
            homes.append(parent)
            continue
        text = line[element.start : element.end].strip()
        inside = range(bisect_right(ends, element.start), bisect_left(ends, element.end) + 1)
        held = (column >= inside.start) & (column < inside.stop)
        shares = np.bincount(owner[held], share[held], len(words))
        if any(map(str.isalnum, text)):
            shares = np.where(is_word, shares, -0.01)  # punctuation looks anywhere
        first, last = best_run(np.where(free, shares - _BELONGS, _TAKEN))
        # A word with no source of its own, such as an article, looks at the noun after it.
        while last - first >= len(inside) and words[first].strip().lower() in commonest:
            first += 1
        while (
            not text[:1].isalnum()
            and first > 0
            and free[first - 1]
            and not is_word[first - 1]
            and (words[first - 1][:1] == " " or first == 1)
        ):
            first -= 1
        while (
            not text[-1:].isalnum()
            and last + 1 < len(words)
            and free[last + 1]
            and not is_word[last + 1]
            and not words[last + 1][:1].isspace()
        ):
            last += 1
        if element.start == 0 and element.end == len(line) and free.all():
            first, last = 0, len(words) - 1
        innermost[first : last + 1] = number
        homes.append(number)
        placed.append((number, first, last))
    for number, first, last in placed:
        before[first] += elements[number].opening + empty[number]
        after[last] = elements[number].closing + after[last]
    after[-1] += empty[-1]

    pieces, starts = list(target), np.searchsorted(owners, np.arange(len(words) + 1)).tolist()
    for word, (start, stop) in enumerate(pairwise(starts)):
        first = next((at for at in range(start, stop) if target[at].strip()), start)
        text = target[first].lstrip()
        pieces[first] = target[first].removesuffix(text) + before[word] + text
        pieces[stop - 1] += after[word]
    return pieces
