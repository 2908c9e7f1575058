"""From the prepared corpus to each step's batches."""

import threading
from bisect import bisect_right
from collections.abc import Generator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.corpus.vocabulary import sampling_factors
from nmt.errors import NmtError
from nmt.model.dropout import DropoutRng
from nmt.model.loss import Softmax
from nmt.model.seq2seq import Batch
from nmt.text.languages import Direction
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.batches import EpochPlan, plan_epoch, usable_pairs
from nmt.training.direction import DirectionData
from nmt.training.progress import Place
from nmt.training.softmax import SoftmaxSampler

Synthetic = dict[Direction, EncodedPairs]  # pairs of which a model wrote one side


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


class Joined:
    """One side of several sets of pairs, end to end, with no copy of their ids."""

    def __init__(self, parts: Sequence[Sequences]) -> None:
        self.parts = parts
        self.firsts = [0, *accumulate(map(len, parts))]
        self.lengths = np.concatenate([part.lengths for part in parts], dtype=np.int32)

    def part_of(self, index: int) -> int:
        return bisect_right(self.firsts, index) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        part = self.part_of(index)
        return self.parts[part][index - self.firsts[part]]


class Epoch(NamedTuple):
    source: Joined
    target: Joined
    starts: list[int]  # the decoder's first input, for each part
    plan: EpochPlan


class TrainingData:
    def __init__(
        self,
        corpus: PreparedCorpus,
        config: TrainingConfig,
        ahead: bool = False,
        distilled: Synthetic | None = None,
    ) -> None:
        """With `ahead`, each epoch is made during the one before, so that a GPU does not wait for it."""
        self.corpus, self.config, self.ahead = corpus, config, ahead
        self.distilled = distilled or {}
        directions = corpus.layout.directions
        if config.back_translation_rounds:
            backward = [each.opposite for each in directions if each.target in corpus.layout.mono]
            directions = list(dict.fromkeys(directions + backward))
        languages = dict.fromkeys(direction.target for direction in directions)
        starts = dict(zip(languages, corpus.tokenizer.target.starts, strict=False))
        self.directions = [
            DirectionData(corpus.facing(each), config, starts[each.target], self.distilled.get(each))
            for each in directions
        ]
        self.offered = [each for each in self.directions if each.is_offered]
        self.back_translated: Synthetic = {}
        self.epoch = lru_cache(maxsize=2 if ahead else 1)(self._make_epoch)

    def in_phase(self, directions: list[DirectionData], back_translated: Synthetic) -> "TrainingData":
        """A copy, since a thread may still be making an epoch of the phase before."""
        data = copy(self)
        data.directions, data.back_translated = directions, back_translated
        data.epoch = lru_cache(maxsize=2 if self.ahead else 1)(data._make_epoch)
        return data

    @property
    def usable_pairs(self) -> int:
        return sum(len(each.usable) for each in self.offered)

    @cached_property
    def piece_counts(self) -> np.ndarray:
        """How often each piece is a target."""
        return np.sum([each.piece_counts for each in self.directions], axis=0)

    def steps(
        self, place: Place, sampler: SoftmaxSampler, rank: int, ranks: int
    ) -> Generator[StepBatches, None, None]:
        """Endless. A step takes the next `ranks * accumulate` batches, so those two can be traded freely."""
        epoch = place.epoch
        # This differs from place.batch only if the batch size was changed.
        first = place.batch * len(self.epoch(epoch).plan) // place.batches
        width = ranks * self.config.accumulate
        while True:
            _, target, _, plan = self.epoch(epoch)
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
        source, target, starts, plan = self.epoch(epoch)
        members = plan[number].tolist()
        first_inputs = [starts[target.part_of(i)] for i in members]
        batch = Batch.of([source[i] for i in members], [target[i] for i in members], first_inputs)
        # Seeded by the batch's place, so a resumed run and any rank draw what an unbroken single process would.
        rng = DropoutRng((self.config.seed, epoch, number))
        return MicroBatch(batch, sampler.choose(batch.target, rng), rng)

    def batches_in_plain_epoch(self) -> int:
        """Without subword sampling or synthetic pairs, which make the count differ from epoch to epoch."""
        return sum(
            len(plan_epoch(each.pairs.source.lengths, each.pairs.target.lengths, each.usable, self.config, 0))
            for each in self.directions
        )

    def largest_batches(self, epoch: int) -> set[int]:
        """Those that need the most memory: by tokens, and by attention weights."""
        *sides, _, plan = self.epoch(epoch)
        by_start = plan.bounds[:, 0].argsort()
        starts, stops = plan.bounds[by_start].T
        source, target = (np.maximum.reduceat(side.lengths[plan.pairs], starts) for side in sides)
        tokens = (stops - starts) * (source + target)
        weights = (stops - starts) * source * target
        return {int(by_start[tokens.argmax()]), int(by_start[weights.argmax()])}

    def _make_epoch(self, epoch: int) -> Epoch:
        """Each direction's real pairs, of which small sets are sampled up, and its synthetic ones."""
        random = np.random.default_rng([self.config.seed, epoch, 2])
        factors = sampling_factors([len(each.usable) for each in self.directions])
        parts: list[tuple[EncodedPairs, np.ndarray, int]] = []  # with the pairs to use, and the first input
        for each, factor in zip(self.directions, factors, strict=True):
            real = each.usable
            if factor > 1:
                real = np.resize(random.permutation(real), round(factor * len(real)))
            parts.append((each.pairs_of(epoch), real, each.start))
            back_translated = self.back_translated.get(each.direction)
            for synthetic in filter(
                None, [each.synthetic_pairs(epoch), back_translated, *each.hinted_pairs(epoch)]
            ):
                short = usable_pairs(
                    synthetic.source.lengths, synthetic.target.lengths, self.config.max_length
                )
                parts.append((synthetic, short, each.start))
        pairs, chosen, starts = zip(*parts, strict=True)
        source, target = Joined([each.source for each in pairs]), Joined([each.target for each in pairs])
        usable = np.concatenate([first + own for first, own in zip(source.firsts, chosen, strict=False)])
        plan = plan_epoch(source.lengths, target.lengths, usable, self.config, epoch)
        return Epoch(source, target, list(starts), plan)
