"""Real processes and real signals: no run is lost, and every run can be carried on."""

import resource
import shlex
import shutil
import signal

import pytest
import torch
from commands import nmt
from runs import (
    arguments,
    assert_same_weights,
    last_checkpoint,
    last_weights,
    launch,
    metrics,
    snapshot,
    train_here,
    untimed_metrics,
    wait_for_step,
)

from nmt import Translator
from nmt.errors import NmtError
from nmt.store import RunIndex
from nmt.training.trainer import Criterion

# Three epochs with everything that has state.
EVERYTHING = {
    "training.max_steps": None,
    "training.epochs": 3,
    "training.batch_tokens": 1000,
    "training.accumulate": 2,
    "training.subword_sampling": 0.1,
    "training.ema_decay": 0.9,
    "training.checkpoint_every": 4,
    "training.log_every": 3,
    "model.word_dropout": 0.1,
    "validation.every": 20,
}


def test_a_run_stopped_in_every_way_ends_bit_for_bit_as_the_unbroken_one(tmp_path):
    train_here(tmp_path / "unbroken", EVERYTHING)
    run = tmp_path / "broken"
    command = arguments(run, EVERYTHING, "--resume")  # one command line, from the very start
    for step, number, code in ((3, signal.SIGINT, 130), (21, signal.SIGKILL, -9), (36, signal.SIGTERM, 143)):
        process = launch(*command)
        wait_for_step(process, run, step)
        process.send_signal(number)
        messages = process.communicate()[1]
        assert process.returncode == code and "Traceback" not in messages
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
    process = launch(*arguments(tmp_path, endless, "--set", "training.log_every=4"))
    try:
        wait_for_step(process, tmp_path, 4)
        for _ in range(15):
            assert Translator.load(tmp_path).translate(["A dog sleeps."], beam=1)[0].text
        for options in ({"resume": True}, {"force": True}):
            with pytest.raises(NmtError, match="already using"):
                train_here(tmp_path, endless, **options)
        assert process.poll() is None
    finally:
        process.kill()
        process.communicate()


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    train_here(tmp_path)
    before, limit = (
        snapshot(tmp_path / "checkpoints"),
        (last_checkpoint(tmp_path) / "training.pt").stat().st_size - 999,
    )
    longer = {"training.max_steps": 12}
    process = launch(
        *arguments(tmp_path, longer, "--resume"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    messages = process.communicate()[1]
    assert process.returncode == 2 and "could not write" in messages and "Traceback" not in messages
    assert snapshot(tmp_path / "checkpoints") == before
    train_here(tmp_path, longer, resume=True)
    assert [line["step"] for line in metrics(tmp_path)] == [2, 4, 6, 8, 10, 12]


@pytest.mark.parametrize(
    "name", ["weights.safetensors", "training.pt", "model.json", "tokenizer/joint.model", ""]
)
def test_a_damaged_checkpoint_is_named_and_the_one_before_it_used(tmp_path, caplog, name):
    settings = {"training.checkpoint_every": 4}
    train_here(tmp_path / "whole", settings)
    run = shutil.copytree(tmp_path / "whole", tmp_path / "damaged")
    path = last_checkpoint(run) / name
    if name:
        path.write_bytes(path.read_bytes()[:-9] + b"\x01" * 9)
    else:
        shutil.rmtree(path)
    assert Translator.load(run).translate(["A dog."])[0].text
    train_here(run, settings, resume=True)
    assert "step-00000008" in caplog.text
    assert_same_weights(tmp_path / "whole", run)
    assert untimed_metrics(run) == untimed_metrics(tmp_path / "whole")
    assert RunIndex.read(run).best == RunIndex.read(run).last[:1]


def test_a_finished_run_says_so_until_its_budget_grows(tmp_path):
    train_here(tmp_path)
    before = snapshot(tmp_path)
    assert "Nothing left to do" in nmt(*arguments(tmp_path, None, "--resume")).stderr
    assert snapshot(tmp_path) == before
    train_here(tmp_path, {"training.max_steps": 12, "training.batch_tokens": 100}, resume=True)
    assert [line["step"] for line in metrics(tmp_path)] == [2, 4, 6, 8, 10, 12]


@pytest.mark.parametrize("optimizer", ["adamw", "sgd", "adadelta"])
@pytest.mark.parametrize(
    "spoil",
    [lambda loss: loss + torch.inf, lambda loss: loss + (loss - loss.detach()).sqrt()],
    ids=["loss", "gradient"],
)
def test_a_non_finite_step_changes_no_weight(tmp_path, monkeypatch, caplog, optimizer, spoil):
    train_here(tmp_path, {"optimizer.name": optimizer})
    before, forward = last_weights(tmp_path), Criterion.forward
    with monkeypatch.context() as patch:
        patch.setattr(Criterion, "forward", lambda *inputs: spoil(forward(*inputs)))
        train_here(tmp_path, {"optimizer.name": optimizer, "training.max_steps": 10}, resume=True)
    assert "not finite" in caplog.text
    torch.testing.assert_close(last_weights(tmp_path), before, rtol=0, atol=0)
    train_here(tmp_path, {"optimizer.name": optimizer, "training.max_steps": 12}, resume=True)
    assert not torch.equal(last_weights(tmp_path)["output.bias"], before["output.bias"])


def test_several_non_finite_steps_in_a_row_stop_the_run(tmp_path, monkeypatch):
    train_here(tmp_path)
    good, forward = snapshot(tmp_path / "checkpoints"), Criterion.forward
    monkeypatch.setattr(Criterion, "forward", lambda *inputs: forward(*inputs) * torch.nan)
    with pytest.raises(NmtError, match="5 steps in a row"):
        train_here(tmp_path, {"training.max_steps": 99, "training.checkpoint_every": 1}, resume=True)
    assert snapshot(tmp_path / "checkpoints") == good


def test_divergence_stops_with_advice_and_spares_the_good_weights(tmp_path):
    train_here(tmp_path)
    good = snapshot(tmp_path / "checkpoints")
    wild = {"optimizer.learning_rate": 1e30, "training.max_steps": 99, "training.checkpoint_every": 1}
    assert "optimizer.learning_rate" in nmt(*arguments(tmp_path, wild, "--resume"), code=2).stderr
    assert snapshot(tmp_path / "checkpoints") == good


def test_a_stop_is_saved_though_nobody_reads_the_log_any_more(tmp_path):
    process = launch(*arguments(tmp_path, {"training.max_steps": 10**6, "training.log_every": 1}))
    wait_for_step(process, tmp_path, 2)
    process.stderr.close()
    process.send_signal(signal.SIGINT)
    process.wait(timeout=60)
    assert int(last_checkpoint(tmp_path).name.removeprefix("step-")) == metrics(tmp_path)[-1]["step"]
