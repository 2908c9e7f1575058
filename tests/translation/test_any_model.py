"""What survives whatever a model answers, also one with random weights."""

import re
from collections import Counter
from random import Random
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import STORED, translator_of

from nmt import NmtError, SearchOptions, Translator
from nmt.formats.documents.units import Inline, Role, Unit
from nmt.tokenizer import EOS
from nmt.translation.results import word_links
from nmt.translation.translator import translate_in_chunks

SPANS = [
    "{name}", "{{ x }}", "${a}", "{0:>3}", "%s", "%(n)d", "%1$s", "[X1X]", "@user", "snake_case", "`ls -l`", "😀",
    "<img src='a'/>", "report.pdf", ":id", "--force",
    "https://example.org/a_(b)?c=1&d", "www.example.com", "ann.b@example.co.uk", "8071", "96.25", "B52",
]  # fmt: skip
WORDS = ["A", "dog", "runs", "THE", "cat,", "sleeps.", "Is", "it?", "狗", "跑。", "-", "(home)"]
SIGNS = "!#$%&()*+,-./:;<=>?@[\\]^_`{|}~§±×→€\"'"


def texts(translations):
    return [each.text for each in translations]


@pytest.mark.parametrize(
    "options", [{"n_best": 2, "beam": 2, "max_length": 9}, {"sample": True, "max_length": 1}]
)
def test_spans_come_through_once(translators, options):
    random = Random(1)
    chosen = [random.sample(SPANS, random.randint(0, 9)) for _ in range(20)]
    tokens = [spans + random.choices(WORDS, k=random.randint(0, 8)) for spans in chosen]
    lines = [" ".join(random.sample(each, len(each))) for each in tokens]
    for translator in translators:
        for spans, translation in zip(
            chosen, translator.translate(lines, attention=True, **options), strict=True
        ):
            line = translation.source
            for hypothesis in translation.hypotheses:
                text = hypothesis.text.replace("96,25", "96.25")
                assert [text.count(span) for span in spans] == [1] * len(spans)
                assert not re.search("[\0-\x1f]", text)
                if attention := hypothesis.attention:
                    assert "".join(attention.source_pieces).strip() == line
                    assert "".join(attention.target_pieces).strip() == hypothesis.text
                    assert len(attention.weights) == len(attention.target_pieces)
                    for source, target in word_links(attention, line):
                        assert source < len(line.split()) and target < len(text.split())


def test_any_runs_of_signs_survive(translators):
    random = Random(1)
    runs = ["".join(random.choices(SIGNS, k=random.randint(2, 6))) for _ in range(150)]
    groups = [runs[start : start + 3] for start in range(0, len(runs), 3)]
    lines = [f"A dog {' cat '.join(group)} runs." for group in groups]
    for translator in translators:
        for group, text in zip(groups, texts(translator.translate(lines, max_length=6, beam=1)), strict=True):
            assert all(text.count(run) >= count for run, count in Counter(group).items())


PARTS = st.recursive(
    st.sampled_from([*WORDS, " ", " ", " ", "42", "{x}", '"', "\n"]).map(lambda text: [text])
    | st.sampled_from([Role.WORD, Role.MARK, Role.BREAK]).map(lambda role: [Inline(role)]),
    lambda inner: (
        st.lists(inner, max_size=6).map(lambda lists: [part for parts in lists for part in parts])
        | inner.map(lambda parts: [Inline(Role.OPEN), *parts, Inline(Role.CLOSE)])
    ),
    max_leaves=25,
)


def pairs_of(unit):
    pairs, opened = set(), []
    for part in unit.parts:
        if isinstance(part, Inline) and part.role == Role.OPEN:
            opened.append(part)
        elif isinstance(part, Inline) and part.role == Role.CLOSE:
            pairs.add((opened.pop(), part))
    assert not opened
    return pairs


def codes_of(unit, *roles):
    return [part for part in unit.parts if isinstance(part, Inline) and part.role in roles]


@settings(max_examples=5)
@given(st.lists(PARTS, min_size=20, max_size=20))
def test_a_unit_gets_its_own_codes_back_well_nested(translators, lists):
    units = [
        Unit(tuple(Inline(part.role) if isinstance(part, Inline) else part for part in parts))
        for parts in lists
    ]
    for translator in translators:
        [found] = translate_in_chunks(translator, units, SearchOptions(max_length=5, beam=1))
        for unit, [rendering] in zip(units, found, strict=True):
            assert Counter(codes_of(rendering.unit, *Role)) == Counter(codes_of(unit, *Role))
            assert pairs_of(rendering.unit) == pairs_of(unit)
            assert codes_of(rendering.unit, Role.BREAK) == codes_of(unit, Role.BREAK)


