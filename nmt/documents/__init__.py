"""A subtitle file, a PO catalogue or a web page as passages to translate, and back."""

import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO

from nmt.documents.html import read_html
from nmt.documents.passages import Document
from nmt.documents.po import read_po
from nmt.documents.subtitles import read_subtitles
from nmt.errors import NmtError
from nmt.files.lines import decode

MAX_DOCUMENT_BYTES = 64 << 20

# By suffix, which is also the name for --input-format.
READERS: dict[str, Callable[[str, str], Document]] = {
    "srt": partial(read_subtitles, is_vtt=False),
    "vtt": partial(read_subtitles, is_vtt=True),
    **dict.fromkeys(("po", "pot"), read_po),
    **dict.fromkeys(("html", "htm", "xhtml"), read_html),
}

_CHARSET = re.compile(
    rb"""(?i:<meta\b[^<>]*|"Content-Type:[^"]*)charset\s*=\s*["']?(?!CHARSET|(?i:utf))([\w-]+)"""
)
_STRING = r'"([^"\\\n]|\\.)*"'
_STARTS = {
    "html": r"(<\?xml[^>]*>\s*)?<(!doctype html|html)\b",
    "vtt": r"WEBVTT\b",
    "srt": r"\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *-->",
    "po": r'(#.*\n\s*)*+(msgctxt ".*\n)?msgid "',
    "XML": r"<\?xml\b|<(tmx|xliff|resources|svg)\b[^<>]*>\s*<",
    "JSON": rf'(\[\s*)*\{{\s*{_STRING}\s*:\s*(["\[{{]|-?\d|true|false|null)|(\[\s*)+{_STRING}\s*(,\s*"|\]\s*$)',
}


def read_document(stream: BinaryIO, name: str, kind: str, encoding: str | None) -> Document:
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise NmtError(
            f"{name} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for a document. Split it up."
        )
    declared = _CHARSET.search(content[:4096])
    text = "".join(
        decode(io.BytesIO(content), name, encoding or (declared[1].decode() if declared else None))
    )
    return READERS[kind](text, name)


def check_plain_text(lines: Sequence[str], name: str, suffix: str) -> None:
    """Refuse a file whose first lines show a structure that translating each line would ruin."""
    head = "\n".join(lines[:200]).lstrip()
    kind = next((kind for kind, start in _STARTS.items() if re.match(start, head, re.IGNORECASE)), None)
    if kind in READERS:
        raise NmtError(
            f"{name} looks like {str(kind).upper()}. Add --input-format {kind}, or --input-format text."
        )
    if kind or (
        suffix in ("xml", "xlf", "xliff", "tmx") and head.startswith("<") and head.rstrip().endswith(">")
    ):
        raise NmtError(
            f"{name} is {kind or 'XML'}, and translating its lines would ruin its structure. Give its text alone, "
            "or add --input-format text."
        )
