"""Turning a file of cleaned text into token ids, a block of lines at a time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from nmt.corpus.sequences import Sequences
from nmt.corpus.vocabulary import Vocabulary
from nmt.progress import progress

BLOCK_BYTES = 1 << 18


def _line_blocks(path: Path) -> Iterator[list[str]]:
    size, description = path.stat().st_size, f"encoding {path.name}"
    with path.open("rb") as file, progress(total=size, desc=description, unit="B", unit_scale=True) as bar:
        while block := file.read(BLOCK_BYTES) + file.readline():
            yield block.decode().split("\n")[:-1]
            bar.update(len(block))


def encode_file(path: Path, vocabulary: Vocabulary, threads: int) -> Iterator[Sequences]:
    def encode(lines: list[str]) -> Sequences:
        return Sequences.from_lists(vocabulary.encode_batch(lines))

    # SentencePiece works outside the GIL. The pool's own map would read the whole file ahead.
    pending: deque[Future[Sequences]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for lines in _line_blocks(path):
            pending.append(pool.submit(encode, lines))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
