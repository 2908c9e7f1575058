"""Comparing systems that were each trained with several seeds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nmt.evaluation.comparison import Comparison, MetricScore, ScoredSystem, compare, paired_p_value
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import TestSet, Text


class Lead(NamedTuple):
    """The best BLEU, tested against the second best."""

    winner: str
    runner_up: str
    p_value: float


def compare_means(
    systems: Sequence[Sequence[Text]], test: TestSet, scorer: Scorer, ter: bool | None
) -> tuple[Comparison, list[list[float]], Lead | None]:
    """The comparison of the means over seeds, each seed's BLEU, and the lead. Sentence chrF is the first seed's."""
    each_run = compare(list(chain.from_iterable(systems)), test, scorer, ter)
    rest = iter(each_run.systems)
    scored: list[ScoredSystem] = []
    seeds = []
    for texts in systems:
        runs = list(islice(rest, len(texts)))
        scores = {}
        for metric in runs[0].scores:
            value = fmean(run.scores[metric].value for run in runs)
            resampled = np.mean([run.scores[metric].resampled for run in runs], axis=0)
            scores[metric] = MetricScore.of(value, resampled, scored[0].scores[metric] if scored else None)
        by_length = np.mean([run.bleu_by_length for run in runs], axis=0).tolist()
        scored.append(replace(runs[0], scores=scores, bleu_by_length=by_length))
        seeds.append([run.scores["bleu"].value for run in runs])
    lead = None
    if len(scored) > 1:
        first, second, *_ = sorted(scored, key=lambda system: -system.scores["bleu"].value)
        lead = Lead(first.name, second.name, paired_p_value(first.scores["bleu"], second.scores["bleu"]))
    return replace(each_run, systems=scored), seeds, lead
