"""Models on disk: what a MODEL argument points at, and the folder that checkpoints and exports share.

docs/formats.md describes them.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, TypeAdapter, ValidationError
from safetensors import SafetensorError

from nmt.config import Config, parse_config
from nmt.errors import NmtError
from nmt.files import NewerFormatError, member, read_versioned, sha256, stored_kind
from nmt.files.atomic import atomic_folder, write_json
from nmt.text.conventions import Conventions
from nmt.text.languages import Direction
from nmt.text.learning import guess_conventions, with_guessed_signs
from nmt.tokenizer import STORED_NAMES, Tokenizer, stored_languages

RUN_FILE, RUN_FORMAT, RUN_VERSION = "run.json", "nmt run", 1
MODEL_FILE = "model.json"
CONFIG_FILE, METRICS_FILE = "config.yaml", "metrics.jsonl"
CHECKPOINTS = "checkpoints"
CHECKPOINT_NAME = re.compile(r"step-[0-9]+(-[0-9]+)?")

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
CHECKPOINT_FORMAT, EXPORT_FORMAT, ONNX_FORMAT = "nmt checkpoint", "nmt export", "nmt ONNX export"
WEIGHTS_FILE, SHORTLIST_FILE, TOKENIZER_FOLDER = "weights.safetensors", "shortlist.safetensors", "tokenizer"

CONVENTIONS_FILE, STATE_FILE, CARD_FILE = "conventions.json", "training.pt", "README.md"
GRAPH_FILES = ("encoder.onnx", "step.onnx")
_CONVENTIONS = TypeAdapter(tuple[Conventions, Conventions])
_IN_EVERY_MODEL = [
    MODEL_FILE,
    WEIGHTS_FILE,
    SHORTLIST_FILE,
    CONVENTIONS_FILE,
    *(f"{TOKENIZER_FOLDER}/{name}" for name in STORED_NAMES),
]
MADE = {
    CHECKPOINT_FORMAT: [*_IN_EVERY_MODEL, STATE_FILE],
    EXPORT_FORMAT: [*_IN_EVERY_MODEL, CARD_FILE],
    ONNX_FORMAT: [*_IN_EVERY_MODEL, CARD_FILE, *GRAPH_FILES],
}

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class RunIndex:
    """The small file that names a run's checkpoints. Replacing it is what commits a save."""

    best: list[str] = field(default_factory=list)  # the best first
    last: list[str] = field(default_factory=list)  # the newest first

    @classmethod
    def read(cls, run: Path) -> "RunIndex":
        stored = read_versioned(member(run, RUN_FILE), RUN_FORMAT, RUN_VERSION)
        lists: list[Any] = [stored.get("best"), stored.get("last")]
        for names in lists:
            if not isinstance(names, list) or not all(CHECKPOINT_NAME.fullmatch(str(name)) for name in names):
                raise NmtError(
                    f"{run / RUN_FILE} is damaged.", f"Name a folder in {run / CHECKPOINTS} instead."
                )
        return cls(*lists)

    def write(self, run: Path) -> None:
        write_json(run / RUN_FILE, {"format": RUN_FORMAT, "format_version": RUN_VERSION, **asdict(self)})


def checkpoint_folder(run: Path, name: str) -> Path:
    return member(run, f"{CHECKPOINTS}/{name}")


def is_onnx(path: Path) -> bool:
    return stored_kind(path / MODEL_FILE) == ONNX_FORMAT


def is_run(path: Path) -> bool:
    return (path / RUN_FILE).is_file()


def model_folders(model: Path) -> list[Path]:
    """The folders that MODEL may be loaded from, the preferred one first."""
    if (model / MODEL_FILE).exists() or (model.is_dir() and model.parent.name == CHECKPOINTS):
        return [model]
    if is_run(model):
        index = RunIndex.read(model)
        if not index.best and not index.last:
            raise NmtError(f"{model} has no checkpoint yet.", "Let it train until the first one is saved.")
        return [checkpoint_folder(model, name) for name in dict.fromkeys(index.best + index.last)]
    problem = "is not a model" if model.exists() else "does not exist"
    raise NmtError(f"{model} {problem}.", "Name a run folder, one of its checkpoints, or an exported folder.")


