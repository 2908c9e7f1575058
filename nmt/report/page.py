"""The report as one HTML page that needs nothing else."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from nmt.evaluation.comparison import METRIC_NAMES, RESAMPLES, SIGNIFICANCE
from nmt.report.contents import Group, ReportedSystem, Settings
from nmt.report.templating import TEMPLATES

_MOST_POINTS = 200
_CURVES = {
    "valid_bleu": "Validation BLEU",
    "valid_perplexity": "Validation perplexity",
    "loss": "Training loss",
}


class Chart(NamedTuple):
    """Places are shares of an axis, from 0 to 1. The template draws them as SVG, which the page's CSS colours."""

    title: str
    x_label: str
    categorical: bool
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    curves: list[tuple[ReportedSystem, list[list[float]]]]  # a point is its two places, and its value


def render(systems: Sequence[ReportedSystem], groups: Sequence[Group], settings: Settings, title: str) -> str:
    used = {metric for group in groups for metric in group.comparison.signatures}
    return TEMPLATES.get_template("report.html").render(
        title=title,
        systems=systems,
        groups=groups,
        settings=settings,
        curves=_learning_curves(systems),
        length_chart=_length_chart,
        metrics={metric: name for metric, name in METRIC_NAMES.items() if metric in used},
        resamples=RESAMPLES,
        significance=SIGNIFICANCE,
        date=date.today().isoformat(),
        version=version("nmt"),
    )


def _length_chart(group: Group) -> Chart:
    points = [list(enumerate(system.bleu_by_length)) for system in group.comparison.systems]
    curves = list(zip(group.systems, points, strict=True))
    ranges = [bucket.label for bucket in group.comparison.buckets]
    return line_chart("BLEU", f"source length in {group.comparison.length_unit}", curves, categories=ranges)


def _learning_curves(systems: Sequence[ReportedSystem]) -> list[Chart]:
    runs = [(system, history) for system in systems for history in system.histories]
    charts = []
    for clock, unit, size in (("step", "steps", 1), ("seconds", "minutes", 60)):
        for field, title in _CURVES.items():
            curves = []
            for system, history in runs:
                if points := history.curve(clock, field):
                    curves.append((system, [(x / size, y) for x, y in points]))
            if curves:
                charts.append(line_chart(title, unit, curves, logarithmic=field == "valid_perplexity"))
    return charts


def line_chart(
    title: str,
    x_label: str,
    curves: Sequence[tuple[ReportedSystem, Sequence[tuple[float, float]]]],
    *,
    categories: Sequence[str] = (),
    logarithmic: bool = False,
) -> Chart:
    """With `categories`, x is an index into them."""
    thinned = [(system, _thin(points)) for system, points in curves]
    xs, ys = np.concatenate([points for _, points in thinned]).T
    x_values = np.arange(len(categories), dtype=float) if categories else _round_values(xs.max())
    x_range = (-0.4, len(categories) - 0.6) if categories else (0, x_values[-1])
    y_values = _logarithmic_values(ys) if logarithmic else _round_values(ys.max())

    def across(x: np.ndarray) -> np.ndarray:
        return np.interp(x, x_range, (0, 1))

    def up(y: np.ndarray) -> np.ndarray:
        if logarithmic:
            return np.interp(np.log(y.clip(min=1)), np.log(y_values[[0, -1]]), (0, 1))
        return np.interp(y, y_values[[0, -1]], (0, 1))

    x_ticks = list(zip(across(x_values), categories or map(_short, x_values), strict=True))
    y_ticks = list(zip(up(y_values), map(_short, y_values), strict=True))
    placed = []
    for system, points in thinned:
        x, y = points.T
        placed.append((system, np.column_stack([across(x), up(y), y]).tolist()))
    return Chart(title, x_label, bool(categories), x_ticks, y_ticks, placed)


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
    last = max(first + 1, int(np.searchsorted(marks, highest)))
    return marks[first : last + 1]


def _short(value: float) -> str:
    return EngFormatter(sep="").format_eng(value) if value >= 1000 else f"{value:.3g}"
