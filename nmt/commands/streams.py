"""What `translate` reads, and where each input's translation goes, with no input or model written over."""

import io
import os
import select
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from nmt.errors import NmtError
from nmt.files.archives import enclosing_file, single_file, without_compression_suffix
from nmt.files.lines import read_line_blocks
from nmt.files.structure import MAX_DOCUMENT_BYTES
from nmt.text.languages import base_language

STDIN = Path("-")
_BLOCK_BYTES = 1 << 20
_BULK_BYTES, _BULK_WAIT = 4096, 0.01  # a writer that sends this much at once gets these seconds to send more

_MODEL_FILES = (
    *("model.json", "*.safetensors", "tokenizer/*"),
    *("run.json", "config.yaml", "metrics.jsonl", "*.src", "*.tgt", "checkpoints/**/*"),
)


def input_name(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def check_input(path: Path) -> None:
    if path == STDIN:
        if sys.stdin is None:
            raise NmtError("stdin is closed.", "Name a file to translate.")
        return
    file = _on_disk(path)
    if file.is_dir():
        raise NmtError(f"{path} is a folder.", "Name a text file.")
    if not file.exists():
        raise NmtError(f"{path} does not exist.", "Name a text file.")


def _on_disk(path: Path) -> Path:
    """The file behind an input, which may be a member of an archive."""
    return enclosing_file(path) or path


def open_input(path: Path) -> AbstractContextManager[Any]:
    return nullcontext(sys.stdin.buffer) if path == STDIN else single_file(path).open()


def suffix_of(path: Path) -> str:
    return "" if path == STDIN else single_file(path).suffix[1:]


def line_blocks(path: Path, encoding: str | None) -> Iterator[list[str]]:
    """As large as can be had without waiting: large blocks sort well, and small ones answer."""
    with open_input(path) as stream:
        eager = _Eager(stream, never_waits=path != STDIN and _on_disk(path).is_file())
        yield from read_line_blocks(eager, input_name(path), encoding)  # type: ignore[arg-type]


def document_bytes(path: Path) -> bytes:
    with open_input(path) as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        cause = f"{input_name(path)} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for a document."
        raise NmtError(cause, "Split it up.")
    return content


def count_lines(path: Path) -> int | None:
    """For a progress bar; None for what can be read only once."""
    if path == STDIN or not _on_disk(path).is_file():
        return None
    with single_file(path).open() as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(_BLOCK_BYTES), b"")) or None


class _Eager(io.BufferedIOBase):
    """Each read waits for one byte at most, and then takes whatever else is ready."""

    def __init__(self, stream: Any, never_waits: bool) -> None:
        self._stream = stream
        self._never_waits = never_waits
        self._ended = False

    def read1(self, size: int = -1) -> bytes:
        data = bytearray()
        while not self._ended and len(data) < _BLOCK_BYTES and (not data or self._is_ready(len(data))):
            more = self._stream.read1(_BLOCK_BYTES)
            self._ended = not more  # a terminal says so only once
            data += more
        return bytes(data)

    def _is_ready(self, read: int) -> bool:
        if self._never_waits:
            return True
        wait = _BULK_WAIT if read >= _BULK_BYTES else 0
        try:
            ready, _, _ = select.select([self._stream], [], [], wait)
        except (OSError, ValueError):  # a decompressor, or a pipe on Windows
            return False
        return bool(ready)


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


def check_outputs(outputs: Sequence[Path | None], inputs: Iterable[Path], models: Iterable[Path]) -> None:
    """Files are compared by identity, which sees through links and redirections. None is stdout."""
    protected = {_identity(0 if path == STDIN else _on_disk(path)): "an input" for path in inputs}
    for model in models:
        for pattern in _MODEL_FILES:
            protected |= {_identity(path): f"part of the model {model}" for path in model.glob(pattern)}
    for output in outputs:
        identity = _identity(1 if output is None else output)
        if identity and identity in protected:
            name = output or "the standard output"
            raise NmtError(
                f"{name} is {protected[identity]}, and would be written over.", "Name another with `output`."
            )
        if output and identity:
            protected[identity] = f"the same file as {output}"


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.fstat(file) if isinstance(file, int) else file.resolve().stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
