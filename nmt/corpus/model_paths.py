"""What a MODEL argument points at. No torch here: `prepare --tokenizer-from` needs it too."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.files import DEFAULT_PREPARED, member, read_versioned, write_json

RUN_FILE, RUN_FORMAT, RUN_VERSION = "run.json", "nmt run", 1
MODEL_FILE = "model.json"
CONFIG_FILE, METRICS_FILE = "config.yaml", "metrics.jsonl"
CHECKPOINTS = "checkpoints"
CHECKPOINT_NAME = re.compile(r"step-[0-9]+(-[0-9]+)?")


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
                raise NmtError(f"{run / RUN_FILE} is damaged. Name a folder in {run / CHECKPOINTS} instead.")
        return cls(*lists)

    def write(self, run: Path) -> None:
        write_json(run / RUN_FILE, {"format": RUN_FORMAT, "format_version": RUN_VERSION, **asdict(self)})


def checkpoint_folder(run: Path, name: str) -> Path:
    return member(run, f"{CHECKPOINTS}/{name}")


def is_run(path: Path) -> bool:
    return (path / RUN_FILE).is_file()


def model_folders(model: Path) -> list[Path]:
    """The folders that MODEL may be loaded from, the preferred one first."""
    if (model / MODEL_FILE).exists() or (model.is_dir() and model.parent.name == CHECKPOINTS):
        return [model]
    if is_run(model):
        index = RunIndex.read(model)
        if not index.best and not index.last:
            raise NmtError(f"{model} has no checkpoint yet. Let it train until the first one is saved.")
        return [checkpoint_folder(model, name) for name in dict.fromkeys(index.best + index.last)]
    problem = "is not a model" if model.exists() else "does not exist"
    raise NmtError(f"{model} {problem}. Name a run folder, one of its checkpoints, or an exported folder.")


def find_model_folder(model: Path) -> Path:
    return model_folders(model)[0]


def held_out_files(split: str) -> tuple[str, str]:
    """A run's copy of its corpus's valid or test split, which outlives the corpus."""
    return f"{split}.src", f"{split}.tgt"


def held_out_text(model: Path, split: str, corpus_fingerprint: str) -> list[tuple[str, str]]:
    """The valid or test pairs that MODEL was prepared with; none if they cannot be found.

    An export, or a checkpoint taken out of its run, carries no text. For those, the default prepared
    folder serves if it is the very corpus that they were trained on.
    """
    run = model.resolve().parent.parent if model.resolve().parent.name == CHECKPOINTS else model
    paths = [member(run, name) for name in held_out_files(split)] if is_run(run) else []
    if paths and all(path.is_file() for path in paths):
        try:
            sources, targets = (path.read_bytes().decode().split("\n")[:-1] for path in paths)
            return list(zip(sources, targets, strict=True))
        except ValueError:
            raise NmtError(f"{paths[0]} or {paths[1]} is damaged. Name the pairs with --test.") from None
    try:
        corpus = PreparedCorpus.open(DEFAULT_PREPARED)
    except NmtError:
        return []
    return corpus.text(split) if corpus.fingerprint == corpus_fingerprint else []