def held_out_files(split: str) -> tuple[str, str]:
    """A run's copy of its corpus's valid or test split, which outlives the corpus."""
    return f"{split}.src", f"{split}.tgt"


class ModelFacts(BaseModel):
    """What a model knows of its own making."""

    step: int
    corpus_fingerprint: str
    pairs: dict[str, int]  # in train, valid and test
    longest_source: int  # in pieces, among the pairs trained on
    length_ratio: float  # target pieces for each source piece
    scores: dict[str, float] = {}  # valid_bleu and valid_perplexity, if these weights were validated
    signatures: dict[str, str] = {}


class Graphs(NamedTuple):
    """A network as serialised ONNX, with its weights inside."""

    encoder: bytes
    step: bytes
    parameter_count: int


@dataclass(frozen=True)
class StoredModel:
    config: Config
    weights: Arrays  # by the names of the network's state dict, with a tied tensor under its first alone
    tokenizer: Tokenizer
    direction: Direction
    facts: ModelFacts
    shortlist: Arrays  # the tables behind the shortlist
    folder: Path | None = None  # where it was loaded from
    stored_conventions: tuple[Conventions, Conventions] | None = None
    graphs: Graphs | None = None  # of an ONNX export, whose `weights` are `predictable` alone

    @property
    def predictable(self) -> np.ndarray:
        """[V]: the target pieces that have a softmax class of their own."""
        marks = self.weights.get("output.predictable")
        if marks is None or marks.shape != (len(self.tokenizer.target),):
            raise NmtError(f"{self.folder}: the weights do not fit the model's tokenizer.")
        return marks

    @property
    def longest_source(self) -> int:
        """In pieces: what the model was trained for, and its attention can reach."""
        longest = max(self.facts.longest_source, 1)
        return min(longest, self.config.model.reach or longest)

    @cached_property
    def conventions(self) -> tuple[Conventions, Conventions]:
        """The source's and the target's. What the model did not store is guessed from its vocabulary."""
        stored = self.stored_conventions
        if stored and stored[0].signs is not None:
            return stored
        sources, targets = (
            [side.spelling(piece).decode("utf-8", "ignore") for piece in range(len(side))]
            for side in (self.tokenizer.source, self.tokenizer.target)
        )
        common = self.shortlist.get("common", np.zeros(0, int)).ravel()[:20].tolist()
        commonest = [targets[piece] for piece in common if piece in range(len(targets))]
        targets = list(compress(targets, self.predictable))
        source, target = stored or (
            guess_conventions(sources, commonest, self.direction.source),
            guess_conventions(targets, commonest, self.direction.target),
        )
        return with_guessed_signs(source, sources), with_guessed_signs(target, targets)

    def check_not_onnx(self) -> None:
        if self.graphs:
            raise NmtError(
                f"{self.folder} is an ONNX export, which can only translate and score.",
                "Name its run, or an export in safetensors.",
            )

    @property
    def parameter_count(self) -> int:
        if self.graphs:
            return self.graphs.parameter_count
        return sum(array.size for array in self.weights.values() if array.dtype != bool)


def _read_arrays(folder: Path, name: str) -> Arrays:
    try:
        return safetensors.numpy.load(member(folder, name).read_bytes())
    except (SafetensorError, KeyError) as error:  # KeyError: a type that nmt never writes
        raise NmtError(f"{folder / name} is damaged: {error}") from None


