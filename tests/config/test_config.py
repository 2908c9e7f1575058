import re
from itertools import pairwise
from pathlib import Path
from unittest import mock

import pytest
import torch
from commands import nmt

from nmt.config import Config, load_config
from nmt.config.loading import config_keys, differences, flatten
from nmt.config.schema import ATTENTION_NAMES
from nmt.errors import NmtError
from nmt.model import Seq2Seq
from nmt.model.attention import SCORES, WINDOWS
from nmt.model.decoders import DECODERS
from nmt.model.output import OutputLayer

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
SHIPPED = sorted(path.relative_to(CONFIGS).with_suffix("").as_posix() for path in CONFIGS.rglob("*.yaml"))
PAPERS_SHAPES = {
    "bahdanau_paper": {
        "encoder.layers.0.weight_ih_l0_reverse": (3 * 1000, 620),
        "decoder.attention.score.U.weight": (1000, 2 * 1000),
        "decoder.deep_output.weight": (2 * 500, 1000 + 620 + 2 * 1000),
        "output.weight": (30_000, 500),
    },
    "luong_paper": {
        "encoder.layers.3.weight_hh_l0": (4 * 1000, 1000),
        "decoder.cells.0.weight_ih": (4 * 1000, 1000 + 1000),
        "decoder.cells.3.weight_hh": (4 * 1000, 1000),
        "output.weight": (30_000, 1000),
    },
}


def written(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "mine.yaml"
    path.write_bytes(text.encode(encoding))
    return str(path)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_configs_load_and_build(name):
    config = load_config(f"{name}.yaml")
    assert config == load_config(name)
    with torch.device("meta"), mock.patch.object(OutputLayer, "restrict"):
        shapes = {
            name: tuple(p.shape)
            for name, p in Seq2Seq(config.model, 30_000, 30_000, joint=True).named_parameters()
        }
    assert shapes["target_embedding.weight"] == (30_000, config.model.embedding_size)
    assert shapes.items() >= PAPERS_SHAPES.get(name, {}).items()


def test_each_rung_of_the_ladder_changes_what_it_names():
    rungs = [load_config(name) for name in SHIPPED if name.startswith("ladder/")]
    assert [set(differences(lower, upper)) for lower, upper in pairwise(rungs)] == [
        {"model.encoder.direction"},
        {"model.dropout"},
        {"model.attention.score", "model.input_feeding"},
        {"model.input_feeding"},
        {"model.attention.score", "model.attention.window", "model.attention.half_width"},
    ]
    assert [rung.model.feeds_input for rung in rungs] == [False] * 4 + [True] * 2


def test_schema_and_implementations_name_the_same_choices():
    definitions = Config.model_json_schema()["$defs"]
    assert set(ATTENTION_NAMES["score"]) == {"none", *SCORES}
    assert set(ATTENTION_NAMES["window"]) == set(WINDOWS)
    assert set(definitions["ModelConfig"]["properties"]["decoder"]["enum"]) == {"transformer", *DECODERS}


def test_the_reference_page_has_every_key_with_its_default():
    rows = re.findall(
        r"^\| `([a-z_0-9.]+)` \| `([^`]+)` \|", (ROOT / "docs/config.md").read_text("utf-8"), re.M
    )
    defaults = flatten(Config().model_dump())
    assert [key for key, _ in rows] == [key for key in config_keys() if key in defaults]
    assert dict(rows) == {
        key: "null" if value is None else str(value).lower() for key, value in defaults.items()
    }


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("model:\n  hiden_size: 3", ["model.hiden_size", "'model.hidden_size'"]),
        ("training:\n  learning_rate: 1", ["training.learning_rate", "'optimizer.learning_rate'"]),
        ("modle:\n  layers: 2", ["modle", "'model'"]),
        ("model.layers: 2", ["model.layers", "indented"]),
        ("model:\n  layers: 1\n  layers: 2", ["line 4", "model.layers", "twice"]),
        ("model:\n  attention:\n    window: local-p", ["model.attention.window", "'local_p'"]),
        ("model:\n  attention: dot", ["model.attention", "model.attention.score"]),
        (
            "model:\n  encoder: {hidden_size: 9}\n  attention: {score: dot}",
            ["model.attention.score", "general"],
        ),
        ("model:\n  decoder: bahdanau\n  input_feeding: true", ["model.input_feeding"]),
        ("model:\n  attention: {score: none, window: hard}", ["model.attention.window"]),
        ("model:\n  dropout: 1.5", ["model.dropout", "1.5"]),
        ("model:\n  dropout: 0,3", ["model.dropout", "0,3"]),
        ("model:\n  layers: true", ["model.layers"]),
        ("optimizer:\n  learning_rate: .nan", ["optimizer.learning_rate"]),
        ("optimizer:\n  learning_rate: nan", ["optimizer.learning_rate", "finite"]),
        ("training:\n  batch_tokens: 9\n  batch_sentences: 9", ["training.batch_sentences"]),
        ("training:\n  epochs: null", ["budget"]),
        ("model:\n\tlayers: 2", ["line 3", "tabs"]),
        ("model: &a\n  encoder: *a", ["nested"]),
    ],
)
def test_a_wrong_key_is_named_with_its_fix(tmp_path, text, mentions):
    with pytest.raises(NmtError) as raised:
        load_config(written(tmp_path, f"extends: base.yaml\n{text}\n"))
    assert all(mention in str(raised.value) for mention in mentions), raised.value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_configs_as_windows_saves_them(tmp_path, encoding):
    text = "# 配置\r\nextends: base\r\nvalidation:\r\n"
    text += "optimizer:\r\n  learning_rate: 1e-3\r\ntraining:\r\n  seed: 010\r\n"
    config = load_config(written(tmp_path, text, encoding))
    assert (config.optimizer.learning_rate, config.training.seed) == (0.001, 10)


