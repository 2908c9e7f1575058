"""Monolingual text, translated back by the run itself."""

import copy
import logging
import shutil
import signal

import pytest
from corpora import prepare, word_for_word, write_words
from runs import assert_same_weights, metrics, train_here, untimed_metrics

from nmt import Translator
from nmt.corpus.prepared import PreparedCorpus
from nmt.store import load_model
from nmt.training import curriculum
from nmt.training.augment.back_translation import is_sound
from nmt.training.run_folder import RunFolder
from nmt.training.update import Update

SETTINGS = {
    "model.hidden_size": 32,
    "model.embedding_size": 32,
    "training.max_steps": 40,
    "training.made_pairs": 0,
    "training.back_translation_rounds": 2,
    "training.checkpoint_every": 4,
    "optimizer.learning_rate": 0.01,
    "validation.every": 1000,
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mono")
    mono = write_words(folder / "mono", "ru", range(300, 700))
    return prepare(
        write_words(folder / "c", "en ru", range(300)), out=folder / "data", tgt="ru", mono=[f"{mono}.ru"]
    ).folder


def test_one_direction_learns_from_back_translations_and_ends_on_real_pairs(
    data, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "nmt")
    batches, update = [], Update.__call__

    def noted(self, work, *rest):
        batches.append(work.micro_batches[0].batch)
        return update(self, work, *rest)

    monkeypatch.setattr(Update, "__call__", noted)
    train_here(tmp_path, SETTINGS | {"training.max_steps": 300, "training.checkpoint_every": 1000}, data=data)

    decode = PreparedCorpus.open(data).tokenizer.source.decode
    real, mono = range(300), range(300, 700)
    only_mono = set(word_for_word("ru", mono)) - set(word_for_word("ru", real))

    def made_pairs(batch):
        columns = zip(batch.source.T.tolist(), batch.target.T.tolist(), strict=True)
        return [(decode(source), decode(target)) for source, target in columns if decode(target) in only_mono]

    has_made = [bool(made_pairs(batch)) for batch in batches]
    assert not any(has_made[:75]) and any(has_made[75:270]) and not any(has_made[270:])
    assert all(len(set(batch.previous[0].tolist())) == 1 for batch in batches[270:])
    late = [pair for batch in batches[200:270] for pair in made_pairs(batch)]
    true = set(zip(word_for_word("en", mono), word_for_word("ru", mono), strict=True))
    assert sum(pair in true for pair in late) > 0.8 * len(late) > 0

    assert "phase 3 of 4: back-translation 2 of 2" in caplog.text
    assert sorted({line["phase"] for line in metrics(tmp_path)}) == [0, 1, 2, 3]
    assert load_model(tmp_path).language_pairs == [("en", "ru")]
    assert Translator.load(tmp_path).translate(["dog water bird"])[0].text == "собака вода птица"


@pytest.mark.parametrize(
    "budget", [{}, {"training.max_steps": None, "training.epochs": 4}], ids=["steps", "epochs"]
)
def test_a_run_resumes_bit_for_bit_from_any_checkpoint(data, tmp_path, monkeypatch, budget):
    copies, save = [], RunFolder.save

    def copied(self, name, checkpoint):
        save(self, name, checkpoint)
        if self.path.name == "whole":
            copies.append((copy.deepcopy(checkpoint), shutil.copytree(self.path, tmp_path / name)))

    monkeypatch.setattr(RunFolder, "save", copied)
    monkeypatch.setattr(
        "nmt.training.augment.back_translation.is_sound", lambda *_: True
    )  # this model is too young
    train_here(tmp_path / "whole", SETTINGS | budget, data=data)
    assert any(
        len(pairs) for checkpoint, _ in copies for pairs in checkpoint.written.back_translated.values()
    )
    ends = {
        checkpoint.progress.phase: run for checkpoint, run in copies if checkpoint.progress.phase in (0, 2)
    }
    inside = next(run for checkpoint, run in copies if checkpoint.progress.phase == 1)
    for run in (*ends.values(), inside):
        train_here(run, SETTINGS | budget, data=data, resume=True)
        assert_same_weights(run, tmp_path / "whole")
        assert untimed_metrics(run) == untimed_metrics(tmp_path / "whole")


def test_a_signal_during_back_translation_loses_nothing(data, tmp_path, monkeypatch):
    train_here(tmp_path / "whole", SETTINGS, data=data)
    back_translate = curriculum.back_translate

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return back_translate(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(curriculum, "back_translate", interrupted)
        assert train_here(tmp_path / "parts", SETTINGS, data=data) == signal.SIGINT
    assert load_model(tmp_path / "parts").step == 10
    train_here(tmp_path / "parts", SETTINGS, data=data, resume=True)
    assert_same_weights(tmp_path / "parts", tmp_path / "whole")


def test_a_script_that_is_spelled_in_bytes_can_end_at_the_length_limit(data, tmp_path):
    corpus = write_words(tmp_path / "greek", "el en", range(60))
    options = {"src": "el", "tgt": "en", "tokenizer_from": data, "mono": [f"{corpus}.en"]}
    greek = prepare(corpus, out=tmp_path / "data", **options)
    assert train_here(tmp_path / "run", data=greek.folder) == 0
    run = train_here(
        tmp_path / "back", data=prepare(corpus, out=tmp_path / "d", tgt="el", tokenizer_from=data).folder
    )
    assert run == 0
    translator = Translator.load(tmp_path / "back")
    for limit in range(2, 12):
        assert translator.translate(["dog water"], beam=1, max_length=limit, verbatim=True)[0].text


def test_no_rounds_leave_the_text_unused(data, tmp_path):
    train_here(tmp_path, {"training.back_translation_rounds": 0}, data=data)
    assert not any("phase" in line for line in metrics(tmp_path))


@pytest.mark.parametrize(
    ("translation", "sound"),
    [
        (range(20, 32), True),
        (range(10), False),  # a copy
        ([20], False),
        (range(20, 60), False),
        ([20, 21, 22] * 4, False),
    ],
)
def test_broken_translations_are_dropped(translation, sound):
    assert is_sound(list(translation), list(range(10)), length_ratio=1.0) == sound
