"""Run by test_device_faults.py, in a process of their own."""

import pytest
import torch
from runs import STORED, assert_same_weights, metrics, overrides, small_corpus
from simulated_device import DEVICE, events, simulated

from nmt import Translator
from nmt.backends.pytorch import TorchStepper
from nmt.config import load_config
from nmt.training.job import Job, train
from nmt.training.trainer import Trainer
from nmt.translation.scoring import perplexity_of

# Each operation on this device is slow, so sentences are short and models shallow.
LINES = sorted((STORED / "run/test.src").read_text("utf-8").splitlines(), key=len)[:3]


@pytest.fixture(autouse=True)
def device(monkeypatch):
    monkeypatch.setattr(Trainer, "dry_run", lambda *_: None)  # it takes as long as two steps
    with simulated():
        yield


def train_on(device, out, config, settings, **options):
    small = {
        "training.max_steps": 2,
        "training.batch_tokens": 30,
        "training.max_length": 7,
        "model.layers": 1,
    }
    sets = overrides(small | {"validation.enabled": False, "training.made_pairs": 0} | settings)
    train(Job(load_config(config, sets), small_corpus(), out, device, overrides=sets, **options))


def between_calls(monkeypatch, owner, name):
    """The events from each call of a method to the next."""
    found, method = [], getattr(owner, name)

    def counted(*args):
        found.append(events.copy())
        events.clear()
        return method(*args)

    monkeypatch.setattr(owner, name, counted)
    return found


def test_the_simulation_sees_waits_and_mixed_devices():
    events.clear()
    values = torch.ones(3).to(DEVICE)
    values.unique(), values.sum().item(), values.cpu()
    assert events == {"up": 1, "down": 1, "wait": 4}
    with pytest.raises(AssertionError, match="mixes devices"):
        values + torch.ones(3)


@pytest.mark.parametrize(
    "config",
    ["no_attention", "bahdanau", "luong_local_p", "luong_hard", "luong_aoa", "transformer", "multi30k"],
)
def test_a_training_step_waits_only_when_it_logs(tmp_path, monkeypatch, config):
    steps = between_calls(monkeypatch, Trainer, "update")
    train_on(
        "sim", tmp_path, config, {"training.max_steps": 3, "training.log_every": 2, "training.ema_decay": 0.9}
    )
    assert [step["wait"] > 0 for step in steps[1:]] == [False, True] and steps[1]["up"]


@pytest.mark.parametrize("config", ["bahdanau", "luong_local_p", "transformer"])
def test_without_dropout_it_learns_what_the_cpu_does(tmp_path, config):
    for device in ("cpu", "sim"):
        train_on(device, tmp_path / device, config, {"model.dropout": 0, "optimizer.epsilon": 1e-3})
    assert_same_weights(tmp_path / "cpu", tmp_path / "sim", tolerance=1e-5)


def test_a_run_resumes(tmp_path):
    settings = {"schedule.decay": "none", "schedule.warmup_steps": 0}
    train_on("sim", tmp_path / "whole", "multi30k", settings)
    for steps in (1, 2):
        train_on("sim", tmp_path / "parts", "multi30k", settings | {"training.max_steps": steps}, resume=True)
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")


def test_a_run_tries_its_largest_batch_and_validates(tmp_path, monkeypatch):
    monkeypatch.undo()
    trained = {"model.hidden_size": 32, "model.embedding_size": 32}  # which soon ends its sentences
    settings = {"training.max_steps": 1, "validation.enabled": True, "validation.max_sentences": 1}
    train_on("sim", tmp_path, "luong_general", trained | settings, init_from=STORED / "run")
    assert metrics(tmp_path)[-1]["valid_perplexity"] < 10


@pytest.mark.parametrize(
    "loading", [{}, {"engine": "reference"}, {"shortlist": True, "ensemble": [STORED / "export"]}], ids=str
)
def test_a_beam_step_makes_one_copy_each_way(monkeypatch, loading):
    options = {"attention": True, "verbatim": True}
    expected = Translator.load(STORED / "run", device="cpu", **loading).translate(LINES, **options)
    translator = Translator.load(STORED / "run", device="sim", **loading)
    steps = between_calls(monkeypatch, TorchStepper, "step")
    for found, wanted in zip(translator.translate(LINES, **options), expected, strict=True):
        assert (found.text, found.score) == (wanted.text, pytest.approx(wanted.score, abs=1e-4))
        torch.testing.assert_close(
            *(each.hypotheses[0].attention.weights for each in (found, wanted)), atol=1e-4, rtol=0
        )
    assert len(steps) > 3 and all(step == {"up": 1, "down": 1, "wait": 2} for step in steps[1:])


def test_sampling_and_scoring_agree_with_the_cpu():
    cpu, sim = (Translator.load(STORED / "run", device=device) for device in ("cpu", "sim"))
    texts = [[each.text for each in one.translate(LINES, sample=True, top_p=0.9)] for one in (cpu, sim)]
    pairs = list(zip(LINES, texts[0], strict=True))
    assert texts[0] == texts[1]
    assert perplexity_of(sim, pairs) == pytest.approx(perplexity_of(cpu, pairs), rel=1e-4)
