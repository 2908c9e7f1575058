"""From the prepared corpus to each step's batches: a pure function of the lengths, the seed and the epoch."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.dropout import DropoutRng
from nmt.model.loss import Softmax
from nmt.model.output import OutputLayer
from nmt.model.seq2seq import Batch
from nmt.text.conventions import Conventions
from nmt.text.learning import learn_conventions
from nmt.tokenizer import EOS, PAD
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.made_pairs import MadePairs

DEFAULT_BATCH_TOKENS = 1024
# The budget counts padded target tokens; the padded source may hold this many times as much.
SOURCE_ALLOWANCE = 2

FREQUENCY_POWER = 0.6  # flatter than the corpus, so that rare pieces are pushed down now and then

STEPS_AHEAD = 4
_IDS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class EpochPlan:
    pairs: np.ndarray  # indices of pairs, by length
    bounds: np.ndarray  # [batches, 2]: each batch's slice of `pairs`, in training order

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, batch: int) -> np.ndarray:
        start, stop = self.bounds[batch]
        return self.pairs[start:stop]


def usable_pairs(source_lengths: np.ndarray, target_lengths: np.ndarray, max_length: int) -> np.ndarray:
    return np.flatnonzero((source_lengths > 0) & (np.maximum(source_lengths, target_lengths) <= max_length))


def plan_epoch(
    source_lengths: np.ndarray,
    target_lengths: np.ndarray,
    pairs: np.ndarray,
    config: TrainingConfig,
    epoch: int,
) -> EpochPlan:
    """Batches of nearly equal lengths, in random order, that hold each of `pairs` once."""
    generator = np.random.default_rng([config.seed, epoch])
    pairs = generator.permutation(pairs)
    source, target = source_lengths[pairs].astype(np.int32), target_lengths[pairs].astype(np.int32) + 1
    # Source lengths rise and fall in turn, so that they stay close where one target length meets the next.
    order = np.lexsort((np.where(target % 2, source, -source), target))
    if config.batch_sentences:
        cuts = [*range(0, len(pairs), config.batch_sentences), len(pairs)]
    else:
        widths = np.maximum(target, -(-source // SOURCE_ALLOWANCE))[order]
        cuts = _cut(widths, config.batch_tokens or DEFAULT_BATCH_TOKENS)
    return EpochPlan(pairs[order], generator.permutation(np.column_stack([cuts[:-1], cuts[1:]])))


def _cut(widths: np.ndarray, budget: int) -> list[int]:
    cuts = [0]
    while cuts[-1] < len(widths):
        start = cuts[-1]
        candidates = widths[start : start + budget // int(widths[start])]
        padded = np.maximum.accumulate(candidates) * np.arange(1, len(candidates) + 1)
        cuts.append(start + max(1, int(np.searchsorted(padded, budget, side="right"))))
    return cuts


class SoftmaxSampler:
    """Chooses the pieces of each batch's softmax. This is done with the batch, on the CPU, ahead of the step."""

    def __init__(self, output: OutputLayer, piece_counts: np.ndarray, samples: int) -> None:
        """With `samples` above 0, a softmax has the batch's own pieces and about that many drawn ones."""
        self.pieces, self.classes = output.pieces.cpu().numpy(), output.classes.cpu().numpy()
        self.chances: np.ndarray | None = None
        if 0 < samples < len(self.pieces):
            self.chances = _chances((piece_counts[self.pieces] + 1.0) ** FREQUENCY_POWER, samples)

    def choose(self, target: Tensor, rng: DropoutRng) -> Softmax:
        targets = target.numpy().ravel()
        positions = np.flatnonzero(targets != PAD)
        pieces, answers = self.pieces, self.classes[targets[positions]]
        if self.chances is None:
            chances = np.ones(len(pieces), dtype=np.float32)
        else:
            chances = self.chances.copy()
            chances[answers] = 1
            drawn = rng.stream("softmax").random(len(chances)) < chances
            pieces, chances, answers = pieces[drawn], chances[drawn], (np.cumsum(drawn) - 1)[answers]
        return Softmax(*map(torch.from_numpy, (positions, pieces, answers, chances)))


