"""A translation memory: exact matches in lines and in documents, and the search for near ones."""

import random
import re

import polib
import pytest
from documents import read
from rapidfuzz.distance import Levenshtein

from nmt import NmtError, SearchOptions
from nmt.text.languages import Direction
from nmt.text.memory import Memory
from nmt.text.near_matches import NearMatches
from nmt.translation.translator import translate_in_chunks


@pytest.mark.parametrize(
    ("pair", "line", "expected", "match"),
    [
        (("I pay.", "Das  geht auf mich!"), "  I  pay.", "  Das  geht auf mich!", 100),
        (("A <b>dog</b>", "Ein\n<b>Hund</b>"), "A <b>dog</b>", "Ein <b>Hund</b>", 100),
        (("A <1>dog</1><3/>runs", "Ein <1>Hund</1><3/>rennt"), "A dog runs", "Ein Hund rennt", 99),
        (("Save changes", "Änderungen speichern"), "Save Changes", "Änderungen speichern", 99),
        (("see the dog", "den Hund sehen"), "See the dog:", "Den Hund sehen:", 99),
        (("I pay.", "Bezahlt."), "I pay", "Bezahlt", 99),
        (("I pay", "Bezahlt"), "I pay.", "Bezahlt.", 99),
        (("I pay %s.", "%s ist bezahlt."), "I PAY %s.", "%s IST BEZAHLT.", 99),
        (("add <file>", "<Datei> dazu"), "add <file>", "<Datei> dazu", 100),
        (("50% off", "50 % Rabatt"), "50% off", "50 % Rabatt", 100),
        (("Cafe\u0301", "Kaffee"), "Café", "Kaffee", 100),
        (("Page 3 of 12", "Von 12 Seiten die 3."), "Page 12 of 3", "Von 3 Seiten die 12.", 99),
        (
            ("I pay 1,500 euros.", "Ich zahle 1.500 Euro."),
            "I pay 20,000 euros.",
            "Ich zahle 20.000 Euro.",
            99,
        ),
        (("Open %s now", "%s jetzt öffnen"), "Open {file} now", "{file} jetzt öffnen", 99),
        (
            ("A <b>dog</b> runs.", "Ein <b>Hund</b> rennt."),
            "A <i>dog</i> runs.",
            "Ein <i>Hund</i> rennt.",
            99,
        ),
        (("删除3个文件", "3 Dateien löschen"), "删除15个文件", "15 Dateien löschen", 99),
        (("ᎯᎠ 3 ᎩᏟ", "这3只狗"), "ᎯᎠ 40 ᎩᏟ", "这40只狗", 99),
        (("See part 3.1 now", "Siehe Teil 3.1"), "See part 4.2 now", "Siehe Teil 4.2", 99),
        (("I see 3 and 13.", "Ich sehe 13 und 3."), "I see 4 and 13.", "Ich sehe 13 und 4.", 99),
    ],
)
def test_an_exact_match_is_returned_with_its_numbers_and_placeholders_updated(
    scripted, pair, line, expected, match
):
    best, asked = scripted(line, memory=dict([pair]))
    assert (best.text, best.match, best.confidence, asked) == (expected, match, match / 100, [])


@pytest.mark.parametrize(
    ("pair", "line"),
    [
        (("I see 1 dog.", "Ich sehe einen Hund."), "I see 2 dog."),  # the number has no place to go
        (("Page 3 of 3", "Von 3 Seiten die 3."), "Page 2 of 5"),  # either could be either
        (("I see 3.", "Ich sehe 3 von 3."), "I see 4."),
        (("I pay.", "Bezahlt."), "I pay?"),
        (("Call us", "Ruf uns an"), "Call US"),
        (("I pay -x.", "Bezahlt."), "I pay -y."),
        (("Copy {a} to {b}", "Nach {b} kopiere {a}"), "Copy %s to %d"),  # a program fills these in order
        (("I pay.", " "), "I pay."),
    ],
)
def test_a_doubtful_match_is_left_to_the_model(scripted, pair, line):
    best, asked = scripted(line, memory=dict([pair]))
    assert asked and best.match < 99


