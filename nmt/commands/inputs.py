"""What `translate` reads: files, members of archives, and stdin."""

import io
import select
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from nmt.errors import NmtError
from nmt.files.archives import enclosing_file, single_file
from nmt.files.lines import read_document, read_line_blocks

STDIN = Path("-")
_BLOCK_BYTES = 1 << 20
_BULK_BYTES, _BULK_WAIT = 4096, 0.01  # a writer that sends this much at once gets these seconds to send more


def input_name(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def check_input(path: Path) -> None:
    if path == STDIN:
        if sys.stdin is None:
            raise NmtError("stdin is closed.", "Name a file to translate.")
        return
    file = on_disk(path)
    if file.is_dir():
        raise NmtError(f"{path} is a folder.", "Name a text file.")
    if not file.exists():
        raise NmtError(f"{path} does not exist.", "Name a text file.")


def on_disk(path: Path) -> Path:
    """The file behind an input, which may be a member of an archive."""
    return enclosing_file(path) or path


def open_input(path: Path) -> AbstractContextManager[Any]:
    return nullcontext(sys.stdin.buffer) if path == STDIN else single_file(path).open()


def suffix_of(path: Path) -> str:
    return "" if path == STDIN else single_file(path).suffix[1:]


def line_blocks(path: Path, encoding: str | None) -> Iterator[list[str]]:
    """As large as can be had without waiting: large blocks sort well, and small ones answer."""
    with open_input(path) as stream:
        eager = _Eager(stream, never_waits=path != STDIN and on_disk(path).is_file())
        yield from read_line_blocks(eager, input_name(path), encoding)  # type: ignore[arg-type]


def document_bytes(path: Path) -> bytes:
    with open_input(path) as stream:
        return read_document(stream, input_name(path))


def count_lines(path: Path) -> int | None:
    """For a progress bar; None for what can be read only once."""
    if path == STDIN or not on_disk(path).is_file():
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