def _chances(weights: np.ndarray, total: int) -> np.ndarray:
    """In proportion to the weights but none above 1, adding up to `total`."""
    chances = weights * (total / weights.sum())
    while chances.max() > 1:
        certain = chances >= 1
        chances = np.where(certain, 1, weights * ((total - certain.sum()) / weights[~certain].sum()))
    return chances.astype(np.float32)


class Place(NamedTuple):
    epoch: int = 0
    batch: int = 0  # the next one
    batches: int = 1  # in this epoch

    @property
    def epochs_done(self) -> float:
        return self.epoch + self.batch / self.batches


class MicroBatch(NamedTuple):
    """One forward and backward pass."""

    batch: Batch
    softmax: Softmax
    rng: DropoutRng
    counts: bool  # False for the filler that keeps a rank in step at an epoch's end


@dataclass(frozen=True)
class StepBatches:
    micro_batches: list[MicroBatch]  # this rank's
    tokens: int  # real target tokens, over all ranks
    sentences: int
    after: Place


@dataclass(frozen=True)
class Joined:
    """One side of the corpus and then of the made pairs, with no copy of the corpus."""

    corpus: Sequences
    made: Sequences

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.concatenate([self.corpus.lengths, self.made.lengths], dtype=np.int32)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.corpus[index] if index < len(self.corpus) else self.made[index - len(self.corpus)]


class Epoch(NamedTuple):
    source: Joined
    target: Joined
    plan: EpochPlan


