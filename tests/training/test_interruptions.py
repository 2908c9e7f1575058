"""Real processes and real signals: no run is lost, and every run can be carried on."""

import shlex
import shutil
import signal

import pytest
import torch
from commands import Forked, nmt
from runs import (
    assert_same_weights,
    finished_run,
    last_checkpoint,
    last_weights,
    metrics,
    nmt_after,
    small_arguments,
    snapshot,
    train_small,
    untimed_metrics,
    wait_for_step,
)

from nmt import Translator
from nmt.errors import NmtError
from nmt.store import RunIndex
from nmt.training.update import Update

# As when Ctrl-C ends both sides of `nmt train 2>&1 | tee log`.
LOSE_THE_READER_THEN_STOP = """
import os, signal
from nmt.training.update import Update
update = Update.__call__
def interrupted(self, work, number, *rest):
    if number == 2:
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, 2)
        os.kill(os.getpid(), signal.SIGINT)
    return update(self, work, number, *rest)
Update.__call__ = interrupted
"""
SAVED_TWICE = {"training.checkpoint_every": 6}
# Several epochs with everything that has state.
EVERYTHING = {
    "training.max_steps": None,
    "training.epochs": 10,
    "training.batch_tokens": 100,
    "training.accumulate": 2,
    "training.subword_sampling": 0.1,
    "training.ema_decay": 0.9,
    "training.checkpoint_every": 4,
    "training.log_every": 3,
    "model.word_dropout": 0.1,
    "validation.every": 16,
}


def test_a_run_stopped_in_every_way_ends_bit_for_bit_as_the_unbroken_one(tmp_path):
    train_small(tmp_path / "unbroken", EVERYTHING)
    run = tmp_path / "broken"
    command = small_arguments(run, EVERYTHING, "--resume")  # one command line, from the very start
    for step, number, code in ((3, signal.SIGINT, 130), (10, signal.SIGKILL, -9), (18, signal.SIGTERM, 143)):
        with Forked(*command) as process:
            wait_for_step(process, run, step)
            process.send_signal(number)
            assert process.wait() == code
            messages = process.stderr
        assert "Traceback" not in messages
        if number != signal.SIGKILL:
            assert shlex.split(messages.splitlines()[-1]) == ["nmt", *command]
    assert "resuming" in nmt(*command).stderr
    assert_same_weights(tmp_path / "unbroken", run)
    assert untimed_metrics(run) == untimed_metrics(tmp_path / "unbroken")
    assert RunIndex.read(run).best == RunIndex.read(tmp_path / "unbroken").best
    seconds = [line["seconds"] for line in metrics(run)]
    assert seconds == sorted(seconds)


def test_a_live_run_translates_and_refuses_a_second_trainer(tmp_path):
    endless = {"training.max_steps": 10**6, "training.checkpoint_every": 1}
    with Forked(*small_arguments(tmp_path, endless, "--set", "training.log_every=4")) as process:
        wait_for_step(process, tmp_path, 4)
        for _ in range(8):
            assert Translator.load(tmp_path).translate(["A dog sleeps."], beam=1, max_length=3)[0].text
        for options in ({"resume": True}, {"force": True}):
            with pytest.raises(NmtError, match="already using"):
                train_small(tmp_path, endless, **options)
        assert process.poll() is None


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    finished_run(tmp_path)
    before = snapshot(tmp_path / "checkpoints")
    limit = (last_checkpoint(tmp_path) / "training.pt").stat().st_size - 999
    longer = {"training.max_steps": 12}
    setup = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    code, messages = nmt_after(setup, small_arguments(tmp_path, longer, "--resume"))
    assert code == 2 and "could not write" in messages and "Traceback" not in messages
    assert snapshot(tmp_path / "checkpoints") == before
    train_small(tmp_path, longer, resume=True)
    assert [line["step"] for line in metrics(tmp_path)] == [2, 4, 6, 8, 10, 12]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    run = tmp_path_factory.mktemp("whole")
    train_small(run, SAVED_TWICE)
    return run


