"""What a run does and writes, and what it refuses."""

import logging
import shutil
from pathlib import Path

import pytest
import sacrebleu
import torch
from commands import nmt
from runs import (
    CORPUS,
    STORED,
    assert_same_weights,
    last_checkpoint,
    last_weights,
    metrics,
    snapshot,
    train_here,
)

from nmt import Translator
from nmt.backends.weights import network_of, weights_of
from nmt.config import load_config
from nmt.corpus.options import PrepareOptions
from nmt.corpus.pipeline import prepare_corpus
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.seq2seq import Batch
from nmt.store import RunIndex, load_model
from nmt.training.recorder import Validated, Validator
from nmt.training.trainer import Criterion

NINE = ["no_attention", "bahdanau"] + [
    f"luong_{n}" for n in ("dot", "general", "concat", "location", "local_m", "local_p", "hard")
]
AS_STORED = {"model.hidden_size": 32, "model.embedding_size": 32}


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "nmt")
    return caplog


@pytest.mark.parametrize("config", NINE)
def test_each_shipped_config_learns_with_the_fast_engine(tmp_path, config, log):
    train_here(tmp_path, {"training.max_steps": 16, "optimizer.learning_rate": 0.02}, config)
    lines = metrics(tmp_path)
    assert "engine: fast" in log.text
    assert [line["step"] for line in lines] == list(range(2, 17, 2))
    assert lines[-1]["loss"] < lines[0]["loss"] and lines[0]["target_tokens_per_second"] > 0
    model, valid = load_model(tmp_path), PreparedCorpus.open(CORPUS).text("valid")
    pairs = [valid[index] for index in (0, 10, 19, 29)]  # evenly spaced
    batch = Batch.of(*(model.tokenizer.source.encode_batch(side) for side in zip(*pairs, strict=True)))
    loss = -network_of(model).log_probs(batch).sum() / batch.target.count_nonzero()
    assert lines[-1]["valid_perplexity"] == pytest.approx(loss.exp().item(), rel=1e-4)
    texts = [each.text for each in Translator.load(tmp_path).translate([pair[0] for pair in pairs], beam=1)]
    assert lines[-1]["valid_bleu"] == pytest.approx(
        sacrebleu.corpus_bleu(texts, [[pair[1] for pair in pairs]]).score
    )
    assert load_config(str(tmp_path / "config.yaml")) == load_model(tmp_path).config


@pytest.mark.parametrize("config", ["bahdanau_paper", "luong_paper"])
def test_the_papers_recipes_train(tmp_path, config):
    small = {"model.encoder.hidden_size": 8, "model.attention.size": 8, "training.batch_tokens": None}
    train_here(tmp_path, small | {"training.batch_sentences": 16, "training.sampled_softmax": 0}, config)
    assert metrics(tmp_path)[-1]["valid_perplexity"] < len(load_model(tmp_path).tokenizer.target)


def test_both_engines_train_the_same_weights(tmp_path):
    for engine in ("fast", "reference"):
        train_here(
            tmp_path / engine,
            {"training.engine": engine, "optimizer.name": "sgd", "optimizer.learning_rate": 0.5},
        )
    assert_same_weights(tmp_path / "fast", tmp_path / "reference", 1e-5)


def test_scheduled_sampling_falls_back_and_says_why(tmp_path, log):
    train_here(tmp_path / "auto", {"training.teacher_forcing_final": 0.5})
    assert "engine: reference, because scheduled sampling" in log.text
    with pytest.raises(NmtError, match=r"training\.engine"):
        train_here(tmp_path / "fast", {"training.teacher_forcing": 0.5, "training.engine": "fast"})
    assert not (tmp_path / "fast").exists()


@pytest.mark.parametrize("name", ["sgd", "adadelta"])
def test_gradients_are_clipped(tmp_path, name):
    settings = {
        "training.max_steps": 1,
        "schedule.warmup_steps": 0,
        "optimizer.name": name,
        "optimizer.weight_decay": 0,
        "optimizer.embedding_rate_factor": 1,
        "optimizer.attention_rate_factor": 1,
    }
    for rate in (1, 2):
        train_here(
            tmp_path / str(rate), settings | {"optimizer.learning_rate": rate, "optimizer.clip_norm": 1e-3}
        )
    one, two = (last_weights(tmp_path / rate) for rate in "12")
    moved = torch.cat([(one[key] - two[key]).flatten() for key in one if one[key].is_floating_point()])
    assert moved.norm().item() == pytest.approx(1e-3, rel=0.03)