class TrainingData:
    def __init__(self, corpus: PreparedCorpus, config: TrainingConfig, ahead: bool = False) -> None:
        """With `ahead`, each epoch is made during the one before, so that a GPU does not wait for it."""
        self.corpus, self.config, self.ahead = corpus, config, ahead
        self.pairs = corpus.encoded("train")
        sources, targets = self.pairs.source.lengths, self.pairs.target.lengths
        self.usable = usable_pairs(sources, targets, config.max_length)
        if not len(self.usable):
            raise NmtError(f"training.max_length: every pair is longer than {config.max_length} pieces.")
        self.longest_source = int(sources[self.usable].max())
        self.length_ratio = float(targets[self.usable].sum() / sources[self.usable].sum())
        self.epoch = lru_cache(maxsize=1 + ahead)(self._make_epoch)

    @cached_property
    def conventions(self) -> tuple[Conventions, Conventions]:
        sources, targets = self.corpus.train_sample()
        source, target = self.corpus.direction
        return learn_conventions(sources, targets, source), learn_conventions(targets, sources, target)

    @cached_property
    def _maker(self) -> MadePairs:
        sources, targets = self.corpus.train_sample()
        return MadePairs(sources, targets, self.corpus.tokenizer, self.conventions)

    def made_pairs(self, epoch: int) -> EncodedPairs:
        if count := int(self.config.made_pairs * len(self.usable)):
            return self._maker.draw(count, (self.config.seed, epoch), self._corpus_counts > 0)
        return EncodedPairs(Sequences.from_lists([]), Sequences.from_lists([]))

    @cached_property
    def piece_counts(self) -> np.ndarray:
        """How often each piece is a target."""
        return self._corpus_counts + np.bincount(
            self.made_pairs(0).target.ids, minlength=len(self._corpus_counts)
        )

    @cached_property
    def _corpus_counts(self) -> np.ndarray:
        ids, counts = self.pairs.target.ids, np.zeros(len(self.corpus.tokenizer.target), dtype=np.int64)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            counts += np.bincount(ids[start : start + _IDS_AT_ONCE], minlength=len(counts))
        counts[EOS] = len(self.pairs)
        return counts

    def steps(
        self, place: Place, sampler: SoftmaxSampler, rank: int, ranks: int
    ) -> Generator[StepBatches, None, None]:
        """Endless. A step takes the next `ranks * accumulate` batches, so those two can be traded freely."""
        epoch, first = place.epoch, place.batch
        first = (
            first * len(self.epoch(epoch).plan) // place.batches
        )  # moves only if the batch size was changed
        width = ranks * self.config.accumulate
        while True:
            _, target, plan = self.epoch(epoch)
            upcoming = threading.Thread(target=self._make_ahead, args=[epoch + 1], daemon=True)
            upcoming.start()
            for start in range(first, len(plan), width):
                numbers = range(start, min(start + width, len(plan)))
                mine = numbers[rank::ranks]
                own = [self.micro_batch(epoch, n, sampler, counts=bool(mine)) for n in mine or numbers[:1]]
                members = np.concatenate([plan[number] for number in numbers])
                tokens = (target.lengths[members] + 1).sum()
                after = (
                    Place(epoch, numbers.stop, len(plan)) if numbers.stop < len(plan) else Place(epoch + 1)
                )
                yield StepBatches(own, int(tokens), len(members), after)
            upcoming.join()
            epoch, first = epoch + 1, 0

    def _make_ahead(self, epoch: int) -> None:
        if self.ahead:
            with suppress(NmtError):  # it is raised again when the epoch is needed
                self.epoch(epoch)

    def micro_batch(
        self, epoch: int, number: int, sampler: SoftmaxSampler, counts: bool = True
    ) -> MicroBatch:
        source, target, plan = self.epoch(epoch)
        members = plan[number].tolist()
        batch = Batch.of([source[i] for i in members], [target[i] for i in members])
        # Seeded by the batch's place, so a resumed run and any rank draw what an unbroken single process would.
        rng = DropoutRng((self.config.seed, epoch, number))
        return MicroBatch(batch, sampler.choose(batch.target, rng), rng, counts)

    def batches_in_plain_epoch(self) -> int:
        """Without subword sampling or made pairs, which make the count differ from epoch to epoch."""
        return len(
            plan_epoch(self.pairs.source.lengths, self.pairs.target.lengths, self.usable, self.config, 0)
        )

    def largest_batches(self, epoch: int) -> set[int]:
        """Those that need the most memory: by tokens, and by attention weights."""
        *sides, plan = self.epoch(epoch)
        by_start = plan.bounds[:, 0].argsort()
        starts, stops = plan.bounds[by_start].T
        source, target = (np.maximum.reduceat(side.lengths[plan.pairs], starts) for side in sides)
        return {
            int(by_start[((stops - starts) * size).argmax()]) for size in (source + target, source * target)
        }

    def _make_epoch(self, epoch: int) -> Epoch:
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
        made = self.made_pairs(epoch)
        source, target = Joined(pairs.source, made.source), Joined(pairs.target, made.target)
        short_enough = usable_pairs(made.source.lengths, made.target.lengths, self.config.max_length)
        usable = np.concatenate([self.usable, len(pairs) + short_enough])
        return Epoch(source, target, plan_epoch(source.lengths, target.lengths, usable, self.config, epoch))


def prefetch(steps: Iterator[StepBatches], pin: bool) -> Generator[StepBatches, None, None]:
    """The same steps, made by a thread while the GPU works; in pinned memory, their copy does not block."""
    ready: queue.Queue[StepBatches | Exception] = queue.Queue(STEPS_AHEAD)
    closed = threading.Event()

    def produce() -> None:
        try:
            while not closed.is_set():
                work = next(steps)
                if pin:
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
    batch, softmax = (
        map(torch.Tensor.pin_memory, parts) for parts in (micro_batch.batch, micro_batch.softmax)
    )
    return micro_batch._replace(batch=Batch(*batch), softmax=Softmax(*softmax))
