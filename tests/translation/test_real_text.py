"""Text as people write it: what a model is given, and what survives whatever it answers."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from commands import nmt
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import CORPUS, train_here, translator_of

from nmt import NmtError, SearchOptions, Translator
from nmt.store import load_model
from nmt.text.casing import Case, case_of
from nmt.text.conventions import Conventions
from nmt.text.spans import Glossary, came_through, find_markup, find_numbers
from nmt.tokenizer import EOS
from nmt.translation.lines import Line
from nmt.translation.options import read_dictionary, read_glossary
from nmt.translation.results import word_links

SPANS = [
    "{name}", "{{ x }}", "${a}", "{0:>3}", "%s", "%(n)d", "%1$s", "[X1X]", "@user", "snake_case", "`ls -l`", "😀",
    "<img src='a'/>", "report.pdf",
    "https://example.org/a_(b)?c=1&d", "www.example.com", "ann.b@example.co.uk", "8071", "96.25", "B52",
]  # fmt: skip
WORDS = ["A", "dog", "runs", "THE", "cat,", "sleeps.", "Is", "it?", "狗", "跑。", "-", "(home)"]
ENGLISH = ["A dog runs to Tom.", "The dog and I see Tom.", "Then I call Tom.", "I pay.", "The cat sleeps."]


def texts(translations):
    return [each.text for each in translations]


def taught(model):
    training = model.config.training.model_copy(update={"made_pairs": 0.1})
    return replace(model, config=model.config.model_copy(update={"training": training}))


@pytest.fixture(scope="module")
def translators(untrained, trained):
    """Old and new, of every tokenizer, and one that wants to write nothing but symbols."""
    symbols = untrained().tokenizer.target.symbols
    models = [
        untrained("word"),
        untrained("char", attention={"window": "local_p"}),
        taught(untrained(attention={"score": "none"}, favour=[EOS])),
        taught(untrained(favour=symbols)),
    ]
    return [trained, *map(translator_of, models)]


@pytest.fixture(scope="module")
def shown(untrained):
    """What a model that was trained on `corpus` is given for a line."""

    def show(line, corpus=ENGLISH, language="en", **options):
        conventions = Conventions.of_text(corpus, language), Conventions.of_text(["Ein Hund."], "de")
        model = taught(untrained(longest_source=200))
        model = replace(
            model,
            stored_conventions=conventions,
            tokenizer=replace(model.tokenizer, source_language=language),
        )
        segments = Line(line, "", translator_of(model)._searcher, SearchOptions(**options)).segments
        return [re.sub("[\x02-\x07]", "#", segment.shown) for segment in segments]

    return show


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("I see Dr. Smith pay 3.5.  The cat sleeps!", ["I see # pay 3.5.", "The cat sleeps!"]),
        ("THE DOG AND I SEE TOM", ["The dog and I see Tom."]),
        ("The Dog Runs to the Cat", ["The dog runs to the cat."]),
        ("the dog runs. the cat sleeps.", ["The dog runs.", "The cat sleeps."]),
        ("The DOG runs.", ["The dog runs."]),
        ("Dog", ["dog"]),
        ('I see "The dog runs. The cat sleeps."', ['I see "the dog runs.', "The cat sleeps."]),
        ("(I pay.) The cat sleeps.[1] I call.[2]", ["I pay.", "The cat sleeps.", "I call."]),
        ("a) A dog\tA cat | The dog:", ["a dog", "a cat", "the dog"]),
        ("<a>Dog</a> <a>Cat</a><b>I</b> <i>pay</i>", ["dog", "cat", "I pay"]),
        ("TOM: The **dog** runs to [the cat](a.b).", ["Tom", "The dog runs to the cat."]),
        ("&Call %Y-%m-%d, --help and /usr/bin", ["Call #, # and #."]),
        ("Jean-Luc O'Hara runs to Zoë's cat.", ["# runs to #'s cat."]),
        ("Dogs see 北京.", ["Dogs see #."]),
        ("- I see {a}{b}, and 50%of it 😀", ["I see #, and 50%of it."]),
        ("1. I <b>pay</b>.<br>I call www.example.com.", ["I pay.", "I call #."]),
        ('"I pay?" The cat sleeps.', ['"I pay?"', "The cat sleeps."]),
    ],
)
def test_the_model_is_given_what_its_corpus_has(shown, line, expected):
    assert shown(line) == expected


def test_other_corpora_have_other_conventions(shown):
    tokenised = ["a dog runs .", "the cat sees a man &apos;s dog ."]
    assert shown(tokenised[1], tokenised) == tokenised[1:]
    assert shown("The cat sees a dog", tokenised) == ["the cat sees a dog ."]
    assert shown("the cat sees a dog", ["the cat sees", "a dog"]) == ["the cat sees a dog"]
    chinese = ["一只狗在跑。", "猫在睡觉。", "下雨了吗？"]
    assert shown("他说：“走吧！”Xavier有3.5只狗和一只猫", chinese, "zh") == [
        "他说：“走吧！”",
        "#有3.5只狗和一只猫。",
    ]
    german = ["Der Hund sieht das Haus."] * 3
    assert shown("Xaver sieht das Hundehaus.", german, "de") == ["# sieht das Hundehaus."]


def test_capitals_are_no_style_in_a_corpus_of_capitals(shown):
    cherokee = ["ᎩᏟ ᎠᏟᎭ.", "ᏪᏌ ᎦᎵᎭ.", "ᎩᏟ ᎦᎵᎭ."] * 3
    assert shown("ᏯᏅ ᎩᏟ ᎠᎪᏩᏘᎭ.", cherokee, "chr") == ["ᏯᏅ ᎩᏟ ᎠᎪᏩᏘᎭ."]
    assert case_of("ᎩᏟ ᎦᎵᎭ.", Conventions.of_text(cherokee, "chr")) == Case.SENTENCE


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(SPANS), unique=True, max_size=9),
    st.lists(st.sampled_from(WORDS), max_size=8),
    st.randoms(use_true_random=False),
)
def test_spans_come_through_once_with_any_model(translators, spans, words, random):
    line = " ".join(random.sample(spans + words, len(spans + words)))
    for translator in translators:
        for options in ({"n_best": 2, "beam": 2, "max_length": 9}, {"sample": True, "max_length": 1}):
            [translation] = translator.translate([line], attention=True, **options)
            for hypothesis in translation.hypotheses:
                assert [hypothesis.text.count(span) for span in spans] == [1] * len(spans)
                assert not re.search("[\0-\x1f]", hypothesis.text)
                if attention := hypothesis.attention:
                    assert "".join(attention.source_pieces).strip() == line
                    assert "".join(attention.target_pieces).strip() == hypothesis.text
                    assert len(attention.weights) == len(attention.target_pieces)
                    assert all(
                        i < len(line.split()) and j < len(hypothesis.text.split())
                        for i, j in word_links(attention, line)
                    )


MARKED_UP = st.recursive(
    st.sampled_from([*WORDS, "{x}", "42", "<br/>", ""]),
    lambda inner: (
        st.lists(inner, max_size=4).map(" ".join)
        | st.builds("<{0}>{1}</{0}>".format, st.sampled_from("abi"), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=30)
@given(MARKED_UP)
def test_tags_stay_well_nested_with_any_model(translators, line):
    for translator in translators:
        [text] = texts(translator.translate([line], max_length=5, beam=2))
        tags = re.findall("</?[abi]>|<br/>", text)
        assert sorted(tags) == sorted(re.findall("</?[abi]>|<br/>", line))
        ElementTree.fromstring(f"<p>{''.join(tags)}</p>")


@settings(max_examples=10)
@given(st.lists(MARKED_UP | st.sampled_from(SPANS).map("A dog and {} run.".format), min_size=2, max_size=5))
def test_nothing_depends_on_the_batch(translators, lines):
    for translator in translators:
        options = SearchOptions(max_length=6, beam=3, glossary={"cat": "Mieze"})
        assert texts(translator.translate(lines, options)) == texts(
            translator.translate(lines, options, batch_size=1, n_best=2)
        )


@pytest.mark.parametrize(
    "line", ["42", "---", "3.5 + 1 = 4.5", "{a}  <b>%s</b>", "😀", "https://example.org"]
)
def test_a_line_with_no_words_is_unchanged(translators, line):
    assert [texts(translator.translate([line])) for translator in translators] == [[line]] * len(translators)


def test_unnumbered_placeholders_keep_their_order(translators):
    for translator in translators:
        for seed in range(5):
            [text] = texts(
                translator.translate(["A %d dog %s runs {} to %f."], sample=True, seed=seed, max_length=8)
            )
            assert re.findall("%[dsf]|{}", text) == ["%d", "%s", "{}", "%f"]


def test_sentences_and_style_follow_the_input(trained):
    first, second = "Why did we thank the doctor?", "Last week she picked up our aunt."
    one, two = texts(trained.translate([first, second], verbatim=True))
    lines = [
        f"{first}  {second}",
        second.upper(),
        second.title(),
        second[:-1],
        f"* {first} 😀",
        f"<i>{second}</i>",
    ]
    assert texts(trained.translate(lines)) == [
        f"{one}  {two}",
        two.upper(),
        two.title(),
        two[:-1],
        f"* {one} 😀",
        f"<i>{two}</i>",
    ]
    capital, small = texts(trained.translate(["The bakers repaired my car.", "the bakers repaired my car."]))
    assert capital != small == capital[0].lower() + capital[1:]


@pytest.mark.parametrize(
    ("source", "translation", "kept"),
    [
        ("1,000.5 m", "1.000,5 m", True),
        ("3.5", "35", False),
        ("2 and 2", "2", False),
        ("42", "42 42", False),
        ("42", "4222", False),
        ("-5", "5", False),
        ("the 3rd A4", "das 3. A4", True),
        ("A4", "B4", False),
        ("是-5度", "It is 5", False),
        ("5%", "5", False),
        ("有３个", "has 3", True),
    ],
)
def test_a_number_may_change_only_its_separators(source, translation, kept):
    assert came_through(find_numbers(source, Conventions.of_text(ENGLISH, "en")), translation) == kept


@pytest.mark.parametrize(
    "line", ["50% sure, 100%of it", "a < b and c > d", "It costs $ 5, e.g. at 3 p.m.", "man &apos;s"]
)
def test_prose_is_no_placeholder(line):
    assert find_markup(line) == (line, [], [])


def test_the_longest_term_wins_and_only_whole_words_match():
    glossary = Glossary(
        {"hot dog": "1", "dog": "2", "dog food bowl": "3", "IT": "4", "机器": "5", "机器翻译": "6"}
    )
    found = {line: [span.text for span in sorted(glossary.find(line))] for line in (
        "Hot dog, dogs, dog.", "hot dog food bowl", "it is IT", "用机器翻译和机器", "用IT",
    )}  # fmt: skip
    assert list(found.values()) == [["1", "2"], ["3"], ["4"], ["6", "5"], ["4"]]


def test_every_kind_of_model_uses_the_glossary(translators):
    glossary = {"old dog": "alter Köter", "猫": "Mieze"}
    for translator in translators:
        sentence, alone, capitals = texts(
            translator.translate(
                ["The old dog sees 猫.", "猫", "AN OLD DOG."], glossary=glossary, max_length=8
            )
        )
        assert (
            "alter Köter" in sentence
            and "Mieze" in sentence
            and "Mieze" in alone
            and "ALTER KÖTER" in capitals
        )
    with pytest.raises(NmtError, match="--verbatim"):
        SearchOptions(glossary=glossary, verbatim=True)


@pytest.mark.parametrize(
    "content",
    ["bear\tBär\nbear\tx\n", "de,en\nBär,bear\n", "bear, Bär\n", "\ufeffEnglish;German\r\nbear;Bär\r\n"],
)
def test_a_glossary_is_read_as_a_corpus(tmp_path, content):
    (tmp_path / "terms.csv").write_bytes(content.encode())
    assert read_glossary(tmp_path / "terms.csv", ("en", "de")) == {"bear": "Bär"}


def test_a_dictionary_may_have_commas(tmp_path):
    (tmp_path / "words").write_text("bear, Bär\ncat,Katze\nyak; Yak\n1,000 1.000\n", "utf-8")
    assert read_dictionary(tmp_path / "words") == {
        "bear": "Bär",
        "cat": "Katze",
        "yak": "Yak",
        "1,000": "1.000",
    }


def test_broken_translations_are_named_by_line(untrained, caplog):
    word = untrained().tokenizer.target.encode("狗")[-1]
    lines = ["42", "The cat sleeps, and a dog barks.", "", "Two men run home. Two men run home."]
    for favour, options, warning in (
        (word, {}, "sentences 2, 4: the translation repeats itself"),
        (word, {"max_length": 2}, "stops at the length limit"),
        (EOS, {}, "is far too short"),
    ):
        translator = translator_of(untrained(favour=[favour], longest_source=99))
        translator.translate(lines, verbatim=True, **options)
        assert not caplog.text
        translator.translate(lines, **options)
        assert warning in caplog.text
        caplog.clear()


def test_the_commands_take_a_glossary_and_verbatim(stored_run, tmp_path):
    (tmp_path / "terms.tsv").write_text("doctor\tMedikus\n")
    (tmp_path / "t.tsv").write_text("Why did we thank the doctor?\tMedikus\n")
    terms, line = ["--glossary", tmp_path / "terms.tsv"], "Why did we thank the doctor?\n42\n"
    first, second = nmt("translate", stored_run, *terms, stdin=line).stdout.splitlines()
    assert "Medikus" in first and second == "42"
    assert nmt("translate", stored_run, "--verbatim", stdin=line).stdout.splitlines()[1] != "42"
    assert (
        nmt("plot", stored_run, line.split("\n")[0], *terms, "-o", tmp_path / "a.svg").stdout == first + "\n"
    )
    (tmp_path / "t.tsv").write_text(f"Why did we thank the doctor?\t{first}\n", "utf-8")
    assert (
        '"chrf": 100.0' in nmt("evaluate", stored_run, "--test", tmp_path / "t.tsv", *terms, "--json").stdout
    )


def test_a_shipped_config_learns_spans_names_tags_and_labels(tmp_path):
    sizes = {
        "model.hidden_size": 64,
        "model.embedding_size": 64,
        "model.dropout": 0.1,
        "training.sampled_softmax": 0,
    }
    budget = {
        "training.max_steps": 900,
        "training.batch_tokens": 500,
        "optimizer.learning_rate": 0.006,
        "training.log_every": 100,
    }
    train_here(tmp_path, sizes | budget, data=CORPUS)
    assert load_model(tmp_path).conventions[1].usual["hund"] == "Hund"
    translator = Translator.load(tmp_path)
    lines = ["{name} is sleeping.", "Xaviera is sleeping.", "The <b>dog</b> is sleeping.", "dog"]
    expected = ["{name} schläft.", "Xaviera schläft.", "Der <b>Hund</b> schläft.", "Hund"]
    assert np.equal(texts(translator.translate(lines)), expected).sum() >= 3  # so small a model may slip once
    assert texts(Translator.load(tmp_path, shortlist=True).translate(lines)) == texts(
        translator.translate(lines)
    )