@pytest.mark.parametrize(
    "name", ["weights.safetensors", "training.pt", "model.json", "tokenizer/joint.model", ""]
)
def test_a_damaged_checkpoint_is_named_and_the_one_before_it_used(whole, tmp_path, caplog, name):
    run = shutil.copytree(whole, tmp_path / "damaged")
    path = last_checkpoint(run) / name
    if name:
        path.write_bytes(path.read_bytes()[:-9] + b"\x01" * 9)
    else:
        shutil.rmtree(path)
    assert Translator.load(run).translate(["A dog."], beam=1, max_length=3)[0].text
    train_small(run, SAVED_TWICE, resume=True)
    assert "step-00000008" in caplog.text
    assert_same_weights(whole, run)
    assert untimed_metrics(run) == untimed_metrics(whole)
    assert RunIndex.read(run).best == RunIndex.read(run).last[:1]


def test_a_finished_run_says_so_until_its_budget_grows(tmp_path):
    finished_run(tmp_path)
    before = snapshot(tmp_path)
    assert "Nothing left to do" in nmt(*small_arguments(tmp_path, None, "--resume")).stderr
    assert snapshot(tmp_path) == before
    train_small(tmp_path, {"training.max_steps": 12, "training.batch_tokens": 100}, resume=True)
    assert [line["step"] for line in metrics(tmp_path)] == [2, 4, 6, 8, 10, 12]


@pytest.mark.parametrize("optimizer", ["adamw", "sgd", "adadelta"])
def test_a_non_finite_step_changes_no_weight(tmp_path, monkeypatch, caplog, optimizer):
    def train_until(step):
        settings = {"optimizer.name": optimizer, "training.max_steps": step, "validation.enabled": False}
        train_small(tmp_path, settings | {"training.made_pairs": 0}, resume=True)
        return last_weights(tmp_path)

    before, forward = train_until(2), Update.summed_loss
    infinite_loss, infinite_gradient = (
        lambda loss: loss + torch.inf,
        lambda loss: loss + (loss - loss.detach()).sqrt(),
    )
    for step, spoil in ((3, infinite_loss), (4, infinite_gradient)):
        with monkeypatch.context() as patch:
            patch.setattr(Update, "summed_loss", lambda *inputs, spoil=spoil: spoil(forward(*inputs)))
            torch.testing.assert_close(train_until(step), before, rtol=0, atol=0)
        assert f"step {step}: skipped 1 update" in caplog.text
    assert not torch.equal(train_until(6)["output.bias"], before["output.bias"])


def test_several_non_finite_steps_in_a_row_stop_the_run(tmp_path, monkeypatch):
    finished_run(tmp_path)
    good, forward = snapshot(tmp_path / "checkpoints"), Update.summed_loss
    monkeypatch.setattr(Update, "summed_loss", lambda *inputs: forward(*inputs) * torch.nan)
    with pytest.raises(NmtError, match="5 steps in a row"):
        train_small(tmp_path, {"training.max_steps": 99, "training.checkpoint_every": 1}, resume=True)
    assert snapshot(tmp_path / "checkpoints") == good


def test_divergence_stops_with_advice_and_spares_the_good_weights(tmp_path):
    finished_run(tmp_path)
    good = snapshot(tmp_path / "checkpoints")
    wild = {"optimizer.learning_rate": 1e30, "training.max_steps": 99, "training.checkpoint_every": 1}
    assert "optimizer.learning_rate" in nmt(*small_arguments(tmp_path, wild, "--resume"), code=2).stderr
    assert snapshot(tmp_path / "checkpoints") == good


def test_a_stop_is_saved_though_nobody_reads_the_log_any_more(tmp_path):
    endless = {"training.max_steps": 10**6, "training.log_every": 1}
    nmt_after(LOSE_THE_READER_THEN_STOP, small_arguments(tmp_path, endless))
    assert metrics(tmp_path)[-1]["step"] == 3
    assert int(last_checkpoint(tmp_path).name.removeprefix("step-")) == metrics(tmp_path)[-1]["step"]
