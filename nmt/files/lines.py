"""The one way to read text: for corpora, references, files to translate and stdin alike."""

import codecs
import io
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from nmt.errors import NmtError
from nmt.files.archives import BLOCK_BYTES, InputFile, binary_kind, single_file

logger = logging.getLogger(__name__)

MAX_LINE_CHARS = 100_000
MAX_DOCUMENT_BYTES = 64 << 20

_BOMS = {  # UTF-32's begins with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NAME_THE_ENCODING = (
    "Save the file as UTF-8, or name its encoding with `encoding` (such as cp1252 for Western European text "
    "from Windows, gb18030 or big5 for Chinese, or utf-16-le)."
)
_WESTERN = ("cp1252", "iso8859-1", "iso8859-15")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a plain or compressed file as written, BOM and line ends aside."""
    return lines_of(single_file(Path(path)), encoding)


def lines_of(file: InputFile, encoding: str | None = None) -> Iterator[str]:
    with file.open() as stream:
        for block in read_line_blocks(stream, file.name, encoding):
            yield from block


def read_line_blocks(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """The whole lines that each read brings, so that a pipe's line is answered before the next is sent."""
    return split_lines(decode(stream, name, encoding), name)


def read_document(stream: BinaryIO, name: str) -> bytes:
    """Read a file that has to be held in memory, up to the limit."""
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        cause = f"{name} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for a document."
        raise NmtError(cause, "Split it up.")
    return content


def decode_whole(content: bytes, name: str, encoding: str | None) -> str:
    return "".join(decode(io.BytesIO(content), name, encoding))


def split_lines(chunks: Iterable[str], name: str) -> Iterator[list[str]]:
    """Lines end at LF or CRLF, or at CR where there is no LF at all, and nowhere else."""
    rest, count, end = "", 0, "\n"
    for chunk in chunks:
        text = rest + chunk
        if end == "\r" and "\n" in text:
            raise _too_long(name, 1)
        if count == 0 and len(text) > MAX_LINE_CHARS + 1 and "\n" not in text:
            end = "\r"  # were it LF, the first line would be refused anyway
        lines = (text.replace("\r\n", "\n") if "\r" in text else text).split(end)
        rest = lines.pop()
        if len(text) > MAX_LINE_CHARS:
            _check_lengths([*lines, rest.removesuffix("\r")], name, count)
        if lines:
            count += len(lines)
            yield lines
    if rest:
        rest = rest.removesuffix("\r")
        yield [rest] if count else rest.split("\r")


def _check_lengths(lines: list[str], name: str, before: int) -> None:
    for number, line in enumerate(lines, before + 1):
        if len(line) > MAX_LINE_CHARS:
            raise _too_long(name, number)


def _too_long(name: str, number: int) -> NmtError:
    cause = f"longer than the limit of {MAX_LINE_CHARS:,} characters."
    return NmtError(cause, "Put one sentence on each line.", file=name, line=number)


def encoding_for(name: str, choices: str | None) -> str | None:
    """One file's, from a list such as `cp1252` or `utf-8,old.csv=cp1252`. A folder or a prefix stands for its files."""
    general = None
    for choice in (choices or "").split(","):
        file, _, encoding = choice.strip().rpartition("=")
        if not file:
            general = encoding
        elif Path(name).is_relative_to(file) or Path(file) in (
            Path(Path(name).name),
            Path(name).parent / Path(name).stem,
        ):
            return encoding
    return general or None


def decode(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[str]:
    """A stream's text in chunks: by its BOM, else as `encoding`, else as UTF-8, and always strictly."""
    read = getattr(stream, "read1", stream.read)
    codec = _codec(encoding_for(name, encoding) or "utf-8")
    head = read(BLOCK_BYTES)
    while any(bom != head and bom.startswith(head) for bom in _BOMS) and (more := read(BLOCK_BYTES)):
        head += more
    if kind := binary_kind(head):
        kind = "Office or zip" if kind == "zip" else kind
        raise NmtError(f"{name} holds {kind} data, not text.", "Unpack it, or save it as text, first.")
    if head.startswith(b"version https://git-lfs."):
        raise NmtError(f"{name} is a Git LFS pointer, and not the file itself.", "Run: git lfs pull")
    codec = next((marked for bom, marked in _BOMS.items() if head.startswith(bom)), codec)
    if codec in ("utf-16", "utf-32") and head:
        raise NmtError(
            f"{name} has no byte order mark.", f"Use `encoding={codec}-le` (Windows) or {codec}-be."
        )

    decoder = codecs.getincrementaldecoder(codec)()
    line_feeds = 0
    at_start = True
    might_be_utf8 = not codec.startswith("utf")
    if not head:
        return
    for data in chain([head], iter(lambda: read(BLOCK_BYTES), b""), [b""]):
        if might_be_utf8 and not data.isascii():
            might_be_utf8 = False
            _check_not_utf8(data, name, codec)
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            raise _undecodable(error, name, codec, line_feeds) from None
        if text.count("\0") > 1 + len(text) // 100:  # a stray one does no harm
            cause = "full of NUL bytes, as UTF-16 without a byte order mark (BOM) is."
            raise NmtError(cause, _NAME_THE_ENCODING, file=name)
        if at_start and text:
            text = text.removeprefix("\ufeff")
            at_start = False
        line_feeds += text.count("\n")
        yield text


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)  # also refuses codecs that are not for text, such as base64
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise NmtError(
            f"'{encoding}' is not a known encoding.",
            "Common ones are utf-8, cp1252, gb18030, big5, shift_jis and utf-16-le.",
            option="encoding",
        ) from None


def _undecodable(error: UnicodeDecodeError, name: str, codec: str, line_feeds: int) -> NmtError:
    before = error.object[: error.start].decode(codec, "replace")
    only_cr = line_feeds == 0 and b"\n" not in error.object
    line = line_feeds + before.count("\r" if only_cr else "\n") + 1
    cause = f"byte 0x{error.object[error.start]:02X} is not valid {codec.upper()}."
    return NmtError(cause, _NAME_THE_ENCODING, file=name, line=line)


def _check_not_utf8(data: bytes, name: str, codec: str) -> None:
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return
    beyond_ascii = sum(not character.isascii() for character in text)
    # In other than Western encodings, a short word may be valid UTF-8 by chance.
    if beyond_ascii >= (1 if codec in _WESTERN else 6):
        raise NmtError(
            f"{name} is UTF-8, and reading it as {codec} would garble it.",
            f"Use `encoding=utf-8`. To give another file's encoding, use `encoding=FILE={codec}`.",
        )
    if beyond_ascii:
        logger.warning("%s looks like UTF-8. If it is, reading it as %s garbles it.", name, codec)
