"""Line charts, laid out as coordinates for the page's SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

LEFT, RIGHT, TOP, BOTTOM = 44, 22, 10, 42  # margins
_MOST_POINTS = 200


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
