"""Heat maps as PNG, SVG or PDF: Bahdanau's figure 3, and side by side Luong's figure 7."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from nmt.errors import NmtError
from nmt.evaluation.systems import is_unspaced
from nmt.files import atomic_file
from nmt.report.attention_map import AttentionMap
from nmt.report.fonts import families_for

FORMATS = ("png", "svg", "pdf")
MAX_PANELS = 12

_WEIGHT_COLOURS = LinearSegmentedColormap.from_list("weight", ["#fafbfd", "#6ea3d8", "#0b2f6b"])
_WINDOW_COLOUR = "#e8710a"
_CELL, _LETTER, _LONGEST_SIDE = 0.3, 0.08, 24  # inches
_LONGEST_LABEL = 30
_MOST_PIXELS = 25e6


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise NmtError(f"{path}: end the name in .png, .svg or .pdf, to choose the format.")
    return suffix


def save_heat_maps(path: Path, panels: Sequence[tuple[str, AttentionMap]], mark_words: bool = False) -> None:
    """One panel for each (title, map). `mark_words` shows the space that starts a word as ▁."""
    labels = [label for title, shown in panels for label in (title, *shown.source, *shown.target)]
    settings = {
        "font.family": families_for(labels),
        "text.parse_math": False,  # $x$ in a sentence is text
        "text.usetex": False,
        "svg.hashsalt": "nmt",
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings(), atomic_file(path) as file:
        # families_for has said this once, with the mend.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw(panels, mark_words)
        dpi = min(160, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
        figure.savefig(file, format=format_of(path), dpi=dpi, bbox_inches="tight", pad_inches=0.15)


def draw(panels: Sequence[tuple[str, AttentionMap]], mark_words: bool = False) -> Figure:
    """Panels are placed in inches, so that a cell is the same square in all of them."""
    maps = [shown for _, shown in panels]
    sources = [_labels(shown.source, mark_words) for shown in maps]
    targets = [_labels(shown.target, mark_words) for shown in maps]
    cell = min(_CELL, _LONGEST_SIDE / max(map(len, sources + targets)))
    scale = cell / _CELL
    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    rows = -(-len(panels) // columns)
    left, top = scale * max(map(_inches, targets)) + 0.4, scale * 0.8 * max(map(_inches, sources)) + 0.3
    width = left + max(cell * max(map(len, sources)), *(1.2 * _inches([title]) for title, _ in panels)) + 0.3
    height = top + cell * max(map(len, targets)) + 0.55
    figure = Figure(figsize=(columns * width, rows * height))

    def add_axes(x: float, y: float, wide: float, high: float) -> Axes:
        """`y` is of the upper edge, from the top."""
        across, down = figure.get_size_inches()
        return figure.add_axes((x / across, 1 - (y + high) / down, wide / across, high / down))

    for index, (title, shown) in enumerate(panels):
        x, y = index % columns * width + left, index // columns * height + 0.3
        axes = add_axes(x, y + top, cell * len(shown.source), cell * len(shown.target))
        mesh = _draw_panel(axes, shown, sources[index], targets[index], 10 * scale)
        figure.text(x, rows * height - y, title, transform=figure.dpi_scale_trans, size=11, color="#333333")

    bottom = rows * height - 0.05
    bar = figure.colorbar(mesh, cax=add_axes(left, bottom, 1.2, 0.09), orientation="horizontal")
    bar.set_ticks([0, 0.5, 1], labels=["0", "weight", "1"], size=8)
    bar.ax.tick_params(length=0)
    bar.ax.spines[:].set_visible(False)
    if local := next((axes for axes in figure.axes if axes.get_legend_handles_labels()[0]), None):
        anchor = ((left + 1.35) / (columns * width), 1 - (bottom - 0.08) / (rows * height))
        handles, names = local.get_legend_handles_labels()
        figure.legend(
            handles, names, loc="upper left", bbox_to_anchor=anchor, ncols=2, frameon=False, fontsize=8
        )
    return figure


def _draw_panel(
    axes: Axes, shown: AttentionMap, source: list[str], target: list[str], size: float
) -> QuadMesh:
    columns, rows = np.arange(len(source) + 1) - 0.5, np.arange(len(target) + 1) - 0.5
    mesh = axes.pcolormesh(
        columns, rows, shown.weights, cmap=_WEIGHT_COLOURS, vmin=0, vmax=1, edgecolors="white", lw=size / 25
    )
    mesh.set_rasterized(shown.weights.size > 5000)
    axes.xaxis.tick_top()
    if is_unspaced(shown.source):  # Chinese reads downwards, upright
        upright = ["\n".join(label) if is_unspaced([label]) else label for label in source]
        axes.set_xticks(range(len(source)), upright, size=size, linespacing=1.05)
        for text in axes.get_xticklabels():
            text.set_rotation(90 if len(text.get_text()) > 2 and "\n" not in text.get_text() else 0)
    else:
        axes.set_xticks(range(len(source)), source, size=size, rotation=50, ha="left", rotation_mode="anchor")
    axes.set_yticks(range(len(target)), target, size=size)
    axes.tick_params(length=0)
    axes.spines[:].set_color("#c9ced6")
    if shown.windows is not None and shown.positions is not None:
        # Down the window's left edge and up its right.
        edges = np.repeat(rows, 2)[1:-1]
        xs = [*np.repeat(shown.windows[:, 0] - 0.5, 2), *np.repeat(shown.windows[::-1, 1] + 0.5, 2)]
        ys = [*edges, *edges[::-1]]
        axes.plot(
            [*xs, xs[0]], [*ys, ys[0]], color=_WINDOW_COLOUR, lw=1.1, clip_on=False, label="window", zorder=3
        )
        centres = shown.positions.clip(max=columns[-1])
        style = {"color": _WINDOW_COLOUR, "mec": "white", "ms": size * 0.6, "mew": 0.6, "clip_on": False}
        axes.plot(centres, range(len(target)), "o", label="position pₜ", zorder=4, **style)
    axes.set(xlim=(columns[0], columns[-1]), ylim=(rows[-1], rows[0]))
    return mesh


def _labels(surfaces: Sequence[str], mark_words: bool) -> list[str]:
    labels = [(text.replace(" ", "▁") if mark_words else text.strip()) or "·" for text in surfaces]
    return [label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…" for label in labels]


def _inches(labels: Sequence[str]) -> float:
    return _LETTER * max(len(label) * (2.2 if is_unspaced([label]) else 1) for label in labels)
