"""Token ids on disk: one flat array for all sentences, and the offset at which each one starts.

A file of cleaned text is turned into them a block of lines at a time.
"""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from struct import pack

import numpy as np

from nmt.bars import progress_bar
from nmt.tokenizer import Vocabulary

ID_TYPE = np.dtype("<i4")
OFFSET_TYPE = np.dtype("<i8")
SIDES = ("source", "target")

BLOCK_BYTES = 1 << 20
_IDS_AT_ONCE = 1 << 18
LEXICON_CHARS = 5_000_000


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sentence i is ids[offsets[i] : offsets[i + 1]], with no BOS or EOS."""

    ids: np.ndarray
    offsets: np.ndarray
    mapping: mmap.mmap | None = None  # of the ids, where they are a file

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: np.ndarray) -> "Sequences":
        """The sentences at `indices`, in that order."""
        lengths = self.lengths[indices]
        offsets = np.append(0, np.cumsum(lengths))
        at = np.arange(offsets[-1]) + np.repeat(self.offsets[indices] - offsets[:-1], lengths)
        ids = self.ids[at]
        self._let_go()
        return Sequences(ids, offsets)

    def counts(self, vocabulary: int) -> np.ndarray:
        """How often each id occurs. They are counted in blocks, since bincount copies what it is given."""
        counts = np.zeros(vocabulary, np.int64)
        for start in range(0, len(self.ids), _IDS_AT_ONCE):
            counts += np.bincount(self.ids[start : start + _IDS_AT_ONCE], minlength=vocabulary)
        self._let_go()
        return counts

    def _let_go(self) -> None:
        """After a pass over the whole file, leave its pages to the system's cache."""
        if self.mapping and hasattr(mmap, "MADV_DONTNEED"):
            self.mapping.madvise(mmap.MADV_DONTNEED)

    @classmethod
    def from_lists(cls, sentences: list[list[int]]) -> "Sequences":
        offsets = np.cumsum([0, *map(len, sentences)], dtype=OFFSET_TYPE)
        return cls(np.fromiter(chain.from_iterable(sentences), ID_TYPE, int(offsets[-1])), offsets)


@dataclass(frozen=True, eq=False)
class EncodedPairs:
    source: Sequences
    target: Sequences

    def __len__(self) -> int:
        return len(self.source)


def sequence_files(stem: Path) -> tuple[Path, Path]:
    return stem.with_name(f"{stem.name}.ids"), stem.with_name(f"{stem.name}.offsets")


def write_sequences(stem: Path, blocks: Iterable[Sequences]) -> None:
    ids_path, offsets_path = sequence_files(stem)
    stem.parent.mkdir(parents=True, exist_ok=True)
    with ids_path.open("xb") as ids, offsets_path.open("xb") as offsets:
        offsets.write(np.zeros(1, OFFSET_TYPE).tobytes())
        written = 0
        for block in blocks:
            ids.write(block.ids.tobytes())
            offsets.write((block.offsets[1:] + written).astype(OFFSET_TYPE).tobytes())
            written += len(block.ids)


def map_sequences(stem: Path) -> Sequences:
    ids_path, offsets_path = sequence_files(stem)
    ids, offsets = _map(ids_path), _map(offsets_path)
    return Sequences(np.frombuffer(ids or b"", ID_TYPE), np.frombuffer(offsets or b"", OFFSET_TYPE), ids)


def _map(path: Path) -> mmap.mmap | None:
    if path.stat().st_size == 0:  # an empty file cannot be mapped
        return None
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def encode_file(path: Path, vocabulary: Vocabulary, kind: str, threads: int) -> Iterator[Sequences]:
    blocks = _line_blocks(path)
    # Unigram breaks ties by sums over the whole line, so a word alone may come out otherwise.
    if kind == "unigram":
        return (Sequences.from_lists(vocabulary.encode_batch(lines, threads)) for lines in blocks)
    return _encode_by_word(blocks, vocabulary, threads)


def _line_blocks(path: Path) -> Iterator[list[str]]:
    size, label = path.stat().st_size, f"encoding {path.name}"
    with path.open("rb") as file, progress_bar(total=size, desc=label, unit="B", unit_scale=True) as bar:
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
