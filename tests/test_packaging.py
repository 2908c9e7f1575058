"""The built wheel, used away from the checkout with every default."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from commands import nmt

ROOT = Path(__file__).parents[1]


def test_the_four_commands_fit_together_from_a_wheel(tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path / "dist",
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))).extractall(tmp_path / "site")
    work = tmp_path / "work"
    work.mkdir()
    away = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import nmt; print(nmt.__file__)"], text=True, **away
    )
    assert where.startswith(str(tmp_path))

    nmt("prepare", "demo", **away)
    tiny = [
        "training.max_steps=3",
        "model.hidden_size=8",
        "model.embedding_size=8",
        "validation.max_sentences=4",
    ]
    nmt("train", "--config", "luong_general.yaml", *(f"--set={setting}" for setting in tiny), **away)
    assert nmt("translate", "runs/luong_general", stdin="A dog.\n\nA cat.\n", **away).stdout.count("\n") == 3
    result = json.loads(nmt("evaluate", "runs/luong_general", "--beam", 1, "--json", **away).stdout)
    assert 0 <= result["systems"][0]["bleu"] < 5
    nmt("report", "runs/luong_general", "--beam", 1, "-o", "report.html", **away)
    assert "luong_general" in (work / "report.html").read_text("utf-8")


def test_help_does_not_import_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nmt", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "translate" in done.stdout and "typer" in imported and "torch" not in imported


def test_torch_is_imported_only_when_a_model_is_loaded():
    script = """
import sys
from nmt import Translator
import nmt.evaluation.held_out, nmt.export
assert "torch" not in sys.modules
Translator.load(sys.argv[1])
assert "torch" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, ROOT / "tests/stored/v1/export"], check=True)