MARKED_UP = st.recursive(
    st.sampled_from([*WORDS, "{x}", "42", "<br/>", ""]),
    lambda inner: (
        st.lists(inner, max_size=4).map(" ".join)
        | st.builds("<{0}>{1}</{0}>".format, st.sampled_from("abi"), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=3)
@given(st.lists(MARKED_UP | st.sampled_from(SPANS).map("A dog and {} run.".format), min_size=4, max_size=4))
def test_tags_in_a_line_stay_well_nested_whatever_the_batch(translators, lines):
    options = SearchOptions(max_length=4, beam=2, glossary={"cat": "Mieze"})
    for translator in translators:
        found = texts(translator.translate(lines, options))
        assert found == texts(translator.translate(lines, options, batch_size=1, n_best=2))
        for line, text in zip(lines, found, strict=True):
            tags = re.findall("</?[abi]>|<br/>", text)
            assert sorted(tags) == sorted(re.findall("</?[abi]>|<br/>", line))
            ElementTree.fromstring(f"<p>{''.join(tags)}</p>")


def test_a_sentence_in_a_foreign_script_is_left_as_it_was(translators):
    for translator in translators:
        [hypothesis] = translator.translate(["Собака спит."])[0].hypotheses
        assert (hypothesis.text, hypothesis.faults) == ("Собака спит.", ("foreign",))


def test_a_line_with_no_words_is_unchanged(translators):
    lines = ["42", "---", "3.5 + 1 = 4.5", "{a}  <b>%s</b>", "😀", "https://example.org"]
    for translator in translators:
        assert texts(translator.translate(lines)) == lines


def test_search_keeps_unnumbered_placeholders_in_their_order(translators):
    for translator in translators:
        [found] = translator.translate(["A %d dog %s runs {} to %f."], sample=True, n_best=5, max_length=8)
        for hypothesis in found.hypotheses:
            assert re.findall("%[dsf]|{}", hypothesis.text) == ["%d", "%s", "{}", "%f"]


def test_a_model_cannot_make_up_a_placeholder(untrained):
    vocabulary = untrained().tokenizer.target
    translator = translator_of(untrained(favour=[vocabulary.encode(sign)[-1] for sign in "{<"]))
    assert set(translator.translate(["A dog runs."], max_length=4, verbatim=True)[0].text) & set("{<")
    assert not set(translator.translate(["A dog runs."], max_length=4)[0].text) & set("{<")


def test_every_kind_of_model_uses_the_glossary(translators):
    glossary = {"old dog": "alter Köter", "猫": "Mieze"}
    for translator in translators:
        lines = ["The old dog sees 猫.", "猫", "AN OLD DOG."]
        sentence, alone, capitals = texts(translator.translate(lines, glossary=glossary, max_length=8))
        assert "alter Köter" in sentence and "Mieze" in sentence
        assert "Mieze" in alone and "ALTER KÖTER" in capitals
    with pytest.raises(NmtError, match="verbatim"):
        SearchOptions(glossary=glossary, verbatim=True)


def test_a_broken_translation_has_its_fault(untrained):
    word = untrained().tokenizer.target.encode("狗")[-1]
    lines = ["42", "The cat sleeps, and a dog barks."]
    for favour, options, fault in (
        (word, {}, "repeats"),
        (word, {"max_length": 2}, "cut_off"),
        (EOS, {}, "too_short"),
    ):
        translator = translator_of(untrained(favour=[favour], longest_source=99))
        assert not translator.translate(lines, verbatim=True, **options)[1].hypotheses[0].faults
        number, sentence = (each.hypotheses[0].faults for each in translator.translate(lines, **options))
        assert not number and fault in sentence


@pytest.mark.parametrize("shortlist", [False, True])
def test_a_model_that_has_learnt_symbols_places_spans_names_and_tags(shortlist):
    translator = Translator.load(
        STORED.with_name("v1_conventions") / "run", device="cpu", shortlist=shortlist
    )
    lines = ["{name} is sleeping.", "Xaviera is sleeping.", "My <b>brother</b> will call %s."]
    first, second, third = texts(translator.translate(lines))
    assert (first, second) == ("{name} schläft.", "Xaviera schläft.")
    assert re.fullmatch(r"Mein <b>Bruder</b> \w+ %s anrufen\.", third)


def test_a_documents_control_characters_stay_with_their_words(trained):
    unit = Unit(("\aThe dog sees \u2068{name}\u2069 today.",))
    [[[rendering]]] = translate_in_chunks(trained, [unit], SearchOptions())
    [text] = rendering.unit.parts
    assert text.startswith("\a") and "\u2068{name}\u2069" in text


def test_a_character_models_space_is_a_piece_of_its_own(untrained):
    translator = translator_of(untrained("char"))
    [translation] = translator.translate(["A dog."], attention=True, max_length=4, beam=1, verbatim=True)
    assert translation.hypotheses[0].attention.source_pieces == [*" A dog."]
