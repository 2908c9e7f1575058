"""The shipped notebook in a real kernel, and a user's own score and window from a script."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from commands import nmt as command
from nbclient import NotebookClient
from runs import small_corpus, translator_of

import nmt

NOTEBOOK = Path(__file__).parents[1] / "notebooks/attention.ipynb"

OWN_WINDOW = """
import nmt, torch

@nmt.register("first")
class First(nmt.Window):
    def forward(self, scores, query, lengths, step, rng):
        print("a line that is no error")
        return scores.softmax(dim=2) * 0 + (torch.arange(scores.shape[2]) == 0), None
"""
SCRIPT = """
import sys, nmt, own, pytest

small = {"training.max_steps": 2, "model.hidden_size": 16, "model.embedding_size": 16, "validation.enabled": False}
windows = {"model.attention.window": ["first"]}
compare = lambda: nmt.compare("luong_general", data=sys.argv[1], set=small, vary=windows, beam=1, threads=1)
(system,) = compare().systems
(found,) = nmt.Translator.load(system.runs[0]).translate(["The dog sleeps."], attention=True, verbatim=True)
assert {row[0] for row in found.hypotheses[0].attention.weights} == {1}

own.First.forward = lambda self, scores, *rest: (scores.softmax(dim=2), None)
with pytest.raises(nmt.NmtError, match="before its attention's code was changed"):
    compare()
"""


def test_the_notebook_shows_its_tables_and_pictures(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    first.source += "\nsmall = dict(zip(small, (30, 16, 16))) | {'validation.enabled': False}"
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    comparison, papers, own, scores = (output.data for output in outputs if "data" in output)
    assert "<td>cosine</td>" in comparison["text/html"] and "<th>chrF</th>" in scores["text/html"]
    assert "image/png" in papers and "image/png" in own


def test_a_window_from_a_module_trains_in_other_processes_and_is_missed_without_it(tmp_path):
    (tmp_path / "own.py").write_text(OWN_WINDOW)
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py", small_corpus()], cwd=tmp_path, check=True)
    run = tmp_path / "runs/compare/luong_general+window=first"
    refused = command("translate", run, stdin="A dog.", code=2)
    assert "'first' is not one of global" in refused.stderr and "nmt.register" in refused.stderr
    assert "first" in command("info", run).stdout


@pytest.mark.parametrize(
    ("name", "part", "message"),
    [
        ("general", nmt.Score, "nmt has a score"),
        ("none", nmt.Score, "nmt has"),
        ("x", int, "subclass"),
        ("1", nmt.Score, "name"),
    ],
)
def test_what_cannot_be_registered_is_refused(name, part, message):
    with pytest.raises(nmt.NmtError, match=message):
        nmt.register(name)(part)


def test_plot_gives_a_figure_and_writes_only_when_asked(stored_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.iterdir())
    figure = nmt.plot(stored_run, "The $\\bad{$ sleeps.", translation="Er schläft.")
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["Er", "schläft", "."]
    assert figure._repr_png_().startswith(b"\x89PNG") and set(tmp_path.iterdir()) == before
    nmt.plot(stored_run, "The dog sleeps.", output="map.pdf")
    assert Path("map.pdf").read_bytes().startswith(b"%PDF")


def test_a_translation_without_attention_has_no_picture(stored_model):
    assert translator_of(stored_model).translate(["The dog sleeps."])[0]._repr_png_() is None
