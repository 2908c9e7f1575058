"""What a run does and writes, and what it refuses."""

import logging
import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest
import sacrebleu
import torch
from commands import nmt
from corpora import prepare, write
from runs import (
    CORPUS,
    STORED,
    assert_same_weights,
    finished_run,
    last_checkpoint,
    last_weights,
    metrics,
    small_corpus,
    snapshot,
    train_here,
    train_small,
    untimed_metrics,
)

from nmt import Translator
from nmt.backends.weights import network_of, weights_of
from nmt.config import load_config
from nmt.config.schema import ValidationConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.seq2seq import Batch
from nmt.store import RunIndex, load_model
from nmt.store.model import Measured
from nmt.training.update import Update
from nmt.training.validation import Validator

NINE = ["no_attention", "bahdanau"] + [
    f"luong_{n}" for n in ("dot", "general", "concat", "location", "local_m", "local_p", "hard")
]
UNVALIDATED = {"validation.enabled": False}
AS_STORED = {"model.hidden_size": 32, "model.embedding_size": 32}


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "nmt")
    return caplog


@pytest.mark.parametrize("config", NINE)
def test_each_shipped_config_learns_with_the_fast_engine(tmp_path, config, log):
    train_small(tmp_path, {"optimizer.learning_rate": 0.03, "training.made_pairs": 0} | UNVALIDATED, config)
    lines = metrics(tmp_path)
    assert "engine: fast" in log.text
    assert [line["step"] for line in lines] == list(range(2, 9, 2))
    assert lines[-1]["loss"] < lines[0]["loss"] and lines[0]["target_tokens_per_second"] > 0
    assert load_config(str(tmp_path / "config.yaml")) == load_model(tmp_path).config


def test_validation_gives_the_scores_that_a_user_would_get(tmp_path):
    train_small(
        tmp_path,
        AS_STORED | {"training.max_steps": 1, "optimizer.learning_rate": 1e-9},
        init_from=STORED / "run",
    )
    lines = metrics(tmp_path)
    model, valid = load_model(tmp_path), PreparedCorpus.open(small_corpus()).text("valid")
    pairs = [valid[index] for index in (0, 3, 6, 9)]  # evenly spaced
    batch = Batch.of(*(model.tokenizer.source.encode_batch(side) for side in zip(*pairs, strict=True)))
    loss = -network_of(model).log_probs(batch).sum() / batch.target.count_nonzero()
    assert lines[-1]["valid_perplexity"] == pytest.approx(loss.exp().item(), rel=1e-4)
    texts = [each.text for each in Translator.load(tmp_path).translate([pair[0] for pair in pairs], beam=1)]
    assert lines[-1]["valid_bleu"] == pytest.approx(
        sacrebleu.corpus_bleu(texts, [[pair[1] for pair in pairs]]).score
    )
    assert lines[-1]["valid_bleu"] > 0


@pytest.mark.parametrize("config", ["bahdanau_paper", "luong_paper"])
def test_the_papers_recipes_train(tmp_path, config):
    small = {"model.encoder.hidden_size": 8, "model.attention.size": 8, "training.batch_tokens": None}
    train_small(
        tmp_path,
        small | {"training.batch_sentences": 16, "training.sampled_softmax": 0, "training.max_steps": 4},
        config,
    )
    assert metrics(tmp_path)[-1]["valid_perplexity"] < len(load_model(tmp_path).tokenizer.target)


def test_both_engines_train_the_same_weights(tmp_path):
    for engine in ("fast", "reference"):
        train_small(
            tmp_path / engine,
            {"training.engine": engine, "optimizer.name": "sgd", "optimizer.learning_rate": 0.5}
            | UNVALIDATED,
        )
    assert_same_weights(tmp_path / "fast", tmp_path / "reference", 1e-5)


def test_scheduled_sampling_falls_back_and_says_why(tmp_path, log):
    train_small(tmp_path / "auto", {"training.teacher_forcing_final": 0.5})
    assert "engine: reference, because scheduled sampling" in log.text
    with pytest.raises(NmtError, match=r"training\.engine"):
        train_small(tmp_path / "fast", {"training.teacher_forcing": 0.5, "training.engine": "fast"})
    assert not (tmp_path / "fast").exists()


@pytest.mark.parametrize("name", ["sgd", "adadelta"])
def test_gradients_are_clipped(tmp_path, name):
    settings = {
        "training.max_steps": 1,
        "validation.enabled": False,
        "schedule.warmup_steps": 0,
        "optimizer.name": name,
    }
    for rate in (1, 2):
        train_small(
            tmp_path / str(rate), settings | {"optimizer.learning_rate": rate, "optimizer.clip_norm": 1e-3}
        )
    one, two = (last_weights(tmp_path / rate) for rate in "12")
    moved = torch.cat([(one[key] - two[key]).flatten() for key in one if one[key].is_floating_point()])
    assert moved.norm().item() == pytest.approx(1e-3, rel=0.03)


