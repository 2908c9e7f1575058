"""The formats that `translate` gives back in their own form."""

from collections.abc import Callable, Sequence
from functools import partial

from nmt.errors import NmtError
from nmt.files.structure import structure_of
from nmt.formats.html import read_html
from nmt.formats.po import read_po
from nmt.formats.subtitles import read_subtitles
from nmt.formats.units import Document, DocumentOptions

# By suffix, which is also the name for --input-format.
READERS: dict[str, Callable[[bytes, DocumentOptions], Document]] = {
    "srt": partial(read_subtitles, is_vtt=False),
    "vtt": partial(read_subtitles, is_vtt=True),
    **dict.fromkeys(("po", "pot"), read_po),
    **dict.fromkeys(("html", "htm", "xhtml"), read_html),
}


def check_plain_text(lines: Sequence[str], name: str, suffix: str) -> None:
    """Refuse a file whose first lines show a structure that translating each line would ruin."""
    kind, head = structure_of(lines), "".join(lines[:200]).lstrip()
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
