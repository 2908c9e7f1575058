"""What mocks and a simulated device can show of a GPU."""

import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
import torch
from networks import tiny_network
from runs import CORPUS, train_here

from nmt import NmtError, cli
from nmt.backends.devices import choose_device
from nmt.config import load_config
from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.model import Seq2Seq
from nmt.training.data import Place, SoftmaxSampler, TrainingData
from nmt.training.recorder import Validator
from nmt.training.trainer import Criterion


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_card_that_torch_sees_and_cannot_use_is_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", failing(RuntimeError("no kernel image is available\nmore")))
    with pytest.raises(NmtError, match=r"\(no kernel image is available\). Use --device cpu"):
        choose_device("cuda")


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory."), MemoryError()])
def test_any_command_explains_a_lack_of_memory(error, monkeypatch, capsys):
    monkeypatch.setattr(cli, "_set_up_streams", lambda: None)
    monkeypatch.setattr(cli, "app", failing(error))
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "--batch-size" in capsys.readouterr().err


@pytest.mark.parametrize("recipe", ["multi30k", "tatoeba_zh_en"])
def test_a_recipe_in_minutes_also_ends_by_epochs(recipe):
    training = load_config(recipe).training
    assert training.max_minutes and training.epochs


def test_a_lack_of_memory_in_validation_is_not_blamed_on_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(Validator, "validate", failing(torch.OutOfMemoryError("CUDA out of memory.")))
    with pytest.raises(NmtError, match=r"validation\.beam"):
        train_here(tmp_path)


def test_mps_trains_on_the_reference_engine_unless_asked(monkeypatch):
    monkeypatch.setattr(Seq2Seq, "device", torch.device("mps"))
    engines = [Criterion(tiny_network(), TrainingConfig(engine=name)).is_fast for name in ("auto", "fast")]
    assert engines == [False, True]


def test_epochs_made_ahead_are_the_same():
    corpus, config = PreparedCorpus.open(CORPUS), TrainingConfig(subword_sampling=0.2, batch_tokens=10**4)
    output = tiny_network(vocabulary=len(corpus.tokenizer.target)).output
    found = []
    for data in (TrainingData(corpus, config, ahead) for ahead in (False, True)):
        steps = list(islice(data.steps(Place(), SoftmaxSampler(output, data.piece_counts, 0), 0, 1), 16))
        found.append([step.micro_batches[0].batch.source.tolist() for step in steps])
    assert found[0] == found[1] and steps[-1].after.epoch > 1


@pytest.mark.parametrize("part", ["training_step", "not training_step"])
def test_on_a_simulated_device(part):
    checks = Path(__file__).with_name("on_simulated_device.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks, "-k", part]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_gpu_check_passes_with_the_cpu_as_its_device():
    script = Path(__file__).parents[2] / "scripts/check_device.py"
    done = subprocess.run([sys.executable, script, "cpu"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count(": ok.")) == (0, 4), done.stdout
