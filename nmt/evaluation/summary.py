"""A comparison as a table for people and as JSON for programs."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from nmt.evaluation.comparison import METRIC_NAMES, RESAMPLES, SEED, SIGNIFICANCE, Comparison, Score


def as_json(comparison: Comparison) -> dict[str, Any]:
    systems = []
    for system in comparison.systems:
        entry: dict[str, Any] = {"name": system.name}
        entry |= {metric: score.value for metric, score in system.scores.items()}
        entry["confidence"] = {metric: score.margin for metric, score in system.scores.items()}
        entry["p_value"] = {metric: score.p_value for metric, score in system.scores.items()}
        entry["bleu_by_length"] = [
            {"from": bucket.shortest, "to": bucket.longest, "sentences": len(bucket.members), "bleu": bleu}
            for bucket, bleu in zip(comparison.buckets, system.bleu_by_length, strict=True)
        ]
        systems.append(entry)
    return {
        "systems": systems,
        "signatures": comparison.signatures,
        "sentences": comparison.sentences,
        "length_unit": comparison.length_unit if comparison.buckets else None,
        "bootstrap": {"resamples": RESAMPLES, "seed": SEED},
    }


def as_text(comparison: Comparison) -> str:
    systems, buckets = comparison.systems, comparison.buckets
    scores = [["system", *(METRIC_NAMES[metric] for metric in systems[0].scores)]]
    scores += [[system.name, *map(_cell, system.scores.values())] for system in systems]
    parts = [_table(scores)]
    if len(buckets) > 1:
        by_length = [[f"BLEU by source {comparison.length_unit}", *(bucket.label for bucket in buckets)]]
        by_length += [[system.name, *(f"{bleu:.2f}" for bleu in system.bleu_by_length)] for system in systems]
        by_length += [["(sentences)", *(str(len(bucket.members)) for bucket in buckets)]]
        parts.append(_table(by_length))
    notes = [f"{comparison.sentences:,} sentences. ± gives the 95% confidence interval."]
    if len(systems) > 1:
        notes.append(f"p is the paired bootstrap against the first system; * marks p < {SIGNIFICANCE}.")
    notes += [f"{METRIC_NAMES[metric]:4}  {signature}" for metric, signature in comparison.signatures.items()]
    return "\n\n".join([*parts, "\n".join(notes)])


def _cell(score: Score) -> str:
    test = "" if score.p_value is None else f" (p = {score.p_value:.3f}){'*' * score.significant}"
    return f"{score.value:.2f} ± {score.margin:.2f}{test}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (widths[i] - _width(cell)) for i, cell in enumerate(row)] for row in rows)
    return "\n".join("   ".join(row).rstrip() for row in padded)


def _width(text: str) -> int:
    """In a terminal's columns."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
