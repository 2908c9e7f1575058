"""Translating JSON locale files."""

import json
import re

import pytest
from documents import by_model, capitals, identity, read, shuffling, sketches, texts, through, with_text

from nmt import NmtError, Translator
from nmt.formats.documents.units import Role

LOCALE = r"""{ "home" : {
	"title": "a \"dog\"\n\u00e9", "max": 3.50, "on": true, "none": null,
    "tips": [ "a cat", ["a <b>hen</b>"], {"message": "a", "description": "b"} ], "url": "\/", "title": "again"
} }
"""


def test_only_the_messages_change():
    expected = LOCALE.replace(r"a \"dog\"\n\u00e9", r"A \"DOG\"\nÉ").replace("a <b>hen", "A <b>HEN")
    for message in ('"a cat"', '"a"', '"b"', '"again"'):
        expected = expected.replace(message, message.upper())
    assert through("json", LOCALE, capitals) == expected
    assert through("json", LOCALE.replace("\n", "\r\n").encode("utf-16"), identity) == LOCALE.replace(
        "\n", "\r\n"
    )


def test_notes_for_translators_are_no_messages():
    chrome = {"a": {"message": "a $DOG$", "description": "b", "placeholders": {"dog": {"content": "$1"}}}}
    assert texts("json", json.dumps(chrome)) == ["a $DOG$"]
    assert texts("json", '{"_comment": "a", "//": "b", "c": "dog"}') == ["dog"]
    arb = '{"@@locale": "en", "a": "dog", "@a": {"description": "b"}}'
    assert through("arb", arb, capitals) == arb.replace('"en"', '"de"').replace("dog", "DOG")


def test_only_an_extensions_own_keys_make_its_other_values_notes():
    assert texts("json", '[{"question": "a", "message": "b"}]') == ["a", "b"]
    assert texts("json", '{"x": {"title": "a", "message": "b"}}') == ["a", "b"]
    assert texts("json", '[{"id": "Home", "defaultMessage": "a", "description": "b"}]') == ["a"]


def test_settings_stay_and_are_counted():
    content = '{"icon": "home", "on": "true", "buttonType": "submit", "color": "Color", "type": "type"}'
    assert texts("json", content) == ["Color", "type"]
    assert read("json", content).left == {"notes, labels or settings": 3}


def test_apostrophes_mean_to_icu_what_they_meant():
    french = with_text(lambda text: text.replace("of ", "d'"))
    assert texts("json", json.dumps(["Ann''s dog"])) == ["Ann's dog"]
    messages = ["dog of {name}", "Ann''s dog of {name}", "of a '{b c}' or ''{name}''"]
    written = json.loads(through("json", json.dumps(messages), french))
    assert written == ["dog d’{name}", "Ann''s dog d''{name}", "d'a '{b c}' or ''{name}''"]


def test_a_messages_own_markup_says_what_is_prose():
    messages = ["a <code>red dog</code>", "{{PLURAL:$1|a dog|0=no dog}} on [[Help:A|a bench]] or [[Bench]]"]
    assert sketches("json", json.dumps(messages)) == ["a ▪", "a dog¦no dog¦ on ‹a bench› or ▪"]


def test_a_files_own_language_and_direction_are_no_messages():
    content = '{"lang": "en-US", "dir": "ltr", "menu": {"language": "Language"}}'
    assert through("json", content, capitals) == content.replace("en-US", "de").replace(
        "Language", "LANGUAGE"
    )


def test_syntax_that_looks_like_prose_is_code():
    (unit,) = read("json", '["$1 dog | $t(a, b) for $19.99 {{ a | b }}"]').units
    codes = [(part.markup, part.role) for part in unit.parts if not isinstance(part, str)]
    assert codes == [("$1", Role.WORD), ("|", Role.BREAK), ("$t(a, b)", Role.WORD)]


def test_each_plural_is_translated_alone():
    content = '["no dog|{n} dogs", "{0} no dog|[1,*] a dog", "{0} dogs | https://a.org/?b|c"]'
    assert sketches("json", content) == ["no dog¦{n} dogs", " no dog¦ a dog", "{0} dogs ¦ https://a.org/?b|c"]


def test_keys_and_placeholders_survive_any_translation(untrained):
    messages = {
        "a": "A dog sees {{name}} and <0>a cat</0>.",
        "b": ["{n, plural, one {# dog} other {# dogs}}", 1],
    }
    content = json.dumps(messages)
    for seed in range(20):
        assert list(json.loads(through("json", content, shuffling(seed)))) == ["a", "b"]
    written = json.loads(through("json", content, by_model(Translator.load(untrained(), device="cpu"))))
    assert sorted(re.findall(r"\{\{name\}\}|</?0>", written["a"])) == ["</0>", "<0>", "{{name}}"]
    assert re.fullmatch(r"\{n, plural, one \{[^{}]*#[^{}]*\} other \{[^{}]*#[^{}]*\}\}", written["b"][0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": "b"}\n{"a": "c"}', "line 2: not valid JSON"),
        ("[" * 200 + "]" * 200, "100 levels"),
        ("[" * 9999, "100 levels"),
    ],
    ids=["lines", "deep", "deeper"],
)
def test_refused_with_the_cause(content, message):
    with pytest.raises(NmtError, match=message):
        read("json", content)
