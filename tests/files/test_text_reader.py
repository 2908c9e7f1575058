import bz2
import gzip
import io
import lzma
import unicodedata
import zipfile

import pytest
from corpora import refused
from hypothesis import given
from hypothesis import strategies as st

from nmt.files.archives import FREE_EXPANSION_BYTES
from nmt.files.lines import MAX_LINE_CHARS, read_line_blocks, read_lines
from nmt.text import normalize
from nmt.text.languages import base_language, best_matches, scripts_of, writes_without_spaces


class Trickle(io.RawIOBase):
    """A pipe that brings a few bytes at a time."""

    def __init__(self, data, size):
        self.data, self.size = io.BytesIO(data), size

    def read1(self, _):
        return self.data.read(self.size)


def lines(data, encoding=None, size=2**16):
    return [line for block in read_line_blocks(Trickle(data, size), "in", encoding) for line in block]


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("text.en", data)
    return buffer.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@given(
    st.lists(st.text("aß茶😀 \t\x0b\x0c\x1c\x85\u2028\u2029\u0a0d"), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.integers(1, 9),
)
def test_lines_come_back_however_they_are_saved_and_however_they_arrive(written, end, encoding, size):
    assert lines("".join(line + end for line in written).encode(encoding), size=size) == written


def test_a_lone_cr_ends_no_line_where_there_is_an_lf():
    assert lines(b"one\rtwo\nthree") == ["one\rtwo", "three"]


def test_a_long_file_of_cr_lines():
    assert lines(b"a sentence\r" * 30_000) == ["a sentence"] * 30_000


def test_a_line_is_given_before_the_next_is_read():
    pipe = Trickle(b"a\nb\n", 2)
    assert next(read_line_blocks(pipe, "stdin")) == ["a"]
    assert pipe.data.tell() == 2


def test_empty_input_has_no_lines():
    assert lines(b"") == lines(b"\xef\xbb\xbf") == []


def test_a_named_encoding_is_used_unless_there_is_a_bom():
    assert lines("茶\n".encode("gb18030"), "gb18030") == lines("茶\n".encode("utf-16"), "gb18030") == ["茶"]


def test_a_short_word_that_is_utf8_by_chance_is_read_as_named(caplog):
    assert lines("一\n".encode("gb18030"), "gb18030") == ["一"]
    assert "looks like UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"fine\n" * 20_000 + "heiß\n".encode("cp1252"), None, "in, line 20001: .*--encoding"),
        ("a\n茶".encode()[:-1], None, "line 2"),
        ("plain\n".encode("utf-16-le"), None, "NUL.*UTF-16.*--encoding"),
        ("茶凉了\n好\n".encode("utf-16-be"), None, "--encoding.*utf-16"),
        ("Собака спит.\n".encode("utf-16-le"), None, "NUL.*--encoding"),
        ("plain\n".encode("utf-32-le"), None, "NUL.*--encoding"),
        ("plain\n".encode("utf-16-le"), "utf-16", "utf-16-le"),
        ("heiß\n".encode(), "cp1252", "is UTF-8.*--encoding utf-8"),
        ("等一等，茶凉了。\n".encode(), "gb18030", "is UTF-8"),
        (b"a\n", "base64", "not a known encoding"),
        (gzip.compress(b"a\n"), None, "gzip"),
        (b"a\n" + b"x" * (MAX_LINE_CHARS + 1) + b"\n", None, "line 2: longer than the limit"),
        (b"x" * 3 * MAX_LINE_CHARS, None, "line 1: longer than the limit"),
    ],
    ids=range(13),
)
def test_unreadable_text_is_refused_with_its_cause(data, encoding, message):
    with refused(message):
        lines(data, encoding)


def test_a_line_at_the_limit_and_a_stray_nul_are_read():
    assert lines(b"x" * MAX_LINE_CHARS + b"\r\nstray\0 nul\r\n") == ["x" * MAX_LINE_CHARS, "stray\0 nul"]


@pytest.mark.parametrize("pack", PACKERS)
def test_compression_is_known_by_content_and_damage_is_named(tmp_path, pack):
    written = [f"line {number}" for number in range(500)]
    path, data = tmp_path / "file", pack("\n".join(written).encode())
    path.write_bytes(data)
    assert list(read_lines(path)) == written
    path.write_bytes(data[: len(data) // 2])
    with refused("file is damaged or cut short"):
        list(read_lines(path))


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_expansion_is_limited(tmp_path, pack):
    (tmp_path / "big").write_bytes(pack((b"a" * 4095 + b"\n") * (FREE_EXPANSION_BYTES // 4000)))
    with refused("expands to over 200 times"):
        sum(1 for _ in read_lines(tmp_path / "big"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" a \t b\u3000c\xa0d\u2028e ", "a b c d e"),
        ("\ufeffa\x00b\u200bc\xadd", "abcd"),
        ("\x1b[32mgreen\x1b[0m", "green"),
        ("u\u200b\u0308ber", "über"),
        ("好，对吗？！①ﬁ", "好，对吗？！①ﬁ"),
        ("a\u200cb\u200dc", "a\u200cb\u200dc"),
        ("\u200d \u200c\ufe0f\u3164\u200b", ""),
    ],
)
def test_normalize(text, expected):
    assert normalize(text) == expected


@given(st.text() | st.text("au \t\u0308\u200b\u200d\u2000\x85\ufeff"))
def test_normalized_text_is_stable_and_one_line(text):
    once = normalize(text)
    assert normalize(once) == once == " ".join(once.split()) == unicodedata.normalize("NFC", once)
    assert len(once.splitlines()) <= 1


def test_language_codes():
    assert {base_language(code) for code in ("zh", "zh-CN", "zh_TW", "cmn", "zho_Hans", "ZH")} == {"zh"}
    assert [base_language(code) for code in ("deu", "EN-us", "XYZ-AB")] == ["de", "en", "xyz"]
    assert [writes_without_spaces(code) for code in ("cmn", "ja", "ko", "en")] == [True, True, False, False]
    labels = ["en", "zh-Hans", "zh-TW"]
    assert [best_matches(code, labels) for code in ("zh-CN", "zh_tw", "zh", "de")] == [[1], [2], [1, 2], []]


def test_languages_are_known_by_their_names_in_several_languages():
    names = ["ger", "Deutsch", "allemand", "ドイツ語", "Schwedisch", "svenska", "瑞典语", "Cherokee"]
    assert list(map(base_language, names)) == ["de"] * 4 + ["sv"] * 3 + ["chr"]


@pytest.mark.parametrize(
    ("code", "scripts"),
    [
        ("en", "LATIN"),
        ("chr", "CHEROKEE"),
        ("Odia", "ORIYA"),
        ("sr", "CYRILLIC LATIN"),
        ("jpn", "CJK HIRAGANA KATAKANA"),
        ("zh-TW", "CJK"),
        ("my", "MYANMAR"),
        ("nothing", ""),
    ],
)
def test_scripts(code, scripts):
    assert scripts_of(code) == set(scripts.split())
