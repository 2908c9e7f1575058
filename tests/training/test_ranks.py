"""Two real gloo processes on loopback."""

import os
import signal
import socket
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import pytest
import torch.distributed.run
from commands import Forked
from corpora import prepare, write_words
from runs import (
    arguments,
    assert_same_weights,
    in_fork,
    metrics,
    small_arguments,
    train_here,
    train_small,
    wait_for_step,
)

import nmt

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def environment_of_two():
    return LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}


@contextmanager
def two_ranks(*commands):
    """As on separate machines: no launcher stands by to end the others."""
    shared, ranks = environment_of_two(), []
    with ExitStack() as stack:
        for rank, command in enumerate(commands):
            with mock.patch.dict(os.environ, shared, RANK=str(rank)):
                ranks.append(stack.enter_context(Forked(*command)))
        yield ranks


def torchrun(words):
    """It forks its workers, which then need not import torch."""
    options = ["--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", free_port()]
    program = ["--start-method", "fork", "--run-path", str(Path(nmt.__file__).with_name("__main__.py"))]
    with mock.patch.dict(os.environ, LOOPBACK):
        return in_fork(torch.distributed.run.main, [*options, *program, *words])


def test_two_ranks_stopped_and_resumed_equal_one_process_with_the_same_global_batch(tmp_path):
    settings = {
        "training.max_steps": None,
        "training.epochs": 8,
        "training.batch_sentences": 17,  # five batches, so one rank is idle at each epoch's end
        "training.batch_tokens": None,
        "training.made_pairs": 0,
        "validation.every": 14,
    }
    train_small(tmp_path / "one", settings | {"training.accumulate": 2})

    run, elsewhere = tmp_path / "two", tmp_path / "unused"
    with two_ranks(small_arguments(run, settings), small_arguments(elsewhere, settings)) as ranks:
        wait_for_step(ranks[0], run, 2)
        ranks[1].send_signal(signal.SIGTERM)
        assert [rank.wait() for rank in ranks] == [143, 143]
    assert not elsewhere.exists()

    code, messages = torchrun(small_arguments(run, settings, "--resume"))
    assert code == 0 and messages.count("engine: fast") == 1, messages
    assert_same_weights(tmp_path / "one", run)
    assert [line["step"] for line in metrics(run)] == [line["step"] for line in metrics(tmp_path / "one")]


def test_two_ranks_back_translate_as_one_process_does(tmp_path):
    corpus = write_words(tmp_path / "c", "en ru", range(100))
    data = prepare(
        corpus, out=tmp_path / "data", tgt="ru", both_directions=True, mono=[f"{corpus}.ru"]
    ).folder
    settings = {"training.made_pairs": 0, "training.back_translation_rounds": 2}
    train_here(tmp_path / "one", settings | {"training.accumulate": 2}, data=data)
    code, messages = torchrun(arguments(tmp_path / "two", settings, data=data))
    assert code == 0 and messages.count("en-ru: back-translated") == 2, messages
    assert_same_weights(tmp_path / "one", tmp_path / "two")


def test_one_ranks_death_ends_the_other_with_its_cause(tmp_path):
    command = small_arguments(tmp_path, {"training.max_steps": 10**6, "model.attention.score": "none"})
    with two_ranks(command, command) as (leader, other):
        wait_for_step(leader, tmp_path, 4)
        other.send_signal(signal.SIGKILL)
        assert leader.wait(60) == 2 and "Traceback" not in leader.stderr
        assert "another rank" in leader.stderr and "by peer" in leader.stderr


def test_ranks_with_different_configs_refuse_to_start(tmp_path):
    with two_ranks(small_arguments(tmp_path), small_arguments(tmp_path, {"training.seed": 2})) as ranks:
        assert [rank.wait(60) for rank in ranks] == [2, 2] and "training.seed" in ranks[1].stderr


def test_a_wrong_interface_is_explained(tmp_path):
    failure = RuntimeError("Unable to find address for: eth9")
    with (
        mock.patch.dict(os.environ, environment_of_two(), RANK="0"),
        mock.patch("torch.distributed.init_process_group", side_effect=failure),
        pytest.raises(nmt.NmtError, match=r"address for: eth9.*GLOO_SOCKET_IFNAME"),
    ):
        train_small(tmp_path)
