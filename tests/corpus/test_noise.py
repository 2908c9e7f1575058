"""What `nmt prepare` drops as noise, and what it must keep."""

import csv
import json
import random
import textwrap
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from commands import nmt
from corpora import prepare, word_for_word, write

from nmt.corpus import cleaning
from nmt.corpus.demo import SentenceWriter

pytestmark = pytest.mark.usefixtures("in_tmp_path")
WHOLE = {"valid_size": 0, "test_size": 0, "tokenizer": "word"}


@cache
def sound():
    writer = SentenceWriter(seed=2)
    return list(dict(writer.sentence() for _ in range(1800)).items())


def enciphered(text):
    """A third language, in the same script."""
    return text.translate(str.maketrans("aeiounrstdlh", "ouaeikmptgwz"))


def in_han(text):
    """A character for each word, with no spaces."""
    return "".join(chr(0x4E00 + int.from_bytes(word.encode()) % 4999) for word in text.split())


@cache
def crawl():
    """Each pair, with the reason to drop it or None."""
    draw, reasons = random.Random(1), {}
    for en, de in sound():
        spoilt = {
            None: (en, de),
            "misaligned": (en, draw.choice(sound())[1]),
            "copy": (en, en),
            "wrong_language": (en, enciphered(de)),
            "swapped": (de, en),
            "garbled": (en, f"Später: {de}".encode().decode("cp1252", "ignore")),
            "junk": (f"{draw.randrange(10**6)} | {draw.randrange(10**9):x}0 >>", "http://example.com/x"),
        }
        [reason] = draw.choices(list(spoilt), [70, 12, 5, 5, 3, 3, 2])
        reasons[spoilt[reason]] = reason
    return reasons


def dropped(folder="out"):
    with Path(folder, "dropped.tsv").open(encoding="utf-8", newline="") as file:
        return {(row[3], row[4]): row[0] for row in list(csv.reader(file, delimiter="\t"))[1:]}


def assert_dropped_rightly(reasons):
    right = Counter(reason for pair, reason in crawl().items() if reasons.get(pair) == reason)
    for reason, count in Counter(crawl().values()).items():
        assert right[reason] >= (0.85 if reason else 0.99) * count, reason


def test_each_kind_of_noise_is_dropped_counted_and_listed():
    flags = ["--src", "en", "--tgt", "de", "--out", "out", "--max-ratio", 0, "--tokenizer", "word", "--json"]
    result = json.loads(nmt("prepare", write("c", crawl()), *flags).stdout)
    assert_dropped_rightly({pair: reason for pair, reason in dropped().items() if reason != "overlap"})
    assert result["dropped"] == Counter(dropped().values()) and result["health"] == []
    held_out = zip(
        *(Path(f"out/valid.{side}").read_text("utf-8").splitlines() for side in ("en", "de")), strict=True
    )
    assert sum(crawl()[pair] is not None for pair in held_out) <= 1

    result = json.loads(nmt("prepare", "c", *flags, "--keep-noise", "--force").stdout)
    assert set(result["dropped"]) <= {"overlap"}


def test_a_large_corpus_is_judged_by_a_sample(monkeypatch):
    monkeypatch.setattr(cleaning, "_SAMPLE_CHARS", 120_000)
    monkeypatch.setattr(cleaning, "_BLOCK_CHARS", 10_000)
    prepare(write("c", crawl()), **WHOLE)
    assert_dropped_rightly(
        {pair: reason.replace("length_ratio", "misaligned") for pair, reason in dropped().items()}
    )


def test_a_script_without_spaces_is_judged_too():
    pairs = {
        (en, in_han(de)): reason for (en, de), reason in crawl().items() if reason in (None, "misaligned")
    }
    prepare(write("c", pairs), **WHOLE)
    found = Counter(pairs[pair] for pair in dropped())
    assert found["misaligned"] > 0.85 * Counter(pairs.values())["misaligned"] and found[None] < 10


def test_false_pairs_of_fitting_lengths_are_found():
    pairs = sorted(sound(), key=lambda pair: len(pair[1]))
    false = [(en, de) for (en, _), (_, de) in zip(pairs[::8], pairs[1::8], strict=False)]
    prepare(write("c", pairs[2::8] + pairs[3::8] + pairs[4::8] + pairs[5::8] + pairs[6::8] + false), **WHOLE)
    assert len(set(false) & set(dropped())) > 0.9 * len(false) and len(set(dropped()) - set(false)) < 10


def test_a_filler_is_junk():
    prepare(
        write("c", [*sound()[:300], *((en[:40] + " and so on", "N/A") for en, _ in sound()[300:308])]),
        **WHOLE,
    )
    assert list(dropped().values()) == ["junk"] * 8


