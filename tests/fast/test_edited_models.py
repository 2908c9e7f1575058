"""A student's edit to the plain model is what runs, with every default."""

import logging

import pytest
import torch
from networks import COMBINATIONS, name_of, one_cell_each, tiny_network
from runs import STORED, metrics, train_small

from nmt import NmtError, Translator
from nmt.backends.pytorch import _is_proven
from nmt.config.schema import TrainingConfig
from nmt.fast import loss as fast
from nmt.model import loss as plain
from nmt.model.attention import Dot, Window
from nmt.model.decoders import LuongDecoder
from nmt.model.output import OutputLayer
from nmt.training.engine import choose_engine

BRIEF = {"training.max_steps": 2, "training.made_pairs": 0, "validation.enabled": False}
EDITS = {
    "score": (Dot, "forward", lambda self, query, keys, padding: 1.01 * query @ keys.mT),
    "read-out": (LuongDecoder, "read_out", lambda self, s, c: self.W_c(torch.cat([c, s], dim=-1)).relu()),
    "output": (OutputLayer, "logits", lambda *given, logits=OutputLayer.logits: logits(*given) / 2),
}


@pytest.mark.parametrize("edit", EDITS)
def test_training_and_translating_follow_an_edit(edit, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "nmt")
    monkeypatch.setattr(*EDITS[edit])
    for engine in ("auto", "reference"):
        train_small(tmp_path / engine, BRIEF | {"training.engine": engine})
    assert metrics(tmp_path / "auto")[-1]["loss"] == metrics(tmp_path / "reference")[-1]["loss"]
    assert "engine: reference, because the plain model has been changed" in caplog.text

    usual, reference = (Translator.load(STORED / "run", engine=engine) for engine in ("fast", "reference"))
    assert usual.translate(["The dog sleeps."]) == reference.translate(["The dog sleeps."])
    assert caplog.text.count("Translating with the reference engine") == 1


@pytest.mark.parametrize("score", ["dot", "concat"])
def test_an_edited_window_is_noticed_though_only_long_sources_bypass_it(monkeypatch, stored_model, score):
    monkeypatch.setattr(Window, "softmax_around", lambda self, centre, scores: scores.softmax(dim=2))
    network = tiny_network("luong", score, "local_p")
    assert not choose_engine(network, TrainingConfig()).is_fast
    assert not _is_proven(network.config, stored_model.tokenizer)


def test_an_edit_to_the_gradient_alone_is_noticed(monkeypatch):
    monkeypatch.setattr(Dot, "forward", lambda self, query, keys, padding: query.detach() @ keys.mT)
    assert not choose_engine(tiny_network(), TrainingConfig()).is_fast
    with pytest.raises(NmtError, match="has been changed"):
        choose_engine(tiny_network(), TrainingConfig(engine="fast"))


def test_a_gpu_pads_for_an_edited_score_and_not_for_an_edited_loss(monkeypatch):
    monkeypatch.setattr("nmt.training.engine.is_card", lambda _: True)
    monkeypatch.setattr(*EDITS["score"])
    assert choose_engine(tiny_network(), TrainingConfig())[:2] == (False, True)
    monkeypatch.setattr(plain, "summed_loss", lambda *given, loss=plain.summed_loss: 2 * loss(*given))
    assert choose_engine(tiny_network(), TrainingConfig())[:2] == (False, False)


@pytest.mark.parametrize("combination", one_cell_each(COMBINATIONS), ids=name_of)
def test_every_unedited_design_passes_and_no_random_stream_moves(combination, stored_model):
    network, before = tiny_network(*combination, word_dropout=0.1), torch.get_rng_state()
    with torch.inference_mode():
        assert choose_engine(network, TrainingConfig()).is_fast == (not fast.unsupported(network))
        assert _is_proven(network.config, stored_model.tokenizer)
    assert torch.equal(torch.get_rng_state(), before)
