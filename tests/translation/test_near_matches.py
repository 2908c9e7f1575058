"""A near match is repaired, and search follows it."""

from pathlib import Path

import pytest
from commands import nmt

from nmt import Translator
from nmt.text.concordance import Concordance
from nmt.text.repair import repaired

RUN = Path(__file__).parents[1] / "stored" / "v1_conventions" / "run"
MEMORY = {"The teacher thanks the doctor today.": "Heute sagt der Pauker dem Arzt Danke."}
LINE, REPAIRED = "The teacher thanks the guest today.", "Heute sagt der Pauker dem Gast Danke."
PAIRS = {
    "cannot open the file %s": "kann die Datei %s nicht öffnen",
    "cannot read it": "kann es nicht lesen",
    "read a file": "eine Datei lesen",
    "open a door": "eine Tür öffnen",
    "open it": "es öffnen",
    "the door": "die Tür",
    "run git push now": "jetzt git push ausführen",
}


@pytest.fixture(scope="module")
def translator():
    return Translator.load(RUN, device="cpu")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("cannot read the file %s", "kann die Datei %s nicht lesen"),
        ("cannot close the file %s", "kann die Datei %s nicht _"),
        ("cannot open the file %d", "kann die Datei %d nicht öffnen"),
        ("cannot open the file", "kann die Datei nicht öffnen"),
        ("cannot open the old file %s", "kann die _ Datei %s nicht öffnen"),
        ("Cannot read IT", "kann IT nicht lesen"),
        ("run git fetch now", "jetzt git fetch ausführen"),
    ],
)
def test_the_memory_itself_tells_which_words_to_change(source, expected):
    concordance = Concordance(list(PAIRS), list(PAIRS.values()))
    assert repaired(source, concordance.nearest(source), [], concordance, "_", lambda *_: 0.0) == expected


@pytest.mark.parametrize("beam", [1, 5])
@pytest.mark.parametrize("loading", [{}, {"engine": "reference"}, {"shortlist": True}])
def test_a_model_keeps_a_matchs_unchanged_words_and_translates_the_others(loading, beam):
    translator = Translator.load(RUN, device="cpu", **loading)
    other = "Nobody knows why she is working."
    found, beside = translator.translate([LINE, other], memory=MEMORY, beam=beam)
    (best,) = found.hypotheses
    assert (best.text, best.match, best.matched) == (REPAIRED, 86, *MEMORY.items()) and best.confidence < 0.86
    (alone,) = translator.translate([other], beam=beam)
    assert (beside.text, beside.score) == (alone.text, pytest.approx(alone.score, abs=1e-4))


def test_an_onnx_export_follows_a_match_as_its_run_does(translator, tmp_path):
    nmt("export", RUN, "-o", tmp_path / "onnx", "--format", "onnx")
    (own,), (exported,) = (
        each.translate([LINE], memory=MEMORY) for each in (translator, Translator.load(tmp_path / "onnx"))
    )
    assert (exported.text, exported.score) == (REPAIRED, pytest.approx(own.score, abs=1e-3))


def test_tags_are_placed_in_a_match_that_has_none(translator):
    (found,) = translator.translate(["The teacher thanks the <b>doctor</b> today."], memory=MEMORY)
    assert found.text.replace("<b>", "").replace("</b>", "") in MEMORY.values() and "Arzt</b>" in found.text


def test_a_glossary_overrules_a_near_match(translator):
    (found,) = translator.translate(
        ["Our teacher thanks the doctor today."], memory=MEMORY, glossary={"doctor": "Doktor"}
    )
    assert "dem Doktor Danke" in found.text and "Arzt" not in found.text


def test_signs_alone_make_no_match():
    assert Concordance(["Wait..."], ["Warten..."]).nearest("Save...") is None
