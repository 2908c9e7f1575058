"""Lays out the report's charts, and renders it as one HTML page that needs no other file."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from nmt.evaluation.comparison import METRIC_NAMES, RESAMPLES, SIGNIFICANCE
from nmt.report.contents import Group, ReportedSystem, Settings
from nmt.report.history import History
from nmt.report.templating import TEMPLATES
from nmt.report.verdicts import SEED_CAVEAT

_MOST_POINTS = 200
_COLOURS = 10  # as many as report.css has
_DASHES = ("none", "6 3", "1.5 3", "9 3 1.5 3", "14 4", "9 3 1.5 3 1.5 3")  # for SVG's stroke-dasharray
_CURVES = {
    "valid_bleu": "Validation BLEU",
    "valid_perplexity": "Validation perplexity",
    "loss": "Training loss",
}


class Line(NamedTuple):
    """What a curve stands for, and how it is drawn."""

    system: ReportedSystem  # gives the colour
    label: str
    dashes: str
    mark: str = ""  # its seed, where the system has several


def _dashes_of(system: ReportedSystem, run: int = 0) -> str:
    """Tell apart the lines of one colour: a system's seeds, and the systems that come after the last colour."""
    earlier_lines = system.index // _COLOURS * len(system.histories) + run
    return _DASHES[earlier_lines % len(_DASHES)]


class Chart(NamedTuple):
    """A line chart for the template to draw as SVG. A place is a share of its axis, from 0 to 1."""

    title: str
    x_label: str
    categorical: bool
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    curves: list[tuple[Line, list[list[float]]]]  # a point is its two places, and its value


def render(systems: Sequence[ReportedSystem], groups: Sequence[Group], settings: Settings, title: str) -> str:
    used = {metric for group in groups for metric in group.comparison.signatures}
    runs = _runs_of(systems)
    return TEMPLATES.get_template("report.html").render(
        title=title,
        systems=systems,
        groups=groups,
        settings=settings,
        lines=[line for line, _ in runs],
        curves=_learning_curves(runs),
        length_chart=_length_chart,
        metrics={metric: name for metric, name in METRIC_NAMES.items() if metric in used},
        resamples=RESAMPLES,
        significance=SIGNIFICANCE,
        seed_caveat=SEED_CAVEAT,
        date=date.today().isoformat(),
        version=version("nmt"),
    )


def _length_chart(group: Group) -> Chart:
    points = [list(enumerate(system.bleu_by_length)) for system in group.comparison.systems]
    lines = [Line(system, system.name, _dashes_of(system)) for system in group.systems]
    curves = list(zip(lines, points, strict=True))
    ranges = [bucket.label for bucket in group.comparison.buckets]
    return line_chart("BLEU", f"source length in {group.comparison.length_unit}", curves, categories=ranges)


def _runs_of(systems: Sequence[ReportedSystem]) -> list[tuple[Line, History]]:
    """Give each run a line, named for its system and its seed."""
    runs = []
    for system in systems:
        for run, (seed, history) in enumerate(zip(system.seeds, system.histories, strict=True)):
            label = system.name if seed is None else f"{system.name}, seed {seed}"
            mark = str(seed) if len(system.seeds) > 1 else ""
            runs.append((Line(system, label, _dashes_of(system, run), mark), history))
    return runs


def _learning_curves(runs: Sequence[tuple[Line, History]]) -> list[Chart]:
    """Chart each metric against steps, and then against minutes."""
    charts = []
    for clock, unit, size in (("step", "steps", 1), ("seconds", "minutes", 60)):
        for field, title in _CURVES.items():
            curves = []
            for line, history in runs:
                if points := history.curve(clock, field):
                    curves.append((line, [(x / size, y) for x, y in points]))
            if curves:
                charts.append(line_chart(title, unit, curves, logarithmic=field == "valid_perplexity"))
    return charts


def line_chart(
    title: str,
    x_label: str,
    curves: Sequence[tuple[Line, Sequence[tuple[float, float]]]],
    *,
    categories: Sequence[str] = (),
    logarithmic: bool = False,
) -> Chart:
    """Choose round axes that hold the curves, and place the points on them. x may index `categories`."""
    thinned = [(line, _thin(points)) for line, points in curves]
    xs, ys = np.concatenate([points for _, points in thinned]).T
    if categories:
        x_values = np.arange(len(categories), dtype=float)
        x_range = (-0.4, x_values[-1] + 0.4)  # a margin at each end
        x_labels = list(categories)
    else:
        x_values = _round_values(xs.max())
        x_range = (0, x_values[-1])
        x_labels = list(map(_short, x_values))
    y_values = _logarithmic_values(ys) if logarithmic else _round_values(ys.max())

    def across(x: np.ndarray) -> np.ndarray:
        return np.interp(x, x_range, (0, 1))

    def up(y: np.ndarray) -> np.ndarray:
        if logarithmic:
            return np.interp(np.log(y.clip(min=1)), np.log(y_values[[0, -1]]), (0, 1))
        return np.interp(y, y_values[[0, -1]], (0, 1))

    x_ticks = list(zip(across(x_values), x_labels, strict=True))
    y_ticks = list(zip(up(y_values), map(_short, y_values), strict=True))
    placed = []
    for line, points in thinned:
        x, y = points.T
        placed.append((line, np.column_stack([across(x), up(y), y]).tolist()))
    return Chart(title, x_label, bool(categories), x_ticks, y_ticks, placed)


def _thin(points: Sequence[tuple[float, float]]) -> np.ndarray:
    """Average neighbouring points, so that a long run does not make a large page."""
    groups = np.array_split(np.array(points, dtype=float), min(len(points), _MOST_POINTS))
    return np.array([group.mean(axis=0) for group in groups])


def _round_values(highest: float) -> np.ndarray:
    """Choose round ticks from 0 to at least `highest`."""
    return np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, highest if highest > 0 else 1))


def _logarithmic_values(values: np.ndarray) -> np.ndarray:
    """Choose ticks that enclose the values: powers of ten, or 1, 2, 5, 10 where the range is narrow."""
    lowest, highest = np.clip([values.min(), values.max()], 1, 1e6)
    steps = (1, 2, 5) if highest < 50 * lowest else (1,)
    marks = np.array([step * 10.0**power for power in range(8) for step in steps])
    first = int(np.searchsorted(marks, lowest, side="right")) - 1
    last = max(first + 1, int(np.searchsorted(marks, highest)))
    return marks[first : last + 1]


def _short(value: float) -> str:
    """Write a tick's label, such as 0.5 or 20k."""
    return EngFormatter(sep="").format_eng(value) if value >= 1000 else f"{value:.3g}"
