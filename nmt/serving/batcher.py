"""Requests that wait at the same time are translated as one batch."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

from nmt.serving.models import ServedModel
from nmt.translation.results import Translation

SHORT_CHARS = 1000  # a longer request has a lane of its own, so that it never holds up a short one
BATCH_CHARS = 10_000
MOST_WAITING, MOST_WAITING_CHARS = 256, 500_000  # in each lane


class QueueFullError(Exception):
    pass


class Task(NamedTuple):
    """What the requests of one batch have in common."""

    model: ServedModel
    n_best: int = 1
    attention: bool = False


class _Job(NamedTuple):
    task: Task
    lines: Sequence[str]
    chars: int
    result: Future[list[Translation]]


class Batcher:
    def __init__(self, threads: int) -> None:
        self._short, self._long = (_Lane(max(1, threads // 2)) for _ in range(2))

    async def translate(self, task: Task, lines: Sequence[str]) -> list[Translation]:
        job = _Job(task, lines, len(lines) + sum(map(len, lines)), Future())
        job.result.set_running_or_notify_cancel()  # from here on it cannot be cancelled under a worker
        (self._short if job.chars <= SHORT_CHARS else self._long).add(job)
        return await asyncio.wrap_future(job.result)


class _Lane:
    """First come, first served. Nothing waits for company: a batch is what gathered during the one before."""

    def __init__(self, threads: int) -> None:
        self._waiting: list[_Job] = []
        self._lock, self._workers = threading.Lock(), ThreadPoolExecutor(threads, "nmt-serve")

    def add(self, job: _Job) -> None:
        with self._lock:
            chars = job.chars + sum(other.chars for other in self._waiting)
            if len(self._waiting) >= MOST_WAITING or chars > MOST_WAITING_CHARS:
                raise QueueFullError
            self._waiting.append(job)
        self._workers.submit(self._run_next)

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
