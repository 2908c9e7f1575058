"""Several directions with monolingual text, and a student of that model. Never remake tests/stored."""

import json
import shutil
from pathlib import Path

import pytest
from commands import nmt
from runs import metrics

from nmt import Translator

STORED = Path(__file__).parent / "stored"
CORPUS = STORED / "v2_directions" / "corpus"


@pytest.fixture(params=["v2_directions", "v2_student"])
def stored(request):
    return STORED / request.param


def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


def assert_translates(model, rows, tolerance):
    for row in rows:
        translator = Translator.load(model, src=row["src"], tgt=row["tgt"], device="cpu")
        (best,) = translator.translate([row["source"]], verbatim=True)[0].hypotheses
        assert (best.text, best.score) == (row["text"], pytest.approx(row["score"], abs=tolerance))


def test_an_export_translates_in_each_direction(stored):
    assert_translates(stored / "export", expected(stored)["translations"], tolerance=1e-3)


def test_a_run_interrupted_among_synthetic_pairs_ends_as_it_did(stored, tmp_path):
    run = shutil.copytree(stored / "interrupted", tmp_path / "run")
    nmt("train", "--config", run / "config.yaml", "--data", CORPUS, "--resume", "--device", "cpu")
    assert [line["loss"] for line in metrics(run)] == pytest.approx(expected(stored)["losses"], rel=1e-3)
    assert_translates(run, expected(stored)["translations"], tolerance=1e-2)
