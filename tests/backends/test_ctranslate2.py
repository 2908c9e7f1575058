"""A Transformer's export, run by CTranslate2's own Translator."""

import re
from pathlib import Path

import pytest
from commands import nmt
from corpora import prepare, word_for_word, write_words
from runs import STORED, train_here, train_small

from nmt import NmtError, Translator
from nmt.backends import ctranslate2_folder
from nmt.export import export_model

ROOT = Path(__file__).parents[2]
SETTINGS = {
    "model.hidden_size": 32,
    "model.embedding_size": 32,
    "model.layers": 2,
    "training.max_steps": 150,
    "validation.enabled": False,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformer")
    corpus = write_words(folder / "c", "en ru", range(300))
    data = prepare(corpus, out=folder / "data", tgt="ru", both_directions=True).folder
    train_here(folder / "run", SETTINGS, "transformer", data)
    return folder / "run"


def export(run, out, **options):
    export_model(
        run, out, **{"format": "ctranslate2", "average": 1, "force": False, "device": "cpu"} | options
    )


@pytest.mark.parametrize("source", ["en", "ru"])
def test_the_manuals_program_writes_what_nmt_does(run, in_tmp_path, source):
    nmt("export", run, "-o", "en-de", "--format", "ctranslate2", "--src", source)
    program = re.search(
        r"```python\n(import ctranslate2.*?)```", (ROOT / "docs/serving.md").read_text("utf-8"), re.S
    )
    names = {"lines": word_for_word(source, range(300, 340))}
    exec(program[1], names)
    expected = Translator.load(run, src=source).translate(names["lines"], beam=1, verbatim=True)
    assert names["translations"] == [each.text for each in expected]
    assert len(set(names["translations"])) > 10


@pytest.mark.parametrize(
    "settings",
    [
        {"model.layer_norm": False},
        {"model.tie_embeddings": "none", "model.encoder.layers": 3, "model.embedding_scale": 1},
    ],
    ids=str,
)
def test_other_shapes_pass_the_exports_own_check(settings, tmp_path):
    train_small(tmp_path / "run", settings | {"validation.enabled": False}, "transformer")
    export(tmp_path / "run", tmp_path / "out")
    assert (tmp_path / "out/model.bin").is_file()


def test_a_folder_that_differs_from_the_model_never_appears(run, tmp_path, monkeypatch):
    right = ctranslate2_folder.position_encoding
    monkeypatch.setattr(ctranslate2_folder, "position_encoding", lambda first, like: right(first + 1, like))
    with pytest.raises(NmtError, match="nothing was written"):
        export(run, tmp_path / "out", src="en")
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_done_is_explained_and_force_leaves_nothing_behind(run, tmp_path):
    flags = ["-o", tmp_path / "out", "--format", "ctranslate2"]
    assert "--format onnx" in nmt("export", STORED / "run", *flags, code=2).stderr
    assert "Choose one" in nmt("export", run, *flags, code=2).stderr
    assert (
        "[ctranslate2]" in nmt("export", run, *flags, "--src", "en", without=["ctranslate2"], code=2).stderr
    )
    assert not (tmp_path / "out").exists()

    export(run, tmp_path / "out", src="en")
    for command in ("translate", "info"):
        assert "CTranslate2's own Translator" in nmt(command, tmp_path / "out", code=2).stderr
    export(run, tmp_path / "out", format="safetensors", force=True)
    export(run, tmp_path / "fresh", format="safetensors")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(
        path.name for path in (tmp_path / "fresh").iterdir()
    )
