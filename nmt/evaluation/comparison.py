"""Scores with their uncertainty and by sentence length, as a table for people and as JSON for programs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sacrebleu.significance import estimate_ci

from nmt.bars import progress_bar
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import (
    TestSet,
    Text,
    lengths_of,
    warn_of_doubtful_text,
    warn_of_untranslated_lines,
)
from nmt.evaluation.tables import Rows, as_table
from nmt.text.languages import Direction

logger = logging.getLogger(__name__)

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++", "ter": "TER"}
RESAMPLES, SEED = 1000, 12345  # sacreBLEU's own
SIGNIFICANCE = 0.05
_TER_WORK_LIMIT = 8e7  # in cubed sentence lengths; about a quarter of a minute for each system


@dataclass(frozen=True)
class MetricScore:
    value: float
    margin: float  # half the width of the 95% confidence interval
    p_value: float | None  # against the first system
    resampled: np.ndarray = field(repr=False, compare=False)  # the value on each bootstrap sample

    @classmethod
    def of(cls, value: float, resampled: np.ndarray, baseline: "MetricScore | None") -> "MetricScore":
        _, margin = estimate_ci(resampled)
        score = cls(value, float(margin), None, resampled)
        return replace(score, p_value=paired_p_value(score, baseline)) if baseline else score

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE


@dataclass(frozen=True)
class Bucket:
    """The sentences whose source is from `shortest` to `longest` long."""

    shortest: int
    longest: int
    members: np.ndarray

    @property
    def label(self) -> str:
        return f"{self.shortest}-{self.longest}" if self.shortest < self.longest else str(self.shortest)


@dataclass(frozen=True)
class ScoredSystem:
    name: str
    scores: dict[str, MetricScore]
    bleu_by_length: list[float]  # for each bucket
    sentence_chrf: list[float]


@dataclass(frozen=True)
class Comparison:
    systems: list[ScoredSystem]
    sentences: int
    signatures: dict[str, str]
    buckets: list[Bucket]  # none where the source is not known
    length_unit: str
    direction: Direction | None = None  # where it is one of a model's several


def compare(systems: Sequence[Text], test: TestSet, scorer: Scorer, ter: bool | None = None) -> Comparison:
    """Score each system, and test it against the first. By default TER is left out where it would be slow."""
    test.check(systems)
    warn_of_doubtful_text(systems, test, scorer.tokenize)
    for system in systems:
        warn_of_untranslated_lines(system, test)
    if ter is None:
        ter = _ter_is_quick(systems, test)
        if not ter:
            logger.info("TER is left out, as it is slow on this much text. --ter asks for it.")
    metrics = [metric for metric in METRIC_NAMES if ter or metric != "ter"]
    lengths, unit = lengths_of(test.source.lines if test.source else [])
    buckets = length_buckets(lengths)

    scored: list[ScoredSystem] = []
    for system in progress_bar(systems, desc="scoring", unit="system"):
        counts = {metric: scorer.statistics(metric, system.lines, test.reference_lines) for metric in metrics}
        scores = {}
        for metric, rows in counts.items():
            baseline = scored[0].scores[metric] if scored else None
            scores[metric] = MetricScore.of(
                scorer.score(metric, rows), resample(scorer, metric, rows), baseline
            )
        by_length = [scorer.score("bleu", counts["bleu"][bucket.members]) for bucket in buckets]
        by_sentence = [scorer.score_totals("chrf", row) for row in counts["chrf"]]
        scored.append(ScoredSystem(system.name, scores, by_length, by_sentence))
    return Comparison(scored, len(systems[0].lines), scorer.signatures(), buckets, unit)


def _ter_is_quick(systems: Sequence[Text], test: TestSet) -> bool:
    lengths = np.array([lengths_of(text.lines)[0] for text in (*systems, *test.references)], dtype=float)
    work = (lengths.max(axis=0) ** 3).sum() * len(test.references)
    return bool(work < _TER_WORK_LIMIT)


def resample(scorer: Scorer, metric: str, rows: np.ndarray) -> np.ndarray:
    """The score on each of sacreBLEU's bootstrap samples, which are the same for every system.

    Its own PairedTest holds all the samples at once, 72 kB for each sentence, and cannot share its counts.
    """
    generator = np.random.default_rng(SEED)
    size = len(rows)
    draws = (np.bincount(generator.choice(size, size), minlength=size) for _ in range(RESAMPLES))
    return np.array([scorer.score_totals(metric, times_drawn @ rows) for times_drawn in draws])


def paired_p_value(score: MetricScore, other: MetricScore) -> float:
    """How often chance alone gives a gap this wide (Koehn 2004)."""
    if score.value == other.value:
        return 1.0  # sacreBLEU would call two identical outputs different, at p = 0.001
    gaps = np.abs(score.resampled - other.resampled)
    as_wide = np.count_nonzero(gaps - gaps.mean() > abs(score.value - other.value))
    return (int(as_wide) + 1) / (len(gaps) + 1)


def length_buckets(lengths: Sequence[int]) -> list[Bucket]:
    """Ranges of 10 (of 5 for short text), joined until each has enough sentences for BLEU to mean much."""
    if not lengths:
        return []
    sizes = np.array(lengths)
    usual_longest = np.percentile(sizes, 95)
    width = 5 if usual_longest <= 30 else 10 * int(np.ceil(usual_longest / 100))
    enough = np.clip(len(sizes) // 6, 5, 20)

    def bucket(shortest: int, longest: int) -> Bucket:
        return Bucket(shortest, longest, np.flatnonzero((sizes >= shortest) & (sizes <= longest)))

    buckets = []
    start = min(lengths)
    for end in range(width, max(lengths), width):
        candidate = bucket(start, end)
        if len(candidate.members) >= enough and np.count_nonzero(sizes > end) >= enough:
            buckets.append(candidate)
            start = end + 1
    return [*buckets, bucket(start, max(lengths))]


def as_json(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """What may differ between directions is the first one's, and each system has its own too."""
    return {
        "systems": [system for comparison in comparisons for system in _systems_as_json(comparison)],
        **_test_as_json(comparisons[0]),
        "bootstrap": {"resamples": RESAMPLES, "seed": SEED},
    }


