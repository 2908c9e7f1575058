"""How likely a model finds given translations."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nmt.batching import chunks
from nmt.text import normalize
from nmt.tokenizer import EOS, UNK
from nmt.translation.translator import Translator

_CHUNK_PAIRS, _CHUNK_CHARS = 4096, 1 << 20
_LARGEST_LOSS = 80.0  # for each token; its exponential still fits a float32


class Scored(NamedTuple):
    log_prob: float  # natural log
    pieces: int  # of the target, with its end token


def score_pairs(
    translator: Translator, pairs: Iterable[tuple[str, str]], batch_size: int = 256
) -> Iterator[Scored]:
    """In order. Long pairs are scored whole."""
    tokenizer = translator.model.tokenizer
    for chunk in chunks(pairs, _CHUNK_PAIRS, lambda pair: sum(map(len, pair)), _CHUNK_CHARS):
        sources = tokenizer.source.encode_batch([normalize(source) for source, _ in chunk])
        targets = tokenizer.target.encode_batch([normalize(target) for _, target in chunk])
        sources = [ids or [UNK] for ids in sources]  # the encoder needs a word to read
        targets = [[*ids, EOS] for ids in targets]
        totals = translator.searcher.score(sources, targets, batch_size)
        yield from map(Scored, totals.tolist(), map(len, targets))


def perplexity_of(translator: Translator, pairs: Iterable[tuple[str, str]]) -> float:
    """For each target piece; NaN if the model's predictions are not finite."""
    log_prob, pieces = np.sum(list(score_pairs(translator, pairs)), axis=0)
    return math.exp(min(-log_prob / pieces, _LARGEST_LOSS)) if math.isfinite(log_prob) else math.nan
