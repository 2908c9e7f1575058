"""What a mock can show of a GPU's failures."""

import pytest
import torch

from nmt import NmtError, cli
from nmt.backends.devices import choose_device
from nmt.config import load_config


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
