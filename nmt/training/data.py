"""From the prepared corpus to the work of each step."""

import queue
import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

import numpy as np
import torch

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import EncodedPairs, PreparedCorpus
from nmt.corpus.tokenizer import EOS
from nmt.errors import NmtError
from nmt.model.loss import Softmax
from nmt.model.noise import Noise
from nmt.model.seq2seq import Batch
from nmt.training.batches import EpochPlan, plan_epoch, usable_pairs
from nmt.training.softmax import SoftmaxChooser

STEPS_AHEAD = 4
_IDS_AT_ONCE = 1 << 18


class Place(NamedTuple):
    epoch: int = 0
    batch: int = 0  # the next one
    batches: int = 1  # in this epoch

    @property
    def epochs_done(self) -> float:
        return self.epoch + self.batch / self.batches


class Piece(NamedTuple):
    """One forward and backward pass."""

    batch: Batch
    softmax: Softmax
    noise: Noise
    counts: bool  # False for the filler that keeps a rank in step at an epoch's end


@dataclass(frozen=True)
class StepWork:
    pieces: list[Piece]  # this rank's
    tokens: int  # real target tokens, over all ranks
    sentences: int
    after: Place


class TrainingData:
    def __init__(self, corpus: PreparedCorpus, config: TrainingConfig) -> None:
        self.corpus, self.config = corpus, config
        self.pairs = corpus.encoded("train")
        sources, targets = self.pairs.source.lengths, self.pairs.target.lengths
        self.usable = usable_pairs(sources, targets, config.max_length)
        if not len(self.usable):
            raise NmtError(f"training.max_length: every pair is longer than {config.max_length} pieces.")
        self.longest_source = int(sources[self.usable].max())
        self.length_ratio = float(targets[self.usable].sum() / sources[self.usable].sum())
        self.epoch = lru_cache(maxsize=1)(self._make_epoch)

    @cached_property
    def piece_counts(self) -> np.ndarray:
        """How often each piece is a target."""
        ids, counts = self.pairs.target.ids, np.zeros(len(self.corpus.tokenizer.target), dtype=np.int64)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            counts += np.bincount(ids[start : start + _IDS_AT_ONCE], minlength=len(counts))
        counts[EOS] = len(self.pairs)
        return counts

    def steps(
        self, place: Place, chooser: SoftmaxChooser, rank: int, ranks: int
    ) -> Generator[StepWork, None, None]:
        """Endless. A step takes the next `ranks * accumulate` batches, so those two can be traded freely."""
        epoch, first = place.epoch, place.batch
        first = first * len(self.epoch(epoch)[1]) // place.batches  # moves only if the batch size was changed
        width = ranks * self.config.accumulate
        while True:
            pairs, plan = self.epoch(epoch)
            for start in range(first, len(plan), width):
                numbers = range(start, min(start + width, len(plan)))
                mine = numbers[rank::ranks]
                pieces = [self.piece(epoch, n, chooser, counts=bool(mine)) for n in mine or numbers[:1]]
                members = np.concatenate([plan[number] for number in numbers])
                tokens = (pairs.target.offsets[members + 1] - pairs.target.offsets[members] + 1).sum()
                after = (
                    Place(epoch, numbers.stop, len(plan)) if numbers.stop < len(plan) else Place(epoch + 1)
                )
                yield StepWork(pieces, int(tokens), len(members), after)
            epoch, first = epoch + 1, 0

    def piece(self, epoch: int, number: int, chooser: SoftmaxChooser, counts: bool = True) -> Piece:
        pairs, plan = self.epoch(epoch)
        members = plan[number].tolist()
        batch = Batch.of([pairs.source[i] for i in members], [pairs.target[i] for i in members])
        # Seeded by the batch's place, so a resumed run and any rank draw what an unbroken single process would.
        noise = Noise((self.config.seed, epoch, number))
        return Piece(batch, chooser.choose(batch.target, noise), noise, counts)

    def batches_in_plain_epoch(self) -> int:
        """Without subword sampling, which makes the count differ from epoch to epoch."""
        return len(
            plan_epoch(self.pairs.source.lengths, self.pairs.target.lengths, self.usable, self.config, 0)
        )

    def largest_batches(self, epoch: int) -> set[int]:
        """Those that need the most memory: by tokens, and by attention weights."""
        pairs, plan = self.epoch(epoch)
        by_start = plan.bounds[:, 0].argsort()
        starts, stops = plan.bounds[by_start].T
        source, target = (
            np.maximum.reduceat(side.lengths[plan.pairs], starts) for side in (pairs.source, pairs.target)
        )
        return {
            int(by_start[((stops - starts) * size).argmax()]) for size in (source + target, source * target)
        }

    def _make_epoch(self, epoch: int) -> tuple[EncodedPairs, EpochPlan]:
        pairs = self.pairs
        if self.config.subword_sampling:
            seed = int(np.random.default_rng([self.config.seed, epoch, 1]).integers(1 << 62))
            # The arrays stay mapped after their files are gone, so a killed run leaves nothing behind.
            try:
                with TemporaryDirectory(prefix="nmt-", ignore_cleanup_errors=True) as scratch:
                    pairs = self.corpus.resampled_train(
                        seed, self.config.subword_sampling, Path(scratch), self.config.samples_targets
                    )
            except OSError as error:
                raise NmtError(
                    f"subword sampling needs room in {gettempdir()}: {error}. Set TMPDIR."
                ) from None
        return pairs, plan_epoch(pairs.source.lengths, pairs.target.lengths, self.usable, self.config, epoch)


def made_ahead(steps: Iterator[StepWork], pin: bool) -> Generator[StepWork, None, None]:
    """The same steps, made by a thread while the GPU works; in pinned memory, their copy does not block."""
    ready: queue.Queue[StepWork | Exception] = queue.Queue(STEPS_AHEAD)
    closed = threading.Event()

    def produce() -> None:
        try:
            while not closed.is_set():
                work = next(steps)
                if pin:
                    work.pieces[:] = map(_pinned, work.pieces)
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


def _pinned(piece: Piece) -> Piece:
    batch, softmax = (map(torch.Tensor.pin_memory, parts) for parts in (piece.batch, piece.softmax))
    return piece._replace(batch=Batch(*batch), softmax=Softmax(*softmax))
