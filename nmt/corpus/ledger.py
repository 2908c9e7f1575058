"""Every pair that was read, and its fate. The text waits on disk; memory holds 17 bytes a pair."""

import marshal
from array import array
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from nmt.corpus.cleaning import Fate, Limits
from nmt.corpus.sources import Pair
from nmt.errors import NmtError
from nmt.text import normalize

DEFAULT_HELD_OUT_SHARE = 0.05
DEFAULT_HELD_OUT_MOST = 1_000

_BLOCK_CHARS = 1 << 19

# A pair's normalised source and target, then the same as written, then its file and line.
Row = tuple[str, str, str, str, str, int]


class Ledger:
    """`add` each corpus, then settle the fates that depend on other pairs, then go through the `blocks`."""

    def __init__(self, spool: IO[bytes], limits: Limits) -> None:
        self._spool = spool
        self._limits = limits
        self._blocks: list[tuple[int, int]] = []  # size in bytes, times to repeat
        self._fates = bytearray()
        # 64-bit hashes. They differ from process to process, so only their equality may matter.
        self._source_keys = array("q")
        self._pair_keys = array("q")

    @property
    def fates(self) -> np.ndarray:
        return np.frombuffer(self._fates, np.uint8)

    def add(self, pairs: Iterable[Pair], repeat: int) -> int:
        """Take in a corpus, judging each pair on its own. Returns the number of pairs."""
        before = len(self._fates)
        rows: list[Row] = []
        chars = 0
        for written_source, written_target, origin, line in pairs:
            source, target = normalize(written_source), normalize(written_target)
            if source == written_source and target == written_target:
                rows.append((source, target, source, target, origin, line))  # marshal stores each once
            else:
                rows.append((source, target, written_source, written_target, origin, line))
            chars += len(written_source) + len(written_target) + 1
            if chars > _BLOCK_CHARS:
                self._add_block(rows, repeat)
                rows, chars = [], 0
        self._add_block(rows, repeat)
        return len(self._fates) - before

    def _add_block(self, rows: list[Row], repeat: int) -> None:
        judge = self._limits.judge
        self._fates.extend([judge(row[0], row[1]) for row in rows])
        self._source_keys.extend([hash(row[0]) for row in rows])
        self._pair_keys.extend([hash(row[:2]) for row in rows])
        self._blocks.append((self._spool.write(marshal.dumps(rows)), repeat))

    def drop_duplicates(self) -> None:
        kept = self._kept()
        firsts = self._firsts(self._pair_keys)
        self.fates[kept] = Fate.DUPLICATE
        self.fates[firsts] = Fate.TRAIN

    def drop_overlap(self, sources: Iterable[str]) -> None:
        """Drop the training pairs whose source is among these normalised sentences."""
        self._drop_sources(np.fromiter(map(hash, sources), np.int64))

    def hold_out(self, valid_size: int | None, test_size: int | None, seed: int) -> None:
        """Move random pairs with distinct sources out of train. None asks for the default share."""
        candidates = self._firsts(self._source_keys)
        default = min(int(len(candidates) * DEFAULT_HELD_OUT_SHARE), DEFAULT_HELD_OUT_MOST)
        valid, test = (default if size is None else size for size in (valid_size, test_size))
        if valid + test == 0 or len(candidates) == 0:
            return
        if valid + test >= len(candidates):
            raise NmtError(
                f"Holding out {valid:,} validation and {test:,} test pairs would leave nothing to train on: "
                f"the cleaned corpus has {len(candidates):,} different source sentences. "
                "Lower --valid-size or --test-size."
            )
        # From opposite ends, so that resizing one split leaves the other as it was.
        np.random.default_rng(seed).shuffle(candidates)
        valid_rows, test_rows = candidates[:valid], candidates[len(candidates) - test :]
        self.fates[valid_rows] = Fate.VALID
        self.fates[test_rows] = Fate.TEST
        self._drop_sources(np.asarray(self._source_keys)[np.concatenate([valid_rows, test_rows])])

    def counts(self) -> dict[Fate, int]:
        return {fate: self._fates.count(fate) for fate in Fate}

    def blocks(self) -> Iterator[tuple[list[Row], bytearray, int]]:
        """Rows in input order, their fates, and how many times their corpus is repeated."""
        self._spool.seek(0)
        start = 0
        for size, repeat in self._blocks:
            rows = marshal.loads(self._spool.read(size))
            yield rows, self._fates[start : start + len(rows)], repeat
            start += len(rows)

    def _kept(self) -> np.ndarray:
        return np.flatnonzero(self.fates == Fate.TRAIN)

    def _firsts(self, keys: "array[int]") -> np.ndarray:
        """The first training row with each key, in input order."""
        kept = self._kept()
        _, first = np.unique(np.asarray(keys)[kept], return_index=True)
        return kept[np.sort(first)]

    def _drop_sources(self, keys: np.ndarray) -> None:
        if len(keys) == 0:
            return
        kept, keys = self._kept(), np.sort(keys)
        sources = np.asarray(self._source_keys)[kept]
        nearest = keys[np.searchsorted(keys, sources).clip(max=len(keys) - 1)]
        self.fates[kept[nearest == sources]] = Fate.OVERLAP
