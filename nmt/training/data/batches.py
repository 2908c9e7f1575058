"""Which pairs make up each batch of an epoch: a pure function of their lengths, the seed and the epoch."""

from dataclasses import dataclass

import numpy as np

from nmt.config.schema import DEFAULT_BATCH_TOKENS, TrainingConfig

# The budget counts padded target tokens; the padded source may hold this many times as much.
SOURCE_ALLOWANCE = 2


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


def width_of(source_length: np.ndarray | int, target_length: np.ndarray | int) -> np.ndarray:
    """What a pair takes of a batch's tokens."""
    return np.maximum(target_length, (source_length + SOURCE_ALLOWANCE - 1) // SOURCE_ALLOWANCE)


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
    source = source_lengths[pairs].astype(np.int32)
    target = target_lengths[pairs].astype(np.int32) + 1  # with its end token
    # Source lengths rise and fall in turn, so that they stay close where one target length meets the next.
    order = np.lexsort((np.where(target % 2, source, -source), target))
    if config.batch_sentences:
        cuts = [*range(0, len(pairs), config.batch_sentences), len(pairs)]
    else:
        widths = width_of(source, target)[order]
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
