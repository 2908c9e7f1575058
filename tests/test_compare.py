import subprocess
import sys
from pathlib import Path

from runs import CORPUS, metrics, overrides, snapshot, train_here

SCRIPT = Path(__file__).parents[1] / "scripts" / "compare.py"


def compare(*args):
    return subprocess.run([sys.executable, SCRIPT, *map(str, args)], capture_output=True, text=True)


def test_compare_keeps_finished_runs_trains_the_rest_and_reports(tmp_path):
    train_here(tmp_path / "no_attention", config="no_attention")
    finished = snapshot(tmp_path / "no_attention")
    sets = [f"--set={override}" for override in overrides(None)]
    done = compare("no_attention", "bahdanau.yaml", "--data", CORPUS, "--out", tmp_path, *sets)
    assert done.returncode == 0, done.stderr
    assert snapshot(tmp_path / "no_attention") == finished
    assert metrics(tmp_path / "bahdanau")[-1]["step"] == 8
    assert "bahdanau" in (tmp_path / "report.html").read_text("utf-8")


def test_compare_refuses_unequal_budgets():
    done = compare("bahdanau", "bahdanau_paper")
    assert done.returncode == 2 and "budgets differ" in done.stderr
