"""From the prepared corpus to each step's batches."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.corpus.vocabulary import sampling_factors
from nmt.errors import NmtError
from nmt.text.languages import Direction
from nmt.tokenizer.sequences import EncodedPairs
from nmt.training.batches import plan_epoch, usable_pairs
from nmt.training.direction import DirectionData
from nmt.training.packing import Epoch, Joined, MicroBatch, Packer
from nmt.training.progress import Place

Synthetic = dict[Direction, EncodedPairs]  # pairs of which a model wrote one side


@dataclass(frozen=True)
class StepBatches:
    micro_batches: list[MicroBatch]  # this rank's, which may be none at an epoch's end
    tokens: int  # real target tokens, over all ranks
    sentences: int
    after: Place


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

    def steps(self, place: Place, packer: Packer, rank: int, ranks: int) -> Iterator[StepBatches]:
        """Endless. A step takes the next `ranks * accumulate` batches, so those two can be traded freely."""
        epoch = place.epoch
        # This differs from place.batch only if the batch size was changed.
        first = place.batch * len(self.epoch(epoch).plan) // place.batches
        width = ranks * self.config.accumulate
        while True:
            current = self.epoch(epoch)
            target, plan = current.target, current.plan
            upcoming = threading.Thread(target=self._make_ahead, args=[epoch + 1], daemon=True)
            upcoming.start()
            for start in range(first, len(plan), width):
                stop = min(start + width, len(plan))
                own = [packer.pack(current, number) for number in range(start + rank, stop, ranks)]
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

    def batches_in_plain_epoch(self) -> int:
        """Without subword sampling or synthetic pairs, which make the count differ from epoch to epoch."""
        return sum(
            len(plan_epoch(each.pairs.source.lengths, each.pairs.target.lengths, each.usable, self.config, 0))
            for each in self.directions
        )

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
        return Epoch(epoch, source, target, np.array(starts), plan)
