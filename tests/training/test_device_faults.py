"""What mocks and a simulated device can show of a GPU."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from unittest import mock

import pytest
import torch
from commands import nmt
from networks import tiny_network
from runs import curriculum_of, in_fork, overrides, small_corpus, train_small

import nmt as api
from nmt import NmtError, cli
from nmt.backends.devices import choose_device
from nmt.config.schema import TrainingConfig
from nmt.corpus import prepared
from nmt.corpus.prepared import PreparedCorpus
from nmt.model import Seq2Seq
from nmt.training.data.packing import Packer
from nmt.training.data.softmax import SoftmaxSampler
from nmt.training.engine import choose_engine
from nmt.training.progress import Place
from nmt.training.ranks import own_device
from nmt.training.update import Update
from nmt.training.validation import Validator


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_card_that_torch_sees_and_cannot_use_is_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", failing(RuntimeError("no kernel image is available\nmore")))
    with pytest.raises(NmtError, match=r"\(no kernel image is available\). Use device=cpu"):
        choose_device("cuda")


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory."), MemoryError()])
def test_any_command_explains_a_lack_of_memory(error, monkeypatch, capsys):
    monkeypatch.setattr(cli, "_set_up_streams", lambda: None)
    monkeypatch.setattr(cli, "app", failing(error))
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "--batch-size" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["auto", "cuda", "cuda:0"])
def test_a_rank_opens_no_card_but_its_own(monkeypatch, name):
    opened, current, ones = [], [], torch.ones

    @contextmanager
    def make_current(device):
        current.append(device)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "device", make_current)
    monkeypatch.setattr(torch, "ones", lambda size, device: opened.append(device) or ones(size))
    with (
        mock.patch.dict(os.environ, MASTER_ADDR="127.0.0.1", WORLD_SIZE="4", LOCAL_RANK="2"),
        own_device(name) as device,
    ):
        assert opened == current == [device] == [torch.device("cuda:2")]
    assert not current


@pytest.mark.parametrize(("precision", "allowed"), [("float32", False), ("auto", True)])
def test_float32_means_no_tf32_for_as_long_as_the_run_lasts(tmp_path, monkeypatch, precision, allowed):
    def flags():
        return torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32

    def report(*_):
        raise LookupError(*flags())

    before = flags()
    monkeypatch.setattr(Update, "summed_loss", report)
    with pytest.raises(LookupError) as caught:
        api.train("luong_general", data=small_corpus(), out=tmp_path, set={"training.precision": precision})
    assert caught.value.args == (allowed, allowed) and flags() == before


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads /proc")
def test_a_resampled_epoch_leaves_no_folder_where_a_mapped_file_cannot_be_deleted(tmp_path, monkeypatch):
    curriculum, data = curriculum_of(small_corpus(), TrainingConfig(subword_sampling=0.2))
    unlink = os.unlink

    def unlink_as_windows_does(path, **options):
        if str(tmp_path) in Path("/proc/self/maps").read_text():
            raise OSError("the file is being used by another process")
        unlink(path, **options)

    monkeypatch.setattr(prepared, "CAN_DELETE_MAPPED", False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "unlink", unlink_as_windows_does)
    assert len(data.epoch(0).source.sets[0].ids) > len(curriculum.offered[0].pairs.source.ids)
    assert not list(tmp_path.iterdir())


def test_a_lack_of_memory_in_validation_is_not_blamed_on_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(Validator, "validate", failing(torch.OutOfMemoryError("CUDA out of memory.")))
    with pytest.raises(NmtError, match=r"validation\.beam"):
        train_small(tmp_path)


def test_mps_trains_on_the_reference_engine_unless_asked(monkeypatch):
    monkeypatch.setattr(Seq2Seq, "device", torch.device("mps"))
    engines = [
        choose_engine(tiny_network(), TrainingConfig(engine=name)).is_fast for name in ("auto", "fast")
    ]
    assert engines == [False, True]


def test_epochs_made_ahead_are_the_same():
    corpus, config = (
        PreparedCorpus.open(small_corpus()),
        TrainingConfig(subword_sampling=0.2, batch_tokens=300),
    )
    output = tiny_network(vocabulary=len(corpus.tokenizer.target)).output
    found = []
    for curriculum, data in (curriculum_of(corpus.folder, config, ahead) for ahead in (False, True)):
        steps = list(
            islice(
                data.steps(
                    Place(), Packer(config, SoftmaxSampler(output, curriculum.target_counts, 0)), 0, 1
                ),
                16,
            )
        )
        found.append([step.micro_batches[0].batch.source.tolist() for step in steps])
    assert found[0] == found[1] and steps[-1].after.epoch > 1


def test_on_a_simulated_device():
    checks = str(Path(__file__).with_name("on_simulated_device.py"))
    code, output = in_fork(pytest.main, ["-q", "-p", "no:cacheprovider", checks])
    assert code == 0, output


def test_the_gpu_check_reports_each_part_though_one_fails(tmp_path, monkeypatch, capsys):
    """At a small size, with the CPU as its device. The tests that it would start are in this suite anyway."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    script = import_module("check_device")
    pytest_run = mock.Mock(return_value=subprocess.CompletedProcess([], 0, "9 passed\n", ""))
    monkeypatch.setattr(script, "subprocess", mock.Mock(run=pytest_run))
    monkeypatch.setattr(script, "CONFIGS", [path for path in script.CONFIGS if path.stem == "luong_local_p"])
    monkeypatch.setattr(script, "SETTINGS", overrides({}))
    monkeypatch.setattr(script, "TOKENS_A_SECOND", {100: 10**9})
    monkeypatch.setattr(script, "WARM_UP_STEPS", 0)
    monkeypatch.setattr(script, "TIMED_STEPS", 2)

    def forked(words, log):
        if words[1] == "-m":
            nmt(*words[3:])
        return mock.Mock(seconds=len(words) / 10)

    monkeypatch.setattr(script, "run", forked)
    assert not script.Checks(torch.device("cpu"), small_corpus(), tmp_path, is_h100=True).all_pass()
    report = capsys.readouterr().out
    for line in (
        "gpu tests: ok. 9 passed",
        "gradients: ok. 1 configs",
        "at 100 a batch (target 1,000,000,000)",
        "yardstick: FAILED",
        "default run: ok",
        "score: FAILED. BLEU",
        "translating: ok. 85 lines",
        "same bits: ok. 0 of",
    ):
        assert line in report, report
    assert pytest_run.call_args.kwargs["env"]["NMT_TEST_DEVICE"] == "cpu"
    assert Path(pytest_run.call_args.args[0][-1]).is_file()