PLURAL = "I see {n, plural, one {a dog} other {# dogs}}"


@pytest.mark.parametrize(
    ("source", "translation", "is_used"),
    [
        ("I see {name}", "Da ist {Name}", False),
        ("I see {{name}}", "Da ist {{name}", False),
        ("I see %s and %d", "Da sind %d und %s", False),
        ("I see %s and %d", "Da sind %2$d und %1$s", True),
        ("I see %1 and %2", "Da ist %1", False),
        ("I see <b>Tom</b>", "Da ist <b>Tom<b>", False),
        ("I see <a title='dog'>Tom</a>", "Da ist <a title='Hund'>Tom</a>", True),
        (PLURAL, "Da {n, plural, one {ist} few {sind} other {sind # Hunde}}", True),
        (PLURAL, "Da {n, Mehrzahl, one {ist ein Hund} other {sind # Hunde}}", False),
        (PLURAL, "Da {n, plural, one {ist ein Hund} andere {sind # Hunde}}", False),
        (PLURAL, "Da {n, plural, one {ist ein Hund} other {sind # Hunde}", False),
    ],
)
def test_an_entry_that_does_not_fit_its_source_is_reported_once(
    scripted, caplog, source, translation, is_used
):
    best, _ = scripted(source, memory={"Other": "Anders", source: translation})
    assert (best.text == translation, best.match) == (is_used, 100 * is_used)
    assert caplog.text.count("the memory, line 2: not used") == (not is_used)


def test_a_sentence_of_a_paragraph_is_reused(scripted):
    line, answers = "The cat sleeps. I pay 5 euros.", {"The cat sleeps.": "Die Katze schläft."}
    best, asked = scripted(line, answers, memory={"I pay 7 euros.": "Die 7 Euro zahle ich."})
    assert (best.text, asked) == ("Die Katze schläft. Die 5 Euro zahle ich.", ["The cat sleeps."])
    assert 0 < best.match < 99


def test_a_later_pair_wins():
    memory = Memory.of([("Page 1", "S. 1"), ("Page 2", "Blatt 2"), ("Page  1", "Seite 1")])
    assert dict(memory) == {"Page 1": "Seite 1", "Page 2": "Blatt 2"}
    assert memory.alike("Page 9")[0] == "Page 1"
    assert memory.concordance(Direction("en", "de")).nearest("Page 9") == ("Page 1", "Seite 1", 0.5)


def test_attention_is_given_for_a_match_too(trained):
    memory = {"A dog runs.": "Wuff."}
    for found in trained.translate(
        ["A dog runs.", "A dog runs. A cat sleeps."], memory=memory, attention=True
    ):
        attention = found.hypotheses[0].attention
        assert "".join(attention.target_pieces).strip() == found.text and found.text.startswith("Wuff.")


def test_options_refuse_what_is_no_memory():
    with pytest.raises(NmtError, match="not a mapping"):
        SearchOptions(memory=["a", "b"])
    with pytest.raises(NmtError, match="cannot use a memory"):
        SearchOptions(memory={}, verbatim=True)


def translated(translator, kind, content, memory):
    document = read(kind, content)
    (found,) = translate_in_chunks(translator, document.units, SearchOptions(memory=memory))
    return document.write([renderings[0].unit for renderings in found]).decode()


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        (
            "html",
            '<p>A <a href="x?a&amp;b">dog</a> runs.</p>',
            '<p>Da rennt &lt;ein <a href="x?a&amp;b">Köter</a>.</p>',
        ),
        ("md", "A **dog** runs.\n", "**Köter**.\n"),
        ("json", '{"a": "Open {name}"}', '{"a": "{name} \\"öffnen\\""}'),
        ("srt", "1\n00:00:01,000 --> 00:00:02,000\nOpen 7\n", '7 "öffnen"\n'),
    ],
)
def test_a_match_gets_the_documents_own_codes(trained, kind, content, expected):
    memory = {"A <b>dog</b> runs.": "Da rennt <ein <b>Köter</b>.", "Open %s": '%s "öffnen"'}
    assert expected in translated(trained, kind, content, memory)


