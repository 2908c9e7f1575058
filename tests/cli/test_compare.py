"""compare. Only two tests start its trainers; the others train in this process."""

import csv
import os
import re
import shutil
import signal
import time
from statistics import stdev

import psutil
import pytest
from commands import Forked, nmt
from runs import CORPUS, TINY, metrics, overrides, snapshot

import nmt as api
from nmt.cli.commands import compare as print_comparison
from nmt.commands import compare as command
from nmt.commands.options import CompareFlags
from nmt.commands.process import Process
from nmt.commands.train import train
from nmt.config import load_config
from nmt.files.atomic import locked

SETTINGS = TINY | {"validation.tokenize": "char", "training.made_pairs": 0}
SHARED = {"data": CORPUS, "set": SETTINGS, "split": "valid", "beam": 1, "device": "cpu"}


def flags(out, settings=SETTINGS):
    sets = [f"--set={each}" for each in overrides(settings)]
    return ["--data", CORPUS, "--out", out, "--split", "valid", "--beam", 1, "--device", "cpu", *sets]


def train_in_this_process(runs, jobs):
    for options in runs.values():
        with Process() as process:
            train(options, process)
    return {}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    out = tmp_path_factory.mktemp("compare")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "train_side_by_side", train_in_this_process)
        return out, api.compare("no_attention", "bahdanau", seeds=2, out=out, **SHARED)


def test_every_seed_is_scored_as_evaluate_scores_it(compared):
    _, result = compared
    system = result.systems[1]
    scored = api.evaluate(system.runs, split="valid", beam=1, tokenize="char", ter=False)
    assert system.seeds == [each.bleu for each in scored.systems] and system.seeds[0] != system.seeds[1]
    assert (system.bleu, system.spread) == pytest.approx((sum(system.seeds) / 2, stdev(system.seeds)))


def test_the_winner_is_tested_against_the_runner_up(compared):
    _, result = compared
    best, second = sorted(result.systems, key=lambda system: -system.bleu)
    assert result.lead == {
        "winner": best.name,
        "runner_up": second.name,
        "p_value": result.systems[1].p_value,
        "significant": result.systems[1].p_value < 0.05,
    }
    assert result.notes[0].startswith(f"{best.name} has the best BLEU. Its lead over {second.name} is ")


def test_systems_that_trained_alike_are_not_said_to_differ(compared):
    _, result = compared
    for system in result.systems:  # their configs say auto
        assert (system.steps, system.engine, system.precision, system.differs_in) == (
            8,
            "fast",
            "float32",
            [],
        )
    assert [system.significant for system in result.systems] == [None, result.lead.significant]
    assert "differ" not in str(result.notes)


def test_every_format_says_when_steps_engine_or_precision_differ(tmp_path, monkeypatch, capsys):
    (tmp_path / "other.yaml").write_text(
        "extends: no_attention\ntraining: {engine: reference, precision: bfloat16}"
    )
    configs = ["no_attention", tmp_path / "other.yaml"]
    settings = {key: value for key, value in SETTINGS.items() if key != "training.max_steps"}
    monkeypatch.setattr(command, "train_side_by_side", train_in_this_process)
    result = api.compare(*configs, vary="training.max_steps=2,4", out=tmp_path, **SHARED | {"set": settings})
    assert [system.differs_in for system in result.systems] == [
        [],
        ["steps"],
        ["engine", "precision"],
        ["steps", "engine", "precision"],
    ]
    differences = "steps (2 to 4) and in engine (fast, reference) and in precision (bfloat16, float32), so"
    assert differences in result.notes[-1] and differences in (tmp_path / "report.html").read_text("utf-8")

    systems = [command.ComparedSystem(**system) for system in result.systems]
    monkeypatch.setattr(command, "compare", lambda *_: command.CompareResult(systems, [], notes=result.notes))
    for form in ("text", "markdown", "csv", "latex"):
        print_comparison(CompareFlags(configs=["any"], format=form), None)
        table, beside = capsys.readouterr()
        assert re.search(r"4\W+reference\W+bfloat16", table)
        assert re.search("significant.*; differs in steps, engine, precision", table)
        assert (differences in table, differences in beside) == (form == "text", form != "text")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training.max_steps": 4}, "max_steps was 8 and is now 4"),
        ({"training.max_steps": 16}, "max_steps was 8 and is now 16"),
        ({"training.max_minutes": 1}, "max_minutes was None"),
        ({"training.seed": 2}, "seed was 1"),
        ({"model.layers": 2}, "layers was 1"),
    ],
    ids=str,
)
def test_a_run_with_another_budget_or_setting_is_refused(compared, changes, message):
    out, _ = compared
    before = snapshot(out)
    with pytest.raises(api.NmtError, match=message):
        api.compare("bahdanau", out=out, **SHARED | {"set": SETTINGS | changes})
    assert snapshot(out) == before


