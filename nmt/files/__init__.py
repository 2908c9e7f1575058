"""Writing things whole or not at all, and reading back what nmt stored."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from nmt.errors import NmtError

PARTIAL_SUFFIX = ".nmt-partial"
DEFAULT_PREPARED = Path("data/prepared")


class NewerFormatError(NmtError):
    """Stored by a later release: not damaged, so nothing may fall back past it or replace it."""


def packaged(relative: str) -> Path:
    """A folder that ships with nmt: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "_packaged" / relative
    return installed if installed.exists() else package.parent / relative


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync(path: Path) -> None:
    """Push a file's bytes, or a folder's names, to the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended well."""
    if path.is_dir():
        raise NmtError(f"{path} is a folder; name a file to write.")
    if path.exists() and not path.is_file():  # /dev/null or a named pipe must not be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_name(path)
    try:
        with partial.open("xb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, partial)
        sync(partial)
        partial.replace(path)
        sync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def check_replaceable(path: Path, *, force: bool, marker: str, kind: str) -> None:
    """Refuse to write over `path` unless it is absent, empty, or (with force) a `kind` that nmt made.

    `marker` is the JSON file by which such a folder is known; its "format" field is `kind`.
    """
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if stored_kind(path / marker) != kind:
        raise NmtError(f"{path} exists and is not an {kind}, so nmt will not replace it. Name another path.")
    if not force:
        raise NmtError(f"{path} already exists. Add --force to replace it, or name another path.")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` once the block has ended well. See `check_replaceable`."""
    path = path.resolve()
    if Path.cwd().is_relative_to(path):
        raise NmtError(f"{path} holds the current folder and cannot be replaced. Name a folder inside it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, old = _partial_name(path), _partial_name(path)
    partial.mkdir()
    try:
        yield partial
        for written in [*partial.rglob("*"), partial]:
            sync(written)
        if path.exists():
            path.rename(old)
        partial.rename(path)
        sync(path.parent)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def write_json(path: Path, value: Any) -> None:
    # A path that is not valid Unicode holds lone surrogates; as \udcXX they are still valid JSON.
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def stored_kind(path: Path) -> str | None:
    """The "format" field of a JSON file, or None for anything else."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return stored.get("format") if isinstance(stored, dict) else None


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The JSON file that describes a stored thing, which must be a `kind` of `version` or older."""
    try:
        stored = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise NmtError(f"{path} is missing, so {path.parent} is not a whole {kind}.") from None
    except (ValueError, RecursionError) as error:
        raise NmtError(f"{path} is damaged: {error}.") from None
    if not isinstance(stored, dict) or stored.get("format") != kind:
        raise NmtError(f"{path} does not describe an {kind}.")
    found = stored.get("format_version")
    if not isinstance(found, int) or found < 1:
        raise NmtError(f"{path} is damaged: it has no format version.")
    if found > version:
        raise NewerFormatError(
            f"{path.parent} has format version {found}, and this nmt reads up to {version}. Upgrade nmt."
        )
    return stored


def member(folder: Path, name: str) -> Path:
    """A file of a stored folder. The folder may be a stranger's, so links that leave it are refused."""
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise NmtError(f"{path} points outside {folder}; nmt reads only what the folder itself holds.")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise NmtError(f"{path} is not an ordinary file.")
    return path


def stored_pairs(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """From two files of lines that nmt wrote."""
    sources, targets = (path.read_bytes().decode().split("\n")[:-1] for path in paths)
    return list(zip(sources, targets, strict=True))
