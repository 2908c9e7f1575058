"""Preparing several directions, and monolingual text."""

import gzip
import json
from pathlib import Path

import pytest
from commands import nmt
from corpora import memory, prepare, refused, word_for_word, write, write_words

from nmt.corpus.vocabulary import sampling_factors
from nmt.text.languages import Direction

pytestmark = pytest.mark.usefixtures("in_tmp_path")
NONE_HELD_OUT = {"valid_size": 0, "test_size": 0}


def text_of(corpus, split, source, target):
    return corpus.facing(Direction(source, target)).text(split)


def mono_of(corpus, language):
    return (corpus.folder / f"mono.{language}").read_text("utf-8").splitlines()


def test_both_directions_share_one_text_and_its_ids():
    corpus = prepare(write_words("c", "en ru", range(50)), tgt="ru", both_directions=True)
    forward, backward = corpus.each_direction()
    assert (forward.direction, backward.direction) == (("en", "ru"), ("ru", "en"))
    assert backward.text("valid") == [pair[::-1] for pair in forward.text("valid")] != []
    decoded = map(corpus.tokenizer.source.decode, backward.encoded("train").source)
    assert list(decoded) == (corpus.folder / "train.ru").read_text("utf-8").splitlines()
    assert corpus.fingerprint != prepare("c", out="one", tgt="ru").fingerprint


def test_each_corpus_gives_the_pairs_that_it_has():
    write_words("a", "en ru", range(30))
    write_words("b", "en el", range(30, 50))
    write_words("named", "en el", range(50, 53))
    rows = zip(*(word_for_word(language, range(60, 65)) for language in ("el", "en", "ru")), strict=True)
    Path("table.tsv").write_text("el\ten\tru\n" + "".join("\t".join(row) + "\n" for row in rows), "utf-8")
    Path("memory.tmx").write_text(memory({"en": "a stone", "ru": "камень"}), "utf-8")
    write_words("dev", "en ru", range(70, 72))
    write_words("dev2", "en el", range(72, 75))
    corpora = ["a", "b", "named.en,named.el", "table.tsv", "memory.tmx"]
    flags = ["--src", "en", "--tgt", "ru,el", "--valid", "dev", "--valid", "dev2", "--test-size", 0]
    result = json.loads(nmt("prepare", *corpora, *flags, "--json").stdout)
    assert result["directions"] == [
        {"src": "en", "tgt": "ru", "pairs": {"train": 36, "valid": 2, "test": 0}},
        {"src": "en", "tgt": "el", "pairs": {"train": 28, "valid": 3, "test": 0}},
    ]
    assert result["pairs"] == {"train": 64, "valid": 5, "test": 0}
    assert "en-el: 28 train, 3 valid" in nmt("prepare", *corpora, *flags, "--force").stdout


@pytest.mark.parametrize(
    ("corpora", "options", "message"),
    [
        (["a"], {}, "No corpus has training pairs in en and el"),
        (["a", "plain.tsv"], {}, "plain.tsv could be en-ru or en-el"),
        (["a", "one.txt,two.txt"], {}, "is not named as en and ru"),
        (["a", "absent"], {}, "Found no corpus at absent"),
        (["a"], {"tokenizer": "word"}, "one subword vocabulary"),
        (["a"], {"separate_vocab": True}, "one subword vocabulary"),
    ],
)
def test_what_is_unclear_among_several_languages_is_refused(corpora, options, message):
    write_words("a", "en ru", range(30))
    for name, text in {"plain.tsv": "a dog\tсобака\n", "one.txt": "a dog\n", "two.txt": "собака\n"}.items():
        Path(name).write_text(text, "utf-8")
    with refused(message):
        prepare(*corpora, tgt="ru,el", **options)
    assert not Path("out").exists()


def test_what_one_pair_of_languages_holds_out_no_other_trains_on():
    write_words("a", "en ru", range(200))
    write_words("b", "en el", range(200))
    corpus = prepare("a", "b", tgt="ru,el", valid_size=10, test_size=10)
    held = {
        source for each in corpus.each_direction() for s in ("valid", "test") for source, _ in each.text(s)
    }
    trained = {source for each in corpus.each_direction() for source, _ in each.text("train")}
    assert (len(held), len(trained)) == (20, 180)  # one text in two languages loses its share only once
    assert not held & trained


def test_a_held_out_target_is_not_trained_on_as_a_source():
    write("c", [("A dog.", "Ein Hund."), ("A hound.", "ein Hund"), ("A cat.", "Eine Katze.")])
    write("t", [("One dog.", "Ein Hund!")])
    assert prepare("c", test="t", both_directions=True).text("train") == [("A cat.", "Eine Katze.")]


