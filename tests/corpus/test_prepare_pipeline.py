import csv
import json
import shutil
from pathlib import Path

import pytest
from corpora import prepare, refused, sentence_pairs, write
from runs import train_here

from nmt.corpus import cleaning
from nmt.corpus.cleaning import Limits, Outcome
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.files import NewerFormatError
from nmt.text import normalize
from nmt.tokenizer import KINDS, sequences

pytestmark = pytest.mark.usefixtures("in_tmp_path")
THREE = [("The tea is cold.", "Der Tee ist kalt."), ("A dog.", "Ein Hund."), ("Yes.", "Ja.")]


def dropped(corpus):
    with (corpus.folder / "dropped.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))[1:]


def test_every_pair_is_accounted_for_with_its_origin():
    bad = [(" \u200b", "=1+1"), ("a " * 251, "b " * 251), ("Hi.", "sehr " * 30), ("A  dog. ", "Ein Hund.")]
    pairs = [*THREE, *bad, ("Seen.", "Gesehen."), ("A dog.", "Ein Rüde.")]
    corpus = prepare(write("c", pairs), test=write("t", [(" Seen.", "Anders.")]))
    reasons = ["empty", "too_long", "length_ratio", "duplicate", "overlap"]
    assert corpus.text("train") == [*THREE, ("A dog.", "Ein Rüde.")]
    assert (corpus.manifest["read"], corpus.manifest["dropped"]) == (9, dict.fromkeys(reasons, 1))
    assert [(row[0], int(row[2])) for row in dropped(corpus)] == list(zip(reasons, range(4, 9), strict=True))
    assert dropped(corpus)[0][1].startswith("c") and dropped(corpus)[0][3:] == ["", " =1+1"]


def test_the_filters_can_be_turned_off():
    pairs = [*THREE, *THREE, ("Hi.", " ".join(["sehr"] * 300))]
    assert prepare(write("c", pairs), max_words=0, max_ratio=0, keep_duplicates=True).text("train") == pairs


@pytest.mark.parametrize(
    ("source", "target", "outcome"),
    [
        ("UNESCO", "Organisation der Vereinten Nationen für Bildung, Wissenschaft und Kultur", Outcome.TRAIN),
        (
            "If it should happen to rain tomorrow, then we will simply stay at home and read books.",
            "明天下雨就在家看书。",
            Outcome.TRAIN,
        ),
        ("word " * 100, "これは日本語の文です。" * 20, Outcome.TRAIN),
        ("word " * 100, "好。", Outcome.LENGTH_RATIO),
        ("字" * 900, "字" * 900, Outcome.TOO_LONG),
        ("x" * 3000, "y" * 3000, Outcome.TOO_LONG),
    ],
    ids=range(6),
)
def test_limits_are_fair_to_glossaries_and_text_without_spaces(source, target, outcome):
    assert Limits().judge(source, target) == Limits().judge(target, source) == outcome


def test_held_out_sets_share_no_source_with_train_or_each_other():
    pairs = [(f"Source  {n}", f"Ziel {n} Fassung {k}") for k in range(3) for n in range(100)]
    corpus = prepare(write("c", pairs), valid_size=7, test_size=11)
    train, valid, test = ({normalize(pair[0]) for pair in corpus.text(s)} for s in ("train", "valid", "test"))
    assert (len(train), len(valid), len(test), len(train | valid | test)) == (82, 7, 11, 100)
    assert corpus.manifest["dropped"] == {"overlap": 36}
    assert set(corpus.text("valid")) <= set(pairs)
    assert prepare("c", out="resized", valid_size=2, test_size=11).text("test") == corpus.text("test")
    assert prepare("c", out="reseeded", valid_size=7, test_size=11, seed=2).text("test") != corpus.text(
        "test"
    )
    assert prepare("c", out="default").manifest["pairs"] == {"train": 270, "valid": 5, "test": 5}


@pytest.mark.parametrize(
    ("held", "again"),
    [
        ("He said: “It’s late.”", 'he said " it \'s late "'),
        ("Große Straße!", "GROSSE STRASSE"),
        ("你好，世界。", "你好 , 世界"),
        ("Işık İçin", "ışık için."),
        ("Καλός καιρός;", "ΚΑΛΟΣ ΚΑΙΡΟΣ"),
        ("वह घर गया।", "वह  घर गया"),
        ("ᎣᏏᏲ.", "ꭳꮟᏺ"),
        ("ＡＢＣ　ｶﾞｽ", "abcガス"),
    ],
)
def test_a_held_out_sentence_leaves_training_in_any_spelling(held, again):
    given = prepare(write("c", [*THREE, (again, "x")]), valid=write("v", [(held, "y")]), tokenizer="word")
    assert given.text("train") == THREE


def test_drawn_sets_leave_training_in_any_spelling():
    pairs = [(spelling.format(n), f"Ziel {n}") for n in range(10) for spelling in ("Source {}.", "source {}")]
    corpus = prepare(write("c", pairs), valid_size=3, test_size=3)
    targets = [{target for _, target in corpus.text(split)} for split in ("train", "valid", "test")]
    assert [len(each) for each in targets] == [4, 3, 3] and len(set.union(*targets)) == 10


def test_sentences_that_differ_in_a_letter_a_mark_or_a_symbol_stay():
    pairs = [("má", "a"), ("कि", "b"), ("5 €", "c"), ("!", "d")]
    given = write("v", [("mà", "a"), ("का", "b"), ("5 $", "c"), ("?", "d")])
    assert prepare(write("c", pairs), valid=given).text("train") == pairs


@pytest.mark.parametrize("kind", ["bpe", "unigram", "word"])
@pytest.mark.parametrize("joint", [True, False])
def test_a_word_of_one_pair_is_not_in_the_vocabulary(kind, joint):
    secret = ("Say quorzvexil quorzvexil.", "Sag quorzvexil quorzvexil.")
    pairs = [*sentence_pairs()[:30], secret, secret, ("A wombat.", "Eins."), ("My wombat.", "Zwei.")]
    corpus = prepare(
        write("c", pairs),
        tokenizer=kind,
        separate_vocab=not joint,
        keep_duplicates=True,
        repeat="3",
        valid_size=0,
        test_size=0,
    )
    stored = b"".join(path.read_bytes() for path in Path("out/tokenizer").iterdir())
    assert not any(part in stored for part in (b"quo", b"rzv", b"xil"))
    assert b"wombat" in stored or kind == "unigram"  # which need not learn a word that it may
    if kind != "word":
        assert corpus.tokenizer.source.decode(corpus.encoded("train").source[90]) == secret[0]


def test_given_sets_are_stored_as_written_and_never_filtered():
    given = [("", "leer"), ("  two  spaces\u2028e\u0301 ", ""), ("long " * 400, "x"), ("long " * 400, "x")]
    corpus = prepare(write("c", THREE), valid=write("v", given), test="v")
    assert corpus.text("valid") == corpus.text("test") == given
    assert Path("out/valid.en").read_bytes() == Path("v.en").read_bytes()
    decoded = map(corpus.tokenizer.source.decode, corpus.encoded("valid").source)
    assert list(decoded) == [normalize(source) for source, _ in given]


def test_a_newline_inside_a_given_sentence_does_not_shift_the_lines():
    Path("v.jsonl").write_text(json.dumps({"en": "one\r\ntwo", "de": "eins\nzwei"}) + "\n")
    assert prepare(write("c", THREE), valid="v.jsonl").text("valid") == [("one two", "eins zwei")]


def test_corpora_are_joined_in_order_and_repeated():
    corpus = prepare(write("a", THREE[:2]), write("b", THREE[1:]), repeat="1,3")
    assert corpus.text("train") == [*THREE[:2], *[THREE[2]] * 3]
    assert (corpus.manifest["read"], corpus.manifest["repeated"], len(corpus.encoded("train"))) == (4, 2, 5)


@pytest.mark.parametrize("kind", KINDS)
def test_stored_ids_are_the_tokenizers_whatever_the_blocks_and_threads(kind, monkeypatch):
    write("c", [*sentence_pairs()[:100], ("a▁b ▁ <s>", "等等，我来了！")])
    whole = prepare("c", tokenizer=kind, vocab_size=500, separate_vocab=True, threads=1)
    monkeypatch.setattr(sequences, "BLOCK_BYTES", 500)
    monkeypatch.setattr(sequences, "LEXICON_CHARS", 500)
    monkeypatch.setattr(cleaning, "_BLOCK_CHARS", 500)
    corpus = prepare("c", out="blocks", tokenizer=kind, vocab_size=500, separate_vocab=True, threads=3)
    assert corpus.fingerprint == whole.fingerprint
    train, tokenizer = corpus.encoded("train"), corpus.tokenizer
    assert [(s.tolist(), t.tolist()) for s, t in zip(train.source, train.target, strict=True)] == [
        (tokenizer.source.encode(s), tokenizer.target.encode(t)) for s, t in corpus.text("train")
    ]


@pytest.mark.parametrize("lender", ["first", "model"])
def test_a_tokenizer_can_be_borrowed(lender):
    first = prepare(write("a", THREE), out="first")
    if lender == "model":
        train_here(Path("model"), {"training.max_steps": 1}, data=first.folder)
    second = prepare(
        write("b", [("New words", "Neue Wörter")]),
        src=None,
        tgt=None,
        tokenizer_from=Path(lender),
        valid_size=0,
    )
    assert second.tokenizer.fingerprint == first.tokenizer.fingerprint
    assert second.fingerprint != first.fingerprint
    assert second.tokenizer.target.decode(second.encoded("train").target[0]) == "Neue Wörter"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tgt": None}, "--src and --tgt"),
        ({"tgt": "EN"}, "both 'en'"),
        ({"tgt": "../de"}, "not a language code"),
        ({"src": ""}, "not a language code"),
        ({"valid_size": 2, "test_size": 1}, "Lower --valid-size"),
        ({"vocab_size": 100}, "minimum is 262"),
        ({"tokenizer": "unigrm"}, "Did you mean 'unigram'"),
        ({"repeat": "1,2"}, "--repeat"),
        ({"repeat": "0.5"}, "--repeat"),
        ({"test": "c"}, "3 overlap"),
        ({"tokenizer_from": Path("nowhere")}, "nowhere does not exist"),
    ],
)
def test_a_refusal_says_why_and_leaves_nothing(options, message):
    with refused(message):
        prepare(write("c", THREE), **options)
    assert sorted(path.name for path in Path().iterdir()) == ["c.de", "c.en"]


