"""Real text through the models of earlier releases. They are tiny, so any words will do, but nothing else will."""

import re
from pathlib import Path

import pytest

from nmt import Translator

STORED = Path(__file__).parents[1] / "stored"
MODELS = ["v1/run", "v1_conventions/run", "v1_kinds/local_p_word", "v1_onnx"]
WORDS = r"[^\W\d_]+(,? [^\W\d_]+)*"
SHAPES = {
    "Why did we thank the doctor?": rf"{WORDS}\?",
    "the old doctor": WORDS,
    "They can wake up.  The doctor is sleeping.": rf"{WORDS}\.  {WORDS}\.",
    "MY BROTHER WILL CALL MY AUNT.": r"[A-ZÄÖÜ, ]+\.",
    "{name} is sleeping.": r"[^{}]*\{name\}[^{}]*\.",
    "My brother will call %s.": r"[^%]*%s[^%]*\.",
    "She has 42 cars.": r"\D*42\D*\.",
    "The <b>dog</b> is sleeping.": rf"[^<>]*<b>{WORDS}</b>[^<>]*\.",
    "* Our neighbours are falling asleep. 😀": rf"\* {WORDS}\. 😀",
    "<i>They can wake up.</i>": rf"<i>{WORDS}\.</i>",
    "(They can wake up.)": rf"\({WORDS}\.\)",
    "https://example.org": r"https://example\.org",
}


@pytest.mark.parametrize("model", MODELS)
def test_marks_case_and_code_come_through(model):
    for each in Translator.load(STORED / model, device="cpu").translate(list(SHAPES)):
        assert re.fullmatch(SHAPES[each.source], each.text), each.text


def test_a_model_that_has_learnt_its_corpus_translates_rightly():
    right = {
        "Last week she picked up our aunt.": "Letzte Woche hat sie unsere Tante abgeholt.",
        "MY BROTHER WILL CALL MY AUNT.": "MEIN BRUDER WIRD MEINE TANTE ANRUFEN.",
        "{name} is sleeping.": "{name} schläft.",
        "Xaviera is sleeping.": "Xaviera schläft.",
    }
    found = Translator.load(STORED / "v1_conventions/run", device="cpu").translate(list(right))
    assert {each.source: each.text for each in found} == right
