"""The log-probability of given translations."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nmt.corpus.tokenizer import EOS, UNK
from nmt.decoding.engine import Engine
from nmt.decoding.options import SearchOptions
from nmt.model.seq2seq import pad
from nmt.search.forcing import force
from nmt.search.interface import Sources
from nmt.text import normalize

_CHUNK_PAIRS, _CHUNK_CHARS = 4096, 1 << 20


class Scored(NamedTuple):
    log_prob: float  # natural log
    pieces: int  # of the target, with its end token


def score_pairs(engine: Engine, pairs: Iterable[tuple[str, str]], batch_size: int = 256) -> Iterator[Scored]:
    """One result for each pair, in order. Long pairs are scored whole. The engine has no shortlist."""
    options = SearchOptions(beam=1, batch_size=batch_size)
    chunk, characters = [], 0
    for pair in pairs:
        chunk.append(pair)
        characters += len(pair[0]) + len(pair[1])
        if len(chunk) == _CHUNK_PAIRS or characters >= _CHUNK_CHARS:
            yield from _score(engine, chunk, options)
            chunk, characters = [], 0
    yield from _score(engine, chunk, options)


def _score(engine: Engine, pairs: list[tuple[str, str]], options: SearchOptions) -> list[Scored]:
    tokenizer, columns = engine.tokenizer, engine.columns
    # The encoder needs a word to read, so a blank source is one unknown piece.
    sources = [ids or [UNK] for ids in tokenizer.source.encode_batch([normalize(pair[0]) for pair in pairs])]
    targets = [[*ids, EOS] for ids in tokenizer.target.encode_batch([normalize(pair[1]) for pair in pairs])]
    column_of = np.zeros(len(tokenizer.target), np.int64)
    column_of[columns.shared] = np.arange(len(columns.shared))

    totals = np.zeros(len(pairs))
    for batch in engine.batches(sources, options, workers=1):
        ids, lengths = pad([sources[number] for number in batch])
        wanted = [targets[number] for number in batch]
        totals[batch] = force(engine.stepper, Sources(ids.to(engine.device), lengths), wanted, column_of)
    # Pieces that the model never predicts share column 0 equally.
    return [
        Scored(float(total - np.count_nonzero(column_of[target] == 0) * columns.offsets[0]), len(target))
        for total, target in zip(totals, targets, strict=True)
    ]
