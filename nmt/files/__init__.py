"""Reading back what nmt stored, which may be damaged, newer, or a stranger's."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmt.errors import NmtError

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


def stored_kind(path: Path) -> str | None:
    """The "format" field of a JSON file, or None for anything else."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return stored["format"] if isinstance(stored, dict) and isinstance(stored.get("format"), str) else None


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
            f"{path.parent} has format version {found}, and this nmt reads up to {version}.", "Upgrade nmt."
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


def stored_lines(path: Path) -> list[str]:
    """Of a file that nmt wrote."""
    return path.read_bytes().decode().split("\n")[:-1]


def stored_pairs(paths: Iterable[Path]) -> list[tuple[str, str]]:
    sources, targets = map(stored_lines, paths)
    return list(zip(sources, targets, strict=True))
