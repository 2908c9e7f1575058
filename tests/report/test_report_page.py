import json

import numpy as np
import pytest
from commands import nmt
from lxml import html
from runs import STORED

from nmt.evaluation.comparison import MetricScore
from nmt.report.contents import Settings, choose_samples, gather
from nmt.report.page import line_chart, render
from nmt.report.verdicts import verdict_on
from nmt.translation.options import SearchOptions

ODD_NAME = "<img src=x onerror=alert(1)> $x$"
PAIRS = [
    ("The dog sleeps in the garden.", "Der Hund schläft im Garten."),
    ("</script><script>document.title = 'run'</script>", "<!-- {{ 7 * 7 }} $x$ &amp;"),
    ("הכלב ישן בגן", "الكلب نائم"),
    ("", "nichts"),
]


@pytest.fixture(scope="module")
def page(tmp_path_factory, stored_model, random_model, write_run):
    folder = tmp_path_factory.mktemp("report")
    runs = [
        write_run(folder / "plain", random_model("luong", "none"), PAIRS, engine="fast", precision="float32"),
        write_run(folder / ODD_NAME, stored_model, PAIRS),
        write_run(folder / "local", random_model("luong", "general", "local_p"), PAIRS, engine="reference"),
        write_run(folder / "elsewhere", stored_model, PAIRS[:1]),
        write_run(folder / "starting", None, PAIRS),
    ]
    nmt("report", *runs, "-o", folder / "report.html", "--beam", 1, "--title", "</title>&")
    return folder / "report.html"


@pytest.fixture
def tree(page):
    return html.fromstring(page.read_text("utf-8"))


def test_only_runs_on_the_same_sentences_are_tested_against_each_other(tree):
    rows = {
        row.findtext(".//bdi"): row.text_content()
        for row in tree.xpath("//*[@class='scores']//tr[@data-system]")
    }
    assert list(rows) == ["plain", ODD_NAME, "local", "elsewhere", "starting"]
    assert ["p\u00a0=" in row for row in rows.values()] == [False, True, True, False, False]
    assert "no attention" in rows["plain"] and "No checkpoint yet" in rows["starting"]
    assert all("1,234" in row and "1.5" in row for row in rows.values())


def test_the_table_says_how_each_run_was_trained_and_guesses_nothing(tree):
    def column(label):
        return [
            " ".join(cell.xpath("./text() | ./*/text()")).split()
            for cell in tree.xpath(f"//td[@data-label='{label}']")
        ]

    assert column("Engine") == [["fast"], ["–"], ["reference", "differs"], ["–"], ["–"]]
    assert column("Precision") == [["float32"], ["–"], ["–"], ["–"], ["–"]]
    [verdict] = tree.xpath("//*[@class='verdict']")
    assert "differ in engine (fast, reference), so" in verdict.text_content()
    assert "is not significant (p = " in verdict.text_content()


@pytest.mark.parametrize(
    ("engines", "shown"),
    [(["fast", "fast"], "fast"), (["reference", "fast"], "fast+reference"), ([None, "fast"], None)],
)
def test_a_resumed_run_shows_every_engine_or_none(engines, shown, tmp_path, write_run):
    run = write_run(tmp_path / "run", None, [])
    lines = [{"step": 1, "loss": 2.0} | ({"engine": engine} if engine else {}) for engine in engines]
    (run / "metrics.jsonl").write_text("\n".join(map(json.dumps, [*lines, {"step": 9, "valid_bleu": 1}])))
    [system], _ = gather([run], Settings())
    assert system.training == (9, shown, None)


def test_every_run_has_its_curves(tree):
    charts = tree.xpath("//*[@class='charts']/figure")
    assert [len(chart.xpath(".//polyline")) for chart in charts] == [5] * 6
    assert "nan" not in "".join(tree.xpath("//@points"))


