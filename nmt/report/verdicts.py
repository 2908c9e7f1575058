"""Puts a comparison into words: whether a gap is significant, and what besides the design may have caused it."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt.evaluation.comparison import SIGNIFICANCE, MetricScore

SEED_CAVEAT = "The test allows for the choice of sentences, and not for the luck of a training seed."


class Training(NamedTuple):
    """How a system was trained. A field is None where one of its runs does not record it."""

    steps: int | None = None  # the mean over its seeds
    engine: str | None = None  # joined by "+" if it used several, as is the precision
    precision: str | None = None

    def differs_from(self, other: "Training") -> list[str]:
        """Name the fields that are known for both, and unequal."""
        return [
            name
            for name, own, others in zip(self._fields, self, other, strict=True)
            if own is not None and others is not None and own != others
        ]


class Lead(NamedTuple):
    """The best BLEU, tested against the second best."""

    winner: str
    runner_up: str
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def verdict(self) -> str:
        """The end of a sentence that begins "Its lead is"."""
        if self.significant:
            return f"significant (p = {self.p_value:.3f})"
        return f"not significant (p = {self.p_value:.3f}), and may be chance"


def verdict_on(score: MetricScore, baseline: MetricScore, metric: str) -> str:
    """Say whether a score is significantly better or worse than the baseline's."""
    if not score.significant:
        return "not significant"
    is_better = score.value < baseline.value if metric == "ter" else score.value > baseline.value
    return "significantly better" if is_better else "significantly worse"


def unlike_training(trainings: Sequence[Training]) -> str:
    """Say in a sentence how the systems' training differs. Give "" if it is not known to."""
    found = []
    steps = {each.steps for each in trainings if each.steps is not None}
    if len(steps) > 1:
        found.append(f"steps ({min(steps):,} to {max(steps):,})")
    for setting in ("engine", "precision"):
        used = {getattr(each, setting) for each in trainings} - {None}
        if len(used) > 1:
            found.append(f"{setting} ({', '.join(sorted(used))})")
    if not found:
        return ""
    return f"The systems differ in {' and in '.join(found)}, so a gap may come from that and not from the design."
