"""Which files a prepared folder holds. docs/formats.md describes them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmt.text.languages import Direction
from nmt.tokenizer.sequences import SIDES, sequence_files

SPLITS = ("train", "valid", "test")
ENCODED_SPLITS = ("train", "valid")
DROPPED = "dropped.tsv"


def bitexts_of(directions: list[Direction]) -> list[Direction]:
    """Two opposite directions share one parallel text, which is stored the way round of the first."""
    return [each for place, each in enumerate(directions) if each.opposite not in directions[:place]]


@dataclass(frozen=True)
class Layout:
    """Names are relative to the folder."""

    directions: list[Direction]  # those that a model is to translate
    mono: list[str] = field(default_factory=list)  # the languages that have monolingual text

    @classmethod
    def of(cls, manifest: dict[str, Any]) -> "Layout":
        directions = [Direction(str(each["src"]), str(each["tgt"])) for each in manifest["directions"]]
        return cls(directions, list(manifest["mono"]))

    @property
    def bitexts(self) -> list[Direction]:
        return bitexts_of(self.directions)

    def folder(self, direction: Direction) -> Path:
        bitext = direction if direction in self.bitexts else direction.opposite
        return Path(bitext.name) if len(self.bitexts) > 1 else Path()

    def texts(self, split: str, direction: Direction) -> list[Path]:
        return [self.folder(direction) / f"{split}.{language}" for language in direction]

    def ids(self, split: str, direction: Direction) -> list[Path]:
        """The stems of the source's files and the target's."""
        sides = SIDES if direction in self.bitexts else SIDES[::-1]
        return [self.folder(direction) / "ids" / f"{split}.{side}" for side in sides]

    def mono_text(self, language: str) -> Path:
        return Path(f"mono.{language}")

    def mono_ids(self, language: str) -> Path:
        return Path("ids", f"mono.{language}")

    def contents(self) -> list[str]:
        """Every file of text or ids."""
        texts = [path for each in self.bitexts for split in SPLITS for path in self.texts(split, each)]
        stems = [stem for each in self.bitexts for split in ENCODED_SPLITS for stem in self.ids(split, each)]
        texts += map(self.mono_text, self.mono)
        stems += map(self.mono_ids, self.mono)
        ids = [path for stem in stems for path in sequence_files(stem)]
        return [path.as_posix() for path in texts + ids]
