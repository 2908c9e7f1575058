"""Runs of items: portions of work whose memory is bounded, and the best stretch of a sequence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")


def chunks(items: Iterable[T], most: int, size_of: Callable[[T], int], full: int) -> Iterator[list[T]]:
    """Runs of items, in order. One ends at `most` items, or once their sizes add up to `full`."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if len(chunk) == most or size >= full:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Ahead(Generic[T]):
    """Items that may be made one at a time, before they are needed."""

    def __init__(self, items: Iterable[T]) -> None:
        self._rest = iter(items)
        self._made: list[T] = []

    def make_one(self) -> bool:
        """Says whether there was one left to make."""
        before = len(self._made)
        self._made += islice(self._rest, 1)
        return len(self._made) > before

    def all(self) -> list[T]:
        self._made += self._rest
        return self._made


def batches_by_length(lengths: Sequence[int], most: int, positions: int) -> Iterator[list[int]]:
    """Indices, in batches of at most `most` items and `positions` padded positions.

    The longest go first, so that workers end together.
    """
    order, start = np.argsort(np.negative(lengths), kind="stable").tolist(), 0
    while start < len(order):
        size = max(1, min(most, positions // lengths[order[start]]))
        yield order[start : start + size]
        start += size


def best_run(gains: np.ndarray) -> tuple[int, int]:
    """The first and last place of the run with the largest sum."""
    sums = np.concatenate([[0], gains.cumsum(dtype=float)])
    last = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax())
    return int(sums[: last + 1].argmin()), last


def usable_cores() -> int:
    """By the process's affinity and a container's CPU quota."""
    from loky import cpu_count

    return cpu_count()
