"""The report as one HTML page that needs nothing else, with its line charts laid out as SVG coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from nmt.evaluation.comparison import METRIC_NAMES, RESAMPLES, SIGNIFICANCE
from nmt.report.contents import Run, ScoredGroup, Settings
from nmt.report.templating import TEMPLATES

LEFT, RIGHT, TOP, BOTTOM = 44, 22, 10, 42  # margins
_MOST_POINTS = 200

_CURVES = {
    "valid_bleu": "Validation BLEU",
    "valid_perplexity": "Validation perplexity",
    "loss": "Training loss",
}
_CLOCKS = {"step": ("steps", 1), "seconds": ("minutes", 60)}


class Line(NamedTuple):
    run: int  # its place on the command line, which gives its colour
    name: str
    points: Sequence[tuple[float, float]]


class Tick(NamedTuple):
    at: float
    label: str


class Point(NamedTuple):
    x: float
    y: float
    value: str


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    size: tuple[int, int]
    frame: tuple[int, int, int, int]  # left, top, right, bottom
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[tuple[Line, list[Point]]]


def line_chart(
    title: str,
    x_label: str,
    lines: Sequence[Line],
    *,
    size: tuple[int, int] = (360, 250),
    categories: Sequence[str] = (),
    logarithmic: bool = False,
) -> Chart | None:
    """None if there is nothing to draw. With `categories`, x is an index into them."""
    drawn = [(line, _thin(line.points)) for line in lines if line.points]
    if not drawn:
        return None
    xs, ys = np.concatenate([points for _, points in drawn]).T
    left, top, right, bottom = frame = (LEFT, TOP, size[0] - RIGHT, size[1] - BOTTOM)
    x_values = np.arange(len(categories), dtype=float) if categories else _round_values(xs.max())
    x_range = (-0.4, len(categories) - 0.6) if categories else (0, x_values[-1])
    y_values = _logarithmic_values(ys) if logarithmic else _round_values(ys.max())

    def across(x: float) -> float:
        return round(float(np.interp(x, x_range, (left, right))), 1)

    def down(y: float) -> float:
        values = np.log([max(y, 1), *y_values]) if logarithmic else [y, *y_values]
        return round(float(np.interp(values[0], (values[1], values[-1]), (bottom, top))), 1)

    x_labels = categories or [_short(x) for x in x_values]
    return Chart(
        title,
        x_label,
        size,
        frame,
        [Tick(across(x), label) for x, label in zip(x_values, x_labels, strict=True)],
        [Tick(down(y), _short(y)) for y in y_values],
        [(line, [Point(across(x), down(y), f"{y:.2f}") for x, y in points]) for line, points in drawn],
    )


def _thin(points: Sequence[tuple[float, float]]) -> np.ndarray:
    groups = np.array_split(np.array(points, dtype=float), min(len(points), _MOST_POINTS))
    return np.array([group.mean(axis=0) for group in groups])


def _round_values(highest: float) -> np.ndarray:
    return np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, highest if highest > 0 else 1))


def _logarithmic_values(values: np.ndarray) -> np.ndarray:
    lowest, highest = np.clip([values.min(), values.max()], 1, 1e6)
    steps = (1, 2, 5) if highest < 50 * lowest else (1,)
    marks = np.array([step * 10.0**power for power in range(8) for step in steps])
    first = int(np.searchsorted(marks, lowest, side="right")) - 1
    return marks[first : max(first + 1, int(np.searchsorted(marks, highest))) + 1]


def _short(value: float) -> str:
    size, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / size:.3g}{suffix}"


def render(runs: Sequence[Run], groups: Sequence[ScoredGroup], settings: Settings, title: str) -> str:
    scored = [_section(group, number, len(groups), settings) for number, group in enumerate(groups, 1)]
    unscored = {"heading": "Not scored", "runs": [run for run in runs if run.note], "comparison": None}
    used = {metric for group in groups for metric in group.comparison.signatures}
    return TEMPLATES.get_template("report.html").render(
        title=title,
        runs=runs,
        scored=scored,
        groups=[*scored, unscored] if unscored["runs"] else scored,
        curves=_learning_curves(runs),
        metrics={metric: name for metric, name in METRIC_NAMES.items() if metric in used},
        beam=settings.search.beam,
        resamples=RESAMPLES,
        significance=SIGNIFICANCE,
        date=date.today().isoformat(),
        version=version("nmt"),
    )


def _section(group: ScoredGroup, number: int, sets: int, settings: Settings) -> dict[str, Any]:
    comparison = group.comparison
    label = f"set {number}, " * (sets > 1) + group.languages.label
    lines = [
        Line(run.index, run.name, list(enumerate(system.bleu_by_length)))
        for run, system in zip(group.runs, comparison.systems, strict=True)
    ]
    x_label, ranges = (
        f"source length in {comparison.length_unit}",
        [each.label for each in comparison.buckets],
    )
    return vars(group) | {
        "label": label,
        "heading": f"{label} · {settings.choice.name} · {comparison.sentences:,} sentences",
        "compares": len(group.runs) > 1,
        "length_chart": line_chart("BLEU", x_label, lines, size=(540, 300), categories=ranges),
    }


def _learning_curves(runs: Sequence[Run]) -> list[Chart]:
    charts = []
    for clock, (unit, size) in _CLOCKS.items():
        for field, title in _CURVES.items():
            lines = [
                Line(run.index, run.name, [(x / size, y) for x, y in run.history.curve(clock, field)])
                for run in runs
            ]
            charts.append(line_chart(title, unit, lines, logarithmic=field == "valid_perplexity"))
    return [chart for chart in charts if chart]
