"""Making steps in a thread while a GPU works."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

from nmt.model.loss import Softmax
from nmt.model.seq2seq import Batch
from nmt.training.data import MicroBatch, StepBatches

STEPS_AHEAD = 4


def prefetch(steps: Iterator[StepBatches], device: torch.device) -> Generator[StepBatches, None, None]:
    """The same steps. For CUDA they are in pinned memory, from which a copy does not block."""

    def make() -> StepBatches:
        work = next(steps)
        if device.type == "cuda":
            with torch.cuda.device(device):  # a new thread starts on card 0
                work.micro_batches[:] = map(_pinned, work.micro_batches)
        return work

    with ThreadPoolExecutor(max_workers=1) as thread:
        ahead = deque(thread.submit(make) for _ in range(STEPS_AHEAD))
        while True:
            ahead.append(thread.submit(make))
            yield ahead.popleft().result()


def _pinned(micro_batch: MicroBatch) -> MicroBatch:
    batch = Batch(*(part.pin_memory() for part in micro_batch.batch))
    softmax = Softmax(*(part.pin_memory() for part in micro_batch.softmax))
    return micro_batch._replace(batch=batch, softmax=softmax)
