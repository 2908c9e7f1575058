"""Every kind of version 1 model, against what the release that stored it gave. Never remake tests/stored."""

import json
import shutil
from pathlib import Path

import pytest
from commands import nmt
from runs import untimed_metrics

from nmt import Translator

KINDS = Path(__file__).parent / "stored" / "v1_kinds"
EXPECTED = json.loads((KINDS / "expected.json").read_bytes())
SEARCHES = {"beam": {}, "samples": {"sample": True, "seed": 7, "top_p": 0.9, "temperature": 0.8}}


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_translations_and_samples(name, engine):
    translator = Translator.load(KINDS / name, device="cpu", engine=engine)
    for search, options in SEARCHES.items():
        found = translator.translate(
            [source for source, _ in EXPECTED["pairs"]], n_best=2, verbatim=True, **options
        )
        assert [[[each.text, each.score] for each in result.hypotheses] for result in found] == [
            [[text, pytest.approx(score, abs=1e-3)] for text, score in best]
            for best in EXPECTED["models"][name][search]
        ]


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_scores_and_links(name, tmp_path):
    pairs, expected = tmp_path / "pairs.tsv", EXPECTED["models"][name]
    pairs.write_text("".join(f"{source}\t{target}\n" for source, target in EXPECTED["pairs"]), "utf-8")
    scores = nmt("score", KINDS / name, pairs).stdout.split()
    assert list(map(float, scores)) == pytest.approx(expected["log_probs"], abs=1e-2)
    assert nmt("align", KINDS / name, pairs).stdout.splitlines() == expected["links"]


def test_an_interrupted_run_ends_as_it_did(tmp_path):
    run = shutil.copytree(KINDS / "interrupted", tmp_path / "run")
    nmt("train", "--config", run / "config.yaml", "--data", KINDS / "corpus", "--resume", "--device", "cpu")
    for line, expected in zip(untimed_metrics(run), EXPECTED["resumed"]["metrics"], strict=True):
        assert line.pop("valid_bleu", 0) == pytest.approx(expected.get("valid_bleu", 0), abs=1)
        for key in ("valid_chrf", "gradient_norm", "engine", "precision"):  # that release recorded none
            line.pop(key, None)
        assert line == pytest.approx({key: expected[key] for key in line}, rel=1e-3)


@pytest.mark.parametrize("name", ["v1_onnx", "v3_onnx"])
def test_a_stored_onnx_export_translates_as_the_model_that_it_was_made_from(name):
    translator = Translator.load(KINDS.with_name(name))
    found = translator.translate([source for source, _ in EXPECTED["pairs"]], n_best=2, verbatim=True)
    assert [[[each.text, each.score] for each in result.hypotheses] for result in found] == [
        [[text, pytest.approx(score, abs=1e-3)] for text, score in best]
        for best in EXPECTED["models"]["bahdanau_gru"]["beam"]
    ]
