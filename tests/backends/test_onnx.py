"""ONNX exports against the plain model."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import nmt
from runs import CORPUS, STORED, translator_of

from nmt import NmtError, Translator
from nmt.backends import onnx_graphs
from nmt.config import load_config
from nmt.export import export_model, in_onnx
from nmt.files import packaged

ROOT = Path(__file__).parents[2]
SHIPPED = sorted(
    path.relative_to(packaged("configs")).as_posix() for path in packaged("configs").rglob("*.yaml")
)
LINES = ["A dog runs.", "Is it", "The cat sleeps, and a dog barks.", "", "Two men run home. A cat."]
WITHOUT = (
    "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop(1).split())); from nmt.cli import main; main()"
)


def without(modules, *args, stdin="The dog sleeps.\n"):
    command = [sys.executable, "-c", WITHOUT, modules, *map(str, args)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx") / "model"
    assert "arning" not in nmt("export", STORED / "run", "-o", folder, "--format", "onnx").stderr
    return folder


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        for a, b in zip(one.hypotheses, other.hypotheses, strict=True):
            assert (a.text, a.score) == (b.text, pytest.approx(b.score, abs=1e-4))
            assert (a.attention is None) == (b.attention is None)
            if a.attention:
                np.testing.assert_allclose(a.attention.weights, b.attention.weights, atol=1e-4)
                assert a.attention.positions == pytest.approx(b.attention.positions, abs=1e-3)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_config_translates_as_the_plain_model(untrained, name):
    small = ["model.hidden_size=16", "model.embedding_size=16", "model.encoder.hidden_size=null"]
    model = untrained(**load_config(name, small).model.model_dump())
    options = {"beam": 3, "n_best": 2, "max_length": 9, "attention": True}
    expected = translator_of(model, engine="reference").translate(LINES, **options)
    assert_same(translator_of(in_onnx(model)).translate(LINES, **options), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 1},
        {"batch_size": 7, "beam": 1},
        {"beam": 1000, "n_best": 4, "max_length": 3},
        {"no_repeat_ngram": 1, "min_length": 9, "coverage_penalty": 0.2},
        {"sample": True, "n_best": 3},
        {"sample": True, "top_k": 5, "top_p": 0.9, "temperature": 2},
    ],
    ids=str,
)
def test_each_search_gives_what_the_run_gives(exported, trained, sentences, options):
    lines = sentences[: 2 if options.get("beam") == 1000 else 20]
    assert_same(
        Translator.load(exported, workers=2).translate(lines, **options), trained.translate(lines, **options)
    )


def test_it_translates_scores_and_describes_itself_without_torch(exported):
    expected = nmt("translate", STORED / "run", stdin="The dog sleeps.\n").stdout
    assert without("torch onnx matplotlib", "translate", exported).stdout == expected
    assert without("torch", "translate", exported, "--fast").stdout.count("\n") == 1
    scores = (
        without(absent, "score", model, CORPUS / "valid")
        for absent, model in (("torch", exported), ("", STORED / "run"))
    )
    np.testing.assert_allclose(*(np.array(done.stdout.split(), float) for done in scores), atol=1e-3)
    assert "BLEU" in without("torch", "evaluate", exported, "--test", CORPUS / "valid").stdout
    facts, run = (
        json.loads(without("torch", "info", path, "--json").stdout) for path in (exported, STORED / "run")
    )
    assert (facts["format"], facts["weights"]) == ("nmt ONNX export", run["weights"])


@pytest.mark.parametrize(
    ("absent", "command", "advice"),
    [
        ("torch", "translate RUN", "needs torch"),
        ("onnxruntime", "translate ONNX", '".[onnx]"'),
        ("onnx", "export RUN -o out --format onnx", '".[onnx]"'),
        ("fastapi", "serve RUN", '".[serve]"'),
        ("", "train --init-from ONNX --data CORPUS", "ONNX export, which can only"),
        ("", "align ONNX CORPUS/valid", "ONNX export, which can only"),
        ("", "export ONNX -o out", "ONNX export, which can only"),
    ],
)
def test_what_cannot_be_done_is_explained(exported, in_tmp_path, absent, command, advice):
    places = {"RUN": STORED / "run", "ONNX": exported, "CORPUS": CORPUS, "CORPUS/valid": CORPUS / "valid"}
    done = without(absent, *(places.get(word, word) for word in command.split()))
    assert done.returncode == 2 and advice in done.stderr and not Path("out").exists()


@pytest.mark.parametrize(
    "flags",
    [
        {"precision": "int8"},
        {"shortlist": True},
        {"device": "cuda"},
        {"engine": "reference"},
        {"ensemble": [STORED / "run"]},
    ],
)
def test_settings_of_torch_are_refused(exported, flags):
    with pytest.raises(NmtError, match=f"has no --{next(iter(flags))}"):
        Translator.load(exported, **flags)


def test_graphs_that_differ_from_the_model_are_never_written(tmp_path, monkeypatch):
    def wrong(model, trace=onnx_graphs.trace):
        return trace(replace(model, weights=model.weights | {"output.bias": -model.weights["output.bias"]}))

    monkeypatch.setattr(onnx_graphs, "trace", wrong)
    with pytest.raises(NmtError, match="nothing was written"):
        export_model(STORED / "export", tmp_path / "out", as_onnx=True, average=1, force=False, device="cpu")
    assert not list(tmp_path.iterdir())


def test_damage_is_found_and_force_leaves_no_graph_behind(exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "copy")
    (folder / "step.onnx").write_bytes(b"")
    with pytest.raises(NmtError, match=r"step\.onnx is damaged"):
        Translator.load(folder)
    description = (folder / "model.json").read_bytes()
    (folder / "model.json").write_text('{"format": {}}')
    with pytest.raises(NmtError, match="does not describe"):
        Translator.load(folder)
    (folder / "model.json").write_bytes(description)
    export_model(STORED / "export", folder, as_onnx=False, average=1, force=True, device="cpu")
    assert not list(folder.glob("*.onnx")) and Translator.load(folder).source_language == "en"


def test_telemetry_is_off_before_onnx_runtime_is_imported(exported, tmp_path):
    stand_in = "import os\nos._exit(40 + (os.environ.get('ORT_DISABLE_TELEMETRY') == '1'))\n"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    nmt(
        "translate",
        exported,
        stdin="A dog.",
        env=environment | {"PYTHONPATH": str(tmp_path)},
        cwd=tmp_path,
        code=41,
    )


def test_the_manuals_own_decoder_runs(exported, trained, monkeypatch):
    monkeypatch.chdir(exported)
    tokenizer, names = trained.model.tokenizer, {}
    names["ids"] = tokenizer.source.encode("The dog sleeps.")
    exec(
        re.search(r"```python\n(import os.*?)```", (ROOT / "docs/serving.md").read_text("utf-8"), re.S)[1],
        names,
    )
    assert (
        tokenizer.target.decode(names["output"][1:-1])
        == trained.translate(["The dog sleeps."], beam=1)[0].text
    )


def test_the_manuals_install_lacks_only_torch_and_plots():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = re.search(
        r"pip install onnxruntime (.*?)pip install", (ROOT / "docs/serving.md").read_text("utf-8"), re.S
    )[1]
    assert {re.split("[<>=]", each)[0] for each in needed} - set(listed.split()) == {"torch", "matplotlib"}
