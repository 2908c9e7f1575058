"""Every word is translated, carried or reported. A stand-in model copies its source, and drops words on purpose."""

import re
from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from nmt.search.ranking import Finished
from nmt.text.learning import learn_conventions

COMMON = ["a", "the", "and", *("".join(letters) for letters in product("bdgk", "aeio", "lmnr"))]
KNOWN = ["dog", "woman", "beach", "child", "horse", "bench", "runs", "sleeps", "green", "water"]
CORPUS = [f"The {' '.join(COMMON)}, and {word} {each}." for word in KNOWN for each in ("now", "here")]
CODE = [
    "dog_run", "dog.png", "/dog/beach", "./dog", "~/dog", "dog/beach/", "src/dog", "--dog", "-dog", ":dog", "@dog",
    "#dog", "$dog", "%dog%", "{dog}", "dog()", "dog(horse)", "dog[0]", "dog=green", "dog:green",
    "dog|horse", "%*s", "Dog::Horse",
    "dog->bench", "dog@beach.org", "https://dog.org/beach?child=green", "C:\\dog", "__dog__", "*|DOG|*", "dog++",
    "Ctrl+Dog", "dog2", "*.dog", "<dog>", "`dog runs`", "[[dog]]", "<code>green dog</code>", "dog-bench-2",
    "«Dog»", "[ˈdɑːg]",
]  # fmt: skip
MEASURES = [
    "5 km",
    "250 ml",
    "60 km/h",
    "12 m²",
    "20kg",
    "$5-$10",
    "+1 (555) 010 0199",
    "10 - 20",
    "B",
    "F-16",
    "GB29 NWBK 6016 1331",
]
BETWEEN = ["/", "&", "+", "--", "---", "→", "·", "~", "&amp;", "&nbsp;", "</p><p>", "........"]
AFTER = ["*", "**", "†", "¹", "™", "[2]", "[1][2]", "(3)", "(s)", "[^1]", "~", "<3", ":_____"]
BEFORE = ["*", "•", "[1]", "(2)", ">", "→", "§", "[00:02:14]"]


class Forgetful:
    """Copies its source, but for the words that `drops` chooses. It attends to what it writes."""

    attends, workers = True, 1

    def __init__(self, vocabulary, drops):
        self.vocabulary, self.drops = vocabulary, drops

    def batch_size(self, options):
        return 256

    def length_limit(self, source_length, options):
        return 1000

    def search(self, queries, options, forbidden=None, meanwhile=None):
        for number, query in enumerate(queries):
            texts = [self.vocabulary.spelling(piece).decode("utf-8", "replace") for piece in query.ids]
            owners = np.cumsum([not text[:1].isalpha() for text in texts]).tolist()
            words = ["".join(texts[at] for at, own in enumerate(owners) if own == owner) for owner in owners]
            dropped = self.drops(
                [word.strip().lower() for word in dict(zip(owners, words, strict=True)).values()]
            )
            kept = [at for at, word in enumerate(words) if word.strip().lower() not in dropped] or [0]
            pieces = [query.ids[at] for at in kept]
            yield number, [Finished(pieces, -1.0, np.eye(len(texts))[kept], None)]


@pytest.fixture(scope="module")
def translate(scripted_translator):
    conventions = learn_conventions(CORPUS, CORPUS, "en")

    def translate(lines, drops=lambda words: ()):
        translator = scripted_translator(tuple(zip(CORPUS, CORPUS, strict=True)), "en nl")
        traits = replace(translator.traits, source=conventions, length_ratio=1.0)
        searcher = Reading(Forgetful(traits.tokenizer.source, drops))
        found = replace(translator, searcher=searcher, traits=traits).translate(lines)
        return [each.hypotheses[0] for each in found], searcher.read

    return translate


class Reading:
    """Notes the text that a searcher is given."""

    def __init__(self, searcher):
        self.searcher, self.read = searcher, []

    def __getattr__(self, name):
        return getattr(self.searcher, name)

    def search(self, queries, *others):
        self.read += [self.searcher.vocabulary.decode(query.ids).lower() for query in queries]
        return self.searcher.search(queries, *others)


def words_of(text):
    return set(re.findall("[a-z]+", text.lower()))


