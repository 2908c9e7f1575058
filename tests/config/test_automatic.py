"""Settings that follow the corpus and the budget."""

import logging

import pytest
from runs import metrics, nmt_after, small_arguments, train_small

from nmt.config import load_config
from nmt.config.automatic import Chooser, CorpusSize
from nmt.config.loading import automatic_keys, with_values
from nmt.store import load_model

MULTI30K = 430_000  # target tokens


def fitted(config, automatic, size, on_gpu):
    return with_values(config, Chooser(config, automatic, size, on_gpu * 80 << 30).values())


def chosen(tokens, *overrides, name="luong_general", mono=0, on_gpu=False):
    config = fitted(
        load_config(name, overrides), automatic_keys(name, overrides), CorpusSize(tokens, mono), on_gpu
    )
    return config.training.epochs, config.model.dropout


@pytest.mark.parametrize(
    ("tokens", "overrides", "expected"),
    [
        (MULTI30K, [], (12, 0.15)),
        (MULTI30K, ["training.max_minutes=10"], (48, 0.15)),
        (MULTI30K, ["training.max_steps=3000"], (None, 0.15)),
        (MULTI30K, ["training.epochs=24"], (24, 0.22)),
        (MULTI30K, ["training.max_minutes=480"], (48, 0.3)),  # a night ends when more would only overfit
        (MULTI30K, ["training.max_minutes=480", "training.epochs=null"], (None, 0.3)),
        (100 * MULTI30K, ["training.max_minutes=480"], (48, 0.2)),
        (30_000, [], (47, 0.3)),
        (30_000, ["model.dropout=0.1", "training.epochs=5"], (5, 0.1)),
    ],
)
def test_what_the_user_leaves_open_follows_the_corpus_and_the_budget(tokens, overrides, expected):
    assert chosen(tokens, *overrides) == expected


@pytest.mark.parametrize(
    ("tokens", "overrides", "expected"),
    [
        (MULTI30K, ["training.max_minutes=10"], (256, 256)),
        (MULTI30K, ["training.max_minutes=30"], (384, 384)),
        (MULTI30K, ["training.epochs=48"], (256, 256)),
        (30_000, ["training.max_minutes=30"], (256, 256)),
        (100 * MULTI30K, ["training.max_minutes=480"], (512, 512)),
        (MULTI30K, ["training.max_minutes=30", "model.hidden_size=64"], (256, 64)),
        (MULTI30K, ["training.max_minutes=30", "model.encoder.hidden_size=128"], (256, 256)),
    ],
)
def test_the_model_widens_where_the_minutes_allow_and_no_size_is_set(tokens, overrides, expected):
    automatic = automatic_keys("luong_general", overrides)
    model = fitted(load_config("luong_general", overrides), automatic, CorpusSize(tokens), False).model
    assert (model.embedding_size, model.hidden_size) == expected


