"""The queue, with a model that works only when it is let."""

import asyncio
import threading

import pytest
from fastapi import HTTPException

from nmt import NmtError
from nmt.serving.batcher import MOST_REQUESTS, Batcher, Task


class HeldModel:
    def __init__(self):
        self.batches, self.holding, self.released = [], threading.Event(), threading.Event()

    def translate(self, lines, n_best, attention, advance):
        self.batches.append(lines)
        if lines[0].startswith("hold"):
            self.holding.set()
            assert self.released.wait(60)
        if "bad" in lines:
            raise NmtError("bad")
        return [line.upper() * n_best for line in lines]


def behind(first, jobs):
    """Queue `jobs` while `first` is being translated, and give the batches and the results."""
    model, batcher = HeldModel(), Batcher(2)

    async def ask(task, lines):
        with batcher.admitted(lines) as lane:
            return await lane.translate(task, lines)

    async def run():
        held = asyncio.create_task(ask(Task(model), [first]))
        await asyncio.to_thread(model.holding.wait)
        waiting = [asyncio.create_task(ask(Task(model, n_best), lines)) for n_best, lines in jobs]
        await asyncio.wait(waiting, timeout=0.01 if first == "hold" else 30)
        early = all(task.done() for task in waiting)
        model.released.set()
        await held
        return await asyncio.gather(*waiting, return_exceptions=True), early

    return *asyncio.run(run()), model.batches[1:]


def test_what_waits_together_is_one_batch():
    results, _, batches = behind("hold", [(1, ["a", "b"]), (2, ["c"]), (1, ["d"])])
    assert results == [["A", "B"], ["CC"], ["D"]] and batches == [["a", "b", "d"], ["c"]]


def test_a_short_request_passes_a_long_one():
    results, early, _ = behind("hold" * 1000, [(1, ["a"])])
    assert results == [["A"]] and early


def test_a_fault_stays_with_its_request():
    (good, bad), *_ = behind("hold", [(1, ["a"]), (1, ["bad"])])
    assert good == ["A"] and isinstance(bad, NmtError)


@pytest.mark.parametrize("extra", [0, 3])
def test_a_full_queue_refuses(extra):
    results, *_ = behind("hold", [(1, ["a"])] * ((MOST_REQUESTS - 1) + extra))
    assert [type(each) for each in results] == [list] * (MOST_REQUESTS - 1) + [HTTPException] * extra
