"""What `training.precision=auto` chooses on a CPU."""

import logging

import pytest
import torch
from runs import train_small

from nmt.store.migrate import training_state
from nmt.training import precision

BRIEF = {"training.max_steps": 1, "validation.enabled": False}


@pytest.fixture
def trains_in(monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.INFO, "nmt")
    monkeypatch.setattr(precision, "LEAST_WIDTH_FOR_BFLOAT16", 8)

    def train(features, settings=None, config="luong_general"):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: "bf16" in features)
        monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: "amx" in features)
        caplog.clear()
        train_small(tmp_path, BRIEF | (settings or {}), config, resume=True)
        return next(name for name in ("bfloat16", "float32") if f"{name} on cpu" in caplog.text)

    return train


@pytest.mark.parametrize(
    ("features", "settings", "config", "expected"),
    [
        ("bf16", {}, "luong_general", "bfloat16"),
        ("", {}, "luong_general", "float32"),
        ("bf16 amx", {}, "luong_general", "float32"),
        ("bf16", {}, "transformer", "float32"),
        ("bf16", {"model.hidden_size": 4}, "luong_general", "float32"),
        ("bf16", {"training.engine": "reference"}, "luong_general", "float32"),
        ("bf16", {"training.precision": "float32"}, "luong_general", "float32"),
    ],
)
def test_bfloat16_is_chosen_where_it_pays(trains_in, features, settings, config, expected):
    assert trains_in(features, settings, config) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("", "bf16", "float32"), ("bf16", "bf16 amx", "bfloat16"), ("bf16", "", "float32")],
)
def test_a_resumed_run_keeps_its_precision_where_it_can(trains_in, before, after, expected):
    trains_in(before)
    assert trains_in(after, {"training.max_steps": 2}) == expected


def test_a_checkpoint_that_names_no_precision_goes_on_in_float32():
    assert training_state({"learner": {"scaler": {}}})["learner"]["precision"] == "float32"
