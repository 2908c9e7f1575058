"""Write pairs in any form, and read the same pairs back."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tempfile
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.corpus.sources import read_corpus
from nmt.formats.corpora.readers import FORMATS

HEADER = ("English", "de")


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(pairs):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [HEADER, *pairs]:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


def parquet(pairs):
    arrow, writer = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    data = io.BytesIO()
    writer.write_table(arrow.Table.from_pylist([{"translation": {"de": b, "en": a}} for a, b in pairs]), data)
    return data.getvalue()


def tmx(pairs):
    unit = '<tu><tuv xml:lang="de-AT"><seg>{1}</seg></tuv><tuv lang="EN"><seg>{0}</seg></tuv></tu>\n'
    return f"<tmx><body>{''.join(unit.format(*map(escape, pair)) for pair in pairs)}</body></tmx>"


def xliff(pairs):
    unit = "<trans-unit><source>{}</source><target>{}</target></trans-unit>\n"
    units = "".join(unit.format(*map(escape, pair)) for pair in pairs)
    return f'<xliff><file source-language="en" target-language="de">{units}</file></xliff>'


def po(pairs):
    return "".join(f'msgid "{polib.escape(a)}"\nmsgstr "{polib.escape(b)}"\n\n' for a, b in pairs)


def mo(pairs):
    """Contexts keep the order, since the file is sorted."""
    catalogue = polib.MOFile()
    catalogue.extend(polib.MOEntry(msgctxt=f"c{n}", msgid=a, msgstr=b) for n, (a, b) in enumerate(pairs))
    return catalogue.to_binary()


WRITERS = {
    "bare.tsv": lambda pairs: "".join(f"{a}\t{b}\n" for a, b in pairs),
    "quoted.tsv": lambda pairs: table([HEADER, *pairs], delimiter="\t"),
    "ids.txt": lambda pairs: table([(n, a, n + 7, b) for n, (a, b) in enumerate(pairs)], delimiter="\t"),
    "header.csv": lambda pairs: table([("id", "de", "en"), *((n, b, a) for n, (a, b) in enumerate(pairs))]),
    "title.CSV": lambda pairs: table([["My list"], [], HEADER, *pairs], delimiter=";"),
    "all-quoted.csv": lambda pairs: table(pairs, quoting=csv.QUOTE_ALL),
    "flat.jsonl": lambda pairs: "\n".join(json.dumps({"src": a, "tgt": b}) for a, b in pairs),
    "lists.ndjson": lambda pairs: "\n".join(json.dumps(pair, ensure_ascii=False) for pair in pairs),
    "array.json": lambda pairs: json.dumps([{"translation": {"en": a, "de": b}} for a, b in pairs], indent=1),
    "book.xlsx": workbook,
    "hub.parquet": parquet,
    "memory.tmx": tmx,
    **dict.fromkeys(["job.xlf", "job.xliff", "job.sdlxliff"], xliff),
    "de.po": po,
    "de.mo": mo,
}
PACKERS = {"": bytes, ".gz": gzip.compress, ".BZ2": bz2.compress, ".xz": lambda b: lzma.compress(b, preset=0)}
PIECES = ["word", " ", '"', ",", ";", "|", "ß", "茶", "😀", "\\", "<b>", "&amp;", "null", "#", "\u2028", "'"]


def pairs_of(pieces):
    sentence = st.lists(st.sampled_from(pieces), max_size=6).map(lambda chosen: "".join(chosen) + " end.")
    return st.lists(st.tuples(sentence, sentence), min_size=1, max_size=6)


def save(path, content, encoding, suffix):
    data = content.encode(encoding) if isinstance(content, str) else content
    packed = path.with_name(path.name + suffix)
    if suffix == ".zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("README.txt", "About")
            archive.writestr(path.name, data)
    else:
        packed.write_bytes(PACKERS[suffix](data))
    return str(packed)


encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
suffixes = st.sampled_from([*PACKERS, ".zip"])


def test_every_format_has_a_writer_here():
    assert {Path(name).suffix.lower() for name in WRITERS} == set(FORMATS)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=12)
@given(data=st.data(), encoding=encodings, suffix=suffixes)
def test_one_file(name, data, encoding, suffix):
    pairs = data.draw(pairs_of(PIECES if name == "bare.tsv" else [*PIECES, "\n", "\t"]))
    with tempfile.TemporaryDirectory() as folder:
        spec = save(Path(folder, name), WRITERS[name](pairs), encoding, suffix)
        assert [pair[:2] for pair in read_corpus(spec, "en", "de")] == pairs


@given(pairs_of([*PIECES, "\t", "\r", "\x85"]), encodings, suffixes, st.booleans())
def test_a_file_for_each_language(pairs, encoding, suffix, by_prefix):
    with tempfile.TemporaryDirectory() as folder:
        names = [
            save(Path(folder, f"c.{code}"), "".join(pair[side] + "\r\n" for pair in pairs), encoding, suffix)
            for side, code in enumerate(["en", "de"])
        ]
        found = list(read_corpus(f"{folder}/c" if by_prefix else ",".join(names), "en", "de"))
    assert [pair[:2] for pair in found] == pairs
    assert [pair.line for pair in found] == list(range(1, len(pairs) + 1))


@pytest.mark.parametrize("name", ["quoted.tsv", "array.json", "flat.jsonl", "memory.tmx"])
def test_a_file_of_many_blocks(tmp_path, name):
    pairs = [(f'Say "{number}".', f"Sag „{number}“,\nbitte.") for number in range(2500)]
    spec = save(tmp_path / name, WRITERS[name](pairs), "utf-8", "")
    assert [pair[:2] for pair in read_corpus(spec, "en", "de")] == pairs
