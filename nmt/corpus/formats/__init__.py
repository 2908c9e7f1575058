"""The forms of a corpus that has both sides in one file."""

import re
from collections.abc import Callable, Iterator

from nmt.corpus.formats.delimited import read_delimited
from nmt.corpus.formats.records import read_json, read_parquet
from nmt.corpus.formats.tmx import read_tmx
from nmt.corpus.formats.xlsx import read_xlsx
from nmt.corpus.pairs import Pair, ReadOptions
from nmt.errors import NmtError
from nmt.files.archives import InputFile, binary_kind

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
    ".tmx": read_tmx,
}


def reader_for(file: InputFile) -> Reader:
    """Content that is unmistakable decides first, then the suffix."""
    with file.open() as stream:
        head = stream.read(2000)
    if kind := {"zip": ".xlsx", "Parquet": ".parquet"}.get(binary_kind(head) or ""):
        return FORMATS[kind]
    start = head.decode("ascii", "ignore").replace("\0", "").lstrip()  # enough to see past any BOM or UTF-16
    if re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', start):
        return read_json
    if start.startswith("<") and re.search(r"<tmx\b", start):
        return read_tmx
    if file.suffix in (".sgm", ".sgml"):
        raise NmtError(f"{file.name} holds one language. Name both files, as in source.sgm,reference.sgm.")
    if file.suffix != ".tmx" and re.match(r"<(\?xml|!doctype|html)\b", start, re.IGNORECASE):
        raise NmtError(f"{file.name} is XML or HTML, but not TMX. Export it as TMX or as a table.")
    return FORMATS.get(file.suffix, read_delimited)