@pytest.mark.parametrize(
    ("tokens", "overrides", "expected"),
    [
        (MULTI30K, [], (4096, 0.004)),
        (MULTI30K // 2, [], (2048, 0.0028)),
        (30_000, [], (1024, 0.002)),  # a small corpus needs its updates
        (MULTI30K, ["training.epochs=2"], (1024, 0.002)),
        (MULTI30K, ["training.max_steps=300"], (1024, 0.002)),
        (30_000, ["training.max_steps=3000"], (1024, 0.002)),
        (MULTI30K, ["training.max_minutes=1"], (4096, 0.0027)),  # which is time enough for a wider model
        (MULTI30K, ["model.hidden_size=512"], (4096, 0.002)),
        (MULTI30K, ["training.batch_tokens=512"], (512, 0.002)),
        (MULTI30K, ["training.batch_sentences=64"], (None, 0.002)),
    ],
)
def test_on_a_gpu_the_batch_and_the_rate_follow_the_corpus(tokens, overrides, expected):
    def batch_and_rate(name, on_gpu):
        config = fitted(
            load_config(name, overrides), automatic_keys(name, overrides), CorpusSize(tokens), on_gpu
        )
        return config.training.batch_tokens, config.optimizer.learning_rate

    assert batch_and_rate("luong_general", True) == batch_and_rate("bahdanau", True) == expected
    assert batch_and_rate("luong_general", False) == (expected[0] and min(expected[0], 1024), 0.002)


@pytest.mark.parametrize(
    ("tokens", "pieces", "gibibytes", "overrides", "expected", "held_by"),
    [
        (MULTI30K, 8000, 0, [], (1, 256, 12, 1024, 0.002), None),
        (3_400_000, 16_000, 80, [], (2, 512, 12, 8192, 0.002), None),
        (3_400_000, 16_000, 4, [], (2, 512, 12, 2048, 0.002), None),
        (3_400_000, 16_000, 0, [], (2, 512, 12, 2048, 0.002), None),
        (3_400_000, 16_000, 0, ["training.max_minutes=30"], (1, 256, 48, 1024, 0.002), "max_minutes=200 "),
        (3_400_000, 16_000, 0, ["training.max_minutes=200"], (2, 512, 48, 2048, 0.002), None),
        (3_400_000, 16_000, 80, ["training.max_steps=100"], (1, 256, None, 1024, 0.002), "budget"),
        (3_400_000, 16_000, 80, ["model.hidden_size=128"], (1, 128, 12, 4096, 0.004), None),
        (30_000_000, 16_000, 80, [], (3, 768, 12, 8192, 0.0013), None),
        (30_000_000, 16_000, 0, [], (2, 512, 2, 2048, 0.002), "budget"),
        (600_000_000, 32_000, 80, [], (4, 1024, 2, 16384, 0.001), None),
        (600_000_000, 32_000, 8, [], (3, 768, 4, 2048, 0.0013), "card's memory"),
    ],
)
def test_sizes_grow_with_the_corpus_as_far_as_the_device_and_the_budget_allow(
    tokens, pieces, gibibytes, overrides, expected, held_by
):
    config, automatic = load_config("luong_general", overrides), automatic_keys("luong_general", overrides)
    chooser = Chooser(config, automatic, CorpusSize(tokens, 0, pieces), gibibytes << 30)
    config = with_values(config, chooser.values())
    model, training = config.model, config.training
    rate = config.optimizer.learning_rate
    assert (model.layers, model.hidden_size, training.epochs, training.batch_tokens, rate) == expected
    assert held_by in chooser.held_back() if held_by else not chooser.held_back()


def test_a_run_says_at_once_that_it_starts_what_holds_it_back_and_how_it_goes(tmp_path):
    large = "from nmt.corpus.prepared import *; PreparedCorpus.size = CorpusSize(4_000_000)"
    settings = {"model.hidden_size": None, "model.embedding_size": None, "training.max_steps": 2}
    code, log = nmt_after(large, small_arguments(tmp_path, settings | {"validation.enabled": False}))
    assert code == 0 and log.startswith(f"starting {tmp_path}")
    assert "a model of 2 × 512, but the budget holds it back" in log
    line = metrics(tmp_path)[-1]
    assert 0.1 < line["gradient_norm"] < 100 and 100 < line["peak_memory_mib"] < 10_000
    shown = f"rate {line['learning_rate']:.2g}, gradient norm {line['gradient_norm']:.2f}, "
    assert shown in log and f"epoch {line['epoch']:.2f}" in log


def test_minutes_are_more_passes_on_a_gpu():
    assert chosen(MULTI30K, "training.max_minutes=10", on_gpu=True) == (48, 0.3)


def test_monolingual_text_lowers_the_dropout_and_never_shortens_the_run():
    assert (chosen(120_000), chosen(120_000, mono=300_000)) == ((12, 0.22), (12, 0.15))
    assert chosen(120_000, "training.back_translation_rounds=0", mono=300_000) == (12, 0.22)
    assert chosen(30_000, mono=90_000) == (47, 0.3)


@pytest.mark.parametrize(("mono", "rounds", "expected"), [(1000, 4, 0.995), (1000, 0, 0), (0, 4, 0)])
def test_only_a_run_that_back_translates_averages_its_weights(mono, rounds, expected):
    config = load_config("luong_general", [f"training.back_translation_rounds={rounds}"])
    training = fitted(config, automatic_keys("luong_general"), CorpusSize(MULTI30K, mono), False).training
    assert training.ema_decay == expected


@pytest.mark.parametrize("name", ["bahdanau_paper", "luong_paper", "yardstick"])
def test_the_papers_configs_leave_nothing_open(name):
    assert automatic_keys(name) == []


def test_a_run_prints_and_stores_its_choice_and_keeps_it_when_it_is_extended(tmp_path, caplog):
    caplog.set_level(logging.INFO, "nmt")
    settings = {"training.max_steps": 1, "validation.enabled": False}
    train_small(tmp_path, settings)
    assert (
        "chosen for this corpus, budget and device: optimizer.learning_rate=0.002, model.dropout=0.15"
        in caplog.text
    )
    train_small(tmp_path, settings | {"training.max_steps": 60}, resume=True)
    train_small(tmp_path / "fresh", settings | {"training.max_steps": 60})
    assert (
        load_model(tmp_path).config.model.dropout
        == 0.15
        < load_model(tmp_path / "fresh").config.model.dropout
    )
    assert "dropout: 0.15" in (tmp_path / "config.yaml").read_text() and "keeps its own" not in caplog.text


def test_a_run_that_had_another_default_length_is_not_extended_by_resuming(tmp_path):
    settings = {"training.max_steps": None, "validation.enabled": False}
    train_small(tmp_path, settings | {"training.epochs": 1})
    train_small(tmp_path, settings, resume=True)
    assert metrics(tmp_path)[-1]["epoch"] == 1
