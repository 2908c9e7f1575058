"""The run folder, which one trainer at a time may write. docs/formats.md describes it."""

import io
import json
import logging
import os
import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import count, product
from pathlib import Path
from typing import Any

import torch
import yaml

from nmt.config import Config
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.files import NewerFormatError, member, stored_kind
from nmt.files.atomic import PARTIAL_SUFFIX, atomic_file, is_blank, locked, remove_made, sync
from nmt.store import (
    CHECKPOINT_FORMAT,
    CHECKPOINT_NAME,
    CHECKPOINTS,
    CONFIG_FILE,
    CORPUS_FILE,
    MADE,
    METRICS_FILE,
    RUN_FILE,
    RUN_FORMAT,
    STATE_FILE,
    RunIndex,
    checkpoint_folder,
    held_out_files,
    is_run,
    load_folder,
    save_model,
)
from nmt.store.migrate import training_state
from nmt.store.model import StoredModel
from nmt.text.languages import Direction
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.progress import Progress

logger = logging.getLogger(__name__)

TENSORBOARD = "tensorboard"
LOCK_FILE = ".lock"
KEEP_LAST = 2  # the newest, and one to fall back on
_ELSEWHERE = "Name another `out`."


PairsByDirection = dict[Direction, EncodedPairs]


@dataclass(frozen=True)
class ModelPairs:
    """Pairs of which a model wrote one side. A checkpoint holds them, since that model may be gone."""

    back_translated: PairsByDirection = field(default_factory=dict)  # in the current phase
    distilled: PairsByDirection = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    model: StoredModel
    update_state: dict[str, Any]
    progress: Progress
    written: ModelPairs


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve() if ".." in path.parts else path  # missing/../DIR is DIR
        self.last: list[str] = []

    @contextmanager
    def locked(self, *, resume: bool, force: bool) -> Iterator[None]:
        """Hold the folder against other trainers. Nothing in it changes until `begin`."""
        is_new = not self.path.exists()
        if not (is_new or stored_kind(self.path / RUN_FILE) == RUN_FORMAT or is_blank(self.path, LOCK_FILE)):
            if is_run(self.path) and (self.path / CHECKPOINTS).is_dir():
                RunIndex.read(self.path)  # says how it is damaged
            raise NmtError(f"{self.path} exists and is not an nmt run, so it is left alone.", _ELSEWHERE)
        self.path.mkdir(parents=True, exist_ok=True)
        held = None
        try:
            with locked(member(self.path, LOCK_FILE)) as held:
                if held is False:
                    raise NmtError(f"another nmt train is already using {self.path}.", _ELSEWHERE)
                if held is None:
                    logger.warning("%s cannot be locked here. Start no second trainer on it.", self.path)
                if is_run(self.path) and not (resume or force):
                    fix = "Add `resume` to carry it on or `force` to replace it, or name another `out`."
                    raise NmtError(f"{self.path} already holds a run.", fix)
                yield
        except OSError as error:
            if error.filename and not Path(error.filename).resolve().is_relative_to(self.path.resolve()):
                raise
            fix = "Its checkpoints from before are whole. Fix that, then add `resume`."
            raise NmtError(f"could not write to {self.path}: {error.strerror or error}.", fix) from None
        finally:
            if is_new and held is not False and is_blank(self.path, LOCK_FILE):
                shutil.rmtree(self.path, ignore_errors=True)

    def newest_checkpoint(self) -> Checkpoint | None:
        """The newest that is whole. None if the run has saved none yet."""
        index = RunIndex.read(self.path) if is_run(self.path) else RunIndex()
        names = index.last + sorted(set(index.best) - set(index.last), key=step_of, reverse=True)
        for name in names:
            try:
                checkpoint = _load_checkpoint(checkpoint_folder(self.path, name))
            except NewerFormatError:
                raise
            except NmtError as error:
                logger.warning("checkpoint %s cannot be used: %s Trying the one before it.", name, error)
                continue
            self.last = [kept for kept in names[names.index(name) :] if kept in (name, *index.last)]
            best = checkpoint.progress.best
            best[:] = [(kept, merit) for kept, merit in best if checkpoint_folder(self.path, kept).is_dir()]
            return checkpoint
        if names:
            fix = "Use `force` to start again, or another `out`."
            raise NmtError(f"no checkpoint in {self.path} is whole.", fix)
        return None

    def begin(self, config: Config, corpus: PreparedCorpus, progress: Progress) -> None:
        """Make the folder say what was true at `progress`. At step 0 that replaces an earlier run."""
        if progress.step == 0:
            self._commit(progress)
            board = member(self.path, TENSORBOARD)
            remove_made(board, [path.name for path in board.glob("events.out.tfevents.*")])
        self._prune(RunIndex.read(self.path))
        self._write(CONFIG_FILE, yaml.safe_dump(config.model_dump(), sort_keys=False))
        with suppress(ValueError):  # no relative path leads to another of Windows' drives
            self._write(CORPUS_FILE, os.path.relpath(corpus.folder.resolve(), self.path.resolve()) + "\n")
        has_several = len(corpus.layout.directions) > 1
        for split, faced in product(("valid", "test"), corpus.each_direction()):
            pairs = faced.text(split)
            for side, name in enumerate(held_out_files(split, faced.direction if has_several else None)):
                self._write(name, "".join(f"{pair[side]}\n" for pair in pairs))
            if not has_several:  # those of a run that this one replaces would be read first
                for name in held_out_files(split, faced.direction):
                    member(self.path, name).unlink(missing_ok=True)
        self._write(METRICS_FILE, "".join(self._metrics_until(progress.step)) if progress.step else "")

    def append_metrics(self, line: dict[str, Any]) -> None:
        with (self.path / METRICS_FILE).open("ab") as file:
            file.write(json.dumps(line, allow_nan=False).encode() + b"\n")

    def unused_name(self, step: int) -> str:
        """A step is saved twice only when a resumed run takes it again."""
        names = (f"step-{step:08d}" + (f"-{again}" if again else "") for again in count())
        return next(name for name in names if not (self.path / CHECKPOINTS / name).exists())

    def save(self, name: str, checkpoint: Checkpoint) -> None:
        """The checkpoint is written whole, then run.json names it, and only then do old ones go."""
        state = io.BytesIO()  # torch.save straight to a full disk would hide the cause
        values: dict[str, Any] = {"learner": checkpoint.update_state, "progress": asdict(checkpoint.progress)}
        values["back_translated"] = _as_tensors(checkpoint.written.back_translated)
        values["distilled"] = _as_tensors(checkpoint.written.distilled)
        torch.save(values, state)

        def add_state(folder: Path) -> None:
            (folder / STATE_FILE).write_bytes(state.getbuffer())

        sync(self.path / METRICS_FILE)
        save_model(checkpoint_folder(self.path, name), checkpoint.model, CHECKPOINT_FORMAT, add_state)
        self.last = [name, *self.last][:KEEP_LAST]
        self._commit(checkpoint.progress)

    def _commit(self, progress: Progress) -> None:
        index = RunIndex([name for name, _ in progress.best], self.last)
        index.write(self.path)
        self._prune(index)

    def _prune(self, index: RunIndex) -> None:
        checkpoints = member(self.path, CHECKPOINTS)
        for path in checkpoints.glob("*"):
            is_ours = CHECKPOINT_NAME.fullmatch(path.name) and not path.is_symlink()
            if path.name.endswith(PARTIAL_SUFFIX):
                shutil.rmtree(path, ignore_errors=True)
            elif is_ours and path.name not in index.best + index.last:
                remove_made(path, MADE[CHECKPOINT_FORMAT])

    def _metrics_until(self, step: int) -> Iterator[str]:
        path = member(self.path, METRICS_FILE)
        for line in path.read_bytes().splitlines() if path.exists() else []:
            try:
                if json.loads(line)["step"] <= step:
                    yield line.decode() + "\n"
            except (ValueError, KeyError, TypeError):
                continue  # half written when the run was killed

    def _write(self, name: str, text: str) -> None:
        with atomic_file(member(self.path, name)) as file:
            file.write(text.encode(errors="surrogateescape"))


