"""The download, from a server of the test's own on loopback."""

import gzip
import hashlib
import logging
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from corpora import prepare, refused

from nmt.corpus import download
from nmt.corpus.sources import read_corpus
from nmt.errors import NmtError


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    folder.mkdir()
    for name, text in {"val.en.gz": b"A cat.\n", "val.de.gz": b"Eine Katze.\n"}.items():
        (folder / name).write_bytes(data := gzip.compress(text))
        monkeypatch.setitem(download.DOWNLOADS["multi30k"].sha256, name, hashlib.sha256(data).hexdigest())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NMT_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.chdir(tmp_path)
        yield folder
        server.shutdown()


def read():
    return [pair[:2] for pair in read_corpus("multi30k", "de", "en", split="valid")]


def test_files_are_fetched_once_and_the_terms_are_shown(mirror, caplog):
    caplog.set_level(logging.INFO, "nmt")
    download._show_terms.cache_clear()
    assert read() == [("Eine Katze.", "A cat.")]
    assert caplog.text.count("non-commercial") == 1
    for path in mirror.iterdir():
        path.unlink()
    assert read() == [("Eine Katze.", "A cat.")]


def test_a_damaged_cache_is_fetched_again(mirror, tmp_path):
    expected = read()
    (tmp_path / "cache/multi30k/val.en.gz").write_bytes(b"damaged")
    assert read() == expected


def test_a_wrong_file_is_not_kept(mirror, tmp_path):
    (mirror / "val.de.gz").write_bytes(gzip.compress(b"Ein Hund.\n"))
    with pytest.raises(NmtError, match="SHA-256"):
        read()
    assert not list((tmp_path / "cache").rglob("*.gz*"))


def test_a_failed_download_says_what_to_fetch_by_hand(mirror, tmp_path):
    (mirror / "val.de.gz").unlink()
    with pytest.raises(NmtError) as raised:
        read()
    for part in (
        "NMT_MIRROR",
        str(tmp_path / "cache" / "multi30k"),
        download.DOWNLOADS["multi30k"].home,
        "train.en.gz",
    ):
        assert part in str(raised.value)


def test_chren_brings_its_splits_and_its_monolingual_text(mirror, monkeypatch):
    files = {"monolingual/chr": "ᎣᏏᏲ ᏂᎦᏓ.\n"}
    for stem, pair in {"train": ("ᏩᏙ.", "Thanks."), "dev": ("ᎥᎥ.", "Yes."), "test": ("Ꮭ.", "No.")}.items():
        files |= {f"parallel/{stem}.chr": f"{pair[0]}\n", f"parallel/{stem}.en": f"{pair[1]}\n"}
    for name, text in files.items():
        (mirror / name).parent.mkdir(exist_ok=True)
        (mirror / name).write_bytes(text.encode())
        monkeypatch.setitem(
            download.DOWNLOADS["chren"].sha256, name, hashlib.sha256(text.encode()).hexdigest()
        )
    corpus = prepare("chren", src=None, tgt=None, both_directions=True, mono=["chr=chren"])
    assert corpus.layout.directions == [("chr", "en"), ("en", "chr")]
    assert (corpus.text("valid"), corpus.text("test")) == ([("ᎥᎥ.", "Yes.")], [("Ꮭ.", "No.")])
    assert (corpus.folder / "mono.chr").read_text("utf-8") == files["monolingual/chr"]
    with refused("multi30k has no monolingual text in en"):
        prepare("chren", out="other", src=None, tgt=None, mono=["en=multi30k"])
