"""The prepared folder: its layout, its manifest, and reading it back. docs/prepare.md has the format."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from nmt.errors import NmtError
from nmt.files import member, read_versioned, sha256, stored_pairs
from nmt.files.atomic import write_json
from nmt.progress import progress
from nmt.text.languages import Direction
from nmt.tokenizer import STORED_NAMES, Tokenizer, stored_languages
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
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer"
DROPPED = "dropped.tsv"
SPLITS = ("train", "valid", "test")
ENCODED_SPLITS = ("train", "valid")
CAN_DELETE_MAPPED = os.name != "nt"

_PREPARE_AGAIN = "Prepare the corpus again, with `force`."


def text_names(split: str, languages: tuple[str, str]) -> list[str]:
    return [f"{split}.{language}" for language in languages]


def ids_stem(split: str, side: str) -> Path:
    return Path("ids", f"{split}.{side}")


def _ids_names(split: str) -> list[str]:
    return [path.as_posix() for side in SIDES for path in sequence_files(ids_stem(split, side))]


def _content_names(languages: tuple[str, str]) -> list[str]:
    texts = [name for split in SPLITS for name in text_names(split, languages)]
    return texts + [name for split in ENCODED_SPLITS for name in _ids_names(split)]


def made_files(folder: Path) -> list[str]:
    """Those that nmt wrote into a prepared folder."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    languages = str(manifest.get("source_language")), str(manifest.get("target_language"))
    return [MANIFEST, DROPPED, *_content_names(languages), *(f"{TOKENIZER}/{name}" for name in STORED_NAMES)]


def write_manifest(folder: Path, tokenizer: Tokenizer, languages: Direction, facts: dict[str, Any]) -> None:
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "source_language": languages[0],
        "target_language": languages[1],
        **facts,
        "tokenizer_fingerprint": tokenizer.fingerprint,
        "files": {
            name: {"bytes": (folder / name).stat().st_size, "sha256": sha256(folder / name)}
            for name in _content_names(languages)
        },
    }
    write_json(folder / MANIFEST, manifest)


class PreparedCorpus:
    """Every file's size is checked on opening, and its checksum before it is first used."""

    def __init__(self, folder: Path, manifest: dict[str, Any], tokenizer: Tokenizer) -> None:
        self.folder = folder
        self.manifest = manifest
        self.tokenizer = tokenizer
        self.direction = Direction(*stored_languages(folder / TOKENIZER))
        files = {name: manifest["files"][name] for name in _content_names(self.direction)}
        self._sizes = {name: int(entry["bytes"]) for name, entry in files.items()}
        self._checksums = {name: str(entry["sha256"]) for name, entry in files.items()}
        self._verified: set[str] = set()
        self._mapped: dict[str, EncodedPairs] = {}  # these outlive the folder's being moved or replaced
        content = json.dumps([tokenizer.fingerprint, self._checksums])
        self.fingerprint = hashlib.sha256(content.encode()).hexdigest()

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
            corpus = cls(folder, manifest, tokenizer)
            if not all(isinstance(manifest["pairs"][split], int) for split in SPLITS):
                raise ValueError("a count is not a number")
        except (KeyError, TypeError, ValueError):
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

    def encoded(self, split: str) -> EncodedPairs:
        """The ids of train or valid. Valid is unfiltered, so it may hold empty or very long sentences."""
        if split not in self._mapped:
            for name in _ids_names(split):
                self._verify(name)
            self._mapped[split] = EncodedPairs(
                *(map_sequences(self.folder / ids_stem(split, side)) for side in SIDES)
            )
        return self._mapped[split]

    def text(self, split: str) -> list[tuple[str, str]]:
        """The pairs of valid or test, as written."""
        paths = [self._verify(name) for name in text_names(split, self.direction)]
        return stored_pairs(paths)

    def train_sample(self) -> list[list[str]]:
        """The sources and the targets of the training pairs; for a large corpus, of a fixed sample of them."""
        paths = [self._verify(name) for name in text_names("train", self.direction)]
        return sample_lines(paths, self.manifest["pairs"]["train"], seed=0)

    def resampled_train(
        self, seed: int, strength: float, scratch: Path, targets: bool = True
    ) -> EncodedPairs:
        """The training pairs under a random segmentation that `seed` fixes, mapped from files in `scratch`.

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
        train = self.encoded("train")
        sides = {"source": train.source, "target": train.target}
        for side in SIDES if targets else ["source"]:
            sampler = SAMPLERS[kind](getattr(self.tokenizer, side), strength)
            blocks = sampler.resample(sides[side], random)
            stem = scratch / f"sampled.{side}"
            for path in sequence_files(stem):  # not overwritten: an earlier sample may still be mapped
                path.unlink(missing_ok=True)
            count = math.ceil(len(train) / BLOCK_SENTENCES)
            write_sequences(stem, progress(blocks, total=count, desc=f"sampling {side} subwords", delay=1))
            sides[side] = map_sequences(stem)
            if not CAN_DELETE_MAPPED:
                sides[side] = Sequences(sides[side].ids.copy(), sides[side].offsets.copy())
        return EncodedPairs(**sides)

    def _verify(self, name: str) -> Path:
        path = member(self.folder, name)
        if name not in self._verified and sha256(path) != self._checksums[name]:
            raise _changed(path)
        self._verified.add(name)
        return path


def _changed(path: Path) -> NmtError:
    return NmtError(f"{path} is damaged, or was edited after the corpus was prepared.", _PREPARE_AGAIN)