@pytest.mark.parametrize("name", ["adam", "sgd", "adadelta"])
def test_a_shipped_config_learns_with_another_optimiser(tmp_path, name):
    train_small(
        tmp_path, {"optimizer.name": name, "training.max_steps": 12, "training.made_pairs": 0} | UNVALIDATED
    )
    assert metrics(tmp_path)[-1]["loss"] < metrics(tmp_path)[0]["loss"] - 0.02


def test_a_resumed_run_takes_only_rates_that_were_chosen_for_its_optimiser(tmp_path):
    def resume(steps, settings, config="luong_general"):
        train_small(tmp_path, settings | UNVALIDATED | {"training.max_steps": steps}, config, resume=True)
        optimizer = load_model(tmp_path).config.optimizer
        return optimizer.name, optimizer.learning_rate, optimizer.weight_decay

    sgd = {"optimizer.name": "sgd"}
    assert resume(1, sgd | {"optimizer.learning_rate": 0.002, "optimizer.weight_decay": 0.3}) == (
        "sgd",
        0.002,
        0.3,
    )
    assert resume(2, sgd) == ("sgd", 0.002, 0.3)
    assert resume(3, sgd | {"optimizer.learning_rate": 0.5}) == ("sgd", 0.5, 0.3)
    assert resume(4, {}, "transformer") == ("sgd", 0.5, 0.3)  # that config's values are AdamW's


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_stays_near_float32(tmp_path, precision):
    finished_run(tmp_path / "float32")
    train_small(tmp_path / precision, {"training.precision": precision})
    exact, mixed = (metrics(tmp_path / name)[-1]["loss"] for name in ("float32", precision))
    assert mixed != exact and mixed == pytest.approx(exact, rel=0.02)


def test_it_trains_in_any_thread_and_leaves_the_process_as_it_was(tmp_path):
    def settings():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return (
            handlers,
            logging.getLogger("nmt").level,
            torch.get_rng_state().tolist(),
            torch.is_grad_enabled(),
        )

    with torch.no_grad():
        before = settings()
        train_small(tmp_path / "main")
        assert settings() == before
    with ThreadPoolExecutor() as pool:
        assert pool.submit(train_small, tmp_path / "other").result() == 0
    assert_same_weights(tmp_path / "main", tmp_path / "other")


def test_validation_counts_the_faults_of_its_translations(untrained, log):
    validator = Validator(PreparedCorpus.open(small_corpus()), ValidationConfig(max_sentences=2), "cpu")
    validator.sets[0].measure(untrained(favour=[300]))  # it writes that piece for ever
    assert re.search(r"faults in 2 translations: .*2 (repeats|cut_off)", log.text)
    log.clear()
    validator.validate(load_model(STORED / "run"))
    assert "valid BLEU" in log.text and "repeats" not in log.text


@pytest.mark.parametrize(("recipe", "epochs"), [("multi30k", 40), ("tatoeba_zh_en", 30)])
def test_a_recipe_in_minutes_ends_by_its_epochs_on_a_fast_machine(tmp_path, recipe, epochs):
    settings = {
        "training.max_steps": None,
        "training.subword_sampling": 0,
        "training.made_pairs": 0,
        "training.log_every": 1,
    }
    train_here(tmp_path / "run", settings, recipe, two_pairs(tmp_path / "new", tokenizer_from=CORPUS))
    rates = [line["learning_rate"] for line in metrics(tmp_path / "run")]
    assert metrics(tmp_path / "run")[-1]["epoch"] == epochs and rates[-1] < max(rates) / 10


def test_budgets_in_epochs_and_minutes(tmp_path):
    train_small(
        tmp_path / "epochs", {"training.max_steps": None, "training.epochs": 2, "training.batch_tokens": 9000}
    )
    assert metrics(tmp_path / "epochs")[-1]["epoch"] == 2
    train_small(tmp_path / "minutes", {"training.max_steps": None, "training.max_minutes": 0.002})
    assert metrics(tmp_path / "minutes")[-1]["seconds"] >= 0.12


def test_early_stopping_keeps_the_best_beside_the_last_and_remembers_its_patience(tmp_path, monkeypatch, log):
    def scripted(self, model):
        bleu = 9.0 if model.step == 4 else 1.0
        return Measured({"valid_bleu": bleu, "valid_chrf": bleu, "valid_perplexity": 2.0})

    monkeypatch.setattr("nmt.training.validation.ValidationSet.measure", scripted)
    settings = {"validation.every": 2, "validation.patience": 4, "training.keep_best": 1}
    train_small(tmp_path, settings)
    train_small(tmp_path, settings | {"training.max_steps": 100}, resume=True)
    assert RunIndex.read(tmp_path) == RunIndex(["step-00000004"], ["step-00000012", "step-00000010"])
    assert len(list((tmp_path / "checkpoints").iterdir())) == 3
    assert load_model(tmp_path).step == 4
    train_small(tmp_path, settings | {"training.max_steps": 100}, resume=True)
    assert "Nothing left to do" in log.text and metrics(tmp_path)[-1]["step"] == 12


