"""The formats that `translate` gives back in their own form, and the refusal of all other structured files."""

from collections.abc import Callable, Sequence
from importlib import import_module

from nmt.errors import NmtError
from nmt.formats.documents.units import Document, DocumentOptions
from nmt.formats.structure import structure_of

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


def _with_toolkit(there: str, back: str) -> str:
    return (
        f"Turn it into PO with translate-toolkit ({there} FILE en.po), translate that, "
        f"and turn it back ({back} -t FILE translated.po OUTPUT)"
    )


def _with_po4a(name: str) -> str:
    return (
        f"Turn it into PO (po4a-updatepo -f {name} -M UTF-8 -m FILE -p en.po), translate that, clear the marks "
        f"(msgattrib --clear-fuzzy) and turn it back (po4a-translate -f {name} -M UTF-8 -m FILE -p translated.po)"
    )


_JAVA = "--personality=java-utf8"
_APPLE = "--personality=strings --encoding=utf-8"
_ADVICE = {
    "YAML": _with_toolkit("yaml2po", "po2yaml --fuzzy"),
    "TOML": _with_toolkit("toml2po", "po2toml --fuzzy"),
    "INI": _with_toolkit("ini2po", "po2ini --fuzzy"),
    "Java properties": _with_toolkit(f"prop2po {_JAVA}", f"po2prop {_JAVA} --fuzzy"),
    "Apple strings": _with_toolkit(f"prop2po {_APPLE} -P -t FILE", f"po2prop {_APPLE} --fuzzy")
    + ". For a file in UTF-16, leave out --encoding",
    "Qt Linguist": _with_toolkit("ts2po", "po2ts"),
    "ResX": _with_toolkit("resx2po", "po2resx --fuzzy"),
    "XML": _with_po4a("xml") + ". If it is XLIFF, add `input_format=xliff`",
    "LaTeX": _with_po4a("latex"),
    "AsciiDoc": _with_po4a("asciidoc"),
    "roff": _with_po4a("man"),
    **dict.fromkeys(
        ("reStructuredText", "Org", "RTF", "EPUB"),
        "Turn it into Markdown (pandoc FILE -o text.md), translate that, and turn it back with pandoc",
    ),
    "SubStation Alpha": "Turn it into SRT (pysubs2 --from ass --to srt FILE) and translate that",
    "MicroDVD": "Turn it into SRT (pysubs2 --fps 25 --to srt FILE, with the film's frame rate) and translate that",
    "timed text": "Save it as SRT in a subtitle editor and translate that",
    **dict.fromkeys(
        ("CSV", "TSV", "spreadsheet"),
        "Copy the column of text into a text file, translate that, and paste it back: each line gives one line",
    ),
    "JSON Lines": "Take the text out, a line for each record (jq -r .text FILE), and translate that",
    "source code": "Gather its messages in a PO file (xgettext FILE) and translate that",
    "word processor": "Save it as .docx and translate that",
    "presentation": "Copy its text into a text file and translate that",
    "PDF": "Take the text out (pdftotext FILE) and translate that",
}


def check_plain_text(lines: Sequence[str], name: str, suffix: str) -> None:
    """Refuse a file whose suffix or first lines show a structure that translating each line would ruin.

    With no lines it goes by the suffix alone, so that a binary file can be refused before it is read.
    """
    kind = structure_of(lines, suffix)
    if kind is None:
        return
    if kind.lower() in READERS:
        raise NmtError(
            f"{name} looks like {kind.upper()}.",
            f"Add `input_format={kind.lower()}`, or `input_format=text` if it is plain lines.",
        )
    raise NmtError(
        f"{name} looks like a file in a format that nmt cannot translate: {kind}.",
        f"{_ADVICE[kind]}. If it is plain lines, add `input_format=text`.",
    )
