"""Target text that a model reads among its source's pieces: a glossary's term, or a near match's translation.

A dog runs.  ->  A TERM dog MEANS Hund END runs . MATCH Eine Katze rennt .
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmt.tokenizer.vocabulary import Vocabulary

# Bytes that normalised text never holds. Stored models have learnt them.
_MATCH, _TERM, _MEANS, _END = "\x1c\x1d\x1e\x1f"


class Hint(NamedTuple):
    at: int  # how many source pieces come before it
    ids: list[int]
    owner: int = -1  # the source piece that attention to it counts for, if any


def term_hints(vocabulary: Vocabulary, first: int, last: int, term: str) -> list[Hint]:
    """For the source pieces from `first` to `last` (Dinu et al. 2019)."""
    opening, means, end = (_mark(vocabulary, mark) for mark in (_TERM, _MEANS, _END))
    return [Hint(first, [opening], first), Hint(last + 1, [means, *vocabulary.encode(term), end], last)]


def match_hint(vocabulary: Vocabulary, source: Sequence[int], translation: Sequence[int]) -> Hint:
    """The translation of a similar source (Bulté and Tezcan 2019)."""
    return Hint(len(source), [_mark(vocabulary, _MATCH), *translation])


def with_hints(source: Sequence[int], hints: Iterable[Hint]) -> tuple[list[int], list[int]]:
    """The ids to read, and the owner of each. The hints are in order."""
    ids: list[int] = []
    owners: list[int] = []
    done = 0
    for hint in [*hints, Hint(len(source), [])]:
        ids += [*source[done : hint.at], *hint.ids]
        owners += [*range(done, hint.at), *[hint.owner] * len(hint.ids)]
        done = hint.at
    return ids, owners


def _mark(vocabulary: Vocabulary, mark: str) -> int:
    return vocabulary.byte_ids[ord(mark)]
