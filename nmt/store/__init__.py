"""Models on disk: what a MODEL argument points at, and the folder that checkpoints and exports share.

docs/formats.md describes them.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from nmt.config import parse_config
from nmt.errors import NmtError
from nmt.files import NewerFormatError, member, read_versioned, sha256, stored_kind
from nmt.files.atomic import atomic_folder, write_json
from nmt.store import migrate
from nmt.store.directions import ENTRIES, Facts, arrays_of, direction_from, facts_of
from nmt.store.model import Arrays, Graphs, ModelDirection, StoredModel
from nmt.text.languages import Direction
from nmt.tokenizer import STORED_NAMES, Tokenizer

RUN_FILE, RUN_FORMAT, RUN_VERSION = "run.json", "nmt run", 1
MODEL_FILE = "model.json"
CONFIG_FILE, METRICS_FILE, CORPUS_FILE = "config.yaml", "metrics.jsonl", "corpus.txt"
CHECKPOINTS = "checkpoints"
CHECKPOINT_NAME = re.compile(r"step-[0-9]+(-[0-9]+)?")
_HELD_OUT = re.compile(r"(valid|test)(\..+)?\.(src|tgt)")

logger = logging.getLogger(__name__)

FORMAT_VERSION = 3
CHECKPOINT_FORMAT, EXPORT_FORMAT, ONNX_FORMAT = "nmt checkpoint", "nmt export", "nmt ONNX export"
CTRANSLATE2_FORMAT = "nmt CTranslate2 export"
WEIGHTS_FILE, SHORTLIST_FILE, TOKENIZER_FOLDER = "weights.safetensors", "shortlist.safetensors", "tokenizer"

DIRECTIONS_FILE = "directions.json"
STATE_FILE, CARD_FILE, REQUIREMENTS_FILE = "training.pt", "README.md", "requirements.txt"
GRAPH_FILES = ("encoder.onnx", "step.onnx")
_CTRANSLATE2_FILES = [
    "model.bin",
    "config.json",
    *(f"{side}_vocabulary.json" for side in ("shared", "source", "target")),
]
_IN_EVERY_MODEL = [
    MODEL_FILE,
    WEIGHTS_FILE,
    SHORTLIST_FILE,
    DIRECTIONS_FILE,
    *migrate.EARLIER_FILES,
    *(f"{TOKENIZER_FOLDER}/{name}" for name in STORED_NAMES),
]
MADE = {
    CHECKPOINT_FORMAT: [*_IN_EVERY_MODEL, STATE_FILE],
    EXPORT_FORMAT: [*_IN_EVERY_MODEL, CARD_FILE],
    ONNX_FORMAT: [*_IN_EVERY_MODEL, CARD_FILE, REQUIREMENTS_FILE, *GRAPH_FILES],
    CTRANSLATE2_FORMAT: [*_IN_EVERY_MODEL, CARD_FILE, *_CTRANSLATE2_FILES],
}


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


def model_that_holds(path: Path) -> Path | None:
    """The run, checkpoint or export of which this is one of nmt's own files."""
    path = path.resolve()
    for folder in path.parents[:2]:
        name = path.relative_to(folder).as_posix()
        if name in MADE.get(stored_kind(folder / MODEL_FILE) or "", ()):
            return folder
    is_of_run = path.name in (RUN_FILE, CONFIG_FILE, METRICS_FILE, CORPUS_FILE) or _HELD_OUT.fullmatch(
        path.name
    )
    return path.parent if is_of_run and stored_kind(path.with_name(RUN_FILE)) == RUN_FORMAT else None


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


