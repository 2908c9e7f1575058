"""Where each input's translation goes, with no input, model, sheet or person's translation written over."""

import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from nmt.commands.inputs import STDIN, on_disk
from nmt.errors import NmtError
from nmt.files.archives import without_compression_suffix
from nmt.files.atomic import check_writable
from nmt.formats.documents.authorship import CATALOGUES, UNMARKED
from nmt.formats.documents.review import is_sheet
from nmt.formats.documents.units import DocumentOptions
from nmt.store import model_that_holds
from nmt.text.languages import base_language


def destinations(
    inputs: Sequence[Path], output: str | None, languages: tuple[str, str], as_jsonl: bool
) -> Sequence[Path | None]:
    """`output` is a folder if it is one, ends in a slash, or has to hold several files. None is stdout."""
    if output in (None, "-", "/dev/stdout"):
        return [None] * len(inputs)
    if not output:
        raise NmtError("this is empty.", "Name a file or a folder.", option="output")
    path = Path(output)
    if len(inputs) == 1 and not path.is_dir() and not output.endswith(("/", os.sep)):
        return [path]
    if path.exists() and not path.is_dir():
        raise NmtError(f"{output} is a file, and a folder is needed here.", "Name a folder.", option="output")
    taken: dict[str, Path] = {}
    outputs = []
    for source in inputs:
        name = _output_name(source, languages, as_jsonl)
        if name.casefold() in taken:  # some file systems ignore case
            raise NmtError(
                f"{taken[name.casefold()]} and {source} would both be written to {path / name}.",
                "Translate them one at a time, or rename one.",
            )
        beside = source != STDIN and source.parent.resolve() == path.resolve()
        if beside and name != source.name and (path / name).exists():
            raise NmtError(
                f"{path / name} exists beside {source} and may be its reference, so it is left alone.",
                "Name another folder with `output`, or name the file itself.",
            )
        taken[name.casefold()] = source
        outputs.append(path / name)
    return outputs


def _output_name(source: Path, languages: tuple[str, str], as_jsonl: bool) -> str:
    """news.en.gz gives news.de; any other name is kept."""
    name = Path("stdin" if source == STDIN else without_compression_suffix(source.name))
    if name.suffix and base_language(name.suffix[1:]) == base_language(languages[0]):
        name = Path(f"{name.stem}.{Path(languages[1]).name}")
    return f"{name}.jsonl" if as_jsonl else str(name)


def check_outputs(outputs: Sequence[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse an output that cannot or must not be written, even by force. None is stdout."""
    # Files are compared by identity, which sees through links and redirections.
    protected = {_identity(0 if path == STDIN else on_disk(path)): "an input" for path in inputs}
    for output in outputs:
        identity = _identity(1 if output is None else output)
        what = identity and (protected.get(identity) or (output and _kept_for_good(output)))
        if what:
            name = output or "the standard output"
            raise NmtError(f"{name} is {what}, and would be written over.", "Name another with `output`.")
        if output and output.is_dir():
            raise NmtError(f"{output} is a folder.", "Name a file to write.")
        if output:
            check_writable(output)
            protected[identity] = f"the same file as {output}"


def _kept_for_good(path: Path) -> str:
    if model := model_that_holds(path):
        return f"part of the model {os.path.relpath(model)}"
    return "a sheet that may hold corrections" if is_sheet(path.resolve()) else ""


def check_nothing_lost(output: Path, kind: str, kept: bytes, reading: DocumentOptions) -> None:
    """Refuse to replace a catalogue of this `kind` that has a person's translation which `kept` lacks."""
    if kind not in CATALOGUES or not output.is_file():
        return
    fix = "Name another `output`, or add `force` to replace it."
    try:
        existing = CATALOGUES[kind](output.read_bytes(), replace(reading, name=str(output), encoding=None))
        lost = {text for text, is_draft in existing if not is_draft} if output.stat().st_size else set()
    except NmtError as error:
        raise NmtError(f"{error.cause} So it may hold a person's translations.", fix) from None
    if lost and kept:
        lost -= {text for text, _ in CATALOGUES[kind](kept, reading)}
    if lost and kind in UNMARKED:
        raise NmtError(
            f"{output} may be a person's work, and {len(lost):,} of its messages would change.", fix
        )
    if lost:
        cause = f"{output} is a person's work, and would lose {len(lost):,} of its translations."
        raise NmtError(cause, f"To fill in the rest, give it as the input. {fix}")


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.fstat(file) if isinstance(file, int) else file.resolve().stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
