"""Heat maps as PNG, SVG or PDF: Bahdanau's figure 3, and side by side Luong's figure 7."""

import io
import logging
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from nmt.errors import NmtError
from nmt.files.atomic import atomic_file
from nmt.report.maps import MAX_PLOT_PIECES, AttentionMap, map_of
from nmt.text import normalize
from nmt.text.languages import has_cjk
from nmt.translation.results import AttentionWeights

FORMATS = ("png", "svg", "pdf")
MAX_PANELS = 12

_WEIGHT_COLOURS = LinearSegmentedColormap.from_list("weight", ["#fafbfd", "#6ea3d8", "#0b2f6b"])
_WINDOW_COLOUR = "#e8710a"
_CELL, _LETTER, _LONGEST_SIDE = 0.3, 0.08, 24  # inches
_LONGEST_LABEL = 30
_MOST_PIXELS = 25e6

logger = logging.getLogger(__name__)

_DEFAULT = "DejaVu Sans"
_PREFERRED = (
    _DEFAULT, "Noto Sans CJK SC", "Noto Sans CJK", "Source Han Sans", "PingFang", "Hiragino Sans",
    "Microsoft YaHei", "WenQuanYi", "Noto Sans", "Arial Unicode",
)  # fmt: skip


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise NmtError(f"{path} names no format of a figure.", "End the name in .png, .svg or .pdf.")
    return suffix


class HeatMaps(Figure):
    """A figure that is saved whole and at a fitting resolution, and that a notebook shows without pyplot."""

    def savefig(self, fname: Any, **options: Any) -> None:
        dpi = min(160, (_MOST_PIXELS / self.get_size_inches().prod()) ** 0.5)
        with matplotlib.rc_context({"svg.hashsalt": "nmt"}), warnings.catch_warnings():
            # families_for has said this once, with the fix.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            super().savefig(fname, **{"dpi": dpi, "bbox_inches": "tight", "pad_inches": 0.15, **options})

    def save(self, path: Path) -> None:
        with atomic_file(path) as file:
            self.savefig(file, format=format_of(path))

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=self.dpi)
        return file.getvalue()


def picture_of(attention: AttentionWeights | None) -> bytes | None:
    """A translation's heat map as a PNG, if it has one that can be drawn."""
    shown = map_of(attention)
    if shown is None or max(shown.weights.shape) > MAX_PLOT_PIECES:
        return None
    return draw([("", shown.by_words())])._repr_png_()


def draw(panels: Sequence[tuple[str, AttentionMap]], mark_words: bool = False) -> HeatMaps:
    """One panel for each (title, map). `mark_words` shows the space that starts a word as ▁."""
    labels = [label for title, shown in panels for label in (title, *shown.source, *shown.target)]
    settings: dict[Any, Any] = {
        "font.family": families_for(labels),
        "text.parse_math": False,  # $x$ in a sentence is text
        "text.usetex": False,
    }
    with matplotlib.rc_context(settings):
        return _lay_out(panels, mark_words)


