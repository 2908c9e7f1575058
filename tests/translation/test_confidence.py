import numpy as np
import pytest

from nmt.translation.confidence import calibrate, confidence_of


def test_calibration_recovers_how_quality_follows_the_evidence():
    chance = np.random.default_rng(0)
    evidence = [{"constant": 1.0, "probability": each} for each in chance.random(300).tolist()]
    chrf = [10 + 50 * each["probability"] + chance.normal(0, 5) for each in evidence]
    weights = calibrate([*evidence, {}], [*chrf, 100])  # the last line had nothing to translate
    assert confidence_of({"constant": 1.0, "probability": 0.8}, weights) == pytest.approx(0.5, abs=0.02)
    assert calibrate(evidence[:10], chrf[:10]) == {}


def test_confidence_lies_between_0_and_1_whatever_the_model(translators):
    lines = ["A dog runs.", "", "42", "ᎯᎠ ᎩᏟ", "The cat sleeps. " * 3, "Open <b>%s</b>"]
    for translator in translators:
        for options in ({"n_best": 2}, {"sample": True}, {"verbatim": True}):
            found = translator.translate(lines, max_length=20, **options)
            assert all(0 <= each.confidence <= 1 for line in found for each in line.hypotheses)


def test_an_uncalibrated_model_gives_the_mean_probability_of_its_pieces(trained):
    for line in trained.translate(["A dog runs.", "The old man sleeps today."], verbatim=True, n_best=3):
        for each in line.hypotheses:
            assert each.confidence == pytest.approx(np.exp(each.score), abs=1e-4)