def step_of(name: str) -> int:
    return int(name.split("-")[1])


def _load_checkpoint(folder: Path) -> Checkpoint:
    model = load_folder(folder, verify_all=True)
    try:
        state = training_state(torch.load(member(folder, STATE_FILE), map_location="cpu", weights_only=True))
        written = ModelPairs(_from_tensors(state["back_translated"]), _from_tensors(state["distilled"]))
        return Checkpoint(model, state["learner"], Progress(**state["progress"]), written)
    except (pickle.UnpicklingError, RuntimeError, EOFError, FileNotFoundError, KeyError, TypeError):
        raise NmtError(f"{folder / STATE_FILE} is damaged, or holds more than tensors and numbers.") from None


def _as_tensors(written: PairsByDirection) -> dict[tuple[str, ...], Any]:
    return {
        tuple(direction): [
            (torch.from_numpy(side.ids), torch.from_numpy(side.offsets))
            for side in (pairs.source, pairs.target)
        ]
        for direction, pairs in written.items()
    }


def _from_tensors(stored: dict[tuple[str, str], Any]) -> PairsByDirection:
    return {
        Direction(*languages): EncodedPairs(
            *(Sequences(ids.numpy(), offsets.numpy()) for ids, offsets in sides)
        )
        for languages, sides in stored.items()
    }
