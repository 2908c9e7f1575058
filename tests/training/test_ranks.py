"""Two real gloo processes on loopback."""

import os
import signal
import socket
import sys

from runs import arguments, assert_same_weights, launch, metrics, train_here, wait_for_step

TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--nproc-per-node",
    "2",
    "--master-addr",
    "127.0.0.1",
]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def launch_ranks(*commands):
    """As on separate machines: no launcher stands by to end the others."""
    shared = (
        os.environ | LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    )
    return [launch(*command, env=shared | {"RANK": str(rank)}) for rank, command in enumerate(commands)]


def test_two_ranks_stopped_and_resumed_equal_one_process_with_the_same_global_batch(tmp_path):
    settings = {
        "training.max_steps": None,
        "training.epochs": 4,
        "training.batch_sentences": 118,
        "training.batch_tokens": None,
        "validation.every": 10,
    }
    train_here(
        tmp_path / "one", settings | {"training.accumulate": 2}
    )  # 17 batches: one rank is idle at each epoch's end

    run, elsewhere = tmp_path / "two", tmp_path / "unused"
    ranks = launch_ranks(arguments(run, settings), arguments(elsewhere, settings))
    wait_for_step(ranks[0], run, 4)
    ranks[1].send_signal(signal.SIGTERM)
    assert [rank.communicate() and rank.returncode for rank in ranks] == [143, 143]
    assert not elsewhere.exists()

    command = [*TORCHRUN, "--master-port", free_port(), "-m", "nmt"]
    process = launch(*arguments(run, settings, "--resume"), command=command, env=os.environ | LOOPBACK)
    messages = process.communicate()[1]
    assert process.returncode == 0 and messages.count("engine: fast") == 1, messages
    assert_same_weights(tmp_path / "one", run)
    assert [line["step"] for line in metrics(run)] == [line["step"] for line in metrics(tmp_path / "one")]


def test_one_ranks_death_ends_the_other_with_an_error(tmp_path):
    command = arguments(tmp_path, {"training.max_steps": 10**6, "model.attention.score": "none"})
    leader, other = launch_ranks(command, command)
    wait_for_step(leader, tmp_path, 4)
    other.kill()
    other.communicate()
    messages = leader.communicate(timeout=60)[1]
    assert leader.returncode == 2 and "another rank" in messages and "Traceback" not in messages


def test_ranks_with_different_configs_refuse_to_start(tmp_path):
    ranks = launch_ranks(arguments(tmp_path), arguments(tmp_path, {"training.seed": 2}))
    messages = [rank.communicate(timeout=60)[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [2, 2] and "training.seed" in messages[1]