@pytest.mark.parametrize(
    ("settings", "warned"),
    [
        ({}, False),
        ({"optimizer.name": "sgd"}, True),
        ({"optimizer.name": "adam", "optimizer.weight_decay": 1e-5}, False),
    ],
)
def test_adamws_decay_under_another_optimiser_is_warned_of(tmp_path, log, settings, warned):
    train_here(tmp_path, settings | {"training.max_steps": 1, "validation.enabled": False})
    assert ("is an L2 penalty" in log.text) == warned


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_stays_near_float32(tmp_path, precision):
    for name in ("float32", precision):
        train_here(tmp_path / name, {"training.precision": name})
    exact, mixed = (metrics(tmp_path / name)[-1]["loss"] for name in ("float32", precision))
    assert mixed != exact and mixed == pytest.approx(exact, rel=0.02)


def test_budgets_in_epochs_and_minutes(tmp_path):
    train_here(
        tmp_path / "epochs", {"training.max_steps": None, "training.epochs": 2, "training.batch_tokens": 9000}
    )
    assert metrics(tmp_path / "epochs")[-1]["epoch"] == 2
    train_here(tmp_path / "minutes", {"training.max_steps": None, "training.max_minutes": 0.002})
    assert metrics(tmp_path / "minutes")[-1]["seconds"] >= 0.12


def test_early_stopping_keeps_the_best_beside_the_last_and_remembers_its_patience(tmp_path, monkeypatch, log):
    def scripted(self, model):
        bleu = 9.0 if model.facts.step == 4 else 1.0
        return Validated({"valid_bleu": bleu, "valid_perplexity": 2.0}, {}, (bleu, -2.0))

    monkeypatch.setattr(Validator, "validate", scripted)
    settings = {"validation.every": 2, "validation.patience": 4, "training.keep_best": 1}
    train_here(tmp_path, settings)
    train_here(tmp_path, settings | {"training.max_steps": 100}, resume=True)
    assert RunIndex.read(tmp_path) == RunIndex(["step-00000004"], ["step-00000012", "step-00000010"])
    assert len(list((tmp_path / "checkpoints").iterdir())) == 3
    assert load_model(tmp_path).facts.step == 4
    train_here(tmp_path, settings | {"training.max_steps": 100}, resume=True)
    assert "Nothing left to do" in log.text and metrics(tmp_path)[-1]["step"] == 12


def test_the_moving_average_is_what_translates(tmp_path):
    train_here(tmp_path / "plain")
    train_here(tmp_path / "averaged", {"training.ema_decay": 0.9})
    raw = torch.load(last_checkpoint(tmp_path / "averaged") / "training.pt")["learner"]["raw_weights"]
    torch.testing.assert_close(raw, last_weights(tmp_path / "plain"), rtol=0, atol=0)
    assert not torch.equal(raw["output.bias"], last_weights(tmp_path / "averaged")["output.bias"])


