"""ONNX exports against the plain model."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from commands import nmt
from runs import CORPUS, STORED, translator_of

from nmt import NmtError, Translator
from nmt.backends import onnx_graphs
from nmt.config import load_config
from nmt.export import export_model
from nmt.export.runtimes import in_onnx
from nmt.files import packaged
from nmt.store import load_model
from nmt.translation.scoring import score_pairs

ROOT = Path(__file__).parents[2]
LINES = ["A dog runs.", "Is it", "The cat sleeps, and a dog barks.", "", "Two men run home. A cat."]
WITHOUT_TORCH = """
import json, sys
sys.modules.update(torch=None, onnx=None, matplotlib=None)
from nmt.cli import app
for words in json.loads(sys.argv[1]):
    try:
        app(words, standalone_mode=False)
    except Exception as error:
        print(error)
    print("----", flush=True)
"""


def shipped_models():
    """The shipped configs at a small size, but for those that differ from another only in how they train."""
    small = ["model.hidden_size=16", "model.embedding_size=16", "model.encoder.hidden_size=null"]
    small += [
        "model.dropout=0",
        "model.word_dropout=0",
        "model.drop_embeddings_by=token",
        "model.init=modern",
    ]
    paths = sorted(packaged("configs").rglob("*.yaml"))
    names = {load_config(str(path), small).model: path.stem for path in paths}
    return [pytest.param(model, id=name) for model, name in names.items()]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx") / "model"
    assert "arning" not in nmt("export", STORED / "run", "-o", folder, "--format", "onnx", fresh=True).stderr
    return folder


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        for a, b in zip(one.hypotheses, other.hypotheses, strict=True):
            assert (a.text, a.score) == (b.text, pytest.approx(b.score, abs=1e-4))
            assert (a.attention is None) == (b.attention is None)
            if a.attention:
                np.testing.assert_allclose(a.attention.weights, b.attention.weights, atol=1e-4)
                assert a.attention.positions == pytest.approx(b.attention.positions, abs=1e-3)


@pytest.mark.parametrize("config", shipped_models())
def test_every_shipped_config_translates_as_the_plain_model(untrained, config):
    model = untrained(**config.model_dump())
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


def test_it_translates_scores_and_describes_itself_without_torch(exported, trained, tmp_path):
    pairs = [("The dog sleeps.", "Der Hund schläft."), ("A cat runs home.", "Eine Katze.")]
    for side, language in enumerate(("en", "de")):
        (tmp_path / f"c.{language}").write_text("".join(f"{pair[side]}\n" for pair in pairs), "utf-8")
    commands = [
        ["translate", exported, "c.en"],
        ["translate", exported, "c.en", "--fast"],
        ["score", exported, "c"],
        ["evaluate", exported, "--test", "c"],
        ["info", exported, "--json"],
        ["translate", STORED / "run", "c.en"],
    ]
    script = [sys.executable, "-c", WITHOUT_TORCH, json.dumps(commands, default=str)]
    printed = subprocess.check_output(script, cwd=tmp_path, encoding="utf-8")
    text, fast, scores, table, facts, refusal, _ = printed.split("----\n")
    assert text.splitlines() == [each.text for each in trained.translate(source for source, _ in pairs)]
    assert fast.count("\n") == 2 and "chrF" in table and "needs torch" in refusal
    expected = [each.log_prob for each in score_pairs(trained, pairs)]
    np.testing.assert_allclose(np.array(scores.split(), float), expected, atol=1e-3)
    facts, weights = json.loads(facts), load_model(STORED / "run").parameter_count
    assert (facts["format"], facts["weights"]) == ("nmt ONNX export", weights)


@pytest.mark.parametrize(
    ("absent", "command", "advice"),
    [
        ("onnxruntime", "translate ONNX CORPUS/valid.en", ".[onnx]"),
        ("onnx", "export RUN -o out --format onnx", ".[onnx]"),
        ("fastapi", "serve RUN", ".[serve]"),
        ("", "train --init-from ONNX --data CORPUS", "ONNX export, which can only"),
        ("", "align ONNX CORPUS/valid", "ONNX export, which can only"),
        ("", "export ONNX -o out", "ONNX export, which can only"),
    ],
)
def test_what_cannot_be_done_is_explained(exported, in_tmp_path, absent, command, advice):
    for name, target in (("RUN", STORED / "run"), ("ONNX", exported), ("CORPUS", CORPUS)):
        Path(name).symlink_to(target)
    assert advice in nmt(*command.split(), without=absent.split(), code=2).stderr
    assert not Path("out").exists()


def test_no_export_holds_a_path_or_a_held_out_sentence(exported, sentences):
    private = [str(ROOT), sys.prefix, str(exported.parent), "stored/v1", *sentences]
    for path in filter(Path.is_file, exported.rglob("*")):
        content = path.read_bytes()
        assert [text for text in private if text.encode() in content] == [], path.name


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
    with pytest.raises(NmtError, match=next(iter(flags))):
        Translator.load(exported, **flags)


def test_graphs_that_differ_from_the_model_are_never_written(tmp_path, monkeypatch):
    def wrong(model, trace=onnx_graphs.trace):
        return trace(replace(model, weights=model.weights | {"output.bias": -model.weights["output.bias"]}))

    monkeypatch.setattr(onnx_graphs, "trace", wrong)
    with pytest.raises(NmtError, match="nothing was written"):
        export_model(STORED / "export", tmp_path / "out", format="onnx", average=1, force=False, device="cpu")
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
    export_model(STORED / "export", folder, average=1, force=True, device="cpu")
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


def test_its_requirements_are_all_that_an_export_needs_and_leave_torch_out(exported, tmp_path):
    """With no index at hand, a new venv gets links to the installed packages that pip resolves the file to."""
    pip = [sys.executable, "-m", "pip"]
    install = ["install", "--no-index", "--requirement", exported / "requirements.txt"]
    resolved = subprocess.run(
        [*pip, *install, "--dry-run"], capture_output=True, text=True, check=True
    ).stdout
    names = set(re.findall(r"already satisfied: ([\w.-]+)", resolved))
    assert "onnxruntime" in names and not names & {"torch", "matplotlib", "onnx"}

    venv.create(tmp_path / "venv")
    folders = sysconfig.get_paths(vars={"base": str(tmp_path / "venv")})
    links = {"nmt": ROOT / "nmt"}
    for package in map(distribution, names):
        tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
        links |= {top: package.locate_file(top) for top in tops}
    for name, target in links.items():
        Path(folders["purelib"], name).symlink_to(target)
    python = Path(folders["scripts"], "python")
    subprocess.run([*pip, "--python", python, *install], capture_output=True, check=True)

    def run(*words):
        return subprocess.run([python, "-I", *words], input="\n".join(LINES), capture_output=True, text=True)

    assert "No module named 'torch'" in run("-c", "import nmt.commands.serve, nmt.serving.app, torch").stderr
    assert (
        run("-m", "nmt", "translate", exported).stdout
        == nmt("translate", exported, stdin="\n".join(LINES)).stdout
    )