def test_the_moving_average_is_what_translates(tmp_path):
    finished_run(tmp_path / "plain")
    train_small(tmp_path / "averaged", {"training.ema_decay": 0.9})
    raw = torch.load(last_checkpoint(tmp_path / "averaged") / "training.pt")["learner"]["raw_weights"]
    torch.testing.assert_close(raw, last_weights(tmp_path / "plain"), rtol=0, atol=0)
    assert not torch.equal(raw["output.bias"], last_weights(tmp_path / "averaged")["output.bias"])


def test_tensorboard_gets_the_metrics(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    train_small(tmp_path, {"training.tensorboard": True})
    events = reader.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")
    assert [event.value for event in events] == pytest.approx([line["loss"] for line in metrics(tmp_path)])


def test_lack_of_memory_names_the_setting_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(Update, "summed_loss", lambda *_: torch.empty(1 << 60, dtype=torch.uint8))
    with pytest.raises(NmtError, match=r"training\.batch_tokens"):
        train_small(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_is_replaced_only_with_force_and_a_strangers_folder_never(tmp_path):
    finished_run(tmp_path / "run")
    with pytest.raises(NmtError, match=r"`resume`.*`force`"):
        train_small(tmp_path / "run")
    train_small(tmp_path / "run", {"training.max_steps": 2}, force=True)
    assert [line["step"] for line in metrics(tmp_path / "run")] == [2]
    assert [path.name for path in (tmp_path / "run/checkpoints").iterdir()] == ["step-00000002"]

    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/config.yaml").write_text("mine")
    with pytest.raises(NmtError, match="not an nmt run"):
        train_small(tmp_path / "thesis", force=True)
    assert [path.read_text() for path in (tmp_path / "thesis").iterdir()] == ["mine"]


def two_pairs(folder, **options):
    folder.mkdir()
    pairs = [("The quay is hot.", "Der Quai ist heiß."), ("We rent a jeep.", "Wir mieten einen Jeep.")]
    return prepare(write(str(folder / "c"), pairs), out=folder / "prepared", **options).folder


def test_fine_tuning_starts_from_the_model_with_a_fresh_budget(tmp_path):
    data = two_pairs(tmp_path / "new", tokenizer_from=STORED / "run", valid=str(CORPUS / "valid"))
    gentle = AS_STORED | {"optimizer.learning_rate": 1e-5, "model.dropout": 0.4}
    train_here(tmp_path / "tuned", gentle, data=data, init_from=STORED / "run")
    before, after = weights_of(network_of(load_model(STORED / "run"))), last_weights(tmp_path / "tuned")
    first, *_, last = metrics(tmp_path / "tuned")
    assert (first["step"], last["step"]) == (0, 8)
    assert first["valid_perplexity"] == pytest.approx(last["valid_perplexity"], rel=0.02)
    assert 0 < (before["decoder.W_c.weight"] - after["decoder.W_c.weight"]).abs().max() < 1e-3
    assert (after["output.predictable"] >= before["output.predictable"]).all()
    assert after["output.predictable"].sum() > before["output.predictable"].sum()


RUINOUS = AS_STORED | {
    "optimizer.learning_rate": 0.5,
    "training.checkpoint_every": 1,
    "training.max_steps": 3,
}


def test_fine_tuning_hands_on_the_model_that_it_began_with_unless_it_does_better(tmp_path, log):
    run, origin = tmp_path / "tuned", load_model(STORED / "run")
    data = two_pairs(tmp_path / "new", tokenizer_from=CORPUS, valid=str(CORPUS / "valid"))  # with new pieces
    train_here(run, RUINOUS, data=data, init_from=STORED / "run")
    train_here(run, RUINOUS | {"training.max_steps": 6}, data=data, resume=True)
    handed_on = load_model(run)
    assert log.text.count("No checkpoint validated better") == 2
    assert (handed_on.config, handed_on.first.conventions) == (origin.config, origin.first.conventions)
    assert all((handed_on.weights[name] == weights).all() for name, weights in origin.weights.items())
    assert handed_on.scores["valid_bleu"] == metrics(run)[0]["valid_bleu"] > metrics(run)[-1]["valid_bleu"]

    train_small(
        tmp_path / "better", {"validation.metric": "perplexity"}, init_from=finished_run(tmp_path / "young")
    )
    assert load_model(tmp_path / "better").step == 8


def test_new_settings_cannot_lose_a_checkpoint_that_was_never_validated(tmp_path, monkeypatch):
    settings = {"validation.metric": "perplexity", "training.checkpoint_every": 1}
    with monkeypatch.context() as patch:
        patch.setattr("nmt.training.run.stop_requests", lambda: nullcontext(lambda: signal.SIGINT))
        assert train_small(tmp_path, settings) == signal.SIGINT
    train_small(tmp_path, settings | {"optimizer.learning_rate": 30, "training.max_steps": 4}, resume=True)
    assert load_model(tmp_path).step == 1 and [line["step"] for line in metrics(tmp_path)] == [2, 4]


def test_a_fine_tuning_that_died_before_its_first_step_resumes_from_its_model(tmp_path, monkeypatch):
    young = finished_run(tmp_path / "young")
    train_small(tmp_path / "unbroken", init_from=young)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Update, "__call__", lambda *_: sys.exit())
        train_small(tmp_path / "broken", init_from=young)
    train_small(tmp_path / "broken", resume=True)
    assert_same_weights(tmp_path / "unbroken", tmp_path / "broken")
    assert untimed_metrics(tmp_path / "broken") == untimed_metrics(tmp_path / "unbroken")


def test_fine_tuning_refuses_another_tokenizer_another_model_and_its_own_folder(tmp_path):
    with pytest.raises(NmtError, match="tokenizer_from="):
        train_here(tmp_path / "a", AS_STORED, data=two_pairs(tmp_path / "new"), init_from=STORED / "run")
    with pytest.raises(NmtError, match=r"model\.hidden_size was 32"):
        train_small(tmp_path / "b", init_from=STORED / "run")
    run = Path(shutil.copytree(STORED / "run", tmp_path / "run"))
    before = snapshot(run)
    with pytest.raises(NmtError, match="overwritten"):
        train_small(run, AS_STORED, init_from=run, force=True)
    assert snapshot(run) == before


@pytest.mark.parametrize(
    "options",
    [{"tokenizer": "word", "separate_vocab": True}, {"tokenizer": "char"}, {"tokenizer": "unigram"}],
)
def test_every_tokenizer_trains_and_the_model_outlives_its_corpus(tmp_path, options):
    # A word vocabulary leaves out what it has seen only once.
    pairs = [
        (f"{subject} a {thing}.", f"{start} einen {thing.title()}.")
        for subject, start in (("We rent", "Wir mieten"), ("I see", "Ich sehe"))
        for thing in ("jeep", "bus")
    ]
    data = prepare(write(str(tmp_path / "c"), pairs), out=tmp_path / "prepared", **options).folder
    train_here(
        tmp_path / "run",
        {
            "training.max_steps": 70,
            "training.made_pairs": 0,
            "training.sampled_softmax": 0,
            "optimizer.learning_rate": 0.03,
            "model.dropout": 0,
            "model.hidden_size": 32,
        },
        data=data,
    )
    shutil.rmtree(data)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    [translation] = Translator.load(moved).translate(["We rent a jeep."], verbatim=True)
    assert translation.text == "Wir mieten einen Jeep."


def test_resuming_refuses_a_changed_model_or_corpus(tmp_path):
    finished_run(tmp_path / "run")
    before = snapshot(tmp_path / "run")
    with pytest.raises(NmtError, match=r"model\.layers was 1 and is now 2"):
        train_small(tmp_path / "run", {"model.layers": 2}, resume=True)
    for key, value in (("training.subword_sampling", 0.1), ("validation.enabled", "false")):
        with pytest.raises(NmtError, match=key):
            train_small(tmp_path / "run", {key: value}, resume=True)
    with pytest.raises(NmtError, match=r"other text \(85 training pairs then, 2 now"):
        train_here(tmp_path / "run", data=two_pairs(tmp_path / "new", tokenizer_from=CORPUS), resume=True)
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
    nmt("train", "--init-from", STORED / "export", "--data", small_corpus(), *sets, *flags, cwd=tmp_path)
    before, after = (load_model(path).config.model for path in (STORED / "export", tmp_path / "runs" / out))
    assert (after.hidden_size, after.encoder) == (before.hidden_size, before.encoder)
    assert after.dropout == (dropout or before.dropout)


@pytest.mark.parametrize(("bleus", "best"), [((3.0, 1.0), 8), ((12.0, 11.0), 4), ((9.0, 10.5), 8)])
def test_chrf_ranks_checkpoints_only_while_bleu_is_too_low(tmp_path, monkeypatch, bleus, best):
    def scripted(self, model):
        late = model.step == 8
        return Measured({"valid_bleu": bleus[late], "valid_chrf": 20.0 + late, "valid_perplexity": 2.0})

    monkeypatch.setattr("nmt.training.validation.ValidationSet.measure", scripted)
    train_small(tmp_path, {"validation.every": 4})
    assert load_model(tmp_path).step == best