def test_a_legacy_encoding_is_named(tmp_path):
    with pytest.raises(NmtError, match=r"mine\.yaml.*line 1.*Save the config as UTF-8") as raised:
        load_config(written(tmp_path, "# 配置\nextends: base\n", "gb18030"))
    assert "--encoding" not in str(raised.value)


def test_a_budget_given_with_set_replaces_the_configs_own():
    training = load_config("luong_general", ["training.max_minutes=10"]).training
    assert (training.epochs, training.max_steps, training.max_minutes) == (None, None, 10)
    training = load_config("luong_general", ["training.max_minutes=10", "training.max_steps=5"]).training
    assert (training.epochs, training.max_steps, training.max_minutes) == (None, 5, 10)
    assert load_config("luong_general", ["training.batch_sentences=8"]).training.batch_tokens is None


@pytest.mark.parametrize(
    ("config", "name", "rates", "decay"),
    [
        ("luong_general", "adamw", (0.002, 5, 0.25), 0.3),
        ("luong_general", "adam", (0.002, 5, 0.25), 0),
        ("luong_general", "sgd", (None, 1, 1), 0),
        ("luong_concat", "adadelta", (None, 1, 1), 0),
        ("luong_paper", "adamw", (None, 1, 1), 0),
        ("bahdanau_paper", "adam", (None, 1, 1), 0),
    ],
)
def test_an_optimiser_inherits_nothing_that_was_meant_for_another(tmp_path, config, name, rates, decay):
    change = [f"optimizer.name={name}"]
    in_a_file = load_config(written(tmp_path, f"extends: {config}\noptimizer:\n  name: {name}\n"))
    assert in_a_file == load_config(config, change) == load_config(load_config(config), change)
    found = in_a_file.optimizer
    assert (found.learning_rate, found.embedding_rate_factor, found.attention_rate_factor) == rates
    assert (found.weight_decay, found.epsilon) == (decay, None)
    assert found.clip_norm == load_config(config).optimizer.clip_norm
    assert load_config(config, [*change, "optimizer.weight_decay=1e-5"]).optimizer.weight_decay == 1e-5


def test_a_path_comes_before_configs_which_comes_before_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config("bahdanau.yaml").model.layers == 1
    for folder, layers in (("configs", 2), (".", 3)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "bahdanau.yaml").write_text(f"extends: bahdanau.yaml\nmodel:\n  layers: {layers}\n")
        config = load_config("bahdanau.yaml")
        assert (config.model.layers, config.model.decoder) == (layers, "bahdanau")


def test_a_mistake_fails_before_any_work(tmp_path):
    assert (
        "'luong_general.yaml'" in nmt("train", "--config", "luong_genral.yaml", cwd=tmp_path, code=2).stderr
    )
    done = nmt("train", "--config", "bahdanau", "--set", "training.epoch=3", cwd=tmp_path, code=2)
    assert "'training.epochs'" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_runs_own_config_needs_resume_or_another_out(tmp_path):
    config = ROOT / "tests/stored/v1/run/config.yaml"
    assert "--out" in nmt("train", "--config", config, cwd=tmp_path, code=2).stderr