def test_a_catalogues_match_stands_as_it_is_unless_it_would_crash_the_program(trained):
    memory = {
        "_Open": "Ö_ffnen",
        "%d dogs see %s\n": "%2$s wird von\n%1$d Hunden gesehen",
        "Two\nlines": "Zwei\nZeilen",
        "%d cats": "%s Katzen",
        "%ld dogs": "%d Köter",
        "%s and %s": "%s usw.",
    }
    entries = "".join(f'#, c-format\nmsgid "{polib.escape(source)}"\nmsgstr ""\n\n' for source in memory)
    found = [entry.msgstr for entry in polib.pofile(translated(trained, "po", entries, memory))]
    assert found[:3] == ["Ö_ffnen", "%2$s wird von\n%1$d Hunden gesehen\n", "Zwei\nZeilen"]
    assert [re.findall("%l?[ds]", each) for each in found[3:]] == [["%d"], ["%ld"], ["%s", "%s"]]


def test_a_singular_may_have_the_number_of_its_plural(trained):
    entry = '#, c-format\nmsgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    (found,) = polib.pofile(
        translated(trained, "po", entry, {"One file": "%d Datei", "%d files": "%d Dateien"})
    )
    assert found.msgstr_plural == {0: "%d Datei", 1: "%d Dateien"}


def test_pairs_of_tags_may_change_places_but_never_cross(trained):
    page, source = "<p>A <b>man</b> has <i>waited</i>.</p>", "A <1>man</1> has <3>waited</3>."
    swapped = translated(trained, "html", page, {source: "<3>Gewartet</3> hat <1>wer</1>."})
    assert "<i>Gewartet</i> hat <b>wer</b>." in swapped
    crossed = translated(trained, "html", page, {source: "<3>Gewartet <1>hat</3> wer</1>."})
    assert re.findall("</?[bi]>", crossed) in (["<b>", "</b>", "<i>", "</i>"], ["<i>", "</i>", "<b>", "</b>"])


def test_the_nearest_match_is_the_one_that_comparing_with_every_sentence_finds():
    chance = random.Random(1)
    words = [f"w{number}" for number in range(300)]
    sentences = [chance.choices(words, k=chance.randint(4, 12)) for _ in range(500)]
    index = NearMatches(map(" ".join, sentences))
    for number, sentence in enumerate(sentences[:50]):
        changed = [word if chance.random() < 0.7 else "new" for word in sentence]
        best = max(Levenshtein.normalized_similarity(changed, other) for other in sentences)
        found = index.nearest(" ".join(changed))
        assert (found.similarity if found else None) == (pytest.approx(best) if best >= 0.5 else None)
        assert (index.nearest(" ".join(sentence), itself=False) or [None])[0] != number
    assert NearMatches([]).nearest("a") is None


def test_a_paragraph_guides_by_its_sentences():
    memory = Memory.of([("The dog runs. The cat sleeps here.", "狗在跑。猫在这里睡觉。")])
    assert memory.concordance(Direction("en", "zh")).nearest("The cat sleeps there.")[1:] == (
        "猫在这里睡觉。",
        0.8,
    )


def test_a_title_does_not_end_a_sentence_of_the_memory():
    memory = Memory.of([("We saw Dr. Lee at home.", "Wir sahen Dr. Lee zu Hause.")])
    _, translation, _ = memory.concordance(Direction("en", "de")).nearest("We saw Dr. Lee at work.")
    assert translation == "Wir sahen Dr. Lee zu Hause."
