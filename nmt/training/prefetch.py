"""Making steps in a thread while a GPU works."""

import queue
import threading
from collections.abc import Generator, Iterator

import torch

from nmt.model.loss import Softmax
from nmt.model.seq2seq import Batch
from nmt.training.data import MicroBatch, StepBatches

STEPS_AHEAD = 4


def prefetch(steps: Iterator[StepBatches], device: torch.device) -> Generator[StepBatches, None, None]:
    """The same steps. For CUDA they are in pinned memory, from which a copy does not block."""
    ready: queue.Queue[StepBatches | Exception] = queue.Queue(STEPS_AHEAD)
    closed = threading.Event()

    def produce() -> None:
        try:
            while not closed.is_set():
                work = next(steps)
                if device.type == "cuda":
                    with torch.cuda.device(device):  # a new thread starts on card 0
                        work.micro_batches[:] = map(_pinned, work.micro_batches)
                ready.put(work)
        except Exception as error:
            ready.put(error)

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        while not isinstance(work := ready.get(), Exception):
            yield work
        raise work
    finally:
        closed.set()
        while not ready.empty():
            ready.get()
        producer.join()


def _pinned(micro_batch: MicroBatch) -> MicroBatch:
    batch = Batch(*(part.pin_memory() for part in micro_batch.batch))
    softmax = Softmax(*(part.pin_memory() for part in micro_batch.softmax))
    return micro_batch._replace(batch=batch, softmax=softmax)
