"""Cleaning: the rules by which a pair is dropped, and a ledger of what became of every pair that was read.

The ledger's text waits on disk; memory holds 17 bytes a pair, or 25 if its targets are watched too.
"""

import marshal
import os
import unicodedata
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import IO, NamedTuple

import numpy as np

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.text import normalize
from nmt.text.languages import width

RATIO_EXEMPT_WIDTH = 80  # a glossary may well pair "UN" with its name in full
WIDTH_PER_WORD = 10
DEFAULT_HELD_OUT_SHARE = 0.05
DEFAULT_HELD_OUT_MOST = 1_000

_BLOCK_CHARS = 1 << 19
_SAMPLE_CHARS = 14_000_000

# A pair's normalised source and target, then the same as written, then its file and line.
Row = tuple[str, str, str, str, str, int]


class Outcome(IntEnum):
    TRAIN = 0
    VALID = 1
    TEST = 2
    EMPTY = 3
    TOO_LONG = 4
    LENGTH_RATIO = 5
    DUPLICATE = 6
    OVERLAP = 7
    GARBLED = 8
    JUNK = 9
    COPY = 10
    SWAPPED = 11
    WRONG_LANGUAGE = 12
    MISALIGNED = 13

    @property
    def label(self) -> str:
        return self.name.lower()


DROP_REASONS = {
    Outcome.EMPTY: "one side or both are blank",
    Outcome.TOO_LONG: "a side has more words than the limit",
    Outcome.LENGTH_RATIO: "one side is too many times as long as the other",
    Outcome.DUPLICATE: "the same pair came earlier",
    Outcome.OVERLAP: "the sentence is in a validation or test set",
    Outcome.GARBLED: "a side has been through a wrong encoding",
    Outcome.JUNK: "the sides are only numbers and addresses, or one is a filler",
    Outcome.COPY: "the sentence was left untranslated",
    Outcome.SWAPPED: "each side is in the other's language",
    Outcome.WRONG_LANGUAGE: "a side is in another language",
    Outcome.MISALIGNED: "the sides do not translate each other",
}


@dataclass(frozen=True)
class Limits:
    """Zero turns a limit off."""

    max_words: int = 250
    max_ratio: float = 4.0

    def judge(self, source: str, target: str) -> Outcome:
        """TRAIN, or the reason to drop a normalised pair."""
        if not source or not target:
            return Outcome.EMPTY
        shorter, longer = width(source), width(target)
        if shorter > longer:
            shorter, longer = longer, shorter
        if 0 < self.max_words < longer:
            # Text without spaces has few "words", so its width counts too.
            words = max(source.count(" ") + 1, target.count(" ") + 1, longer / WIDTH_PER_WORD)
            if words > self.max_words:
                return Outcome.TOO_LONG
        if longer > RATIO_EXEMPT_WIDTH and 0 < self.max_ratio * shorter < longer:
            return Outcome.LENGTH_RATIO
        return Outcome.TRAIN


class _Folding(dict[int, str]):
    """A table for `str.translate` that learns each character when it first comes."""

    def __missing__(self, code: int) -> str:
        letters = unicodedata.normalize("NFKD", chr(code)).upper().casefold()  # by way of I, Turkish ı is i
        if "GREEK" in unicodedata.name(letters[0], "") or chr(code) == "İ":
            letters = letters[0]  # a change of case drops their accents
        is_spelling = unicodedata.category(chr(code))[0] in "PZC" or chr(code) in "`´ʼ~～"
        self[code] = "" if is_spelling else letters
        return self[code]


_FOLDING = _Folding()
_ASCII_DROPPED = bytes(code for code in range(128) if not _FOLDING[code])


def sentence_key(text: str) -> int:
    """Equal for normalised sentences that differ only in case, punctuation, spacing or full-width forms."""
    if text.isascii():  # the same, far faster
        folded = text.encode().translate(None, _ASCII_DROPPED).lower().decode()
    else:
        folded = text.translate(_FOLDING)
    return hash(folded or text)


