"""Input in blocks that are as large as can be had without waiting: large ones sort well, small ones answer."""

import io
import select
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from nmt.archives import single_file
from nmt.errors import NmtError
from nmt.text import read_line_blocks

STDIN = Path("-")
_BLOCK_BYTES = 1 << 20
_BULK_BYTES, _BULK_WAIT = 4096, 0.01  # a writer that sends this much at once gets these seconds to send more


def input_name(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def input_file(path: Path) -> Path:
    """The file on disk behind an input, which may be a member of an archive."""
    if path == STDIN and sys.stdin is None:
        raise NmtError("stdin is closed. Name a file to translate.")
    file = path if path == STDIN else single_file(path).path
    if path != STDIN and (file.is_dir() or not file.exists()):
        raise NmtError(f"{path} {'is a folder' if file.is_dir() else 'does not exist'}. Name a text file.")
    return file


def line_blocks(path: Path, encoding: str | None) -> Iterator[list[str]]:
    with nullcontext(sys.stdin.buffer) if path == STDIN else single_file(path).open() as stream:
        eager = _Eager(stream, never_waits=path != STDIN and input_file(path).is_file())
        yield from read_line_blocks(eager, input_name(path), encoding)  # type: ignore[arg-type]


def count_lines(path: Path) -> int | None:
    """For a progress bar; None for what can be read only once."""
    if path == STDIN or not input_file(path).is_file():
        return None
    with single_file(path).open() as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(_BLOCK_BYTES), b"")) or None


class _Eager(io.BufferedIOBase):
    """Each read waits for one byte at most, and then takes whatever else is ready."""

    def __init__(self, stream: Any, never_waits: bool) -> None:
        self._stream, self._never_waits, self._ended = stream, never_waits, False

    def read1(self, size: int = -1) -> bytes:
        data = bytearray()
        while not self._ended and len(data) < _BLOCK_BYTES and (not data or self._is_ready(len(data))):
            more = self._stream.read1(_BLOCK_BYTES)
            self._ended = not more  # a terminal says so only once
            data += more
        return bytes(data)

    def _is_ready(self, read: int) -> bool:
        try:
            return self._never_waits or bool(
                select.select([self._stream], [], [], _BULK_WAIT * (read >= _BULK_BYTES))[0]
            )
        except (OSError, ValueError):  # a decompressor, or a pipe on Windows
            return False
