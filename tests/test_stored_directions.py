"""Version 2: several directions and monolingual text, as first stored. Never remake tests/stored."""

import json
import shutil
from pathlib import Path

import pytest
from commands import nmt
from runs import metrics

from nmt import Translator

STORED = Path(__file__).parent / "stored" / "v2_directions"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


def assert_translates_as_it_did(model, tolerance):
    for row in EXPECTED["translations"]:
        translator = Translator.load(model, src=row["src"], tgt=row["tgt"], device="cpu")
        (best,) = translator.translate([row["source"]], verbatim=True)[0].hypotheses
        assert (best.text, best.score) == (row["text"], pytest.approx(row["score"], abs=tolerance))


def test_an_export_translates_in_each_direction():
    assert_translates_as_it_did(STORED / "export", tolerance=1e-3)


def test_a_run_interrupted_among_back_translated_pairs_ends_as_it_did(tmp_path):
    run = shutil.copytree(STORED / "interrupted", tmp_path / "run")
    nmt("train", "--config", run / "config.yaml", "--data", STORED / "corpus", "--resume", "--device", "cpu")
    assert [line["loss"] for line in metrics(run)] == pytest.approx(EXPECTED["losses"], rel=1e-3)
    assert_translates_as_it_did(run, tolerance=1e-2)