def held_out_files(split: str, among_several: Direction | None) -> tuple[str, str]:
    """A run's copy of its corpus's valid or test split, which outlives the corpus."""
    stem = f"{split}.{among_several.name}" if among_several else split
    return f"{stem}.src", f"{stem}.tgt"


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
        if kind != CTRANSLATE2_FORMAT:
            for name, arrays in ((WEIGHTS_FILE, model.weights), (SHORTLIST_FILE, arrays_of(model))):
                # safetensors' own save_file would make the file readable by its owner alone.
                (scratch / name).write_bytes(safetensors.numpy.save(dict(arrays)))
        model.tokenizer.save(scratch / TOKENIZER_FOLDER, model.direction)
        entries = ENTRIES.validate_python(model.directions)
        (scratch / DIRECTIONS_FILE).write_bytes(ENTRIES.dump_json(entries, by_alias=True))
        for name, graph in zip(GRAPH_FILES, model.graphs or (), strict=False):
            (scratch / name).write_bytes(graph)  # type: ignore[arg-type]
        add_files(scratch)
        editable = (CARD_FILE, REQUIREMENTS_FILE)  # so these have no checksum
        files = sorted(path for path in scratch.rglob("*") if path.is_file() and path.name not in editable)
        description: dict[str, Any] = {
            "format": kind,
            "format_version": FORMAT_VERSION,
            "config": model.config.model_dump(),
            "facts": facts_of(model).model_dump(),
            "sha256": {path.relative_to(scratch).as_posix(): sha256(path) for path in files},
        }
        if model.graphs:
            description["parameters"] = model.parameter_count
        write_json(scratch / MODEL_FILE, description | {"checksum": _checksum(description)})


def load_folder(folder: Path, *, verify_all: bool = False) -> StoredModel:
    """Load one checkpoint or export. Only `verify_all` checks the trainer's state, which translation does not need."""
    description = _read_description(folder)
    _verify(folder, description, verify_all)
    config = parse_config(description.get("config"), str(folder / MODEL_FILE))
    tokenizer = Tokenizer.load(member(folder, TOKENIZER_FOLDER))
    weights, arrays = (_read_arrays(folder, name) for name in (WEIGHTS_FILE, SHORTLIST_FILE))
    try:
        facts = Facts.model_validate(description.get("facts"))
        if earlier := migrate.model_directions(folder, description, tokenizer, weights, arrays):
            entries, arrays = earlier
        else:
            entries = ENTRIES.validate_json(member(folder, DIRECTIONS_FILE).read_bytes())
        directions = [direction_from(entry, arrays, facts) for entry in entries]
    except (ValueError, LookupError, TypeError):
        raise NmtError(f"{folder} is damaged: its facts or its directions cannot be read.") from None
    if not directions or not all(_fits(each, tokenizer) for each in directions):
        raise NmtError(f"{folder}: the weights do not fit the model's tokenizer.")
    graphs = None
    if description["format"] == ONNX_FORMAT:
        encoder, step = (member(folder, name).read_bytes() for name in GRAPH_FILES)
        graphs = Graphs(encoder, step, description.get("parameters", 0))
    return StoredModel(
        config,
        tokenizer,
        weights,
        directions,
        facts.corpus_fingerprint,
        facts.step,
        facts.distilled,
        graphs,
        folder,
    )


def _fits(direction: ModelDirection, tokenizer: Tokenizer) -> bool:
    pieces = len(tokenizer.target)
    return direction.predictable.shape == (pieces,) and direction.start_token in range(pieces)


def _verify(folder: Path, description: dict[str, Any], verify_all: bool) -> None:
    stated = description.pop("checksum", None)  # it is optional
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


def load_model(model: Path) -> StoredModel:
    """Load a MODEL: a run's best checkpoint (the next best if that is damaged), a checkpoint or an export.

    It comes with all its directions, of which `facing` chooses one.
    """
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
    if kind == CTRANSLATE2_FORMAT:
        raise NmtError(
            f"{folder} is for CTranslate2's own Translator.", "Name its run, or another kind of export."
        )
    return read_versioned(path, kind if kind in MADE else CHECKPOINT_FORMAT, FORMAT_VERSION)


def _checksum(description: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()
