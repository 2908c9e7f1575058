"""Compares systems that were each trained with several seeds, by their mean scores."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import fmean

import numpy as np

from nmt.evaluation.comparison import Comparison, MetricScore, ScoredSystem, compare, paired_p_value
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import TestSet, Text
from nmt.report.verdicts import Lead


def compare_means(
    systems: Sequence[Sequence[Text]], test: TestSet, scorer: Scorer, ter: bool | None
) -> tuple[Comparison, list[list[float]]]:
    """Score each system's outputs, one for each seed. Give the comparison of the means, and each seed's BLEU."""
    each_run = compare(list(chain.from_iterable(systems)), test, scorer, ter)
    scored_runs = iter(each_run.systems)
    means: list[ScoredSystem] = []
    bleu_by_seed = []
    for outputs in systems:
        runs = list(islice(scored_runs, len(outputs)))
        baseline = means[0] if means else None
        means.append(_mean_of(runs, baseline))
        bleu_by_seed.append([run.scores["bleu"].value for run in runs])
    return replace(each_run, systems=means), bleu_by_seed


def _mean_of(runs: Sequence[ScoredSystem], baseline: ScoredSystem | None) -> ScoredSystem:
    """Average the runs' scores, and test the means against the baseline. Sentence chrF stays the first run's."""
    scores = {}
    for metric in runs[0].scores:
        value = fmean(run.scores[metric].value for run in runs)
        resampled = np.mean([run.scores[metric].resampled for run in runs], axis=0)
        scores[metric] = MetricScore.of(value, resampled, baseline.scores[metric] if baseline else None)
    by_length = np.mean([run.bleu_by_length for run in runs], axis=0).tolist()
    return replace(runs[0], scores=scores, bleu_by_length=by_length)


def lead_of(comparison: Comparison) -> Lead | None:
    """Test the best BLEU against the second best, if there is a second."""
    if len(comparison.systems) < 2:
        return None
    first, second, *_ = sorted(comparison.systems, key=lambda system: -system.scores["bleu"].value)
    return Lead(first.name, second.name, paired_p_value(first.scores["bleu"], second.scores["bleu"]))


def overlap(scores: Sequence[float], others: Sequence[float]) -> bool:
    """Say whether the worse system's best seed reaches the better system's worst."""
    return min(scores) <= max(others) and min(others) <= max(scores)
