"""Run by test_device_faults.py, in a process of their own."""

import logging

import pytest
import torch
from runs import STORED, assert_same_weights, metrics, overrides, small_corpus
from simulated_device import DEVICE, events, simulated
from stand_in_graphs import Graph, stand_in_graphs

from nmt import NmtError, Translator
from nmt.backends.pytorch import TorchStepper
from nmt.config import load_config
from nmt.config.loading import automatic_keys
from nmt.model.attention import Dot
from nmt.store import load_model
from nmt.training import replay
from nmt.training.job import Job
from nmt.training.run import train
from nmt.training.update import Update
from nmt.translation.scoring import perplexity_of

# Each operation on this device is slow, so sentences are short and models shallow.
LINES = sorted((STORED / "run/test.src").read_text("utf-8").splitlines(), key=len)[:3]


@pytest.fixture(autouse=True)
def device(monkeypatch, caplog):
    monkeypatch.setattr(Update, "rehearse", lambda *_: None)  # it takes as long as several steps
    caplog.set_level(logging.INFO, "nmt")
    with simulated(), stand_in_graphs():
        yield


def train_on(device, out, config, settings, **options):
    small = {
        "training.max_steps": 2,
        "training.batch_tokens": 30,
        "training.max_length": 7,
        "model.layers": 1,
    }
    sets = overrides(small | {"validation.enabled": False, "training.made_pairs": 0} | settings)
    options["automatic"] = automatic_keys(config, sets)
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
    steps = between_calls(monkeypatch, Update, "__call__")
    train_on(
        "sim", tmp_path, config, {"training.max_steps": 3, "training.log_every": 2, "training.ema_decay": 0.9}
    )
    assert [step["wait"] > 0 for step in steps[1:]] == [False, True] and steps[1]["up"] and Graph.replays


@pytest.mark.parametrize("config", ["bahdanau", "luong_local_p", "transformer"])
def test_without_dropout_it_learns_what_the_cpu_does(tmp_path, config):
    settings = {
        "model.dropout": 0,
        "optimizer.epsilon": 1e-3,
        "training.sampled_softmax": 0,
        "training.max_steps": 4,
    }
    for device in ("cpu", "sim"):
        train_on(device, tmp_path / device, config, settings)
    assert_same_weights(tmp_path / "cpu", tmp_path / "sim", tolerance=1e-5)


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_replayed_uncaptured_and_killed_runs_end_with_the_same_bits(tmp_path, monkeypatch, precision):
    settings = {
        "training.max_steps": 9,
        "training.checkpoint_every": 4,
        "training.ema_decay": 0.9,
        "training.precision": precision,
    }
    before = torch.get_rng_state()
    train_on("sim", tmp_path / "replayed", "multi30k", settings)
    assert Graph.replays > 12 and torch.equal(torch.get_rng_state(), before)

    def killed(self, work, step, *rest, update=Update.__call__):
        update(self, work, step, *rest)
        if step == 5:
            raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Update, "__call__", killed)
        train_on("sim", tmp_path / "killed", "multi30k", settings)
    train_on("sim", tmp_path / "killed", "multi30k", settings, resume=True)

    monkeypatch.setattr(replay, "MOST_GRAPHS", 0)
    Graph.replays = 0
    train_on("sim", tmp_path / "uncaptured", "multi30k", settings)
    assert Graph.replays == 8  # the descent's alone
    for other in ("killed", "uncaptured"):
        assert_same_weights(tmp_path / "replayed", tmp_path / other)


def test_a_score_that_waits_trains_on_without_graphs(tmp_path, monkeypatch, caplog):
    for name, one in (("waits", lambda tensor: tensor.new_ones(()).item()), ("does not", lambda _: 1.0)):
        monkeypatch.setattr(
            Dot, "forward", lambda _, query, keys, padding, one=one: 2 * one(keys) * query @ keys.mT
        )
        train_on("sim", tmp_path / name, "luong_dot", {"training.max_steps": 3})
        assert bool(Graph.replays) == (name == "does not")
    assert caplog.text.count("no graphs, because the model waits") == 1
    assert_same_weights(tmp_path / "waits", tmp_path / "does not")


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({"training.teacher_forcing": 0.5}, "no graphs, because scheduled sampling"),
        ({"training.engine": "reference"}, "no graphs, because the plain model's"),
        ({"optimizer.name": "adadelta"}, "no graph for the descent"),
        ({"optimizer.name": "sgd", "optimizer.momentum": 0.9}, "no graph for the descent"),
    ],
)
def test_what_cannot_be_captured_runs_as_it_stands_and_says_why(tmp_path, caplog, settings, line):
    train_on("sim", tmp_path, "luong_general", settings | {"training.max_steps": 3})
    assert caplog.text.count("no graph") == caplog.text.count(line) == 1
    assert bool(Graph.replays) == ("descent" in line) and metrics(tmp_path)[-1]["loss"] > 0


def test_a_run_keeps_its_batch_and_rate_on_another_device(tmp_path, monkeypatch):
    monkeypatch.setattr("nmt.config.automatic.FEWEST_UPDATES", 1)
    settings = {"training.batch_tokens": None, "training.max_steps": 1}
    for first, then, chosen in (("sim", "cpu", (4096, 0.004)), ("cpu", "sim", (1024, 0.002))):
        train_on(first, tmp_path / first, "luong_general", settings)
        train_on(then, tmp_path / first, "luong_general", settings | {"training.max_steps": 2}, resume=True)
        model = load_model(tmp_path / first)
        assert (model.step, model.config.training.batch_tokens, model.config.optimizer.learning_rate) == (
            2,
            *chosen,
        )


def test_a_lack_of_memory_in_a_capture_shows_before_the_first_step(tmp_path, monkeypatch):
    def begin(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.undo()
    monkeypatch.setattr(Graph, "capture_begin", begin)
    with pytest.raises(NmtError, match=r"Lower training\.batch_tokens"):
        train_on("sim", tmp_path / "run", "luong_general", {})
    assert not (tmp_path / "run").exists()


def test_a_run_tries_its_largest_batch_and_validates(tmp_path, monkeypatch):
    monkeypatch.undo()
    trained = {"model.hidden_size": 32, "model.embedding_size": 32}  # which soon ends its sentences
    settings = {"training.max_steps": 1, "validation.enabled": True, "validation.max_sentences": 1}
    train_on("sim", tmp_path, "luong_general", trained | settings, init_from=STORED / "run")
    assert metrics(tmp_path)[-1]["valid_perplexity"] < 10


@pytest.mark.parametrize(
    "loading", [{}, {"engine": "reference"}, {"shortlist": True, "ensemble": [STORED / "export"]}], ids=str
)
@pytest.mark.parametrize("is_guided", [False, True])
def test_a_beam_step_makes_one_copy_each_way(monkeypatch, loading, is_guided):
    options = {"attention": True, "verbatim": True}
    if is_guided:
        options = {"attention": True, "memory": {LINES[0].partition(" ")[2]: "Der Hund läuft."}}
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
