import re
import subprocess
import sys
from pathlib import Path

from runs import CORPUS, metrics, overrides, snapshot, train_here

SCRIPT = Path(__file__).parents[1] / "scripts" / "compare.py"


def compare(*args):
    return subprocess.run([sys.executable, SCRIPT, *map(str, args)], capture_output=True, text=True)


def test_compare_keeps_finished_runs_trains_the_rest_and_reports(tmp_path):
    settings = {"validation.tokenize": "char"}
    train_here(tmp_path / "no_attention", settings, config="no_attention")
    finished = snapshot(tmp_path / "no_attention")
    sets = [f"--set={override}" for override in overrides(settings)]
    flags = ["--data", CORPUS, "--out", tmp_path, "--ensemble", 2, "--split", "valid"]
    done = compare("no_attention", "bahdanau.yaml", *flags, *sets)
    assert done.returncode == 0, done.stderr
    assert snapshot(tmp_path / "no_attention") == finished
    assert metrics(tmp_path / "bahdanau")[-1]["step"] == 8
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "bahdanau" in report and "tok:char" in report
    assert re.search(r"ensemble\.txt .*\(p = ", done.stdout) and "tok:char" in done.stdout


def test_compare_refuses_unequal_budgets():
    done = compare("bahdanau", "bahdanau_paper")
    assert done.returncode == 2 and "budgets differ" in done.stderr


def test_compare_refuses_an_ensemble_of_more_than_it_trains():
    done = compare("bahdanau", "luong_dot", "--ensemble", 3)
    assert done.returncode == 2 and "number of configs" in done.stderr