class _Block(NamedTuple):
    """Rows of one corpus that lie together in the spool."""

    corpus: int
    repeat: int
    rows: slice
    offset: int
    size: int  # in bytes
    chars: int  # of its normalised text


class Ledger:
    """`add` each corpus, then settle the outcomes that depend on other pairs, then go through the `blocks`."""

    def __init__(self, spool: IO[bytes], limits: Limits, both_sides: bool = False) -> None:
        """With `both_sides`, a target overlaps with the held-out sets as a source does."""
        self._spool = spool
        self._limits = limits
        self._blocks: list[_Block] = []
        self._outcomes = bytearray()
        self._corpora = 0
        # 64-bit hashes. They differ from process to process, so only their equality may matter.
        self._side_keys = [array("q") for _ in range(2 if both_sides else 1)]
        self._pair_keys = array("q")

    @property
    def outcomes(self) -> np.ndarray:
        return np.frombuffer(self._outcomes, np.uint8)

    def add(self, pairs: Iterable[Pair], repeat: int, inspect: Callable[[list[Row]], None]) -> int:
        """Take in a corpus and count it. Each pair is judged on its own, and `inspect` sees each block."""
        start = len(self._outcomes)
        rows: list[Row] = []
        chars = 0
        for written_source, written_target, origin, line, _, _ in pairs:
            source, target = normalize(written_source), normalize(written_target)
            if source == written_source and target == written_target:
                rows.append((source, target, source, target, origin, line))  # marshal stores each once
            else:
                rows.append((source, target, written_source, written_target, origin, line))
            chars += len(written_source) + len(written_target) + 1
            if chars > _BLOCK_CHARS:
                self._add_block(rows, repeat)
                inspect(rows)
                rows = []
                chars = 0
        self._add_block(rows, repeat)
        inspect(rows)
        self._corpora += 1
        return len(self._outcomes) - start

    def _add_block(self, rows: list[Row], repeat: int) -> None:
        judge = self._limits.judge
        numbers = slice(len(self._outcomes), len(self._outcomes) + len(rows))
        self._outcomes.extend([judge(row[0], row[1]) for row in rows])
        for side, keys in enumerate(self._side_keys):
            keys.extend([sentence_key(row[1] if side else row[0]) for row in rows])
        self._pair_keys.extend([hash(row[:2]) for row in rows])
        offset = self._spool.seek(0, os.SEEK_END)
        size = self._spool.write(marshal.dumps(rows))
        chars = sum([len(row[0]) + len(row[1]) for row in rows])
        self._blocks.append(_Block(self._corpora, repeat, numbers, offset, size, chars))

    def drop_duplicates(self) -> None:
        kept = self._kept()
        firsts = self._firsts(self._pair_keys)
        self.outcomes[kept] = Outcome.DUPLICATE
        self.outcomes[firsts] = Outcome.TRAIN

    def drop_overlap(self, held_out: Collection[int]) -> None:
        """Drop the training pairs that have a sentence with one of these keys."""
        if not held_out:
            return
        wanted = np.sort(np.fromiter(held_out, np.int64))
        for side_keys in self._side_keys:
            kept = self._kept()
            keys = np.asarray(side_keys)[kept]
            nearest = wanted[np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)]
            self.outcomes[kept[nearest == keys]] = Outcome.OVERLAP

    def keys_of(self, *outcomes: Outcome) -> list[int]:
        rows = np.flatnonzero(np.isin(self.outcomes, outcomes))
        return [key for keys in self._side_keys for key in np.asarray(keys)[rows].tolist()]

    def hold_out(
        self, valid_size: int | None, test_size: int | None, seed: int, among: int, like: Sequence["Ledger"]
    ) -> None:
        """Move random pairs with distinct sources, `among` the first so many, out of train.

        None asks for the default share. What the ledgers of `like` hold out is taken first, since it cannot be
        trained on anyway: one text in many languages would otherwise lose a share for each.
        """
        candidates = self._firsts(self._side_keys[0])
        candidates = candidates[candidates < among]
        default = min(int(len(candidates) * DEFAULT_HELD_OUT_SHARE), DEFAULT_HELD_OUT_MOST)
        valid, test = (default if size is None else size for size in (valid_size, test_size))
        if valid + test == 0 or len(candidates) == 0:
            return
        if valid + test >= len(candidates):
            raise NmtError(
                f"Holding out {valid:,} validation and {test:,} test pairs would leave nothing to train on: "
                f"the cleaned corpus has {len(candidates):,} different source sentences.",
                "Lower `valid_size` or `test_size`.",
            )
        # From opposite ends, so that resizing one split leaves the other as it was.
        np.random.default_rng(seed).shuffle(candidates)
        if like:
            in_valid = self._is_among(candidates, like, Outcome.VALID)
            in_test = self._is_among(candidates, like, Outcome.TEST)
            candidates = candidates[np.argsort(in_test.astype(int) - in_valid, kind="stable")]
        self.outcomes[candidates[:valid]] = Outcome.VALID
        self.outcomes[candidates[len(candidates) - test :]] = Outcome.TEST

    def _is_among(self, rows: np.ndarray, others: Sequence["Ledger"], outcome: Outcome) -> np.ndarray:
        theirs = np.array([key for other in others for key in other.keys_of(outcome)], np.int64)
        return np.any([np.isin(np.asarray(keys)[rows], theirs) for keys in self._side_keys], axis=0)

    def counts(self) -> dict[Outcome, int]:
        return {outcome: self._outcomes.count(outcome) for outcome in Outcome}

    def blocks(self) -> Iterator[tuple[list[Row], bytearray, int]]:
        """Rows in input order, their outcomes, and how many times their corpus is repeated."""
        for block in self._blocks:
            yield self._load(block), self._outcomes[block.rows], block.repeat

    def kept_blocks(self, corpus: int | None = None) -> Iterator[tuple[np.ndarray, list[str], list[str]]]:
        """The numbers, sources and targets of the training rows of the corpus with this number, or of all."""
        for block in self._blocks_of(corpus):
            rows, kept = self._load(block), np.flatnonzero(self.outcomes[block.rows] == Outcome.TRAIN)
            if places := kept.tolist():
                yield block.rows.start + kept, [rows[at][0] for at in places], [rows[at][1] for at in places]

    def count_kept(self, corpus: int) -> int:
        return sum(self._outcomes[block.rows].count(Outcome.TRAIN) for block in self._blocks_of(corpus))

    def sample(self, corpus: int | None = None) -> tuple[list[str], list[str]]:
        """The sources and the targets of those training rows; if they are many, of a fixed random share."""
        share = _SAMPLE_CHARS / max(sum(block.chars for block in self._blocks_of(corpus)), 1)
        random = np.random.default_rng(0)
        sample: tuple[list[str], list[str]] = [], []
        for rows, sources, targets in self.kept_blocks(corpus):
            for place in np.flatnonzero(random.random(len(rows)) < share).tolist():
                sample[0].append(sources[place])
                sample[1].append(targets[place])
        return sample

    def row_of_last_corpus(self, number: int) -> Row:
        rows = (row for block in self._blocks_of(self._corpora - 1) for row in self._load(block))
        return next(islice(rows, number, None))

    def _blocks_of(self, corpus: int | None) -> list[_Block]:
        return [block for block in self._blocks if corpus in (None, block.corpus)]

    def _load(self, block: _Block) -> list[Row]:
        self._spool.seek(block.offset)
        return marshal.loads(self._spool.read(block.size))

    def _kept(self) -> np.ndarray:
        return np.flatnonzero(self.outcomes == Outcome.TRAIN)

    def _firsts(self, keys: "array[int]") -> np.ndarray:
        """The first training row with each key, in input order."""
        kept = self._kept()
        _, first = np.unique(np.asarray(keys)[kept], return_index=True)
        return kept[np.sort(first)]