def test_only_force_replaces_a_corpus_and_only_on_success():
    before = prepare(write("c", THREE)).fingerprint
    with refused("--force"):
        prepare("c")
    with refused("empty"):
        prepare(write("blank", [("a", "")]), force=True)
    assert PreparedCorpus.open(Path("out")).fingerprint == before
    assert prepare(write("c", THREE[:2]), force=True).text("train") == THREE[:2]


def test_force_spares_a_folder_that_nmt_did_not_make():
    Path("out").mkdir()
    Path("out/manifest.json").write_text('{"mine": true}')
    with refused("will not replace"):
        prepare(write("c", THREE), force=True)
    assert Path("out/manifest.json").read_text() == '{"mine": true}'


@pytest.mark.parametrize("inside", ["out/train", "out/train.en,out/train.de", "link"])
def test_force_spares_a_folder_that_holds_the_input(inside):
    prepare(write("c", THREE))
    for language in ("en", "de"):
        Path(f"link.{language}").symlink_to(f"out/train.{language}")
    with refused("holds the input"):
        prepare(inside, force=True)


def test_a_corpus_is_the_same_after_a_move():
    corpus = prepare(write("c", THREE))
    moved = PreparedCorpus.open(Path(shutil.move("out", "elsewhere")))
    assert moved.fingerprint == corpus.fingerprint
    assert (len(moved.encoded("valid")), moved.text("test")) == (0, [])


@pytest.mark.parametrize(
    "name", ["manifest.json", "ids/train.source.ids", "ids/train.target.offsets", "train.de"]
)
@pytest.mark.parametrize("damage", [None, lambda data: data[:-4], lambda data: b"\x07" + data[1:]])
def test_a_damaged_file_is_named(name, damage):
    prepare(write("c", THREE))
    path = Path("out", name)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with refused(path.name):
        corpus = PreparedCorpus.open(Path("out"))
        corpus.encoded("train")
        corpus.text("train")


def test_a_missing_newer_or_incomplete_corpus_is_refused():
    with refused("Run `nmt prepare` first"):
        PreparedCorpus.open(Path("out"))
    manifest = prepare(write("c", THREE)).manifest
    for change, error in [({"format_version": 999}, NewerFormatError), ({"files": {}}, NmtError)]:
        Path("out/manifest.json").write_text(json.dumps(manifest | change))
        with pytest.raises(error, match=r"Upgrade nmt|damaged"):
            PreparedCorpus.open(Path("out"))
