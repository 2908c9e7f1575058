"""Turning a file of cleaned text into token ids, a block of lines at a time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from nmt.corpus.sequences import Sequences
from nmt.corpus.vocabulary import Vocabulary
from nmt.progress import progress

BLOCK_BYTES = 1 << 20
MAX_THREADS = 16  # each holds a few blocks in memory, and more would only wait for the GIL


def _line_blocks(path: Path) -> Iterator[list[str]]:
    size, description = path.stat().st_size, f"encoding {path.name}"
    with path.open("rb") as file, progress(total=size, desc=description, unit="B", unit_scale=True) as bar:
        while block := file.read(BLOCK_BYTES) + file.readline():
            yield block.decode().split("\n")[:-1]
            bar.update(len(block))


def _encode_lines(lines: list[str], vocabulary: Vocabulary) -> Sequences:
    return Sequences.from_lists(vocabulary.encode_batch(lines))


def _encode_lines_by_word(lines: list[str], vocabulary: Vocabulary) -> Sequences:
    """The same ids for far less work: no piece spans a space, so each different word is encoded once."""
    words = " ".join(lines).split(" ")
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    lexicon = _encode_lines(list(numbers), vocabulary)
    encoded = lexicon.take(np.fromiter(map(numbers.__getitem__, words), np.int64, len(words)))
    first_words = np.cumsum([0, *(line.count(" ") + 1 for line in lines)])
    return Sequences(encoded.ids, encoded.offsets[first_words])


def encode_file(path: Path, vocabulary: Vocabulary, kind: str, threads: int) -> Iterator[Sequences]:
    # Unigram breaks ties by sums that run over the whole line, so a word alone may come out differently.
    encode = _encode_lines if kind == "unigram" else _encode_lines_by_word
    # SentencePiece works outside the GIL. The pool's own map would read the whole file ahead.
    pending: deque[Future[Sequences]] = deque()
    threads = min(threads, MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        for lines in _line_blocks(path):
            pending.append(pool.submit(encode, lines, vocabulary))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
