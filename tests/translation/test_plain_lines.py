"""The short cuts for plain lines, against the pipeline's full steps."""

import random
from dataclasses import replace
from unittest import mock

import pytest

from nmt import SearchOptions
from nmt.text.languages import Direction
from nmt.text.learning import learn_conventions
from nmt.translation import join, pipeline
from nmt.translation.plain import plain_prompt
from nmt.translation.translator import unit_of

CORPORA = {
    "en": ["A dog runs, and Tom's T-shirt is red.", "I see the dog.", "Is it a cat?", "The cat and I pay!"],
    "de": ["Ein Hund läuft, und Tom auch.", "Ich sehe den Hund.", "Ist das E-Auto groß?"],
    "tr": ["Işık yanıyor, ve İzmir'de kedi var.", "İyi bir kedi mi?"],
    "fr": ["l'eau est là , et un chien court .", "est-il là ?"],
    "el": ["Ο σκύλος τρέχει, και η γάτα.", "Είναι γάτα;"],
    "zh": ["狗在跑，猫、鸟在叫。", "下雨了吗？", "汤姆好！"],
    "hi": ["कुत्ता दौड़ता है, और बिल्ली।", "क्या यह बिल्ली है?"],
    "chr": ["ᎩᏟ ᎠᏟ, ᎠᎴ ᏪᏌ.", "ᏪᏌ ᎠᏟ?"],
}
ODD_WORDS = [
    "q",
    "NASA",
    "Zork",
    "iPhone",
    "ﬁne",
    "cafe\u0301",
    "Жук",
    "狗",
    "한글",
    "x2",
    "e.g",
    "ǅa",
    "ß",
    "ℹ",
]
JOINTS = [" "] * 12 + [", ", ",", "-", "'", "，", "、", "  ", " - ", "\u00a0", ". ", ""]
ENDS = [".", ".", ".", " .", "?", " ?", "!", "。", "。", "？", "।", "।", ";", "", "..", ". "]


@pytest.mark.parametrize("language", CORPORA)
def test_the_short_cut_plans_as_the_full_steps_do(trained, language):
    lines, rng = CORPORA[language], random.Random(0)
    corpus = [f"{line[:-1]}{word}{line[-1]}" for line in lines for word in ("", line[-3], line[-4])]
    source = learn_conventions(corpus, corpus, language)
    traits = replace(trained.traits, source=source, direction=Direction(language, "de"), longest_source=60)
    words = [word.strip(",.?!।。？！;") or "a" for line in lines for word in line.replace("，", " ").split()]
    taken = 0
    for _ in range(1500):
        chosen = [rng.choice(ODD_WORDS if rng.random() < 0.1 else words) for _ in range(rng.randint(1, 5))]
        line = chosen[0] + "".join(rng.choice(JOINTS) + word for word in chosen[1:]) + rng.choice(ENDS)
        unit = unit_of(rng.choice([str, str, str, str.capitalize, str.lower, str.title, str.upper])(line))
        if plain_prompt(unit, traits):
            taken += 1
            with mock.patch.object(pipeline, "plain_prompt", lambda *_: None):
                full = pipeline.plan(unit, traits, SearchOptions())
            assert as_lists(pipeline.plan(unit, traits, SearchOptions())) == as_lists(full), line
    assert taken > 50


def as_lists(value):
    return list(map(as_lists, value)) if isinstance(value, list | tuple) else value


def test_portions_chores_and_short_cuts_change_no_translation(trained, sentences, monkeypatch):
    lines = [*sentences[:30], "", 'The "dog" sees 12 cats. It runs', "dog", "See https://a.b/c now."] * 2
    found = trained.translate(lines, n_best=2)
    monkeypatch.setattr(pipeline, "plain_prompt", lambda *_: None)
    monkeypatch.setattr(join, "_is_all", lambda *_: False)
    assert trained.translate(lines, n_best=2) == found

    planned = []
    monkeypatch.setattr(pipeline, "_SMALLEST_PORTION", 1)
    monkeypatch.setattr(
        pipeline, "plan", lambda *given, plan=pipeline.plan: planned.append("planned") or plan(*given)
    )
    monkeypatch.setattr(trained.searcher.stepper, "is_busy", lambda: planned.append("asked") or True)
    assert [each.text for each in trained.translate(lines, n_best=2, batch_size=8)] == [
        each.text for each in found
    ]
    assert planned[15:19] == ["planned", "asked"] * 2  # the second portion is planned during the first search
