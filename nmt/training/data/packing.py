"""From a batch's place in an epoch to its tensors. No step here loops over sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.config.schema import TrainingConfig
from nmt.model.dropout import DropoutRng
from nmt.model.loss import Softmax
from nmt.model.seq2seq import Batch
from nmt.model.state import moved
from nmt.tokenizer import EOS, PAD
from nmt.tokenizer.sequences import Sequences
from nmt.training.data.batches import EpochPlan
from nmt.training.data.shapes import Shape, padded
from nmt.training.data.softmax import SoftmaxSampler


class Joined:
    """One side of several sets of pairs, end to end, with no copy of their ids."""

    def __init__(self, sets: Sequence[Sequences]) -> None:
        self.sets = sets
        self.firsts = np.cumsum([0, *map(len, sets)])
        self.lengths = np.concatenate([each.lengths for each in sets], dtype=np.int32)

    def set_of(self, sentences: np.ndarray) -> np.ndarray:
        return self.firsts.searchsorted(sentences, "right") - 1

    def columns(self, sentences: np.ndarray, height: int) -> np.ndarray:
        """Their ids, [height, len(sentences)], padded at the end."""
        rows = np.arange(height)[:, None]
        ids = np.empty((height, len(sentences)), np.int64)
        sets = self.set_of(sentences)
        for number in set(sets.tolist()):
            own, is_own = self.sets[number], sets == number
            offsets = own.offsets[sentences[is_own] - self.firsts[number]]
            ids[:, is_own] = own.ids.take(offsets + rows, mode="clip")
        return np.where(rows < self.lengths[sentences], ids, PAD)


class Epoch(NamedTuple):
    number: int
    source: Joined
    target: Joined
    start_tokens: np.ndarray  # the decoder's first input, for each set of pairs
    plan: EpochPlan


class MicroBatch(NamedTuple):
    """One forward and backward pass. Its ids are one tensor, so that they reach a GPU in one copy."""

    ids: Tensor  # [1 + S + 2 T, B]: the source's lengths, the source, y_{t-1} and y_t
    shape: Shape
    softmax: Softmax | None  # None in a padded batch, whose softmax is exact
    seed: Sequence[int]  # of its dropout

    @property
    def batch(self) -> Batch:
        size = self.shape
        lengths, source, previous, target = self.ids.split([1, size.source, size.target, size.target])
        return Batch(source, lengths[0], previous, target)

    def to(self, device: torch.device) -> "MicroBatch":
        return self._replace(ids=moved(self.ids, device), softmax=self.softmax and self.softmax.to(device))


class Packer:
    def __init__(self, config: TrainingConfig, sampler: SoftmaxSampler | None) -> None:
        """With no `sampler`, batches are a GPU's: padded to a few shapes, and for the exact softmax."""
        self.config, self.sampler = config, sampler

    def pack(self, epoch: Epoch, number: int) -> MicroBatch:
        members = epoch.plan[number]
        source_lengths, target_lengths = epoch.source.lengths[members], epoch.target.lengths[members]
        count = len(members)
        shape = self._shape(epoch, int(source_lengths.max()), int(target_lengths.max()), count)

        ids = np.full((1 + shape.source + 2 * shape.target, shape.sentences), PAD, np.int64)
        ids[0] = 1  # a filler sentence has one source token, and no target
        ids[0, :count] = source_lengths
        source = ids[1 : 1 + shape.source, :count]
        previous = ids[1 + shape.source : -shape.target, :count]
        target = ids[-shape.target :, :count]
        source[:] = epoch.source.columns(members, shape.source)
        target[:] = epoch.target.columns(members, shape.target)
        previous[0] = epoch.start_tokens[epoch.target.set_of(members)]
        previous[1:] = target[:-1]
        target[target_lengths, np.arange(count)] = EOS

        # Seeded by the batch's place, so a resumed run and any rank draw what an unbroken single process would.
        seed = (self.config.seed, epoch.number, number)
        softmax = self.sampler.choose(torch.from_numpy(target), DropoutRng(seed)) if self.sampler else None
        return MicroBatch(torch.from_numpy(ids), shape, softmax, seed)

    def largest(self, epoch: Epoch) -> list[MicroBatch]:
        """The batches that need the most memory: for their logits, their states, and their attention weights."""
        plan = epoch.plan
        numbers = plan.bounds[:, 0].argsort()
        starts, stops = plan.bounds[numbers].T
        sources = np.maximum.reduceat(epoch.source.lengths[plan.pairs], starts)
        targets = np.maximum.reduceat(epoch.target.lengths[plan.pairs], starts)
        sizes, firsts = np.unique([sources, targets, stops - starts], axis=1, return_index=True)
        source, target, sentences = np.transpose([self._shape(epoch, *size) for size in sizes.T.tolist()])
        needs = (sentences * target, sentences * (source + target), sentences * source * target)
        chosen = dict.fromkeys(int(numbers[firsts[need.argmax()]]) for need in needs)
        return [self.pack(epoch, number) for number in chosen]

    def _shape(self, epoch: Epoch, longest_source: int, longest_target: int, sentences: int) -> Shape:
        shape = Shape(longest_source, longest_target + 1, sentences)
        return shape if self.sampler else padded(shape, self.config, len(epoch.plan.pairs))
