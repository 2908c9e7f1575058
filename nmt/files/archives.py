"""Opening a user's file, plain or compressed, as a stream. Nothing is unpacked to disk."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from nmt.errors import NmtError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
# Text shrinks about fivefold. An archive may expand to whichever of these two is more.
MAX_EXPANSION_RATIO = 200
FREE_EXPANSION_BYTES = 32 * 2**20
MAX_HELD_BYTES = 256 * 2**20
BLOCK_BYTES = 2**16

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar(\x00|  \x00)",
    "7z": rb"7z\xbc\xaf",
    "rar": rb"Rar!\x1a",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "Parquet": rb"PAR1\x15",
    "PDF": rb"%PDF-\d",
    "old or password-protected Office": rb"\xd0\xcf\x11\xe0",
}
_DECOMPRESSORS: dict[str | None, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_NOT_DATA = re.compile(
    r"(^|/)(__MACOSX/|\.[^/.])"
    r"|(^|/)(readme|licen[cs]e|copying|notice|citation|_about|thumbs\.db|desktop\.ini)\b[^/]*$",
    re.IGNORECASE,
)


def binary_kind(head: bytes) -> str | None:
    """The name of the binary format that begins with these bytes."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def without_compression_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSION_SUFFIXES) else name


def check_expansion(name: str, expanded: int, packed: int) -> None:
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * packed):
        raise NmtError(
            f"{name} expands to over {MAX_EXPANSION_RATIO} times its size, which is the limit for an archive.",
            "If you trust it, unpack it yourself and name what it holds.",
        )


def damaged(name: str, error: Exception) -> NmtError:
    return NmtError(f"{name} is damaged or cut short ({error}).", "Download or copy it again.")


class _Expanding(io.RawIOBase):
    """A decompressing stream that names the file when it is damaged or grows past the limit."""

    def __init__(self, stream: Any, name: str, packed_size: int | None) -> None:
        self.stream = stream
        self.name = name
        self.packed_size = packed_size
        self.expanded = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self.stream.readinto(buffer)
        except _DAMAGE as error:
            raise damaged(self.name, error) from None
        self.expanded += count
        if self.packed_size is not None:
            check_expansion(self.name, self.expanded, self.packed_size)
        return count


