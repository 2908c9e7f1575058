"""The built wheel, used away from the checkout, and what each command imports."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from sacrebleu.metrics import CHRF

ROOT = Path(__file__).parents[1]

# One process runs them all, since each would wait for torch.
COMMANDS = """
import sys
import nmt.cli
print(nmt.__file__, file=sys.stderr)
for command in sys.argv[1:]:
    nmt.cli.app(command.split(), standalone_mode=False)
"""


def test_the_commands_fit_together_from_a_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    tiny = "training.max_steps=30 training.batch_tokens=200 training.made_pairs=0 schedule.warmup_steps=2"
    tiny += " model.hidden_size=8 model.embedding_size=8"
    commands = [
        "prepare demo --valid-size 4 --test-size 10",
        "train --config luong_general.yaml" + "".join(f" --set {setting}" for setting in tiny.split()),
        "translate runs/luong_general data/prepared/test.en -o output.de",
        "evaluate runs/luong_general --no-ter --json",
        "report runs/luong_general --beam 1 --no-ter",
    ]
    done = subprocess.run(
        [sys.executable, "-c", COMMANDS, *commands],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0 and done.stderr.startswith(str(tmp_path / "site")), done.stderr

    output = (tmp_path / "output.de").read_text("utf-8").splitlines()
    references = (tmp_path / "data/prepared/test.de").read_text("utf-8").splitlines()
    [system] = json.loads(done.stdout.splitlines()[-1])["systems"]
    assert len(output) == 10 and system["chrf"] > 0
    assert system["chrf"] == pytest.approx(CHRF().corpus_score(output, [references]).score)
    assert "luong_general" in (tmp_path / "report.html").read_text("utf-8")


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "nmt", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "translate" in done.stdout and "typer" in imported and not imported & {"torch", "numpy"}


def test_torch_waits_until_a_model_is_loaded():
    script = """
import sys
from nmt import Translator, train
import nmt.commands.evaluate, nmt.commands.export, nmt.commands.prepare, nmt.commands.train, nmt.commands.translate
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
