"""Writing things whole or not at all. nmt deletes only the files that it made."""

import errno
import json
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from nmt.errors import NmtError
from nmt.files import member, stored_kind

PARTIAL_SUFFIX = ".nmt-partial"
_SECONDS_TO_LOCK = 60  # a scratch folder that has no lock after so long was left by a killed command
_RENAME_WAITS = (0.05, 0.2, 1.0)  # a virus scanner holds a new file for a moment


def sync(path: Path) -> None:
    """Push a file's bytes, or a folder's names, to the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:  # some network file systems cannot sync a folder
        if not (path.is_dir() and error.errno in (errno.EINVAL, errno.ENOTSUP)):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[bool | None]:
    """Gives False if another process holds the lock, and None where the file system has no locks."""
    # A soft lock is only a file. A killed job leaves it behind, and no other node can tell that it is stale.
    lock = FileLock(path, fallback_to_soft=False)
    held = None
    with suppress(NotImplementedError, OSError):
        try:
            lock.acquire(blocking=False)
            held = True
        except Timeout:
            held = False
    try:
        yield held
    finally:
        lock.release()


def _rename(old: Path, new: Path) -> None:
    for wait in _RENAME_WAITS:
        with suppress(PermissionError):
            old.replace(new)
            return
        time.sleep(wait)
    old.replace(new)


def _prefix(name: str) -> str:
    return f".{name[:50]}."


def _clear_leftovers(parent: Path, name: str) -> None:
    """Remove the scratch folders of killed commands."""
    for other in parent.iterdir():
        if other.name.startswith(_prefix(name)) and other.name.endswith(PARTIAL_SUFFIX):
            with suppress(OSError):
                is_dead = time.time() - other.stat().st_mtime > _SECONDS_TO_LOCK and other.is_dir()
                if (other / "lock").exists():
                    with locked(other / "lock") as held:
                        is_dead = bool(held)
                if is_dead:
                    shutil.rmtree(other)


def check_writable(path: Path) -> None:
    """Try whether a file or a folder can be made there, and leave nothing behind."""
    if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe or a device
        return
    real = path.resolve()
    nearest = real if real.is_dir() else next(each for each in real.parents if each.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise NmtError(f"{path} cannot be written: {error.strerror}.", "Name another path.") from None


@contextmanager
def _scratch(parent: Path, name: str) -> Iterator[Path]:
    """A hidden folder that is locked while in use."""
    parent.mkdir(parents=True, exist_ok=True)
    _clear_leftovers(parent, name)
    scratch = Path(mkdtemp(PARTIAL_SUFFIX, _prefix(name), parent))
    try:
        with locked(scratch / "lock"):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended well."""
    if path.exists() and not (path.is_file() or path.is_dir()):  # /dev/null or a pipe must not be replaced
        with path.open("wb") as stream:
            yield stream
        return
    if path.resolve().is_dir():
        raise NmtError(f"{path} is a folder.", "Name a file to write.")
    path = path.resolve()
    with _scratch(path.parent, path.name) as scratch:
        with (scratch / "new").open("xb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, scratch / "new")
        sync(scratch / "new")
        _rename(scratch / "new", path)
        sync(path.parent)


def is_blank(path: Path, *names: str) -> bool:
    """Whether a folder holds only scratch folders, what a new disk has, and these `names`."""
    ignored = ("lost+found", ".DS_Store", *names)
    return path.is_dir() and all(
        each.name in ignored or each.name.endswith(PARTIAL_SUFFIX) for each in path.iterdir()
    )


def check_replaceable(path: Path, *, force: bool, marker: str, kind: str) -> None:
    """Refuse to write into `path` unless it is absent, empty, or (with force) a `kind` that nmt made.

    `marker` is the JSON file by which such a folder is known; its "format" field is `kind`.
    """
    check_writable(path)
    real = path.resolve()  # missing/../DIR does not exist, and yet it is DIR
    if not real.exists() or is_blank(real):
        return
    if stored_kind(real / marker) != kind:
        raise NmtError(
            f"{path} exists and is not an {kind}, so nmt will not replace it.", "Name another path."
        )
    if not force:
        raise NmtError(f"{path} already exists.", "Add `force` to replace it, or name another path.")


@contextmanager
def atomic_folder(path: Path, marker: str, made: Callable[[Path], Collection[str]]) -> Iterator[Path]:
    """A scratch folder whose files are `path`'s once the block has ended well. See `check_replaceable`.

    A folder that exists stays, since it may be a mount point or hold a user's files. Only those that `made`
    names are replaced, and the `marker` goes first and comes last, so that a mixture is never taken for whole.
    """
    path = path.resolve()
    with _scratch(path if path.is_dir() else path.parent, path.name) as scratch:
        (new := scratch / "new").mkdir()
        yield new
        for written in [*new.rglob("*"), new]:
            sync(written)
        if path.exists():
            _swap_files(path, new, scratch, marker, made(path) if (path / marker).exists() else ())
        else:
            _rename(new, path)
        sync(path.parent)
    with suppress(OSError):
        _clear_leftovers(path.parent, path.name)  # from before the folder existed


def _swap_files(path: Path, new: Path, aside: Path, marker: str, made: Collection[str]) -> None:
    old_files = sorted(_files_named(path, made), key=lambda file: file != path / marker)
    new_files = sorted(
        (file for file in new.rglob("*") if file.is_file()), key=lambda file: file == new / marker
    )
    moves = [(file, aside / str(number)) for number, file in enumerate(old_files)]
    for file in new_files:
        place = member(path, file.relative_to(new).as_posix())
        if os.path.lexists(place) and place not in old_files:
            raise NmtError(
                f"{place} is not nmt's, so it will not be replaced.", "Move it, or name another folder."
            )
        moves.append((file, place))
    try:
        for source, place in moves:
            place.parent.mkdir(parents=True, exist_ok=True)
            _rename(source, place)
    except BaseException:
        for source, place in reversed(moves):
            if place.exists() and not source.exists():
                _rename(place, source)
        raise
    for folder in {place.parent for _, place in moves}:
        sync(folder)


def _files_named(folder: Path, names: Collection[str]) -> list[Path]:
    files = {folder / name for name in names}
    return [
        file
        for file in files
        if file.is_file()
        and file.parent.resolve().is_relative_to(folder.resolve())
        and ".." not in file.parts[len(folder.parts) :]
    ]


def remove_made(folder: Path, names: Collection[str]) -> None:
    """Delete these files, and the folders that this leaves empty."""
    files = _files_named(folder, names)
    for file in files:
        file.unlink()
    for emptied in [*{file.parent for file in files} - {folder}, folder]:
        with suppress(OSError):
            emptied.rmdir()


def write_json(path: Path, value: Any) -> None:
    # A path that is not valid Unicode holds lone surrogates; as \udcXX they are still valid JSON.
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))