def test_a_name_in_one_sentence_stays_out_of_the_vocabulary_in_however_many_languages():
    for name, language in (("a", "ru"), ("b", "el")):
        write_words(name, f"en {language}", range(40))
        for side, word in (("en", "hand"), (language, word_for_word(language, [1])[0])):
            with Path(f"{name}.{side}").open("a", encoding="utf-8") as file:
                file.write(f"Qzxvkj Qzxvkj {word}\n")
    vocabulary = prepare("a", "b", tgt="ru,el", **NONE_HELD_OUT).tokenizer.source
    assert len(vocabulary.encode("Qzxvkj")) >= 6 and len(vocabulary.encode("water")) == 1


def test_small_languages_are_sampled_up_by_the_square_root():
    assert sampling_factors([900, 100, 225]) == [1, 3, 2]


def test_monolingual_text_is_cut_into_sentences_and_holds_no_held_out_one():
    write("c", [("A cat sleeps.", "Eine Katze schläft.")])
    write("v", [("It rains. We stay.", "Es regnet. Wir bleiben hier.")])
    write("t", [("the dog runs the bird sings", "der Hund läuft der Vogel singt")])
    lines = [
        "Das Haus ist alt. Es regnet! Der Baum ist grün.",
        "",
        "WIR BLEIBEN HIER",
        "Der Hund läuft. Der Vogel singt.",
        "Das Haus ist alt.",
        "Wort " * 300,
    ]
    Path("news.de.gz").write_bytes(gzip.compress("\r\n".join(lines).encode("utf-16")))
    Path("more.txt").write_text("Noch ein Satz.\n")
    corpus = prepare("c", valid="v", test="t", mono=["news.de.gz", "de=more.txt"])
    assert mono_of(corpus, "de") == ["Das Haus ist alt.", "Der Baum ist grün.", "Noch ein Satz."]
    assert corpus.manifest["mono"]["de"]["dropped"] == {"too_long": 1, "duplicate": 1, "overlap": 3}
    assert list(map(corpus.tokenizer.target.decode, corpus.mono())) == mono_of(corpus, "de")


def test_sentences_that_prepare_itself_holds_out_leave_the_monolingual_text():
    corpus = prepare(write_words("c", "en ru", range(100)), tgt="ru", mono=["c.ru"])
    assert mono_of(corpus, "ru") == [target for _, target in corpus.text("train")]


@pytest.mark.parametrize(
    ("mono", "text", "message"),
    [
        ("notes.txt", "Ein Satz.\n", "does not name one of the languages en, de.*--mono de=notes.txt"),
        ("news.fr", "Une phrase.\n", "does not name one of the languages"),
        ("news.de", "\n", "news.de is empty"),
        ("page.de", "<!DOCTYPE html>\n<html><p>Ein Satz.</p></html>\n", "not plain text"),
        ("out/mono.de", "Ein Satz.\n", "holds the input"),
    ],
)
def test_unfit_monolingual_text_is_refused(mono, text, message):
    Path(mono).parent.mkdir(exist_ok=True)
    Path(mono).write_text(text)
    with refused(message):
        prepare(write("c", [("A cat.", "Eine Katze.")]), mono=[mono], force=True)
    assert Path(mono).read_text() == text


def test_a_corpus_of_several_languages_is_replaced_whole():
    write_words("a", "en ru el", range(30))
    prepare("a", tgt="ru,el", mono=["a.ru"])
    prepare("a", tgt="ru", force=True)
    left = {path.relative_to("out") for path in Path("out").rglob("*") if path.is_file()}
    prepare("a", tgt="ru", out="fresh")
    assert left == {path.relative_to("fresh") for path in Path("fresh").rglob("*") if path.is_file()}


def test_a_held_out_line_is_found_behind_a_number_and_inside_a_sentence():
    write("c", [("A cat sleeps.", "Eine Katze schläft.")])
    write("t", [("The dog runs, and barks;", "Der Hund läuft, und bellt;"), ("Yes.", "Ja.")])
    lines = [
        "1\tDer Hund läuft, und bellt.",
        "2\tDas Haus ist alt.",
        "3:16 Der Hund läuft, und bellt",
        "Es ist Nacht: der Hund läuft, und bellt; der Vogel schläft.",
        "Ja, der Baum ist grün.",
    ]
    Path("mono.de").write_text("\n".join(lines), "utf-8")
    assert mono_of(prepare("c", test="t", mono=["mono.de"]), "de") == ["Das Haus ist alt.", lines[-1]]