def test_a_known_word_reaches_the_model_whatever_sign_it_touches(translate):
    random = Random(0)
    for _ in range(300):
        first, second, third, fourth = words = random.sample(KNOWN, 4)
        signs = [random.choice(each) for each in (BEFORE, BETWEEN, AFTER)]
        line = f"The {signs[0]}{first} and {second}{signs[1]}{third} and {fourth}{signs[2]} now."
        [hypothesis], read = translate([line])
        assert set(words) <= words_of(" ".join(read)), line
        assert (hypothesis.text, hypothesis.faults) == (line, ())


@pytest.mark.parametrize("code", CODE)
def test_code_made_of_known_words_is_not_read_as_words(translate, code):
    [hypothesis], read = translate([f"The woman runs {code} now."], lambda words: {"dog"})
    assert code in hypothesis.text
    assert not re.search(r"dog(?![-2])", " ".join(read))


def test_what_a_model_cannot_know_comes_through(translate):
    lines = [f"The {word} runs {measure} now." for word, measure in product(KNOWN[:2], MEASURES)]
    units = {"km", "ml", "kg", "m", "/h", "b", "f", "-", "$"}
    found, _ = translate(lines, lambda words: units)
    for hypothesis, measure in zip(found, MEASURES * 2, strict=True):
        assert measure in hypothesis.text


@pytest.mark.parametrize("seed", range(3))
def test_a_dropped_stretch_is_searched_again_carried_or_reported(translate, seed):
    random = Random(seed)
    for _ in range(60):
        words = random.sample(KNOWN, random.randint(4, 9))
        start = random.randrange(len(words) - 1)
        stretch = set(words[start : start + max(2, len(words) // 2)][: len(words) - 1])
        if 3 * len("".join(stretch)) < len("".join(words)):  # a smaller loss may go unnoticed
            continue
        extra = random.choice(["", f" {random.choice(MEASURES)}", f" {random.choice(CODE)}"])
        line = " ".join(words).capitalize() + extra + "."

        def in_company(found, stretch=stretch):
            return stretch if set(KNOWN).intersection(found) - stretch else ()

        [mended], _ = translate([line], in_company)
        assert set(words) <= words_of(mended.text) or mended.faults, line
        [stubborn], _ = translate([line], lambda found, stretch=stretch: stretch)
        assert set(words) <= words_of(stubborn.text) or "too_short" in stubborn.faults, line
        assert stubborn.outcome == "doubtful" and extra.strip() in stubborn.text, line


def test_a_stretch_that_was_left_out_comes_back_in_its_place(translate):
    line = "The dog runs and green water sleeps."
    [mended], read = translate(
        [line], lambda words: {"and", "green", "water", "sleeps"} if "dog" in words else ()
    )
    assert (mended.text, mended.faults, mended.outcome) == (line, (), "translated")
    assert len(read) > 1


def test_a_label_keeps_its_word_and_its_order(translate):
    lines = ["Bench 2", "Bench 2 and 5", "Horse B"]
    assert [
        each.text for each in translate(lines, lambda words: {"bench", "horse"} if words[1:] else ())[0]
    ] == lines
    [carried], _ = translate(["The bench 2."], lambda words: {"the", "bench"})
    assert (carried.text, carried.faults) == ("The bench 2.", ("untranslated",))


@pytest.mark.parametrize(
    "line", ["Dog, green horse, bench", "Dog - green horse", "☐Dog ☐Horse ☒Bench", "Dog›Horse»Bench"]
)
def test_a_list_is_translated_item_by_item(translate, line):
    [hypothesis], read = translate([line], lambda words: {"horse"} if "dog" in words else ())
    assert (hypothesis.text, hypothesis.faults) == (line, ()) and read[0] == "dog"


def test_each_line_has_its_outcome_and_the_words_that_stay_in_code(translate):
    found, _ = translate(["The dog runs dog=green and {dog}.", "dog.png", "42", "", "Собака."])
    assert [each.outcome for each in found] == ["translated", "left", "no_words", "no_words", "doubtful"]
    assert [each.kept for each in found] == [("dog=green",), ("dog.png",), (), (), ()]


def test_a_lost_word_that_the_corpus_lacks_is_carried(translate):
    line = "The dog runs quixotically."
    [hypothesis], _ = translate([line], lambda words: {"quixotically"})
    assert (hypothesis.text, hypothesis.faults) == (line, ("untranslated",))


def test_an_alternative_is_translated_alone_and_follows_its_partner(scripted):
    answers = {"A dog runs.": "A dog runs.", "cat": "Katze"}
    hypothesis, asked = scripted("A dog/cat runs.", answers)
    assert (hypothesis.text, asked) == ("A dog/Katze runs.", ["cat", "A dog runs."])