def test_tensorboard_gets_the_metrics(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    train_here(tmp_path, {"training.tensorboard": True})
    events = reader.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")
    assert [event.value for event in events] == pytest.approx([line["loss"] for line in metrics(tmp_path)])


def test_lack_of_memory_names_the_setting_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(Criterion, "forward", lambda *_: torch.empty(1 << 60, dtype=torch.uint8))
    with pytest.raises(NmtError, match=r"training\.batch_tokens"):
        train_here(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_is_replaced_only_with_force_and_a_strangers_folder_never(tmp_path):
    train_here(tmp_path / "run")
    with pytest.raises(NmtError, match=r"--resume.*--force"):
        train_here(tmp_path / "run")
    train_here(tmp_path / "run", {"training.max_steps": 2}, force=True)
    assert [line["step"] for line in metrics(tmp_path / "run")] == [2]
    assert [path.name for path in (tmp_path / "run/checkpoints").iterdir()] == ["step-00000002"]

    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/config.yaml").write_text("mine")
    with pytest.raises(NmtError, match="not an nmt run"):
        train_here(tmp_path / "thesis", force=True)
    assert [path.read_text() for path in (tmp_path / "thesis").iterdir()] == ["mine"]


def small_corpus(folder, **options):
    folder.mkdir()
    (folder / "c.en").write_text("The quay is hot.\nWe rent a jeep.\n")
    (folder / "c.de").write_text("Der Quai ist heiß.\nWir mieten einen Jeep.\n", encoding="utf-8")
    prepare_corpus(PrepareOptions([str(folder / "c")], folder / "prepared", "en", "de", **options))
    return folder / "prepared"


def test_fine_tuning_starts_from_the_model_with_a_fresh_budget(tmp_path):
    data = small_corpus(tmp_path / "new", tokenizer_from=STORED / "run", valid="demo")
    gentle = AS_STORED | {"optimizer.learning_rate": 1e-5, "model.dropout": 0.4}
    train_here(tmp_path / "tuned", gentle, data=data, init_from=STORED / "run")
    before, after = weights_of(network_of(load_model(STORED / "run"))), last_weights(tmp_path / "tuned")
    first, *_, last = metrics(tmp_path / "tuned")
    assert (first["step"], last["step"]) == (0, 8)
    assert first["valid_perplexity"] == pytest.approx(last["valid_perplexity"], rel=0.02)
    assert 0 < (before["decoder.W_c.weight"] - after["decoder.W_c.weight"]).abs().max() < 1e-3
    assert (after["output.predictable"] >= before["output.predictable"]).all()
    assert after["output.predictable"].sum() > before["output.predictable"].sum()


def test_fine_tuning_refuses_another_tokenizer_another_model_and_its_own_folder(tmp_path):
    with pytest.raises(NmtError, match="--tokenizer-from"):
        train_here(tmp_path / "a", AS_STORED, data=small_corpus(tmp_path / "new"), init_from=STORED / "run")
    with pytest.raises(NmtError, match=r"model\.hidden_size was 32"):
        train_here(tmp_path / "b", init_from=STORED / "run")
    run = Path(shutil.copytree(STORED / "run", tmp_path / "run"))
    before = snapshot(run)
    with pytest.raises(NmtError, match="overwritten"):
        train_here(run, AS_STORED, init_from=run, force=True)
    assert snapshot(run) == before


@pytest.mark.parametrize(
    "options", [{"tokenizer": "word", "joint": False}, {"tokenizer": "char"}, {"tokenizer": "unigram"}]
)
def test_every_tokenizer_trains_and_the_model_outlives_its_corpus(tmp_path, options):
    data = small_corpus(tmp_path / "new", **options)
    train_here(
        tmp_path / "run",
        {
            "training.max_steps": 120,
            "training.sampled_softmax": 0,
            "optimizer.learning_rate": 0.03,
            "model.dropout": 0,
            "model.hidden_size": 32,
        },
        data=data,
    )
    shutil.rmtree(data)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert Translator.load(moved).translate(["We rent a jeep."])[0].text == "Wir mieten einen Jeep."


def test_resuming_refuses_a_changed_model_or_corpus(tmp_path):
    train_here(tmp_path / "run")
    before = snapshot(tmp_path / "run")
    with pytest.raises(NmtError, match=r"model\.layers was 1 and is now 2"):
        train_here(tmp_path / "run", {"model.layers": 2}, resume=True)
    for key, value in (("training.subword_sampling", 0.1), ("validation.enabled", "false")):
        with pytest.raises(NmtError, match=key):
            train_here(tmp_path / "run", {key: value}, resume=True)
    with pytest.raises(NmtError, match=r"other text \(2000 training pairs then, 2 now"):
        train_here(tmp_path / "run", data=small_corpus(tmp_path / "new", tokenizer_from=CORPUS), resume=True)
    assert snapshot(tmp_path / "run") == before


def test_an_old_command_line_resumes_after_its_config_has_changed(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "runs/luong_general")
    (tmp_path / "luong_general.yaml").write_text(
        "extends: bahdanau.yaml\nmodel: {layers: 2}\noptimizer: {name: sgd}\ntraining: {subword_sampling: 0.1}\n"
    )
    command = [
        "train",
        "--config",
        "luong_general.yaml",
        "--data",
        CORPUS,
        "--resume",
        "--set",
        "training.max_steps=602",
    ]
    refused = nmt(*command, "--set", "model.layers=2", cwd=tmp_path, code=2)
    assert "model.layers was 1 and is now 2" in refused.stderr
    assert "keeps its own model.decoder=luong" in nmt(*command, cwd=tmp_path).stderr
    assert metrics(run)[-1]["step"] == 602
    assert load_config(str(run / "config.yaml")).model == load_model(STORED / "run").config.model
    nmt("train", "--data", CORPUS, "--out", run, "--resume", "--set", "training.max_steps=603")
    assert metrics(run)[-1]["step"] == 603


@pytest.mark.parametrize(
    ("flags", "out", "dropout"), [([], "export-tuned", None), (["--config", "multi30k"], "multi30k", 0.3)]
)
def test_fine_tuning_takes_the_model_from_the_model(tmp_path, flags, out, dropout):
    sets = ["--set", "training.max_steps=1", "--set", "validation.enabled=false"]
    nmt("train", "--init-from", STORED / "export", "--data", CORPUS, *sets, *flags, cwd=tmp_path)
    before, after = (load_model(path).config.model for path in (STORED / "export", tmp_path / "runs" / out))
    assert (after.hidden_size, after.encoder) == (before.hidden_size, before.encoder)
    assert after.dropout == (dropout or before.dropout)
