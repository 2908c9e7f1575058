"""The prepared folder: its manifest, and reading it back. docs/formats.md has the format."""

import copy
import hashlib
import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nmt.bars import progress_bar
from nmt.config.automatic import CorpusSize
from nmt.corpus.layout import DROPPED, SPLITS, Layout
from nmt.errors import NmtError
from nmt.files import member, read_versioned, sha256, stored_lines, stored_pairs
from nmt.files.atomic import write_json
from nmt.store.migrate import corpus_manifest
from nmt.text.languages import Direction
from nmt.tokenizer import STORED_NAMES, Tokenizer
from nmt.tokenizer.sampling import BLOCK_SENTENCES, SAMPLERS
from nmt.tokenizer.sequences import (
    SIDES,
    EncodedPairs,
    Sequences,
    map_sequences,
    sequence_files,
    write_sequences,
)
from nmt.tokenizer.training import sample_lines

FORMAT = "nmt prepared corpus"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer"
MONO_FOR_A_PAIR, MOST_MONO_IN_A_ROUND = 3, 200_000  # sentences
CAN_DELETE_MAPPED = os.name != "nt"

_PREPARE_AGAIN = "Prepare the corpus again, with `force`."


def made_files(folder: Path) -> list[str]:
    """Those that nmt wrote into a prepared folder."""
    names = [MANIFEST, *(f"{TOKENIZER}/{name}" for name in STORED_NAMES)]
    with suppress(KeyError, TypeError):  # what a damaged manifest does not name is left alone
        layout = Layout.of(corpus_manifest(json.loads((folder / MANIFEST).read_bytes())))
        names += [(layout.folder(bitext) / DROPPED).as_posix() for bitext in layout.bitexts]
        names += layout.contents()
    return names


def write_manifest(folder: Path, tokenizer: Tokenizer, layout: Layout, facts: dict[str, Any]) -> None:
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "source_language": layout.directions[0].source,
        "target_language": layout.directions[0].target,
        **facts,
        "tokenizer_fingerprint": tokenizer.fingerprint,
        "files": {
            name: {"bytes": (folder / name).stat().st_size, "sha256": sha256(folder / name)}
            for name in layout.contents()
        },
    }
    write_json(folder / MANIFEST, manifest)


