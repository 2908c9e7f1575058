"""Giving way to other programs. Its speed is in the benchmarks."""

import os
import re
import sys
from types import SimpleNamespace

import loky
import pytest
import torch
from runs import assert_same_weights, nmt_after, small_arguments

from nmt.backends import busy, devices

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


@pytest.mark.parametrize(("free", "is_busy"), [(1.0, True), (1.33, True), (1.9, False), (7, False)])
def test_two_threads_are_crowded_by_less_than_two_free_cores(monkeypatch, free, is_busy):
    assert 0 < busy._available_seconds() <= busy._available_seconds()
    monkeypatch.setattr(busy, "time", SimpleNamespace(sleep=float, perf_counter=iter([5, 6]).__next__))
    monkeypatch.setattr(busy, "_available_seconds", iter([100, 100 + free]).__next__)
    assert busy._is_busy(2) == is_busy


def test_the_default_threads_keep_within_a_containers_quota(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(loky, "cpu_count", lambda: 3)
    assert devices.default_threads.__wrapped__() == 3