def test_given_sets_are_never_filtered_and_every_repeat_of_a_noisy_pair_goes():
    noisy = list(crawl())
    given = [pair for pair in noisy[:200] if crawl()[pair] != "garbled"]
    corpus = prepare(write("c", noisy[200:] * 2), test=write("t", given), keep_duplicates=True, **WHOLE)
    assert corpus.text("test") == given
    assert set(Counter(corpus.text("train")).values()) == {2}
    assert not set(corpus.text("train")) & set(dropped())


def test_each_pair_of_languages_and_each_train_only_corpus_is_judged():
    write("c", sound()[:5])
    prepare("c", train_only=[write("more", crawl())], both_directions=True, valid_size=0, test_size=0)
    assert Counter(dropped().values())["swapped"] == Counter(crawl().values())["swapped"]


NAMES = [
    f"{first}{second}".title()
    for first in ("ka", "zu", "ol", "mbe", "xi")
    for second in ("bwa", "quo", "jek")
]
TERMS = [f"{first}{second}"[:length] for first in NAMES for second in NAMES for length in (9, 12)]
TERMS = list(dict.fromkeys(TERMS))
SOUND_CORPORA = {
    "sentences": lambda: sound(),
    "a few pairs": lambda: sound()[:120],
    "a catalogue": lambda: [*sound()[:400], *((text, text) for text in [*NAMES, "%s: %d", "OK", "--x=<n>"])],
    "close languages": lambda: [(en, en.replace("the ", "de ").replace("ee", "ie")) for en, _ in sound()],
    "a glossary": lambda: [*sound()[:600], *((word, enciphered(word)) for word in TERMS)],
    "numbers": lambda: [(f"2024-01-{day} 10:00:00", f"{day}.01.2024, 10:00") for day in range(10, 30)],
}


@pytest.mark.parametrize("name", SOUND_CORPORA)
def test_a_sound_corpus_loses_nothing(name):
    assert prepare(write("c", SOUND_CORPORA[name]()), **WHOLE).manifest["dropped"] == {}


def test_a_small_corpus_is_not_dropped_for_being_unlike_a_large_one():
    other = write("other", [(en, enciphered(de)) for en, de in sound()[:150]])
    assert "wrong_language" not in prepare(write("c", sound()), other, **WHOLE).manifest["dropped"]


@pytest.mark.parametrize("text", ["aquí está", "voilà tout", "»Datei«", "ključ", "eșec", "ಕನ್ನಡ"])
def test_a_garbled_pair_is_dropped_from_the_smallest_corpus(text):
    garbled = text.encode().decode("cp1252", "ignore")
    corpus = prepare(write("c", [("One", text), ("Two", garbled), ("Three", "HYVÄ… IRMÃ PÅ» ŽÄ")]), **WHOLE)
    assert [source for source, _ in corpus.text("train")] == ["One", "Three"]


def mono(lines, name="text.de", **options):
    Path(name).write_text("\n".join(lines), "utf-8")
    prepare(write("c", sound()[:200]), mono=[name], valid_size=0, test_size=0, **options)
    return Path("out/mono.de").read_text("utf-8").splitlines()


def test_monolingual_sentences_in_another_language_are_dropped():
    english, german = zip(*sound()[200:500], strict=True)
    odd = [*english[:10], *map(enciphered, german[:40]), *word_for_word("ru", range(40)), "SpÃ¤ter mehr."]
    kept = mono([*german, *odd])
    assert kept[: len(set(german))] == list(dict.fromkeys(german)) and len(kept) <= len(set(german)) + 3
    assert set(odd) <= set(mono([*german, *odd], keep_noise=True, force=True))


def test_a_monolingual_file_in_another_language_gets_a_warning(caplog):
    assert mono([enciphered(de) for _, de in sound()[200:500]]) == []
    assert "Most of text.de was dropped" in caplog.text


@pytest.mark.parametrize("between", ["\n", "\n\n"])
def test_wrapped_monolingual_text_is_joined(between):
    sentences = list(dict.fromkeys(de for _, de in sound()[200:500]))
    paragraphs = [textwrap.fill(" ".join(sentences[at : at + 5]), 70) for at in range(0, len(sentences), 5)]
    assert mono(["Erstes Kapitel", between.join(paragraphs)]) == ["Erstes Kapitel", *sentences]


def test_wrapped_chinese_is_joined_without_spaces():
    pairs = [(en, in_han(de) + "。") for en, de in sound()[:100]]
    Path("text.zh").write_text("\n".join(textwrap.wrap("".join(zh for _, zh in pairs), 30)), "utf-8")
    Path("c.tsv").write_text("A cat.\t猫。\n", "utf-8")
    prepare("c.tsv", tgt="zh", mono=["text.zh"])
    assert Path("out/mono.zh").read_text("utf-8").splitlines() == list(dict.fromkeys(zh for _, zh in pairs))


def test_sentences_without_stops_are_not_joined():
    lines = list(dict.fromkeys(de.rstrip(".?!") if len(de) % 2 else de for _, de in sound()[200:500]))
    assert len(mono(lines)) >= len(lines)
