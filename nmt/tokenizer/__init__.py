"""The two vocabularies of a language pair, and the folder that stores them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nmt.errors import NmtError
from nmt.files import member, read_versioned
from nmt.files.atomic import write_json
from nmt.tokenizer.vocabulary import (
    BOS,
    EOS,
    PAD,
    UNK,
    SubwordVocabulary,
    Vocabulary,
    WordCache,
    WordVocabulary,
)

__all__ = ["BOS", "EOS", "KINDS", "PAD", "UNK", "Tokenizer", "Vocabulary"]

KINDS = ("bpe", "unigram", "word", "char")
FORMAT = "nmt tokenizer"
FORMAT_VERSION = 1
DESCRIPTION = "tokenizer.json"
STORED_NAMES = [
    DESCRIPTION,
    *(f"{side}.{kind}" for side in ("joint", "source", "target") for kind in ("model", "json")),
]


@dataclass(frozen=True)
class Tokenizer:
    kind: str
    source: Vocabulary
    target: Vocabulary

    @property
    def joint(self) -> bool:
        return self.source is self.target

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two tokenizers exactly when their ids mean the same."""
        meaning = f"{self.kind} {self.source.digest()} {self.target.digest()}"
        return hashlib.sha256(meaning.encode()).hexdigest()

    @cached_property
    def encode_source(self) -> Callable[[str], list[int]]:
        """`source.encode`, made faster for many lines that have single spaces."""
        return WordCache(self.source.encode).encode if self.kind == "bpe" else self.source.encode

    def _checksums(self) -> list[str]:
        return [hashlib.sha256(side.to_bytes()).hexdigest() for side in (self.source, self.target)]

    def save(self, folder: Path, languages: tuple[str, str]) -> None:
        """The languages are its owner's. Version 1 of the format keeps them in this folder."""
        folder.mkdir(parents=True, exist_ok=True)
        names = _file_names(self.kind, self.joint)
        for name, vocabulary in zip(names, (self.source, self.target), strict=False):
            (folder / name).write_bytes(vocabulary.to_bytes())
        description = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "joint": self.joint,
            "source_language": languages[0],
            "target_language": languages[1],
            "fingerprint": self.fingerprint,
            "sha256": self._checksums(),
        }
        write_json(folder / DESCRIPTION, description)

    @classmethod
    def load(cls, folder: Path) -> "Tokenizer":
        path = member(folder, DESCRIPTION)
        stored = read_versioned(path, FORMAT, FORMAT_VERSION)
        kind = stored.get("kind")
        if not isinstance(kind, str) or kind not in KINDS:
            raise NmtError(f"{path} is damaged: it lacks a known kind.")
        names = _file_names(kind, bool(stored.get("joint")))
        vocabularies = [_load_vocabulary(member(folder, name), kind) for name in names]
        tokenizer = cls(kind, vocabularies[0], vocabularies[-1])
        checksums = tokenizer._checksums()  # a folder from before they were stored has only the fingerprint
        if tokenizer.fingerprint != stored.get("fingerprint") or checksums != stored.get("sha256", checksums):
            raise NmtError(
                f"{folder} is damaged: its vocabulary is not the one that {DESCRIPTION} describes."
            )
        return tokenizer


def _file_names(kind: str, joint: bool) -> list[str]:
    suffix = "json" if kind == "word" else "model"
    return [f"{side}.{suffix}" for side in (["joint"] if joint else ["source", "target"])]


def _load_vocabulary(path: Path, kind: str) -> Vocabulary:
    if not path.is_file():
        raise NmtError(f"{path} is missing, so {path.parent} is not a whole {FORMAT}.")
    stored = path.read_bytes()
    try:
        if not stored:
            raise ValueError("empty")
        return WordVocabulary(stored) if kind == "word" else SubwordVocabulary(stored)
    except (RuntimeError, ValueError, IndexError):
        raise NmtError(f"{path} is damaged: it cannot be read as a {kind} vocabulary.") from None