def save_model(folder: Path, model: StoredModel, kind: str, add_files: Callable[[Path], None]) -> None:
    """Write `folder` whole or not at all. `add_files` puts in what only this `kind` of folder has."""

    def made_in(old: Path) -> list[str]:
        return MADE.get(stored_kind(old / MODEL_FILE) or "", MADE[kind])

    with atomic_folder(folder, MODEL_FILE, made_in) as scratch:
        for name, arrays in ((WEIGHTS_FILE, model.weights), (SHORTLIST_FILE, model.shortlist)):
            # safetensors' own save_file would make the file readable by its owner alone.
            (scratch / name).write_bytes(safetensors.numpy.save(dict(arrays)))
        model.tokenizer.save(scratch / TOKENIZER_FOLDER, model.direction)
        if model.stored_conventions:
            (scratch / CONVENTIONS_FILE).write_bytes(_CONVENTIONS.dump_json(model.stored_conventions))
        for name, graph in zip(GRAPH_FILES, model.graphs or (), strict=False):
            (scratch / name).write_bytes(graph)  # type: ignore[arg-type]
        add_files(scratch)
        # A model card is left out of the checksums: its owner may well edit it.
        files = sorted(path for path in scratch.rglob("*") if path.is_file() and path.suffix != ".md")
        description: dict[str, Any] = {
            "format": kind,
            "format_version": FORMAT_VERSION,
            "config": model.config.model_dump(),
            "facts": model.facts.model_dump(),
            "sha256": {path.relative_to(scratch).as_posix(): sha256(path) for path in files},
        }
        if model.graphs:
            description["parameters"] = model.parameter_count
        write_json(scratch / MODEL_FILE, description | {"checksum": _checksum(description)})


def load_folder(folder: Path, *, verify_all: bool = False) -> StoredModel:
    """Load one checkpoint or export. Only `verify_all` checks the trainer's state, which translation does not need."""
    description = _read_description(folder)
    stated = description.pop("checksum", None)  # a model from before it was stored has none
    if stated not in (None, _checksum(description)):
        raise NmtError(f"{folder / MODEL_FILE} is damaged, or was edited.")
    checksums = description.get("sha256")
    if not isinstance(checksums, dict):
        raise NmtError(f"{folder / MODEL_FILE} is damaged: it has no checksums.")
    for name, checksum in checksums.items():
        if verify_all or name != STATE_FILE:
            path = member(folder, name)
            if not path.is_file() or sha256(path) != checksum:
                raise NmtError(f"{path} is {'damaged' if path.exists() else 'missing'}.")

    config = parse_config(description.get("config"), str(folder / MODEL_FILE))
    try:
        facts = ModelFacts.model_validate(description.get("facts"))
        conventions = None
        if CONVENTIONS_FILE in checksums:
            conventions = _CONVENTIONS.validate_json(member(folder, CONVENTIONS_FILE).read_bytes())
    except ValidationError:
        raise NmtError(f"{folder / MODEL_FILE} is damaged: its facts cannot be read.") from None
    tokenizer = Tokenizer.load(member(folder, TOKENIZER_FOLDER))
    direction = Direction(*stored_languages(folder / TOKENIZER_FOLDER))
    weights, shortlist = (_read_arrays(folder, name) for name in (WEIGHTS_FILE, SHORTLIST_FILE))
    graphs = None
    if description["format"] == ONNX_FORMAT:
        encoder, step = (member(folder, name).read_bytes() for name in GRAPH_FILES)
        graphs = Graphs(encoder, step, description.get("parameters", 0))
    return StoredModel(config, weights, tokenizer, direction, facts, shortlist, folder, conventions, graphs)


def load_model(model: Path) -> StoredModel:
    """Load a MODEL: a run's best checkpoint (the next best if that is damaged), a checkpoint or an export."""
    folders = model_folders(model)
    while True:
        folder, *folders = folders
        try:
            return load_folder(folder)
        except NewerFormatError:
            raise
        except (NmtError, FileNotFoundError) as error:
            if folder not in (current := model_folders(model)):  # a live trainer has just replaced it
                folders = current
            elif folders:
                logger.warning("%s Using %s instead.", error, folders[0])
            else:
                raise


def _read_description(folder: Path) -> dict[str, Any]:
    path = member(folder, MODEL_FILE)
    kind = stored_kind(path)
    return read_versioned(path, kind if kind in MADE else CHECKPOINT_FORMAT, FORMAT_VERSION)


def _checksum(description: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()
