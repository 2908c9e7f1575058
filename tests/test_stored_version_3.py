"""An export whose words are hashed, against the run that it was made from. Never remake tests/stored."""

import json
from itertools import product
from pathlib import Path

import pytest
from commands import nmt

from nmt import Translator
from nmt.store import load_model
from nmt.text.conventions import Conventions

STORED = Path(__file__).parent / "stored"
EXPORT, ORIGIN = STORED / "v3_hashed" / "export", STORED / "v1_conventions"
LINES = ["THE TEACHER THANKS QUORZ.", "The Farmer Visits the Doctor", "Zorbly sees Anna.", "teacher"]


def answers(conventions, word):
    return (
        word in conventions.forms,
        word in conventions.function_words,
        conventions.usual.get(word.lower(), ""),
        conventions.knows(word),
        conventions.resembles_a_word(word),
    )


def listing(words, language="de"):
    return Conventions(language=language, words=words.split(), scripts=["LATIN"], capitalises=True, stop=".")


def test_it_translates_as_its_run():
    rows = json.loads((ORIGIN / "expected.json").read_bytes())["run"]
    lines = [row["source"] for row in rows] + LINES
    found, wanted = (
        [each.text for each in Translator.load(model).translate(lines)] for model in (EXPORT, ORIGIN / "run")
    )
    assert found == wanted and found[: len(rows)] == [row["text"] for row in rows]


def test_a_new_export_lists_no_word_and_nor_does_a_model_that_is_fine_tuned_from_it(tmp_path):
    nmt("export", ORIGIN / "run", "-o", tmp_path / "export")
    flags = "--data", ORIGIN / "corpus", "--out", tmp_path / "tuned", "--set", "training.max_steps=1"
    nmt("train", "--init-from", tmp_path / "export", *flags, "--set", "validation.enabled=false")
    listed = load_model(ORIGIN / "run").first.conventions[0]
    assert "teacher" in listed.words
    for model in (EXPORT, tmp_path / "export", tmp_path / "tuned"):
        hashed = load_model(model).first.conventions[0]
        assert not hashed.words and all(
            answers(hashed, word) == answers(listed, word) for word in listed.words
        )
    assert "teacher" not in (tmp_path / "export" / "directions.json").read_text("utf-8")


@pytest.mark.parametrize(("language", "town"), [("de", "Ägina"), ("tr", "İzmir")])
def test_hashes_give_the_answers_of_the_list(language, town):
    stems = ["spiel", "lach", "sing", "tanz", "koch"]
    words = f"iPhone SELinux {town} Straße ΟΔΟΣ Essen essen " + " ".join(
        map("".join, product(stems, ["en", "st"]))
    )
    listed, later = listing(words, language), listing("IPHONE Neues", language)
    asked = [*words.split(), "IPHONE", "Neues", "spieler", "izmir", "Quorzvexil", "Straßenbahn"]
    for word in asked:
        assert answers(listed.hashed(), word) == answers(listed, word)
        assert answers(later.after(listed.hashed()), word)[2:] == answers(later.after(listed), word)[2:]
    forms = [listed.hashed().is_form(word, "malen") for word in ("malst", "malte")]
    assert forms == [True, False]