@dataclass(frozen=True)
class InputFile:
    """A file on disk, or one member of a zip or tar archive."""

    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        """For messages."""
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def plain_name(self) -> str:
        """The last part of the name, less any compression suffix."""
        return without_compression_suffix(PurePosixPath(self.member).name if self.member else self.path.name)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.plain_name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The content, decompressed. Its first bytes decide how, whatever the name says."""
        with ExitStack() as stack:
            stream = stack.enter_context(_open_path(self.path))
            size = self.path.stat().st_size if self.path.is_file() else None

            def expanding(inner: Any) -> io.BufferedReader:
                return io.BufferedReader(_Expanding(stack.enter_context(inner), self.name, size), BLOCK_BYTES)

            if self.member and binary_kind(stream.peek(16)) != "zip":
                entries = stack.enter_context(closing(_tar_entries(self.path)))
                stream = expanding(next(content() for name, content in entries if name == self.member))
            elif self.member:
                stream = expanding(self._open_member(stack.enter_context(_open_zip(stream, self.name))))
            if decompress := _DECOMPRESSORS.get(binary_kind(stream.peek(16))):
                stream = expanding(decompress(stream))
            yield stream

    @contextmanager
    def open_seekable(self) -> Iterator[BinaryIO]:
        """For formats with an index at the end. A compressed one is held in memory."""
        with self.open() as stream:
            if stream.seekable():
                yield stream
                return
            content = stream.read(MAX_HELD_BYTES + 1)
        if len(content) > MAX_HELD_BYTES:
            raise NmtError(
                f"{self.name} expands past the limit of {MAX_HELD_BYTES >> 20} MiB.", "Unpack it first."
            )
        yield io.BytesIO(content)

    def _open_member(self, archive: zipfile.ZipFile) -> Any:
        entry = archive.getinfo(str(self.member))
        check_expansion(self.name, entry.file_size, self.path.stat().st_size)
        try:
            return archive.open(entry)
        except RuntimeError:
            raise NmtError(
                f"{self.name} has a password or an unusual compression method.", "Unpack it first."
            ) from None
        except (*_DAMAGE, ValueError) as error:
            raise damaged(self.name, error) from None


def _open_path(path: Path) -> io.BufferedReader:
    if path.is_dir():
        raise NmtError(f"{path} is a folder.", "Name a file.")
    try:
        return io.BufferedReader(io.FileIO(path), BLOCK_BYTES)
    except FileNotFoundError:
        raise NmtError(f"{path} does not exist.") from None
    except OSError as error:
        raise NmtError(f"{path} cannot be read: {error.strerror}.") from None


def _open_zip(stream: io.BufferedReader, name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream)
    except (*_DAMAGE, ValueError, NotImplementedError) as error:
        raise damaged(name, error) from None


def _is_tar(path: Path) -> bool:
    with InputFile(path).open() as stream:
        return binary_kind(stream.read(tarfile.BLOCKSIZE)) == "tar"


def _tar_entries(path: Path) -> Generator[tuple[str, Callable[[], Any]], None, None]:
    """Each ordinary file's name, and how to open it before going on to the next. Links are passed over."""
    try:
        with InputFile(path).open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in archive:
                if entry.isfile():
                    name = PurePosixPath(entry.name).as_posix().lstrip("/")
                    yield name, partial(archive.extractfile, entry)
    except tarfile.TarError as error:
        raise damaged(str(path), error) from None


@lru_cache(maxsize=8)
def _tar_names(path: Path, modified: int) -> list[str]:
    """A tar has no index, so listing it reads it all."""
    return [name for name, _ in _tar_entries(path)]


def files_in(path: Path) -> list[InputFile]:
    """The data files of an archive, READMEs and the like aside. Any other file stands for itself."""
    if not path.is_file():  # a pipe can be read only once
        return [InputFile(path)]
    with _open_path(path) as stream:
        if binary_kind(stream.peek(16)) == "zip":
            with _open_zip(stream, str(path)) as archive:
                names = [name for name in archive.namelist() if name and not name.endswith("/")]
        elif _is_tar(path):
            names = _tar_names(path.resolve(), path.stat().st_mtime_ns)
        else:
            return [InputFile(path)]
    if "[Content_Types].xml" in names or "mimetype" in names:  # an office document
        return [InputFile(path)]
    if len(set(names)) < len(names):
        raise NmtError(f"{path} holds two files of the same name.", "Unpack it and name the one you mean.")
    return [InputFile(path, name) for name in names if len(names) == 1 or not _NOT_DATA.search(name)]


def enclosing_file(path: Path) -> Path | None:
    """The archive in a path that goes on inside it, such as `corpus.zip/train.en`."""
    return next((parent for parent in path.parents if parent.is_file()), None)


def single_file(path: Path) -> InputFile:
    """What `path` names: a file, a zip of one file, or a member, written as `archive.zip/member`."""
    if archive := enclosing_file(path):
        files = files_in(archive)
        wanted = InputFile(archive, path.relative_to(archive).as_posix())
        if wanted in files:
            return wanted
        raise NmtError(f"{path} does not exist; {archive} holds {list_members(files)}.")
    files = files_in(path)
    if len(files) != 1:
        fix = f"Name one, as in {files[0].name}." if files else ""
        raise NmtError(f"{path} holds {list_members(files)}.", fix)
    return files[0]


def list_members(files: list[InputFile]) -> str:
    names = [file.member for file in files if file.member]
    if len(names) > 10:
        names[10:] = ["..."]
    return ", ".join(names) or "no data files"
