"""A student, trained on its teacher's translations."""

import shutil
import signal

import numpy as np
import onnx
import pytest
from commands import nmt
from corpora import prepare, word_for_word, write_words
from runs import arguments, assert_same_weights, snapshot, train_here

from nmt import NmtError, Translator
from nmt.corpus.prepared import PreparedCorpus
from nmt.store import load_model
from nmt.tokenizer.sequences import Sequences
from nmt.tokenizer.training import train_tokenizer
from nmt.training.augment.distillation import distil, spliced
from nmt.training.update import Update

LEARNING = {
    "model.hidden_size": 32,
    "model.embedding_size": 32,
    "model.encoder.hidden_size": 16,
    "training.max_steps": 250,
    "training.made_pairs": 0,
    "optimizer.learning_rate": 0.01,
    "validation.every": 1000,
}
BRIEF = LEARNING | {"training.max_steps": 6, "training.checkpoint_every": 1000}
NEW = range(700, 720)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    data = prepare(write_words(folder / "c", "en ru", range(300)), out=folder / "data", tgt="ru").folder
    train_here(folder / "run", LEARNING, data=data)
    return folder / "run"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Its targets belong to other sources, so only a teacher can teach the language. Its tokenizer is its own."""
    folder = tmp_path_factory.mktemp("student")
    train = write_words(folder / "c", "en", range(100))
    write_words(train, "ru", range(100, 200))
    mono = write_words(folder / "mono", "en", range(300, 600))
    valid = write_words(folder / "valid", "en ru", range(600, 620))
    flags = ["--src", "en", "--tgt", "ru", "--valid", valid, "--test-size", 0, "--ignore-health"]
    done = nmt("prepare", train, *flags, "--mono", f"{mono}.en", "--out", folder / "data")
    assert "helps only a student" in done.stderr
    return folder / "data"


@pytest.fixture(scope="module")
def student(teacher, data, tmp_path_factory):
    run = tmp_path_factory.mktemp("student") / "run"
    nmt(*arguments(run, LEARNING, "--teacher", teacher, config="student", data=data))
    return run


def test_a_student_learns_its_teachers_language_from_the_sources_and_the_monolingual_text(student, teacher):
    assert load_model(student).tokenizer.fingerprint != load_model(teacher).tokenizer.fingerprint
    found = Translator.load(student).translate(word_for_word("en", NEW))
    assert sum(each.text == true for each, true in zip(found, word_for_word("ru", NEW), strict=True)) >= 16


def test_an_ensemble_translates_each_different_source_once(teacher, data):
    corpus = PreparedCorpus.open(data)
    (pairs,) = distil([teacher, teacher], corpus, "cpu").values()
    sources = [corpus.tokenizer.source.decode(pairs.source[number]) for number in range(len(pairs))]
    assert len(set(sources)) == len(sources) > len(corpus.source_text()) > 300
    assert len(set(sources) & set(corpus.source_text())) > 0.9 * len(corpus.source_text())
    assert not set(sources) & {source for source, _ in corpus.text("valid")}


def test_spliced_sentences_meet_at_a_shared_piece_and_never_inside_a_character():
    vocabulary = train_tokenizer(["我看书", "你看报"] * 9, ["a"] * 18, kind="char").source
    sentences = Sequences.from_lists(vocabulary.encode_batch(["我看书", "你看报", "丁", "七"]))
    assert set(spliced(sentences, vocabulary, 500)) == {"我看书", "你看报", "我看报", "你看书", "丁", "七"}


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_a_students_export_is_greedy_unless_a_beam_is_asked_for(
    student, teacher, tmp_path, format, monkeypatch
):
    nmt("export", student, "-o", tmp_path / "out", "--format", format)
    card = (tmp_path / "out/README.md").read_text("utf-8")
    assert "needs no beam" in card
    translator = Translator.load(tmp_path / "out")
    assert len(translator.translate(["dog water"], n_best=3)[0].hypotheses) > 1

    monkeypatch.setattr("nmt.decoding.searcher.search", None)  # the beam's loop
    assert (
        translator.translate(["dog water"])[0].text
        == Translator.load(student).translate(["dog water"])[0].text
    )
    for searching, options in ((translator, {"beam": 2}), (Translator.load(teacher), {})):
        with pytest.raises(TypeError):
            searching.translate(["dog water"], **options)


def test_a_students_graphs_hold_its_weights_in_float16(student, tmp_path):
    nmt("export", student, "-o", tmp_path / "out", "--format", "onnx")
    for name in ("encoder.onnx", "step.onnx"):
        stored = onnx.load(tmp_path / "out" / name).graph.initializer
        largest = max(stored, key=lambda tensor: len(tensor.raw_data))
        assert largest.data_type == onnx.TensorProto.FLOAT16


def test_a_students_export_is_half_the_size_and_can_be_fine_tuned(student, data, tmp_path):
    nmt("export", student, "-o", tmp_path / "out")
    assert {array.dtype for array in load_model(tmp_path / "out").weights.values()} == {
        np.dtype(bool),
        np.dtype("f2"),
    }
    nmt(
        "train",
        "--init-from",
        tmp_path / "out",
        "--data",
        data,
        "--out",
        tmp_path / "tuned",
        "--set",
        "training.max_steps=2",
    )


@pytest.mark.parametrize("how", ["killed at once", "interrupted"])
def test_a_student_resumes_bit_for_bit_without_its_teacher(teacher, data, tmp_path, monkeypatch, how):
    settings = BRIEF | {"training.subword_sampling": 0.1}
    train_here(tmp_path / "whole", settings, "student", data, teachers=[teacher])
    update = Update.__call__

    def stopping(self, work, number, *rest):
        if how == "killed at once":
            raise SystemExit
        if number == 2:
            signal.raise_signal(signal.SIGINT)
        return update(self, work, number, *rest)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Update, "__call__", stopping)
        raise SystemExit(train_here(tmp_path / "parts", settings, "student", data, teachers=[teacher]))
    train_here(tmp_path / "parts", settings, "student", data, resume=True)
    assert_same_weights(tmp_path / "parts", tmp_path / "whole")
    assert load_model(tmp_path / "parts").distilled


def test_a_teacher_that_will_not_do_is_refused_with_nothing_lost(teacher, data, tmp_path):
    run = shutil.copytree(teacher, tmp_path / "run")
    before = snapshot(run)
    backward = prepare(
        write_words(tmp_path / "c", "en ru", range(50)), out=tmp_path / "ru-en", src="ru", tgt="en"
    )
    for corpus, options, message in (
        (data, {"teachers": [run], "force": True}, "would be overwritten"),
        (data, {"teachers": [tmp_path / "absent"], "force": True}, "does not exist"),
        (backward.folder, {"teachers": [teacher], "force": True}, "translates en → ru, not ru → en"),
        (teacher.parent / "data", {"teachers": [teacher], "resume": True}, "began without a teacher"),
    ):
        with pytest.raises(NmtError, match=message):
            train_here(run, LEARNING, data=corpus, **options)
    assert snapshot(run) == before
