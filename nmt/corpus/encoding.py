"""Turning a file of cleaned text into token ids, a block of lines at a time."""

from collections.abc import Iterator
from pathlib import Path
from struct import pack

import numpy as np

from nmt.corpus.sequences import ID_TYPE, Sequences
from nmt.corpus.vocabulary import Vocabulary
from nmt.progress import progress

BLOCK_BYTES = 1 << 20
LEXICON_CHARS = 5_000_000


def encode_file(path: Path, vocabulary: Vocabulary, kind: str, threads: int) -> Iterator[Sequences]:
    blocks = _line_blocks(path)
    if (
        kind == "unigram"
    ):  # it breaks ties by sums over the whole line, so a word alone may come out otherwise
        return (Sequences.from_lists(vocabulary.encode_batch(lines, threads)) for lines in blocks)
    return _encode_by_word(blocks, vocabulary, threads)


def _line_blocks(path: Path) -> Iterator[list[str]]:
    size, label = path.stat().st_size, f"encoding {path.name}"
    with path.open("rb") as file, progress(total=size, desc=label, unit="B", unit_scale=True) as bar:
        while block := file.read(BLOCK_BYTES) + file.readline():
            yield block.decode().split("\n")[:-1]
            bar.update(len(block))


def _encode_by_word(blocks: Iterator[list[str]], vocabulary: Vocabulary, threads: int) -> Iterator[Sequences]:
    """The same ids for far less work: no piece spans a space, so a word need be encoded only once."""
    lexicon: dict[str, bytes] = {}
    chars = 0

    def look_up(line: str) -> bytes:
        try:
            return b"".join(map(lexicon.__getitem__, line.split(" ")))
        except KeyError:
            return b""

    for lines in blocks:
        if chars > LEXICON_CHARS:
            lexicon, chars = {}, 0
        packed = list(map(look_up, lines))
        missed = [index for index, ids in enumerate(packed) if not ids]
        new = list({word for index in missed for word in lines[index].split(" ") if word not in lexicon})
        for word, ids in zip(new, vocabulary.encode_batch(new, threads), strict=True):
            lexicon[word] = pack(f"<{len(ids)}i", *ids)
            chars += len(word)
        for index in missed:
            packed[index] = look_up(lines[index])
        offsets = np.cumsum([0, *map(len, packed)]) // ID_TYPE.itemsize
        yield Sequences(np.frombuffer(b"".join(packed), ID_TYPE), offsets)
