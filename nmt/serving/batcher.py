"""Requests that wait at the same time are translated as one batch."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from nmt.formats.units import Unit
from nmt.serving.models import ServedModel
from nmt.translation.results import Rendering

SHORT_BYTES = 500  # a longer request has another lane, so that short ones do not wait for it
BATCH_CHARS = 10_000
MOST_REQUESTS, MOST_HELD_BYTES = 256, 1 << 19  # in hand, in each lane

Result = TypeVar("Result")


class QueueFullError(Exception):
    pass


class Task(NamedTuple):
    """What the requests of one batch have in common."""

    model: ServedModel
    n_best: int = 1
    attention: bool = False


class _Job(NamedTuple):
    task: Task
    lines: Sequence[Unit]
    chars: int
    result: Future[list[list[Rendering]]]


class Batcher:
    def __init__(self, threads: int) -> None:
        self._lanes = [Lane(max(1, threads // 2)) for _ in ("short", "long")]

    @contextmanager
    def admitted(self, texts: Sequence[str]) -> Iterator["Lane"]:
        """A place in the queue, for as long as the request is in hand. Only the event loop may ask."""
        size = sum(len(text.encode()) + 1 for text in texts)
        lane = self._lanes[size > SHORT_BYTES]
        if len(lane.held) >= MOST_REQUESTS or sum(lane.held) + size > MOST_HELD_BYTES:
            raise QueueFullError
        lane.held.append(size)
        try:
            yield lane
        finally:
            lane.held.remove(size)


class Lane:
    """First come, first served. Nothing waits for company: a batch is what gathered during the one before."""

    def __init__(self, threads: int) -> None:
        self.held: list[int] = []  # the size of each request in hand
        self._waiting: list[_Job] = []
        self._lock, self._workers = threading.Lock(), ThreadPoolExecutor(threads, "nmt-serve")

    async def prepare(self, work: Callable[[], Result]) -> Result:
        """A short request's is done at once, so that it can join the next batch."""
        return (
            work() if max(self.held) <= SHORT_BYTES else await asyncio.wrap_future(self._workers.submit(work))
        )

    async def translate(self, task: Task, lines: Sequence[Unit]) -> list[list[Rendering]]:
        job = _Job(task, lines, len(lines) + sum(len(str(unit)) for unit in lines), Future())
        job.result.set_running_or_notify_cancel()  # so that it cannot be cancelled under a worker
        with self._lock:
            self._waiting.append(job)
        self._workers.submit(self._run_next)
        return await asyncio.wrap_future(job.result)

    def _run_next(self) -> None:
        batch: list[_Job] = []
        with self._lock:
            left, room = [], BATCH_CHARS
            for job in self._waiting:
                if not batch or (job.task == batch[0].task and job.chars <= room):
                    batch.append(job)
                    room -= job.chars
                else:
                    left.append(job)
            self._waiting = left
        if batch:
            _run(batch)


def _run(batch: Sequence[_Job]) -> None:
    model, n_best, attention = batch[0].task
    try:
        found = iter(
            model.translate(list(chain.from_iterable(job.lines for job in batch)), n_best, attention)
        )
    except Exception as error:
        if len(batch) == 1:
            batch[0].result.set_exception(error)
        else:  # one request's fault must not fail its neighbours
            for job in batch:
                _run([job])
    else:
        for job in batch:
            job.result.set_result(list(islice(found, len(job.lines))))
