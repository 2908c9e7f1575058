"""Queues requests, and translates those that wait at the same time as one batch."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from fastapi import HTTPException

from nmt.formats.documents.units import Unit
from nmt.serving.models import ServedModel
from nmt.translation.results import Rendering

SHORT_BYTES = 500  # a longer request has another lane, so that short ones do not wait for it
BATCH_CHARS = 10_000
MOST_REQUESTS, MOST_HELD_BYTES = 256, 1 << 19  # in hand, in each lane

Result = TypeVar("Result")


class Task(NamedTuple):
    """What the requests of one batch have in common."""

    model: ServedModel
    n_best: int = 1
    attention: bool = False


class _Job(NamedTuple):
    task: Task
    units: Sequence[Unit]
    chars: int
    result: Future[list[list[Rendering]]]  # never marked as running, so that it can be cancelled at any time


class Batcher:
    """Sends short requests down one lane and long ones down another, and refuses those that find no room."""

    def __init__(self, threads: int) -> None:
        half = max(1, threads // 2)
        self._short, self._long = Lane(half), Lane(half)

    @contextmanager
    def admitted(self, texts: Sequence[str]) -> Iterator["Lane"]:
        """Hold a place in a lane until the request is answered. Call this only from the event loop."""
        size = sum(len(text.encode()) + 1 for text in texts)
        lane = self._long if size > SHORT_BYTES else self._short
        if len(lane.held) >= MOST_REQUESTS or sum(lane.held) + size > MOST_HELD_BYTES:
            raise HTTPException(429, "too many requests are waiting. Try again.", {"Retry-After": "1"})
        lane.held.append(size)
        try:
            yield lane
        finally:
            lane.held.remove(size)


class Lane:
    """A queue with its own threads. It never waits to fill a batch, but takes what came during the last one."""

    def __init__(self, threads: int) -> None:
        self.held: list[int] = []  # the size of each request in hand
        self._waiting: list[_Job] = []
        self._lock = threading.Lock()
        self._workers = ThreadPoolExecutor(threads, "nmt-serve")

    async def prepare(self, work: Callable[[], Result]) -> Result:
        """Do work that comes before translation, in a thread if it may be long."""
        if max(self.held) <= SHORT_BYTES:  # at once, so that the request can join the next batch
            return work()
        return await asyncio.wrap_future(self._workers.submit(work))

    async def translate(self, task: Task, units: Sequence[Unit]) -> list[list[Rendering]]:
        """Queue the units, and wait for each one's translations."""
        job = _Job(task, units, sum(len(str(unit)) + 1 for unit in units), Future())
        with self._lock:
            self._waiting.append(job)
        self._workers.submit(self._run_next)
        return await asyncio.wrap_future(job.result)

    def _run_next(self) -> None:
        """Translate the oldest job, with as many others of the same task as fit in a batch."""
        batch: list[_Job] = []
        room = BATCH_CHARS
        with self._lock:
            wanted = [job for job in self._waiting if not job.result.cancelled()]
            self._waiting = []
            for job in wanted:
                if not batch or (job.task == batch[0].task and job.chars <= room):
                    batch.append(job)
                    room -= job.chars
                else:
                    self._waiting.append(job)
        if batch:
            _run(batch)


def _run(batch: Sequence[_Job]) -> None:
    """Translate a batch, and hand each job its results or its error."""

    def stop_if_abandoned(_: float) -> None:
        if all(job.result.cancelled() for job in batch):
            raise CancelledError

    model, n_best, attention = batch[0].task
    units = [unit for job in batch for unit in job.units]
    try:
        found = iter(model.translate(units, n_best, attention, stop_if_abandoned))
    except CancelledError:
        return
    except Exception as error:
        if len(batch) > 1:  # one request's fault must not fail its neighbours
            for job in batch:
                _run([job])
        else:
            with suppress(InvalidStateError):
                batch[0].result.set_exception(error)
        return
    for job in batch:
        with suppress(InvalidStateError):  # its client has gone
            job.result.set_result(list(islice(found, len(job.units))))
