"""The forms of a corpus that has both sides in one file."""

import re
from collections.abc import Callable, Iterator

from nmt.errors import NmtError
from nmt.files.archives import InputFile, binary_kind
from nmt.formats.corpora.catalogues import MO_MAGIC, read_catalogue
from nmt.formats.corpora.delimited import read_delimited
from nmt.formats.corpora.pairs import Pair, ReadOptions
from nmt.formats.corpora.records import read_json, read_parquet
from nmt.formats.corpora.xlsx import read_xlsx
from nmt.formats.corpora.xml import read_xml
from nmt.formats.structure import structure_of

Reader = Callable[[InputFile, ReadOptions], Iterator[Pair]]

FORMATS: dict[str, Reader] = {
    ".tsv": read_delimited,
    ".csv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_xlsx,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    **dict.fromkeys((".tmx", ".xlf", ".xliff", ".sdlxliff"), read_xml),
    ".po": read_catalogue,
    ".mo": read_catalogue,
}


def reader_for(file: InputFile) -> Reader:
    """Content that is unmistakable decides first, then the suffix."""
    with file.open() as stream:
        head = stream.read(2000)
    if binary_kind(head) == "zip":
        return read_xlsx
    if binary_kind(head) == "Parquet":
        return read_parquet
    if head.startswith(MO_MAGIC):
        return read_catalogue
    start = head.decode("ascii", "ignore").replace("\0", "").lstrip()  # enough to see past any BOM or UTF-16
    if re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', start):
        return read_json
    if start.startswith("<") and re.search(r"<(\w+:)?(tmx|xliff|dataset)\b", start):
        return read_xml
    if file.suffix in (".sgm", ".sgml"):
        raise NmtError(f"{file.name} holds one language.", "Name both files, as in source.sgm,reference.sgm.")
    is_markup = re.match(r"<(\?xml|!doctype|html)\b", start, re.IGNORECASE)
    if is_markup and FORMATS.get(file.suffix) is not read_xml:
        raise NmtError(
            f"{file.name} is XML or HTML, but not TMX, XLIFF or WMT's.",
            "Export it as one of those or as a table.",
        )
    structure = structure_of(start.splitlines())
    if structure in ("srt", "vtt"):
        raise NmtError(
            f"{file.name} is subtitles, and not sentence pairs.", "Align them first, and give a table."
        )
    return read_catalogue if structure == "po" else FORMATS.get(file.suffix, read_delimited)
