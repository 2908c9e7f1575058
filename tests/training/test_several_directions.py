"""One model for English, Russian and Greek, through every command that runs a model."""

import json
from pathlib import Path

import pytest
import requests
from commands import Forked, nmt
from corpora import prepare, refused, word_for_word, write_words
from runs import curriculum_of, metrics, train_here
from servers import wait_until

from nmt import Translator
from nmt.config.schema import TrainingConfig
from nmt.store import load_model

DIRECTIONS = [("en", "ru"), ("en", "el"), ("ru", "en"), ("el", "en")]
UNSEEN = range(1000, 1010)
LEARNS = {
    "model.hidden_size": 32,
    "model.embedding_size": 32,
    "model.dropout": 0,
    "training.max_steps": 300,
    "training.made_pairs": 0,
    "training.log_every": 100,
    "optimizer.learning_rate": 0.01,
    "validation.every": 150,
    "validation.max_sentences": 8,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("directions")
    corpora = (
        write_words(folder / "a", "en ru", range(400)),
        write_words(folder / "b", "en el", range(400, 500)),
    )
    sizes = {"valid_size": 5, "test_size": 5}
    prepare(*corpora, out=folder / "data", tgt="ru,el", both_directions=True, **sizes)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    train_here(folder / "run", LEARNS, data=folder / "data")
    return folder / "run"


def assert_translates(model, source, target, **loading):
    found = Translator.load(model, **loading).translate(word_for_word(source, UNSEEN))
    right = [each.text == line for each, line in zip(found, word_for_word(target, UNSEEN), strict=True)]
    assert sum(right) >= 8, [each.text for each in found]


def test_every_command_takes_a_direction(run, tmp_path, monkeypatch):
    """One test, since each process that ran a part of it would train the model again."""
    check_translating(run)
    check_scores(run, tmp_path)
    check_exports(run, tmp_path)
    check_fine_tuning(run, tmp_path)
    check_attention(run, tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    check_serving(run)


def check_translating(run):
    for source, target in DIRECTIONS:
        for loading in ({}, {"engine": "reference", "ensemble": [run]}, {"shortlist": True}):
            assert_translates(run, source, target, src=source, tgt=target, **loading)
    assert nmt("translate", run, "--tgt", "el", stdin="dog water bird\n").stdout == "σκύλος νερό πουλί\n"
    assert (
        "en → ru, en → el. Choose one, as in --src en --tgt ru"
        in nmt("translate", run, "--src", "en", code=2).stderr
    )
    with refused("el → en, not ru → el"):
        Translator.load(run, src="ru", tgt="el")


def check_scores(run, tmp_path):
    last = metrics(run)[-1]
    each = [last[f"valid_chrf.{source}-{target}"] for source, target in DIRECTIONS]
    assert last["valid_chrf"] == pytest.approx(sum(each) / 4)

    def scored(*flags):
        systems = json.loads(nmt("evaluate", run, "--json", "--no-ter", *flags).stdout)["systems"]
        assert all(system["chrf"] > 80 and system["chrf++"] > 70 for system in systems)
        return [(system["src"], system["tgt"]) for system in systems]

    assert scored() == DIRECTIONS
    assert scored("--tgt", "en") == DIRECTIONS[2:]
    assert scored("--test", write_words(tmp_path / "t", "en el", UNSEEN)) == [("en", "el"), ("el", "en")]
    write_words(tmp_path / "wrong", "el", UNSEEN)
    write_words(tmp_path / "wrong", "en", reversed(UNSEEN))
    right, wrong = (
        list(map(float, nmt("score", run, tmp_path / name, "--src", "el").stdout.split()))
        for name in ("t", "wrong")
    )
    assert len(right) == len(UNSEEN) and min(right) > max(-5, *wrong)
    nmt("report", run, "-o", tmp_path / "report.html")
    assert "run (el-en)" in (tmp_path / "report.html").read_text("utf-8")


def check_exports(run, tmp_path):
    nmt("export", run, "-o", tmp_path / "all", "--average", 2)
    assert load_model(tmp_path / "all").language_pairs == DIRECTIONS
    assert "| test, el-en | 5 |" in (tmp_path / "all/README.md").read_text("utf-8")
    nmt("export", run, "-o", tmp_path / "some", "--src", "en")
    assert_translates(tmp_path / "some", "en", "el", tgt="el")
    assert "Choose one" in nmt("export", run, "-o", tmp_path / "onnx", "--format", "onnx", code=2).stderr
    nmt("export", run, "-o", tmp_path / "onnx", "--format", "onnx", "--tgt", "el")
    assert_translates(tmp_path / "onnx", "en", "el")
    shared = json.loads(nmt("evaluate", run, tmp_path / "some", "--json", "--no-ter").stdout)["systems"]
    assert [system["tgt"] for system in shared] == ["ru", "ru", "el", "el"]


def check_fine_tuning(run, tmp_path):
    """The directions come in another order, so each language has another first input than before."""
    corpus, settings = (
        write_words(tmp_path / "new", "en el", range(600, 640)),
        LEARNS | {"training.max_steps": 1},
    )
    for name, both in (("one", False), ("both", True)):
        data = prepare(
            corpus, out=tmp_path / f"{name}-data", tgt="el", both_directions=both, tokenizer_from=run
        )
        train_here(
            tmp_path / name, settings | {"optimizer.learning_rate": 1e-6}, data=data.folder, init_from=run
        )
        for checkpoint in (tmp_path / name / "checkpoints").iterdir():
            assert_translates(checkpoint, "en", "el", tgt="el")
            if both:
                assert_translates(checkpoint, "el", "en", tgt="en")


def check_attention(run, tmp_path):
    corpus = write_words(tmp_path / "align", "en el", UNSEEN)
    links = nmt("align", run, corpus, "--tgt", "el", "--reverse", run).stdout.splitlines()
    assert links == ["0-0 1-1 2-2"] * len(UNSEEN)
    drawn = nmt("plot", run, "dog water bird", "--tgt", "ru", "-o", tmp_path / "map.svg")
    assert drawn.stdout == "собака вода птица\n"


def check_serving(run):
    with Forked("serve", run, "--port", 0) as server:
        wait_until(lambda: "Serving at" in server.stderr or server.poll() is not None)
        request = {"q": "σκύλος νερό πουλί", "source": "auto", "target": "en"}
        answer = requests.post(f"{server.stderr.split()[-1]}/translate", request)
        assert answer.json()["translatedText"] == "dog water bird"


@pytest.mark.parametrize("config", ["bahdanau", "luong_local_p", "luong_aoa", "no_attention", "transformer"])
def test_each_design_trains_on_several_directions_as_the_reference_does(folder, tmp_path, config):
    settings = {"training.max_steps": 4, "training.made_pairs": 0, "validation.enabled": False}
    for engine in ("auto", "reference"):
        train_here(tmp_path / engine, settings | {"training.engine": engine}, config, folder / "data")
    fast, plain = ([line["loss"] for line in metrics(tmp_path / engine)] for engine in ("auto", "reference"))
    assert fast == pytest.approx(plain, rel=1e-3)
    russian, greek = (
        Translator.load(tmp_path / "auto", tgt=tgt).translate(["dog"])[0] for tgt in ("ru", "el")
    )
    assert not set(russian.text) & set("σκύλοςγάτα") and not set(greek.text) & set("собакадом")


def test_an_epoch_samples_the_small_language_up(folder):
    _, data = curriculum_of(folder / "data", TrainingConfig())
    epoch = data.epoch(0)
    parts = epoch.target.set_of(epoch.plan.pairs).tolist()
    assert [parts.count(part) for part in range(4)] == [390, round((390 * 90) ** 0.5)] * 2
    assert len(set(epoch.start_tokens)) == 3 and epoch.start_tokens[2] == epoch.start_tokens[3]


def test_compare_has_a_row_for_each_direction(folder, tmp_path):
    settings = [
        "model.hidden_size=8",
        "model.embedding_size=8",
        "training.max_steps=2",
        "training.made_pairs=0",
    ]
    flags = [word for setting in settings for word in ("--set", setting)]
    done = nmt(
        "compare", "luong_dot", "--data", folder / "data", "--out", tmp_path, "--beam", 1, "--json", *flags
    )
    names = [system["name"] for system in json.loads(done.stdout)["systems"]]
    assert names == [f"luong_dot ({source}-{target})" for source, target in DIRECTIONS]
    assert Path(tmp_path, "report.html").exists()
