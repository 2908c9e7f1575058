"""Giving way to other programs. Its speed is in the benchmarks."""

import os
import re
import sys
from types import SimpleNamespace

import loky
import pytest
import torch
from runs import assert_same_weights, nmt_after, small_arguments

from nmt.backends import busy
from nmt.commands.process import Process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

# The load comes and goes many times, and the idle team with it.
FLICKERING = """
import itertools, os, time
from nmt.backends import busy
answers = itertools.cycle([True, True, False, False])
def is_busy(threads):
    time.sleep(0.01)
    os.write(1, b"[%d threads]" % len(os.listdir("/proc/self/task")))
    return next(answers)
busy._is_busy = is_busy
"""


def test_the_load_changes_no_weight(tmp_path):
    settings = {"model.hidden_size": 128, "training.batch_tokens": 1000, "training.max_steps": 3}
    for name, setup in (("steady", ""), ("flickering", FLICKERING)):
        words = small_arguments(tmp_path / name, settings | {"validation.enabled": False}, "--threads", "2")
        code, output = nmt_after(setup, words)
        assert code == 0, output
    assert_same_weights(tmp_path / "steady", tmp_path / "flickering")
    threads = [int(count) for count in re.findall(r"\[(\d+) threads", output)]
    assert (
        os.cpu_count() < max(threads) - min(threads) < 3 * os.cpu_count() + 8
    )  # it came, and did not pile up


@pytest.mark.parametrize(
    ("idle", "waiting", "own", "is_busy"),
    [
        (1, 0, 0, False),
        (0, 1, 0, False),
        (0, 0, 2, False),
        (0.5, 0, 1, False),
        (0, 0, 1, True),
        (0.5, 0, 0, True),
    ],
)
def test_two_threads_are_crowded_when_other_programs_take_a_core(
    monkeypatch, tmp_path, idle, waiting, own, is_busy
):
    """Each second, our two cores are `idle`, `waiting` for a disk or at our `own` work. A third, not ours, is idle."""
    stat, now = tmp_path / "stat", 0

    def sleep(seconds):
        nonlocal now
        now += seconds
        ticks = now * os.sysconf("SC_CLK_TCK")
        ours = f"{ticks * (1 - idle - waiting):.0f} 0 0 {ticks * idle:.0f} {ticks * waiting:.0f} 0 0"
        free = f"0 0 0 {ticks:.0f} 0 0 0"
        stat.write_text(f"cpu {free}\ncpu0 {ours}\ncpu1 {ours}\ncpu2 {free}\nctxt 7\n")

    sleep(100)
    clock = SimpleNamespace(sleep=sleep, perf_counter=lambda: now, process_time=lambda: now * own)
    monkeypatch.setattr(busy, "time", clock)
    monkeypatch.setattr(busy, "Path", {"/proc/stat": stat}.get)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    assert busy._is_busy(2) == is_busy


def test_the_default_threads_keep_within_a_containers_quota(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(loky, "cpu_count", lambda: 3)
    assert Process().default_threads == 3