def test_a_run_on_other_data_is_refused(compared, tmp_path):
    api.prepare(CORPUS / "valid", tokenizer_from=CORPUS, valid_size=2, out=tmp_path)
    with pytest.raises(api.NmtError, match="other data"):
        api.compare("bahdanau", out=compared[0], **SHARED | {"data": tmp_path})


def test_two_comparisons_do_not_share_a_folder(tmp_path):
    with locked(tmp_path / ".compare.lock"), pytest.raises(api.NmtError, match="another comparison"):
        api.compare("bahdanau", out=tmp_path, **SHARED)


def test_a_finished_run_is_kept_and_a_failed_one_stops_no_other(compared, tmp_path):
    out, result = compared
    finished = snapshot(shutil.copytree(out / "bahdanau", tmp_path / "bahdanau"))
    (tmp_path / "bad.yaml").write_text("extends: base\ntraining: {max_length: 1}\n")
    done = nmt("compare", tmp_path / "bad.yaml", "bahdanau", *flags(tmp_path), "--format", "csv", code=2)
    failed, kept = csv.DictReader(done.stdout.splitlines())
    assert (failed["seeds"], kept["BLEU"], kept["p"]) == ("failed", f"{result.systems[1].seeds[0]:.2f}", "")
    assert (kept["steps"], kept["engine"], kept["precision"], failed["steps"]) == ("8", "fast", "float32", "")
    assert "training.max_length" in done.stderr and snapshot(tmp_path / "bahdanau") == finished
    assert "Bahdanau · concat" in (tmp_path / "report.html").read_text("utf-8")


def test_no_trainer_outlives_a_killed_comparison(tmp_path):
    run = tmp_path / "no_attention"
    with Forked(
        "compare", "no_attention", *flags(tmp_path, SETTINGS | {"training.max_steps": 10**6})
    ) as process:
        while not metrics(run):
            assert process.poll() is None, process.stderr
            time.sleep(0.05)
        [trainer] = psutil.Process(process.pid).children()
        try:
            process.send_signal(signal.SIGKILL)
            deadline = time.monotonic() + 30
            while is_alive(trainer):
                assert time.monotonic() < deadline
                time.sleep(0.01)
        finally:
            if is_alive(trainer):
                os.kill(trainer.pid, signal.SIGKILL)
    api.train("no_attention", data=CORPUS, out=run, set=SETTINGS, resume=True, device="cpu")
    assert metrics(run)[-1]["step"] == 8


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def test_every_combination_is_a_system():
    options = CompareFlags(configs=["luong_dot.yaml", "bahdanau"], vary=["model.dropout=0.1,0.3"], seeds=2)
    systems = command.plan(options)
    assert list(systems) == [
        f"{name}+dropout={rate}" for name in ("luong_dot", "bahdanau") for rate in (0.1, 0.3)
    ]
    last = systems["bahdanau+dropout=0.3"][-1]
    assert last.folder.name == "bahdanau+dropout=0.3+seed=2"
    config = load_config(last.config_name, last.overrides)
    assert (config.model.decoder, config.model.dropout, config.training.seed) == ("bahdanau", 0.3, 2)


@pytest.mark.parametrize(
    ("configs", "vary", "message"),
    [
        (["bahdanau", "bahdanau_paper"], [], "budgets differ"),
        (["bahdanau", "bahdanau.yaml"], [], "same name"),
        (["bahdanau"], {"model.dropout": [0.1, 2]}, "model.dropout"),
        (["bahdanau"], "model.dropout", "no values"),
    ],
)
def test_mistakes_show_before_any_training(configs, vary, message, tmp_path):
    with pytest.raises(api.NmtError, match=message):
        api.compare(configs, vary=vary, data=CORPUS, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
