"""The few shapes that a GPU's batches are padded to, so that each needs only one graph."""

from functools import cache
from typing import NamedTuple

from nmt.config.schema import DEFAULT_BATCH_TOKENS, TrainingConfig
from nmt.training.data.batches import width_of

_LEAST_STRIDE = 4
_ALIGNED_FROM = 32  # sentences. Rounding fewer up to a multiple of 8 would waste too much


class Shape(NamedTuple):
    source: int  # S
    target: int  # T, with the end token
    sentences: int  # B


@cache
def rung_of(length: int) -> range:
    """The lengths that are padded alike, up to the last: 4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128..."""
    below = 1 << max((length - 1).bit_length() - 1, 0)  # the power of two under it
    stride = below // 2 if 2 * length > 3 * below else below // 4
    stride = max(stride, _LEAST_STRIDE)
    last = _rounded_up(length, stride)
    return range(last - stride + 1, last + 1)


def padded(shape: Shape, config: TrainingConfig, pairs: int) -> Shape:
    """S and T go up to their rungs, and B to the most sentences that a batch on those rungs can have.

    So B follows from the other two. `pairs` is how many the whole epoch has.
    """
    source, target = rung_of(shape.source), rung_of(shape.target)
    narrowest = int(width_of(source[0], max(target[0], 2)))  # a target has a piece and an end token
    most = config.batch_sentences or (config.batch_tokens or DEFAULT_BATCH_TOKENS) // narrowest
    sentences = max(min(most, rung_of(pairs)[-1]), shape.sentences)
    if sentences >= _ALIGNED_FROM:
        sentences = _rounded_up(sentences, 8)
    return Shape(source[-1], target[-1], sentences)


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
