import pytest

from nmt import NmtError
from nmt.commands.terms import read_terms

LANGUAGES = ("en", "de")


@pytest.mark.parametrize(
    "content",
    ["bear\tBär\nbear\tx\n", "de,en\nBär,bear\n", "bear, Bär\n", "\ufeffEnglish;German\r\nbear;Bär\r\n"],
)
def test_a_glossary_is_read_as_a_corpus(tmp_path, content):
    (tmp_path / "terms.csv").write_bytes(content.encode())
    assert read_terms(tmp_path / "terms.csv", LANGUAGES) == {"bear": "Bär"}


def test_a_dictionary_has_any_separator_and_no_header(tmp_path):
    lines = [
        "\ufeffen\tde",
        "bear, Bär",
        "cat,Katze",
        "",
        "yak; Yak",
        "1,000 1.000",
        'tea\t"grüner Tee"',
        "cat Kater",
    ]
    (tmp_path / "words").write_bytes("\r\n".join(lines).encode())
    assert read_terms(tmp_path / "words", LANGUAGES, single_words=True) == {
        "en": "de",
        "bear": "Bär",
        "cat": "Katze",
        "yak": "Yak",
        "1,000": "1.000",
        "tea": "grüner Tee",
    }


@pytest.mark.parametrize(
    ("content", "single_words", "message"),
    [
        ("a b\nc d e\n", True, "line 2"),
        ("\n", True, "no terms"),
        ("New York\nLos Angeles\n", False, "one column"),
    ],
)
def test_what_is_not_two_columns_is_refused(tmp_path, content, single_words, message):
    (tmp_path / "words").write_text(content)
    with pytest.raises(NmtError, match=message):
        read_terms(tmp_path / "words", LANGUAGES, single_words=single_words)
