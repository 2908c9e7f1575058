"""The download, from a server of the test's own on loopback."""

import gzip
import hashlib
import logging
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from nmt.corpus import download
from nmt.corpus.sources import read_corpus
from nmt.errors import NmtError


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    folder.mkdir()
    for name, text in {"val.en.gz": b"A cat.\n", "val.de.gz": b"Eine Katze.\n"}.items():
        (folder / name).write_bytes(data := gzip.compress(text))
        monkeypatch.setitem(download.SHA256, name, hashlib.sha256(data).hexdigest())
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
    for part in ("NMT_MIRROR", str(tmp_path / "cache" / "multi30k"), download.COMMIT, "train.en.gz"):
        assert part in str(raised.value)
