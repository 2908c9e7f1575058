import hashlib
import json
import re

import pytest

from nmt.corpus.demo import SentenceWriter, demo_pairs

SPLITS = ("train", "valid", "test")


@pytest.fixture(scope="module")
def pairs():
    return [pair for split in SPLITS for pair in demo_pairs(split)]


def translations(pairs, english):
    found = [german for source, german in pairs if re.search(english, source)]
    assert found, english
    return found


def test_the_corpus_is_the_same_everywhere():
    text = json.dumps([demo_pairs(split) for split in SPLITS])
    assert hashlib.sha256(text.encode()).hexdigest().startswith("1cf854fc5e3cd75b")


def test_sizes_and_lengths(pairs):
    assert [len(demo_pairs(split)) for split in SPLITS] == [12_000, 300, 300]
    for side in zip(*pairs, strict=True):
        lengths = [len(sentence.split()) for sentence in side]
        assert (min(lengths), max(lengths)) == (3, 40)
        assert 11 < sum(lengths) / len(lengths) < 13


def test_no_sentence_occurs_twice_but_held_out_words_are_known(pairs):
    for side in zip(*pairs, strict=True):
        assert len(set(side)) == len(side)

    def words(*splits):
        text = " ".join(sentence for split in splits for pair in demo_pairs(split) for sentence in pair)
        return set(re.findall(r"\w+", text))

    assert words("valid", "test") <= words("train")


def test_the_english_decides_the_german():
    writer, german_of, repeats = SentenceWriter(seed=1), {}, 0
    for _ in range(4000):
        english, german = writer.sentence()
        repeats += english in german_of
        assert german_of.setdefault(english, german) == german
    assert repeats > 0


def test_sentences_are_well_punctuated(pairs):
    for pair in pairs:
        for sentence in pair:
            assert re.fullmatch(r"[A-ZÄÖÜ]\w*(,? \w+)+[.?]", sentence), sentence


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (r"^He is switching on \w+ \w+\.", r"^Er schaltet .* ein\.$"),  # separable verb
        (r"^I know that (\w+ )+is opening \w+ \w+\.", r" aufmacht\.$"),  # rejoined at the end
        (r"^Yesterday we ", r"^Gestern (haben|sind) wir "),  # verb second
        (r"^When ([^,]*), he ", r"^Als .*(hat|haben|ist|sind), (.*, )?(hat|ist) er "),
        (r"^She (went|drove) to the library\.", r"^Sie ist zur Bibliothek (gegangen|gefahren)\.$"),
        (r"^They have to \w+( \w+){0,2}\.", r"^Sie müssen .*[a-zäöüß]n\.$"),  # modal bracket
        (r"the girl who ", r"Mädchen( \w+)*, das "),  # grammatical gender
        (r"(helped|thanked) the children", r"den Kindern"),  # dative plural
        (r"(visit|invite) the student\b", r"den Studenten"),  # weak noun
        (r"(buy|bought|sold|hid) an? \w+ coat", r"einen \w+en Mantel"),
        (r"^A small child", r"^Ein kleines Kind"),
        (r"^Two old ", r"^Zwei alte "),
        (r"^These old ", r"^Diese alten "),
    ],
)
def test_german_grammar(pairs, english, german):
    for sentence in translations(pairs, english):
        assert re.search(german, sentence), sentence