class PreparedCorpus:
    """Its pairs are read in one `direction`: the first, unless it is turned to another by `facing`.

    Every file's size is checked on opening, and its checksum before it is first used.
    """

    def __init__(self, folder: Path, manifest: dict[str, Any], tokenizer: Tokenizer) -> None:
        self.folder = folder
        self.manifest = manifest
        self.tokenizer = tokenizer
        self.layout = Layout.of(manifest)
        self.direction = self.layout.directions[0]
        files = {name: manifest["files"][name] for name in self.layout.contents()}
        self._sizes = {name: int(entry["bytes"]) for name, entry in files.items()}
        self._checksums = {name: str(entry["sha256"]) for name, entry in files.items()}
        self._verified: set[Path] = set()
        self._mapped: dict[Path, Sequences] = {}  # these outlive the folder's being moved or replaced
        content = [tokenizer.fingerprint, self._checksums, *self.layout.directions[1:]]
        self.fingerprint = hashlib.sha256(json.dumps(content).encode()).hexdigest()

    @classmethod
    def open(cls, folder: Path) -> "PreparedCorpus":
        folder = Path(folder)
        if not (folder / MANIFEST).exists():
            problem = (
                f"has no {MANIFEST}, so it is not a prepared corpus" if folder.exists() else "does not exist"
            )
            raise NmtError(
                f"{folder} {problem}.", "Run `nmt prepare` first, or name the folder that it wrote."
            )
        manifest = read_versioned(member(folder, MANIFEST), FORMAT, FORMAT_VERSION)
        tokenizer = Tokenizer.load(member(folder, TOKENIZER))
        if tokenizer.fingerprint != manifest.get("tokenizer_fingerprint"):
            raise NmtError(
                f"{folder / TOKENIZER} is not the tokenizer that this corpus was encoded with.",
                _PREPARE_AGAIN,
            )
        try:
            corpus = cls(folder, corpus_manifest(manifest), tokenizer)
            counts = [manifest["pairs"], *(each.pairs for each in corpus.each_direction())]
            if not all(isinstance(pairs[split], int) for pairs in counts for split in SPLITS):
                raise ValueError("a count is not a number")
        except (LookupError, TypeError, ValueError):
            raise NmtError(
                f"{folder / MANIFEST} is damaged: a field is missing or wrong.", _PREPARE_AGAIN
            ) from None
        for name, size in corpus._sizes.items():
            path = member(folder, name)
            if not path.is_file():
                raise NmtError(f"{path} is missing.", _PREPARE_AGAIN)
            if path.stat().st_size != size:
                raise _changed(path)
        return corpus

    def facing(self, direction: Direction) -> "PreparedCorpus":
        """One of the corpus's directions, or the opposite of one."""
        turned = copy.copy(self)
        turned.direction = direction
        return turned

    def each_direction(self) -> list["PreparedCorpus"]:
        return list(map(self.facing, self.layout.directions))

    @property
    def pairs(self) -> dict[str, int]:
        """How many each split has."""
        both_ways = set(self.direction)
        return next(
            each["pairs"] for each in self.manifest["directions"] if {each["src"], each["tgt"]} == both_ways
        )

    @property
    def mono_in_a_round(self) -> int:
        """Back-translation draws so many sentences anew each time, so that they do not drown the real pairs."""
        return min(len(self.mono()), MONO_FOR_A_PAIR * self.pairs["train"], MOST_MONO_IN_A_ROUND)

    @property
    def size(self) -> CorpusSize:
        real = mono = 0
        for each in self.each_direction():
            targets, text = each.encoded("train").target, each.mono()
            real += len(targets.ids) + len(targets)
            mono += (len(text.ids) + len(text)) * each.mono_in_a_round // max(len(text), 1)
        return CorpusSize(real, mono, len(self.tokenizer.target))

    def encoded(self, split: str) -> EncodedPairs:
        """The ids of train or valid. Valid is unfiltered, so it may hold empty or very long sentences."""
        return EncodedPairs(*map(self._sequences, self.layout.ids(split, self.direction)))

    def mono(self) -> Sequences:
        """The ids of the monolingual text in the target language."""
        if self.direction.target not in self.layout.mono:
            return Sequences.from_lists([])
        return self._sequences(self.layout.mono_ids(self.direction.target))

    def text(self, split: str) -> list[tuple[str, str]]:
        """The pairs of valid or test, as written."""
        return stored_pairs(map(self._verify, self.layout.texts(split, self.direction)))

    def train_sample(self) -> list[list[str]]:
        """The sources and the targets of the training pairs; for a large corpus, of a fixed sample of them."""
        paths = [self._verify(name) for name in self.layout.texts("train", self.direction)]
        return sample_lines(paths, self.pairs["train"], seed=0)

    def source_text(self) -> list[str]:
        """Each different training source, and the monolingual text in that language."""
        names = self.layout.texts("train", self.direction)[:1]
        if self.direction.source in self.layout.mono:
            names.append(self.layout.mono_text(self.direction.source))
        return list(dict.fromkeys(line for name in names for line in stored_lines(self._verify(name))))

    def resampled(
        self, train: EncodedPairs, seed: int, strength: float, scratch: Path, targets: bool = True
    ) -> EncodedPairs:
        """The pairs under a random segmentation that `seed` fixes, mapped from files in `scratch`.

        `strength` is the dropout of a BPE tokenizer, or the alpha of a unigram one. Without `targets`, only
        the sources are sampled.
        """
        kind = self.tokenizer.kind
        if kind not in SAMPLERS:
            raise NmtError(
                f"Subword sampling needs a bpe or unigram tokenizer, and {self.folder} has a {kind} one.",
                "Turn the sampling off, or prepare the corpus with `tokenizer=bpe`.",
            )
        random = np.random.default_rng(seed % 2**64)
        sides = {"source": train.source, "target": train.target}
        for side in SIDES if targets else ["source"]:
            sampler = SAMPLERS[kind](getattr(self.tokenizer, side), strength)
            blocks = sampler.resample(sides[side], random)
            stem = scratch / f"sampled.{side}"
            for path in sequence_files(stem):  # not overwritten: an earlier sample may still be mapped
                path.unlink(missing_ok=True)
            count = math.ceil(len(train) / BLOCK_SENTENCES)
            write_sequences(
                stem, progress_bar(blocks, total=count, desc=f"sampling {side} subwords", delay=1)
            )
            sides[side] = map_sequences(stem)
            if not CAN_DELETE_MAPPED:
                sides[side] = Sequences(sides[side].ids.copy(), sides[side].offsets.copy())
        return EncodedPairs(**sides)

    def _sequences(self, stem: Path) -> Sequences:
        if stem not in self._mapped:
            for name in sequence_files(stem):
                self._verify(name)
            self._mapped[stem] = map_sequences(self.folder / stem)
        return self._mapped[stem]

    def _verify(self, name: Path) -> Path:
        path = member(self.folder, name.as_posix())
        if name not in self._verified and sha256(path) != self._checksums[name.as_posix()]:
            raise _changed(path)
        self._verified.add(name)
        return path


def _changed(path: Path) -> NmtError:
    return NmtError(f"{path} is damaged, or was edited after the corpus was prepared.", _PREPARE_AGAIN)