def _test_as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "signatures": comparison.signatures,
        "sentences": comparison.sentences,
        "length_unit": comparison.length_unit if comparison.buckets else None,
    }


def _systems_as_json(comparison: Comparison) -> list[dict[str, Any]]:
    systems = []
    for system in comparison.systems:
        entry: dict[str, Any] = {"name": system.name}
        if direction := comparison.direction:
            entry |= {"src": direction.source, "tgt": direction.target, **_test_as_json(comparison)}
        entry |= {metric: score.value for metric, score in system.scores.items()}
        entry["confidence"] = {metric: score.margin for metric, score in system.scores.items()}
        entry["p_value"] = {metric: score.p_value for metric, score in system.scores.items()}
        entry["bleu_by_length"] = [
            {"from": bucket.shortest, "to": bucket.longest, "sentences": len(bucket.members), "bleu": bleu}
            for bucket, bleu in zip(comparison.buckets, system.bleu_by_length, strict=True)
        ]
        systems.append(entry)
    return systems


def as_text(comparison: Comparison) -> str:
    return "\n\n".join([*map(as_table, tables_of(comparison)), "\n".join(notes_on(comparison))])


def tables_of(comparison: Comparison) -> list[Rows]:
    """The scores, and BLEU by the source's length where there are several lengths."""
    systems, buckets = comparison.systems, comparison.buckets
    title = " → ".join(comparison.direction) if comparison.direction else "system"
    scores = [[title, *(METRIC_NAMES[metric] for metric in systems[0].scores)]]
    scores += [[system.name, *map(_cell, system.scores.values())] for system in systems]
    if len(buckets) < 2:
        return [scores]
    by_length = [[f"BLEU by source {comparison.length_unit}", *(bucket.label for bucket in buckets)]]
    by_length += [[system.name, *(f"{bleu:.2f}" for bleu in system.bleu_by_length)] for system in systems]
    by_length += [["(sentences)", *(str(len(bucket.members)) for bucket in buckets)]]
    return [scores, by_length]


def notes_on(comparison: Comparison) -> list[str]:
    notes = [f"{comparison.sentences:,} sentences. ± gives the 95% confidence interval."]
    if len(comparison.systems) > 1:
        notes.append(f"p is the paired bootstrap against the first system; * marks p < {SIGNIFICANCE}.")
    notes += [f"{METRIC_NAMES[metric]:6}  {signature}" for metric, signature in comparison.signatures.items()]
    return notes


def _cell(score: MetricScore) -> str:
    cell = f"{score.value:.2f} ± {score.margin:.2f}"
    if score.p_value is not None:
        cell += f" (p = {score.p_value:.3f})"
    return cell + "*" if score.significant else cell
