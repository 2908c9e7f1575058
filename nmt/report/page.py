"""The report as one HTML page that needs nothing else."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nmt.evaluation.comparison import METRIC_NAMES, RESAMPLES, SIGNIFICANCE
from nmt.evaluation.held_out import direction
from nmt.report.charts import Chart, Line, line_chart
from nmt.report.contents import Run, ScoredGroup, Settings

_CURVES = {
    "valid_bleu": "Validation BLEU",
    "valid_perplexity": "Validation perplexity",
    "loss": "Training loss",
}
_CLOCKS = {"step": ("steps", 1), "seconds": ("minutes", 60)}


def render(runs: Sequence[Run], groups: Sequence[ScoredGroup], settings: Settings, title: str) -> str:
    templates = Environment(
        loader=PackageLoader("nmt.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count_of"] = lambda number: "–" if number is None else f"{number:,.0f}"
    scored = [_section(group, number, len(groups), settings) for number, group in enumerate(groups, 1)]
    unscored = {"heading": "Not scored", "runs": [run for run in runs if run.note], "comparison": None}
    used = {metric for group in groups for metric in group.comparison.signatures}
    return templates.get_template("report.html").render(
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
    label = f"set {number}, " * (sets > 1) + direction(group.languages)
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
