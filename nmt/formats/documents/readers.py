"""The formats that `translate` gives back in their own form, and the refusal of all other structured files."""

from collections.abc import Callable, Sequence
from importlib import import_module

from nmt.errors import NmtError
from nmt.formats.documents.units import Document, DocumentOptions
from nmt.formats.structure import CONVERSIONS, structure_of

Reader = Callable[[bytes, DocumentOptions], Document]


def _reader(module: str, function: str, **settings: object) -> Reader:
    """Plain text does not wait for any format's libraries to load."""

    def read(content: bytes, options: DocumentOptions) -> Document:
        return getattr(import_module(f"nmt.formats.documents.{module}"), function)(
            content, options, **settings
        )

    return read


# By suffix, which is also the name for `input_format`. A new format is a module or a package with an entry here.
READERS: dict[str, Reader] = {
    "srt": _reader("subtitles", "read_subtitles", is_vtt=False),
    "vtt": _reader("subtitles", "read_subtitles", is_vtt=True),
    **dict.fromkeys(("po", "pot"), _reader("po", "read_po")),
    **dict.fromkeys(("xliff", "xlf", "sdlxliff"), _reader("xliff", "read_xliff")),
    **dict.fromkeys(("json", "arb"), _reader("json_locale", "read_json_locale")),
    **dict.fromkeys(("html", "htm", "xhtml"), _reader("html", "read_html")),
    **dict.fromkeys(("md", "markdown"), _reader("markdown", "read_markdown")),
    "docx": _reader("docx", "read_docx"),
}


def check_plain_text(lines: Sequence[str], name: str, suffix: str) -> None:
    """Refuse a file whose suffix or first lines show a structure that translating each line would ruin.

    With no lines it goes by the suffix alone, so that a binary file can be refused before it is read.
    """
    kind = structure_of(lines, suffix)
    if kind is None:
        return
    if kind in READERS:
        fix = f"Add `input_format={kind}`, or `input_format=text` if it is plain lines."
        raise NmtError(f"{name} looks like {kind.upper()}.", fix)
    raise NmtError(
        f"{name} looks like a .{kind} file, which nmt cannot translate.",
        f"{CONVERSIONS[kind]}, and translate that. If it is plain lines or one of nmt's formats under another "
        "name, add `input_format=text` or that format's suffix.",
    )
