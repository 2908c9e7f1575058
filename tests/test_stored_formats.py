"""What each released format version stored still opens whole. Never remake or edit a folder in tests/stored."""

import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
from runs import last_checkpoint, metrics

from nmt import NmtError, Translator
from nmt.config import load_config
from nmt.corpus.prepared import PreparedCorpus
from nmt.files import sha256
from nmt.text import normalize
from nmt.training.job import Job
from nmt.training.run import train

FIRST = Path(__file__).parent / "stored" / "v1"  # from 59b5ba3
WITH_CONVENTIONS = FIRST.with_name("v1_conventions")  # from 9f7e2c2, which also stores checksums


@pytest.fixture
def stored(request, tmp_path):
    return Path(shutil.copytree(getattr(request, "param", FIRST), tmp_path / "stored"))


every_release = pytest.mark.parametrize(
    "stored", [FIRST, WITH_CONVENTIONS], indirect=True, ids=lambda path: path.name
)


def resume(stored, steps):
    config = load_config(str(stored / "run/config.yaml"), [f"training.max_steps={steps}"])
    train(Job(config, stored / "corpus", stored / "run", "cpu", resume=True))


def edit_json(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_text(json.dumps(value))


@every_release
def test_models_give_their_expected_translations(stored):
    expected = json.loads((stored / "expected.json").read_bytes())
    for model, rows in expected.items():
        found = Translator.load(stored / model).translate(
            [row["source"] for row in rows], beam=5, length_penalty=1.0
        )
        assert [translation.text for translation in found] == [row["text"] for row in rows]
        assert [t.score for t in found] == pytest.approx([row["score"] for row in rows], abs=1e-3)


@every_release
def test_the_corpus_gives_back_its_text(stored):
    corpus = PreparedCorpus.open(stored / "corpus")
    ids = corpus.encoded("valid").target
    texts = [normalize(target) for _, target in corpus.text("valid")]
    assert [corpus.tokenizer.target.decode(ids[row].tolist()) for row in range(len(ids))] == texts
    assert len(corpus.encoded("train")) == corpus.manifest["pairs"]["train"] > 0


@every_release
def test_the_run_resumes(stored):
    end = metrics(stored / "run")[-1]
    resume(stored, end["step"] + 2)
    assert metrics(stored / "run")[-1]["step"] == end["step"] + 2
    assert metrics(stored / "run")[-1]["valid_perplexity"] == pytest.approx(end["valid_perplexity"], rel=0.1)


@pytest.mark.parametrize("kind", ["corpus", "run", "checkpoint", "export"])
def test_a_newer_version_is_refused(stored, kind):
    path = {
        "corpus": stored / "corpus/manifest.json",
        "run": stored / "run/run.json",
        "checkpoint": last_checkpoint(stored / "run") / "model.json",
        "export": stored / "export/model.json",
    }[kind]
    edit_json(path, lambda value: value.update(format_version=999))
    with pytest.raises(NmtError, match=r"version 999.*Upgrade nmt"):
        Translator.load(path.parent) if kind == "export" else resume(stored, 10**6)


def test_a_strangers_checkpoint_runs_no_code(stored, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for checkpoint in (stored / "run/checkpoints").iterdir():
        (checkpoint / "training.pt").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
        checksum = {"training.pt": sha256(checkpoint / "training.pt")}
        edit_json(
            checkpoint / "model.json", lambda value, checksum=checksum: value["sha256"].update(checksum)
        )
    assert Translator.load(stored / "run").translate(["The dog sleeps."])[0].text
    with pytest.raises(NmtError, match="no checkpoint"):
        resume(stored, 10**6)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["weights.safetensors", "tokenizer", "tokenizer/joint.model", "model.json"])
def test_a_link_out_of_the_folder_is_not_followed(stored, name):
    path = stored / "export" / name
    path.symlink_to(path.rename(stored / "outside"))
    with pytest.raises(NmtError, match="outside"):
        Translator.load(stored / "export")


def test_a_name_out_of_the_folder_is_not_followed(stored):
    edit_json(stored / "run/run.json", lambda value: value.update(best=["../../export"]))
    with pytest.raises(NmtError, match="damaged"):
        Translator.load(stored / "run")
    edit_json(
        stored / "export/model.json",
        lambda value: value["sha256"].update({"tokenizer/../../expected.json": ""}),
    )
    with pytest.raises(NmtError, match="outside"):
        Translator.load(stored / "export")
