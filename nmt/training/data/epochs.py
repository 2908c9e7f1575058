"""From the sources of pairs to each epoch, and from an epoch to each step's batches."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.vocabulary import sampling_factors
from nmt.errors import NmtError
from nmt.tokenizer.sequences import EncodedPairs
from nmt.training.data.batches import plan_epoch, usable_pairs
from nmt.training.data.direction import DirectionData
from nmt.training.data.packing import Epoch, Joined, MicroBatch, Packer
from nmt.training.progress import Place


class PairSource(Protocol):
    def pairs_of(self, epoch: int) -> EncodedPairs:
        """They follow from the seed and the epoch alone, so a resumed run and every rank get the same."""


class FixedPairs(NamedTuple):
    """The same in every epoch."""

    pairs: EncodedPairs

    def pairs_of(self, epoch: int) -> EncodedPairs:
        return self.pairs


class StepBatches(NamedTuple):
    micro_batches: list[MicroBatch]  # this rank's, which may be none at an epoch's end
    tokens: int  # real target tokens, over all ranks
    sentences: int
    after: Place


class Epochs:
    def __init__(
        self,
        sources: Mapping[DirectionData, Sequence[PairSource]],
        config: TrainingConfig,
        ahead: bool = False,
    ) -> None:
        """Each direction comes with the sources of what is added to its own pairs.

        With `ahead`, each epoch is made during the one before, so that a GPU does not wait for it.
        """
        self.sources, self.config, self.ahead = sources, config, ahead
        self.epoch = lru_cache(maxsize=2 if ahead else 1)(self._make)

    def steps(self, place: Place, packer: Packer, rank: int = 0, ranks: int = 1) -> Iterator[StepBatches]:
        """Endless. A step takes the next `ranks * accumulate` batches, so those two can be traded freely."""
        number = place.epoch
        # This differs from place.batch only if the batch size was changed.
        first = place.batch * len(self.epoch(number).plan) // place.batches
        width = ranks * self.config.accumulate
        while True:
            epoch = self.epoch(number)
            plan = epoch.plan
            upcoming = threading.Thread(target=self._make_ahead, args=[number + 1], daemon=True)
            upcoming.start()
            for start in range(first, len(plan), width):
                stop = min(start + width, len(plan))
                own = [packer.pack(epoch, batch) for batch in range(start + rank, stop, ranks)]
                members = np.concatenate([plan[batch] for batch in range(start, stop)])
                tokens = (epoch.target.lengths[members] + 1).sum()
                after = Place(number, stop, len(plan)) if stop < len(plan) else Place(number + 1)
                yield StepBatches(own, int(tokens), len(members), after)
            upcoming.join()
            number, first = number + 1, 0

    def _make_ahead(self, number: int) -> None:
        if self.ahead:
            with suppress(NmtError):  # it is raised again when the epoch is needed
                self.epoch(number)

    def _make(self, number: int) -> Epoch:
        """Each direction's own pairs, of which small sets are sampled up, and then those that are added."""
        random = np.random.default_rng([self.config.seed, number, 2])
        factors = sampling_factors([len(direction.usable) for direction in self.sources])
        sets: list[EncodedPairs] = []
        chosen, start_tokens = [], []
        for (direction, added), factor in zip(self.sources.items(), factors, strict=True):
            own = direction.usable
            if factor > 1:
                own = np.resize(random.permutation(own), round(factor * len(own)))
            sets.append(direction.pairs_of(number))
            chosen.append(own)
            for pairs in (each.pairs_of(number) for each in added):
                sets.append(pairs)
                chosen.append(
                    usable_pairs(pairs.source.lengths, pairs.target.lengths, self.config.max_length)
                )
            start_tokens += [direction.start_token] * (1 + len(added))
        source, target = Joined([each.source for each in sets]), Joined([each.target for each in sets])
        usable = np.concatenate([first + own for first, own in zip(source.firsts, chosen, strict=False)])
        plan = plan_epoch(source.lengths, target.lengths, usable, self.config, number)
        return Epoch(number, source, target, np.array(start_tokens), plan)
