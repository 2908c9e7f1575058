"""Files that are more than lines of text."""

import io
import re
from collections.abc import Sequence
from typing import BinaryIO

from nmt.errors import NmtError
from nmt.files.lines import decode

_STRING = r'"([^"\\\n]|\\.)*"'
_STARTS = {
    "html": r"(<\?xml[^>]*>\s*)?<(!doctype html|html)\b",
    "vtt": r"WEBVTT\b",
    "srt": r"\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *-->",
    "po": r'(#.*\n\s*)*+(msgctxt ".*\n)?msgid "',
    "XML": r"<\?xml\b|<(tmx|xliff|resources|svg)\b[^<>]*>\s*<",
    "JSON": rf'(\[\s*)*\{{\s*{_STRING}\s*:\s*(["\[{{]|-?\d|true|false|null)|(\[\s*)+{_STRING}\s*(,\s*"|\]\s*$)',
}
_CHARSET = re.compile(
    rb"""(?i:<meta\b[^<>]*|"Content-Type:[^"]*)charset\s*=\s*["']?(?!CHARSET|(?i:utf))([\w-]+)"""
)
MAX_DOCUMENT_BYTES = 64 << 20


def structure_of(lines: Sequence[str]) -> str | None:
    """What a file's first lines show it to be, if not plain text."""
    head = "\n".join(lines[:200]).lstrip()
    return next((kind for kind, start in _STARTS.items() if re.match(start, head, re.IGNORECASE)), None)


def read_whole(stream: BinaryIO, name: str, encoding: str | None) -> str:
    """A document's text, in the charset that it declares unless a BOM or `encoding` says otherwise."""
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise NmtError(
            f"{name} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for a document. Split it up."
        )
    declared = _CHARSET.search(content[:4096])
    return "".join(
        decode(io.BytesIO(content), name, encoding or (declared[1].decode() if declared else None))
    )
