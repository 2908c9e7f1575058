"""Which parts of a text are prose, and which are numbers or code."""

import pytest

from nmt.text import icu
from nmt.text.glossary import Glossary
from nmt.text.tokens import find_tokens

CODE = [
    "{name}", "{{ x }}", "${a}", "{0:>3}", "%s", "%(n)d", "%1$s", "%5.2Lf", "%<PRIu64>", "%player%", ":name", "[X1X]",
    "@user", "#tag", "snake_case", "`ls -l`", ":ref:`a b <c>`", "$x^2 + y$", "$t(a.b)", "$(NAME)", "f(x)",
    "a[0]", "C++",
    "<img src='a'/>", "&lt;b&gt;", "--force", "-v", "\\v", "config.toml", "src/photos/dog", "~/.bashrc", "C:\\Temp",
    "https://example.org/a_(b)?c=1&d", "https://example.org/wiki/北京", "ann.b@example.co.uk",
    "B52", "½", "m²", "😀", "👩🏽‍🔬",
]  # fmt: skip


def found(text, *known):
    return [text[token.start : token.end] for token in find_tokens(text, *known)]


@pytest.mark.parametrize("around", ["a {} b", "(see {}), b", 'a "{}".', "Да {}?", "用，{}。"])
def test_code_is_found_whole_and_without_the_punctuation_around_it(around):
    assert [found(around.format(code)) for code in CODE] == [[code] for code in CODE]


@pytest.mark.parametrize(
    "text",
    [
        "Don't, he said: \"it's a well-known (old) dog\"; no?",
        "e.g. at p.m. in the U.S., etc.",
        "Ein- und Ausgang",
        "¿Qué? ¡No!",
        "a dog—a cat… or not...",
        "...and a dog",
        "القط و«الكلب».",
        "a dog runs , and sits .",
        "他说：“走吧！”你好,世界",
        "क्‍या यह ठीक है।",
        "می‌خواهم، بله؟",
    ],
)
def test_prose_has_no_tokens(text):
    assert found(text) == []


def test_numbers_take_their_signs_and_units():
    text = "-5 °C, 20 %, $1,000.50, the 3rd, 12 500, a 10-year-old, 10:30, 有3万元"
    assert found(text) == ["-5 °C", "20 %", "$1,000.50", "3rd", "12 500", "10", "10:30", "3万"]
    assert all(token.is_number for token in find_tokens(text))


def test_the_corpus_says_which_signs_are_letters_and_which_words_may_run_together():
    assert found("pem+ke and/or") == ["pem+ke", "and/or"]
    assert found("pem+ke and/or src/dog", {"a+a"}, {"and", "or", "dog"}.__contains__) == ["/", "src/dog"]


def test_an_icu_message_has_syntax_between_its_branches():
    text = "{g, select, x {#1 {name} is} other {{n, plural, offset:1 =0 {no} other {# of}}}} it"
    between, counts = ([text[start:end] for start, end in each] for each in icu.find_syntax(text))
    assert between == ["{g, select, x {", "} other {", "{n, plural, offset:1 =0 {", "} other {", "}}", "}}"]
    assert counts == ["#"]
    assert icu.find_syntax("{n, plural, one {# dog") == ([], [])


def test_the_longest_term_wins_and_only_whole_words_match():
    glossary = Glossary(
        {"hot dog": "1", "dog": "2", "dog food bowl": "3", "IT": "4", "机器": "5", "机器翻译": "6"}
    )
    lines = ["Hot dog, dogs, dog.", "hot dog food bowl", "it is IT", "用机器翻译和机器", "用IT"]
    terms = [[term for *_, term in glossary.find(line)] for line in lines]
    assert terms == [["1", "2"], ["3"], ["4"], ["6", "5"], ["4"]]


def test_a_capital_that_every_term_has_says_nothing():
    text = "a dog eats an apple"
    assert Glossary({"Dog": "Hund", "Apple": "Apple"}).find(text) == [(2, 5, "Hund")]
    assert Glossary({"Dog": "Hund", "cat": "Katze"}).find(text) == []


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("run [<options>] (-c | -C) now (42)", ["[<options>]", "(-c | -C)", "42"]),
        ("file `%s' is not object `%s'", ["%s", "%s"]),
        ("pages 10–20 or $5–$10", ["10–20", "$5–$10"]),
        ('a 12" or 7" disc', ['12"', '7"']),
        ('a "disc 12" and "7"', ["12", "7"]),
        ('%s-ის, "%ld"ს და /home/ნინო', ["%s", "%ld", "/home/ნინო"]),
        ("die %s-Datei, »%s«-Wert und %s's", ["%s", "%s", "%s"]),
    ],
)
def test_code_keeps_its_own_brackets_and_leaves_quotes_and_suffixes(text, tokens):
    assert found(text) == tokens
