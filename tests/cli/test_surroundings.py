"""Commands in awkward places, and advice that must be right."""

import shutil
import subprocess
from pathlib import Path

import pytest
from commands import NMT, nmt
from corpora import PAIRS, prepare, write
from runs import CORPUS, STORED, arguments

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.mark.parametrize(
    ("script", "code", "cause"),
    [
        ('mkdir gone; cd gone; rmdir ../gone; "$@" configs', 2, "has been removed"),
        ('"$@" configs >&-', 0, ""),
        ('ln -s loop loop; "$@" prepare demo --out loop', 2, "loop"),
    ],
)
def test_no_traceback(script, code, cause):
    done = subprocess.run([shutil.which("sh"), "-c", script, "sh", *NMT], capture_output=True, text=True)
    assert done.returncode == code and cause in done.stderr and "Traceback" not in done.stderr


def test_a_files_name_is_no_formula_in_dropped_tsv():
    corpus = prepare(write("=1+1", [*PAIRS, ("", "leer")]))
    assert (corpus.folder / "dropped.tsv").read_text("utf-8").splitlines()[1].startswith("empty\t =1+1")


def test_a_repeated_config_and_an_onnx_name_are_warned_of():
    assert (
        "not luong_general"
        in nmt(*arguments("run", None, "--config", "bahdanau", data="missing"), code=2).stderr
    )
    assert "not ONNX" in nmt("export", STORED / "run", "-o", "model.onnx").stderr


def test_the_next_command_fine_tunes_the_model_whose_tokenizer_was_borrowed():
    shutil.copytree(STORED / "export", Path("model"))
    done = nmt("prepare", CORPUS / "valid", "--tokenizer-from", "model")
    assert "Next: nmt train --init-from model" in done.stdout + done.stderr