def _lay_out(panels: Sequence[tuple[str, AttentionMap]], mark_words: bool) -> HeatMaps:
    """Place the panels in inches, so that a cell is the same square in all of them."""
    maps = [shown for _, shown in panels]
    sources = [_labels(shown.source, mark_words) for shown in maps]
    targets = [_labels(shown.target, mark_words) for shown in maps]
    cell = min(_CELL, _LONGEST_SIDE / max(map(len, sources + targets)))
    scale = cell / _CELL
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    left = scale * max(map(_inches, targets)) + 0.3
    top = scale * 0.9 * max(map(_inches, sources)) + 0.25
    widest = max(cell * max(map(len, sources)), *(1.2 * _inches([title]) for title, _ in panels))
    width = left + widest + 0.3
    rows = [max(map(len, targets[first : first + columns])) for first in range(0, len(panels), columns)]
    row_tops = np.cumsum([0, *(top + cell * longest + 0.55 for longest in rows)])
    across, down = columns * width, row_tops[-1]
    figure = HeatMaps(figsize=(across, down))

    def add_axes(x: float, y: float, wide: float, high: float) -> Axes:
        """`y` is of the upper edge, from the top."""
        return figure.add_axes((x / across, 1 - (y + high) / down, wide / across, high / down))

    for index, (title, shown) in enumerate(panels):
        x, y = index % columns * width + left, row_tops[index // columns] + 0.3
        axes = add_axes(x, y + top, cell * len(shown.source), cell * len(shown.target))
        mesh = _draw_panel(axes, shown, sources[index], targets[index], 10 * scale)
        figure.text(x / across, 1 - y / down, normalize(title), size=11, color="#5f6b7c")

    bottom = down - 0.05
    bar = figure.colorbar(mesh, cax=add_axes(left, bottom, 1.2, 0.09), orientation="horizontal")
    bar.set_ticks([0, 0.5, 1], labels=["0", "weight", "1"], size=8)
    bar.ax.tick_params(length=0)
    bar.ax.spines[:].set_visible(False)
    if local := next((axes for axes in figure.axes if axes.get_legend_handles_labels()[0]), None):
        anchor = ((left + 1.35) / across, 1 - (bottom - 0.08) / down)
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
    if _is_wide("".join(source)):  # Chinese reads downwards, upright
        upright = ["\n".join(label) if _is_wide(label) else label for label in source]
        axes.set_xticks(range(len(source)), upright, size=size, linespacing=1.05)
        for text, label in zip(axes.get_xticklabels(), source, strict=True):
            text.set_rotation(90 if len(label) > 2 and not _is_wide(label) else 0)
    else:
        axes.set_xticks(range(len(source)), source, size=size, rotation=50, ha="left", rotation_mode="anchor")
    axes.set_yticks(range(len(target)), target, size=size)
    axes.tick_params(length=0)
    axes.spines[:].set_color("#c9ced6")
    if shown.windows is not None and shown.positions is not None:
        _draw_windows(axes, shown.windows, shown.positions, len(source), size)
    axes.set(xlim=(columns[0], columns[-1]), ylim=(rows[-1], rows[0]))
    return mesh


def _draw_windows(axes: Axes, windows: np.ndarray, positions: np.ndarray, words: int, size: float) -> None:
    """Grey where the model could not look, a bar at each edge of the window, and a dot at p_t."""
    rows = np.arange(len(windows))
    starts, ends = windows[:, 0] - 0.5, windows[:, 1] + 0.5
    for start, end in ((-0.5, starts), (ends, words - 0.5)):
        axes.barh(rows, end - start, height=1, left=start, color="#e3e5e9", zorder=2)
    style: dict[str, Any] = {"color": _WINDOW_COLOUR, "clip_on": False, "zorder": 3}
    edge_rows = np.tile(rows, 2)
    axes.vlines([*starts, *ends], edge_rows - 0.5, edge_rows + 0.5, lw=size / 7, label="window", **style)
    axes.plot(positions, rows, "o", ms=size * 0.6, mec="white", mew=0.6, label="position pₜ", **style)


def _is_wide(text: str) -> bool:
    return sum(unicodedata.east_asian_width(character) in "WF" for character in text) > len(text) / 4


def _labels(surfaces: Sequence[str], mark_words: bool) -> list[str]:
    labels = [(text.replace(" ", "▁") if mark_words else text.strip()) or "·" for text in surfaces]
    return [label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…" for label in labels]


def _inches(labels: Sequence[str]) -> float:
    return _LETTER * max(len(label) * (2.2 if _is_wide(label) else 1) for label in labels)


def families_for(labels: Iterable[str]) -> list[str]:
    """Font families that between them can draw the labels. Warns of characters that no font has.

    matplotlib's own has no Chinese, and it falls back only on families that it is given.
    """
    missing = {ord(character) for label in labels for character in label if character.isprintable()}
    families = [_DEFAULT]
    for font in _installed_fonts():
        with suppress(OSError, RuntimeError):  # removed since matplotlib listed it, or unreadable
            if found := missing & font_manager.get_font(font.fname).get_charmap().keys():
                missing -= found
                families.append(font.name)
        if not missing:
            return list(dict.fromkeys(families))
    characters = "".join(map(chr, sorted(missing)))
    name, package = "Noto Sans", "fonts-noto-core"
    if has_cjk(characters):
        name, package = "Noto Sans CJK", "fonts-noto-cjk"
    fix = f"Install {name} (on Debian or Ubuntu: apt install {package}) and plot again."
    logger.warning("No installed font has %s, so the figure shows boxes there. %s", characters[:12], fix)
    return list(dict.fromkeys(families))


def _installed_fonts() -> Iterator[font_manager.FontEntry]:
    manager = font_manager.fontManager
    listed = list(manager.ttflist)
    yield from _best_first(listed)
    # matplotlib lists the system's fonts once and keeps the list, so it misses any installed since.
    for path in sorted(set(font_manager.findSystemFonts()) - {str(font.fname) for font in listed}):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    yield from _best_first(manager.ttflist[len(listed) :])


def _best_first(fonts: list[font_manager.FontEntry]) -> list[font_manager.FontEntry]:
    def rank(font: font_manager.FontEntry) -> tuple[int, bool, str]:
        places = (place for place, name in enumerate(_PREFERRED) if font.name.startswith(name))
        return next(places, len(_PREFERRED)), font.weight not in (400, "normal"), font.name

    # A last-resort font has every character, each as a box.
    usable = [font for font in fonts if "lastresort" not in font.name.lower().replace(" ", "")]
    return sorted((font for font in usable if font.style == "normal"), key=rank)
