"""nmt.prepare, nmt.train and their kin, and the commands that describe things."""

import json
import logging
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import yaml
from commands import nmt
from runs import CORPUS, STORED, TINY, arguments, assert_same_weights, metrics

import nmt as api
from nmt.config import load_config

QUICK = {"training.made_pairs": 0}
SHARED = {"data": CORPUS, "set": TINY | QUICK, "device": torch.device("cpu")}


def process_settings():
    logger = logging.getLogger("nmt")
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    random = torch.get_rng_state().tolist()
    return torch.get_num_threads(), logger.level, logger.propagate, list(logger.handlers), handlers, random


def test_train_does_what_the_command_does(tmp_path):
    assert {"prepare", "train", "evaluate", "compare", "Translator"} <= set(dir(api))
    result = api.train("luong_general", out=tmp_path / "a", **SHARED)
    printed = json.loads(nmt(*arguments(tmp_path / "b", QUICK, "--json")).stdout)
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    assert result == printed | {"out": str(tmp_path / "a")}
    assert (result.step, result.vocabulary.kind) == (8, "bpe")
    with pytest.raises(api.NmtError, match="already holds a run"):
        api.train("luong_general", out=str(tmp_path / "a"), **SHARED)


def test_a_call_shows_its_progress_uses_its_threads_and_leaves_no_setting(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])  # as in a notebook
    seen = set()
    monkeypatch.setattr(
        logging.getLogger("nmt.training.messages"),
        "filters",
        [lambda _: not seen.add(torch.get_num_threads())],
    )
    before = process_settings()
    api.train(
        "luong_general",
        out=tmp_path,
        threads=np.int64(3),
        **SHARED | {"set": TINY | QUICK | {"training.max_steps": 1}},
    )
    assert seen == {3} and "finished" in capsys.readouterr().err
    assert process_settings() == before


def test_train_works_on_any_thread(tmp_path):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(api.train, "no_attention", out=tmp_path, **SHARED).result().step == 8


def test_an_interrupt_saves_and_is_then_raised(tmp_path, monkeypatch):
    def interrupt(record):
        if record.getMessage().startswith("engine"):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(logging.getLogger("nmt.training.messages"), "filters", [interrupt])
    with pytest.raises(KeyboardInterrupt):
        api.train("no_attention", out=tmp_path, **SHARED)
    assert api.Translator.load(tmp_path).model.step == 1


@pytest.mark.parametrize(
    ("function", "argument", "flags", "option", "message"),
    [
        (api.train, "bahdanau", {"dry_ru": True}, None, "Did you mean 'dry_run'"),
        (api.train, "bahdanau", {"threads": 0}, "threads", "greater than or equal to 1"),
        (api.train, "bahdanau", {"threads": True}, "threads", "integer"),
        (api.evaluate, STORED / "run", {"beam": 0}, "beam", "from 1 to 1,000"),
        (api.evaluate, STORED / "run", {"split": "train"}, "split", "'test' or 'valid'"),
        (api.evaluate, [], {"hyp": "missing", "ref": "missing", "tgt": "de"}, None, "missing"),
        (api.prepare, "demo", {"max_ratio": 0.5}, "max_ratio", "0 for no limit"),
        (api.prepare, [], {}, "corpora", "at least 1"),
        (api.compare, "bahdanau", {"seeds": 101}, "seeds", "100"),
    ],
)
def test_a_mistake_names_its_option(function, argument, flags, option, message, in_tmp_path):
    with pytest.raises(api.NmtError, match=message) as caught:
        function(argument, **flags)
    assert caught.value.option == option


def test_the_command_line_words_the_same_mistake_with_a_flag():
    assert nmt("prepare", "demo", "--max-ratio", 0.5, code=2).stderr.startswith(
        "error: --max-ratio: 0.5 is not"
    )


def test_train_only_pairs_are_never_held_out(tmp_path):
    for name, count in (("real", 10), ("synthetic", 200)):
        (tmp_path / f"{name}.tsv").write_text(
            "".join(f"{name} {n} here\t{name} {n} hier\n" for n in range(count))
        )
    result = api.prepare(
        tmp_path / "real.tsv",
        train_only=[tmp_path / "synthetic.tsv"],
        repeat=[2, 1],
        columns=("en", "de"),
        src="en",
        tgt="de",
        valid_size=3,
        test_size=3,
        out=tmp_path / "out",
    )
    assert result.pairs == {"train": 208, "valid": 3, "test": 3}
    assert "synthetic" not in (tmp_path / "out/valid.en").read_text() + (tmp_path / "out/test.en").read_text()


def test_a_dry_run_counts_what_the_real_one_does_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("nmt.training.estimate.TIMED_SECONDS", 0)
    budget = {"training.max_steps": None, "training.epochs": 1, "training.batch_tokens": 2000}
    flags = SHARED | {"set": TINY | budget | {"training.accumulate": 2}, "out": tmp_path / "run"}
    estimate = api.train("luong_general", dry_run=True, **flags)
    assert not (tmp_path / "run").exists()
    run = api.train("luong_general", **flags)
    assert (run.weights, metrics(tmp_path / "run")[-1]["step"]) == (estimate.weights, estimate.steps)


def test_configs_and_stored_folders_describe_themselves(tmp_path):
    listed = nmt("configs").stdout
    assert "luong_aoa               Attention over attention" in listed
    assert "yardstick" not in listed and "ladder" not in listed
    assert all("model:" in nmt("configs", name).stdout for name in ("yardstick", "ladder/1_base"))
    (printed := tmp_path / "printed.yaml").write_text(nmt("configs", "bahdanau").stdout)
    assert load_config(str(printed)).model_dump() == load_config("bahdanau").model_dump()
    assert "  epochs: auto\n" in printed.read_text()
    assert yaml.safe_load(nmt("info", STORED / "run").stdout)["format"] == "nmt run"
    for name, kind in (("corpus", "nmt prepared corpus"), ("export", "nmt export")):
        facts = json.loads(nmt("info", STORED / name, "--json").stdout)
        assert (facts["format"], facts["target_language"], facts["pairs"]["train"]) == (kind, "de", 2000)
