from xml.etree import ElementTree

import numpy as np
import pytest
from commands import nmt
from runs import translator_of

from nmt.errors import NmtError
from nmt.report import figure as fonts
from nmt.report.attention import attention_of
from nmt.report.figure import draw
from nmt.report.maps import AttentionMap
from nmt.translation.options import SearchOptions


def flat(source):
    return AttentionMap(source, [" x"], np.full((1, len(source)), 1 / len(source)))


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (
            [" Ein", " T", "-", "Sh", "irt", ".", " ", "„", "Ja", "“"],
            [" Ein", " T-Shirt", ".", " „", "Ja", "“"],
        ),
        ([" ", "我们", "", "", "喝", "，", "T", "om", "说"], [" 我们", "喝", "，", "Tom", "说"]),
        ([" caf", "", "é", " 3", ".", "5"], [" café", " 3.5"]),
    ],
)
def test_pieces_merge_into_words(pieces, words):
    merged = flat(pieces).by_words()
    assert merged.source == words and merged.weights.sum() == pytest.approx(1)


def test_the_window_and_its_position_follow_the_pieces_into_words():
    weights = [[0.5, 0.5, 0, 0, 0], [0.5, 0.5, 0, 0, 0], [0, 0, 0, 0.5, 0.5]]
    shown = AttentionMap.of_pieces([" a", "b", " c", " d", " e"], [" x", "y", " z"], weights, [0.5, 0.5, 4.9])
    assert shown.windows.tolist() == [[0, 1], [0, 1], [3, 4]]
    merged = shown.by_words()
    assert merged.windows.tolist() == [[0, 0], [2, 3]] and merged.positions == pytest.approx([0, 3.4])
    axes = draw([("run", merged)]).axes[0]
    assert [edge[0, 0] for edge in axes.collections[-1].get_segments()] == [-0.5, 1.5, 0.5, 3.5]
    assert list(axes.lines[0].get_xdata()) == pytest.approx([0, 3.4])


@pytest.mark.parametrize("window", ["local_p", "local_m"])
def test_the_window_that_is_drawn_is_the_models(random_model, window):
    model = random_model("bahdanau", "concat", window)
    shown = attention_of(
        model, "The old dog sleeps in the garden.", "Der Hund schläft.", "attention", SearchOptions()
    )
    assert "".join(shown.target) == " Der Hund schläft."
    half_width = model.config.model.attention.half_width
    windows = np.floor(shown.positions)[:, None] + [-half_width, half_width]
    assert shown.windows.tolist() == windows.clip(0, len(shown.source) - 1).tolist()


@pytest.mark.parametrize(
    ("sentence", "message"),
    [(" \u200b", "empty"), ("Собака спит.", "script"), ("dog " * 400, "a plot holds")],
)
def test_what_cannot_be_drawn_is_refused(stored_model, sentence, message):
    with pytest.raises(NmtError, match=message):
        attention_of(stored_model, sentence, None, "attention", SearchOptions())


def test_labels_stay_text_in_every_format(tmp_path):
    panels = [("$\\bad{$ -->", flat([" $\\frac$", " </svg>", " --", " שלום"]))]
    for suffix, start in {"png": b"\x89PNG", "PDF": b"%PDF", "svg": b"<?xml"}.items():
        draw(panels).save(tmp_path / f"map.{suffix}")
        assert (tmp_path / f"map.{suffix}").read_bytes().startswith(start)
    assert ElementTree.parse(tmp_path / "map.svg").getroot().tag.endswith("svg")


def test_without_a_chinese_font_the_warning_names_one(monkeypatch, caplog):
    manager = fonts.font_manager.fontManager
    monkeypatch.setattr(
        manager, "ttflist", [font for font in manager.ttflist if "mpl-data" in str(font.fname)]
    )
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", list)
    assert fonts.families_for(["dog", "狗"]) == ["DejaVu Sans"]
    assert "狗" in caplog.text and "Noto Sans CJK" in caplog.text


def test_the_command_draws_models_side_by_side(tmp_path, stored_run, stored_model):
    done = nmt("plot", stored_run, stored_model.folder, "The dog sleeps.", "-o", tmp_path / "a.svg")
    assert done.stdout.splitlines()[0] == translator_of(stored_model).translate(["The dog sleeps."])[0].text
    drawing = (tmp_path / "a.svg").read_text("utf-8")
    assert f"<!-- {stored_model.folder.name} -->" in drawing and drawing.count("<!-- sleeps -->") >= 2
