"""For a CUDA device, or the one that scripts/check_gpu names. Without one a few run on the CPU, to stay in repair."""

import logging
import os

import pytest
import torch
from networks import COMBINATIONS, VOCABULARY, name_of, random_batch, tiny_network
from runs import assert_same_weights, metrics, overrides, small_corpus

from nmt import Translator
from nmt.config import load_config
from nmt.config.schema import TrainingConfig
from nmt.model import loss as plain
from nmt.model.attention import Dot
from nmt.model.dropout import EVAL
from nmt.training import replay
from nmt.training.data.softmax import SoftmaxSampler
from nmt.training.engine import choose_engine
from nmt.training.job import Job
from nmt.training.run import train

DEVICE = torch.device(os.environ.get("NMT_TEST_DEVICE", "cuda" if torch.cuda.is_available() else "cpu"))
ON_CUDA = DEVICE.type == "cuda"
ON_CPU = DEVICE.type == "cpu"  # where other tests cover every combination and precision
TUNED = [combination for combination in COMBINATIONS if combination[1] not in ("location", "aoa")]


@pytest.mark.skipif(DEVICE.type == "mps", reason="mps has no float64")
@pytest.mark.parametrize("combination", TUNED[:1] if ON_CPU else TUNED, ids=name_of)
def test_fast_engine_on_the_gpu_equals_the_reference_on_the_cpu(combination):
    network, batch = tiny_network(*combination, layers=2), random_batch()
    softmax = SoftmaxSampler(network.output, torch.ones(VOCABULARY).numpy(), 0).choose(batch.target, EVAL)
    loss = plain.summed_loss(network, batch, softmax, 0.1, EVAL)
    expected = loss, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    engine = choose_engine(network.to(DEVICE), TrainingConfig(engine="fast"))
    loss = engine.summed_loss(network, batch.to(DEVICE), softmax.to(DEVICE), 0.1, EVAL)
    found = loss, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    torch.testing.assert_close(found, expected, check_device=False)


def train_on_device(out, config, settings, **options):
    train(Job(load_config(config, overrides(settings)), small_corpus(), out, str(DEVICE), **options))


@pytest.mark.skipif(not ON_CUDA, reason="only CUDA has graphs")
@pytest.mark.parametrize("precision", ["auto", "float16", "float32"])
@pytest.mark.parametrize(
    "config",
    ["no_attention", "bahdanau", "luong_local_p", "luong_hard", "luong_aoa", "multi30k", "transformer"],
)
def test_replayed_uncaptured_and_resumed_runs_end_with_the_same_bits(
    tmp_path, monkeypatch, caplog, config, precision
):
    caplog.set_level(logging.INFO, "nmt")
    settings = {
        "training.precision": precision,
        "training.ema_decay": 0.9,
        "training.max_steps": 20,
        "schedule.decay": "none",
        "schedule.warmup_steps": 0,
        "validation.enabled": False,
    }
    train_on_device(tmp_path / "replayed", config, settings)
    assert "no graph" not in caplog.text
    for steps in (9, 20):
        train_on_device(tmp_path / "resumed", config, settings | {"training.max_steps": steps}, resume=True)
    monkeypatch.setattr(replay, "MOST_GRAPHS", 0)
    train_on_device(tmp_path / "uncaptured", config, settings)
    for other in ("resumed", "uncaptured"):
        assert_same_weights(tmp_path / "replayed", tmp_path / other)


@pytest.mark.skipif(not ON_CUDA, reason="only CUDA has graphs")
def test_a_score_that_waits_for_the_card_trains_without_graphs(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "nmt")
    monkeypatch.setattr(Dot, "forward", lambda _, query, keys, padding: query @ keys.mT / keys.std().item())
    train_on_device(tmp_path, "luong_dot", {})
    assert "no graphs, because the model waits" in caplog.text and metrics(tmp_path)[-1]["loss"] > 0


@pytest.mark.parametrize("precision", ["auto"] if ON_CPU else ["auto", "float16", "float32"])
def test_a_gpu_run_learns_resumes_and_translates_anywhere(tmp_path, precision):
    for steps in (10, 20):
        settings = {
            "training.precision": precision,
            "training.max_steps": steps,
            "optimizer.learning_rate": 0.02,
        }
        train_on_device(tmp_path, "luong_general", settings, resume=True)
    assert metrics(tmp_path)[-1]["loss"] < metrics(tmp_path)[0]["loss"]
    for device in ("cpu", str(DEVICE)):
        assert Translator.load(tmp_path, device=device).translate(["The dog sleeps."])[0].text
