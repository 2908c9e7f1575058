"""From the prepared corpus to each step's batches."""

import threading
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.dropout import DropoutRng
from nmt.model.loss import Softmax
from nmt.model.seq2seq import Batch
from nmt.text.conventions import Conventions
from nmt.text.learning import learn_conventions
from nmt.tokenizer import EOS
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.batches import EpochPlan, plan_epoch, usable_pairs
from nmt.training.progress import Place
from nmt.training.softmax import SoftmaxSampler
from nmt.training.synthetic import SyntheticPairs

_IDS_AT_ONCE = 1 << 18


class MicroBatch(NamedTuple):
    """One forward and backward pass."""

    batch: Batch
    softmax: Softmax
    rng: DropoutRng
    counts: bool = True  # False for the filler that keeps a rank in step at an epoch's end


@dataclass(frozen=True)
class StepBatches:
    micro_batches: list[MicroBatch]  # this rank's
    tokens: int  # real target tokens, over all ranks
    sentences: int
    after: Place


@dataclass(frozen=True)
class Joined:
    """One side of the corpus and then of the synthetic pairs, with no copy of the corpus."""

    corpus: Sequences
    synthetic: Sequences

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.concatenate([self.corpus.lengths, self.synthetic.lengths], dtype=np.int32)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.corpus[index] if index < len(self.corpus) else self.synthetic[index - len(self.corpus)]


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
            raise NmtError(
                f"training.max_length: every pair is longer than {config.max_length} pieces.", "Raise it."
            )
        self.longest_source = int(sources[self.usable].max())
        self.length_ratio = float(targets[self.usable].sum() / sources[self.usable].sum())
        self.epoch = lru_cache(maxsize=2 if ahead else 1)(self._make_epoch)

    @cached_property
    def conventions(self) -> tuple[Conventions, Conventions]:
        sources, targets = self.corpus.train_sample()
        source, target = self.corpus.direction
        return learn_conventions(sources, targets, source), learn_conventions(targets, sources, target)

    @cached_property
    def _synthetic(self) -> SyntheticPairs:
        sources, targets = self.corpus.train_sample()
        return SyntheticPairs(sources, targets, self.corpus.tokenizer, self.conventions)

    def synthetic_pairs(self, epoch: int) -> EncodedPairs:
        if count := int(self.config.made_pairs * len(self.usable)):
            return self._synthetic.draw(count, (self.config.seed, epoch), self._corpus_counts > 0)
        return EncodedPairs(Sequences.from_lists([]), Sequences.from_lists([]))

    @cached_property
    def piece_counts(self) -> np.ndarray:
        """How often each piece is a target."""
        synthetic = self.synthetic_pairs(0).target.ids
        return self._corpus_counts + np.bincount(synthetic, minlength=len(self._corpus_counts))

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
        epoch = place.epoch
        # This differs from place.batch only if the batch size was changed.
        first = place.batch * len(self.epoch(epoch).plan) // place.batches
        width = ranks * self.config.accumulate
        while True:
            _, target, plan = self.epoch(epoch)
            upcoming = threading.Thread(target=self._make_ahead, args=[epoch + 1], daemon=True)
            upcoming.start()
            for start in range(first, len(plan), width):
                stop = min(start + width, len(plan))
                own = [
                    self.micro_batch(epoch, number, sampler) for number in range(start + rank, stop, ranks)
                ]
                if not own:
                    own = [self.micro_batch(epoch, start, sampler)._replace(counts=False)]
                members = np.concatenate([plan[number] for number in range(start, stop)])
                tokens = (target.lengths[members] + 1).sum()
                after = Place(epoch, stop, len(plan)) if stop < len(plan) else Place(epoch + 1)
                yield StepBatches(own, int(tokens), len(members), after)
            upcoming.join()
            epoch, first = epoch + 1, 0

    def _make_ahead(self, epoch: int) -> None:
        if self.ahead:
            with suppress(NmtError):  # it is raised again when the epoch is needed
                self.epoch(epoch)

    def micro_batch(self, epoch: int, number: int, sampler: SoftmaxSampler) -> MicroBatch:
        source, target, plan = self.epoch(epoch)
        members = plan[number].tolist()
        batch = Batch.of([source[i] for i in members], [target[i] for i in members])
        # Seeded by the batch's place, so a resumed run and any rank draw what an unbroken single process would.
        rng = DropoutRng((self.config.seed, epoch, number))
        return MicroBatch(batch, sampler.choose(batch.target, rng), rng)

    def batches_in_plain_epoch(self) -> int:
        """Without subword sampling or synthetic pairs, which make the count differ from epoch to epoch."""
        sources, targets = self.pairs.source.lengths, self.pairs.target.lengths
        return len(plan_epoch(sources, targets, self.usable, self.config, 0))

    def largest_batches(self, epoch: int) -> set[int]:
        """Those that need the most memory: by tokens, and by attention weights."""
        *sides, plan = self.epoch(epoch)
        by_start = plan.bounds[:, 0].argsort()
        starts, stops = plan.bounds[by_start].T
        source, target = (np.maximum.reduceat(side.lengths[plan.pairs], starts) for side in sides)
        tokens = (stops - starts) * (source + target)
        weights = (stops - starts) * source * target
        return {int(by_start[tokens.argmax()]), int(by_start[weights.argmax()])}

    def _make_epoch(self, epoch: int) -> Epoch:
        pairs = self._resampled(epoch) if self.config.subword_sampling else self.pairs
        synthetic = self.synthetic_pairs(epoch)
        source, target = Joined(pairs.source, synthetic.source), Joined(pairs.target, synthetic.target)
        short = usable_pairs(synthetic.source.lengths, synthetic.target.lengths, self.config.max_length)
        usable = np.concatenate([self.usable, len(pairs) + short])
        return Epoch(source, target, plan_epoch(source.lengths, target.lengths, usable, self.config, epoch))

    def _resampled(self, epoch: int) -> EncodedPairs:
        """The arrays outlive their files, so a killed run leaves nothing behind."""
        seed = int(np.random.default_rng([self.config.seed, epoch, 1]).integers(1 << 62))
        strength = self.config.subword_sampling
        try:
            with TemporaryDirectory(prefix="nmt-", ignore_cleanup_errors=True) as scratch:
                return self.corpus.resampled_train(seed, strength, Path(scratch), self.config.samples_targets)
        except OSError as error:
            raise NmtError(
                f"subword sampling needs room in {gettempdir()}: {error}.", "Set TMPDIR."
            ) from None
