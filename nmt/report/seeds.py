"""Comparing systems that were each trained with several seeds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sacrebleu.significance import estimate_ci

from nmt.evaluation.comparison import Comparison, Score, compare, paired_p_value, resample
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
    scored, seeds = [], []
    means: list[dict[str, tuple[float, np.ndarray]]] = []  # on the test set, and on each bootstrap sample
    for texts in systems:
        runs = list(islice(rest, len(texts)))
        means.append({})
        scores = {}
        for metric in runs[0].scores:
            counts = [scorer.statistics(metric, text.lines, test.reference_lines) for text in texts]
            value = fmean(run.scores[metric].value for run in runs)
            resampled = np.mean([resample(scorer, metric, rows) for rows in counts], axis=0)
            means[-1][metric] = value, resampled
            p_value = paired_p_value(value, resampled, *means[0][metric]) if scored else None
            scores[metric] = Score(value, float(estimate_ci(resampled)[1]), p_value)
        by_length = np.mean([run.bleu_by_length for run in runs], axis=0).tolist()
        scored.append(replace(runs[0], scores=scores, bleu_by_length=by_length))
        seeds.append([run.scores["bleu"].value for run in runs])
    lead = None
    if len(scored) > 1:
        first, second, *_ = sorted(range(len(scored)), key=lambda at: -scored[at].scores["bleu"].value)
        p_value = paired_p_value(*means[first]["bleu"], *means[second]["bleu"])
        lead = Lead(scored[first].name, scored[second].name, p_value)
    return replace(each_run, systems=scored), seeds, lead