def test_text_stays_text_and_nothing_is_fetched(tree):
    assert len(tree.xpath("//script")) == 1 and not tree.xpath("//img | //*[@src] | //comment()")
    assert tree.xpath("//@href") == ["data:,"] and tree.findtext(".//title") == "</title>&"
    shown = {paragraph.text_content() for paragraph in tree.xpath("//p[@dir='auto']")}
    assert {text for pair in PAIRS for text in pair} <= shown


def test_a_run_that_has_only_just_begun_gives_a_page(tmp_path, write_run):
    run = write_run(tmp_path / "new", None, [])
    (run / "metrics.jsonl").unlink()
    assert "No checkpoint yet" in render(*gather([run], Settings()), Settings(), "Title")


def test_samples_run_evenly_from_the_best_to_the_worst():
    scores, sources = np.array([10, 50, 99, 30, 20, 40]), ["a b c d"] * 2 + ["short"] + ["a b c d"] * 3
    assert choose_samples(scores, sources, 3) == [(2, 1), (4, 3), (6, 0)]


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize(
    "points", [[(0, 0)], [(1, 1)], [(1, 5e30), (2, 3)], [(x, x + 1) for x in range(999)]]
)
def test_a_chart_keeps_any_line_inside_its_frame(points, logarithmic):
    ((_, drawn),) = line_chart("", "", [(None, points)], logarithmic=logarithmic).curves
    assert 0 < len(drawn) <= 200 and all(0 <= x <= 1 and 0 <= y <= 1 for x, y, _ in drawn)


def test_the_table_has_the_means_over_seeds(tmp_path, stored_model, random_model, write_run, monkeypatch):
    monkeypatch.setattr("nmt.evaluation.comparison.RESAMPLES", 50)
    sentences = (STORED / "run/test.src").read_text("utf-8").splitlines()
    references = (STORED / "run/test.tgt").read_text("utf-8").splitlines()
    pairs = list(zip(sentences, references, strict=True))[:12]
    good = write_run(tmp_path / "good", stored_model, pairs)
    bad = write_run(tmp_path / "bad", random_model("luong", "none"), pairs)
    settings = Settings(search=SearchOptions(beam=1, max_length=15))
    _, [alone] = gather([bad, good], settings)
    low, high = (system.scores["bleu"] for system in alone.comparison.systems)

    systems, [group] = gather({"bad": [bad, bad], "mixed": [bad, good], "good": [good, good]}, settings)
    _, mixed, best = (system.scores["bleu"] for system in group.comparison.systems)
    assert group.bleu_by_seed[1] == [low.value, high.value] and low.value < high.value
    assert mixed.value == pytest.approx((low.value + high.value) / 2) and best == high
    # Halving every gap leaves the p-value as it is.
    assert group.lead == ("good", "mixed", high.p_value)
    tree = html.fromstring(render(systems, [group], settings, "Seeds"))
    assert tree.xpath("//td[@class='bleu']/span[1]/text()") == [f"{s.value:.2f}" for s in (low, mixed, high)]
    assert len(tree.xpath("//*[@class='charts']/figure[1]//polyline")) == 6
    verdicts = tree.xpath("//td[@class='bleu']/small[last()]/text()")
    assert verdicts == ["baseline", "significantly better, but seeds overlap", "significantly better"]
    assert "Its lead over mixed is significant (p = 0.020)." in tree.text_content()
    assert "differ" not in tree.xpath("//section")[0].text_content()


@pytest.mark.parametrize(
    ("metric", "value", "p_value", "verdict"),
    [
        ("bleu", 19, 0.01, "significantly worse"),
        ("ter", 19, 0.01, "significantly better"),
        ("ter", 21, 0.01, "significantly worse"),
        ("bleu", 30, 0.05, "not significant"),
    ],
)
def test_a_verdict_follows_the_metric(metric, value, p_value, verdict):
    assert verdict_on(MetricScore(value, 1, p_value, None), MetricScore(20, 1, None, None), metric) == verdict
