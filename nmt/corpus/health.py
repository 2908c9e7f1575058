"""Signs that a corpus is not what it seems, judged before hours are spent on it. No text is changed for them."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nmt.batching import best_run
from nmt.corpus.survey import Example, Row, Survey

OVERRIDE = "If the text is right as it is, add `ignore_health`."

_FURTHEST_LAG = 3  # lines
_RUINOUS_SHARE = 0.1

# For each check: the share of the pairs from which it is reported, the problem, and the fix.
_CHECKS = {
    "shift": (0, "seem out of step, {}", "Look near there for a missing or a broken line, and align the sides again."),
    "unrelated": (0, "have sides of unrelated lengths", "Align the sides: one may be sorted, or many lines off."),
    "copies": (0.5, "have a target that is a copy of the source", "Check that the sides are not one text."),
    "subwords": (0.005, "are already in subwords", "Join the pieces: nmt learns its own."),
    "entities": (0.005, "have escaped entities", "Unescape them, as html.unescape does."),
    "mojibake": (0.005, "are garbled by a wrong encoding", "Export them again as UTF-8, or repair them with ftfy."),
    "mixed_chinese": (0.03, "are in {} characters, so Simplified and Traditional Chinese are mixed",
                      "Convert them to one with OpenCC, unless the model should know both."),
}  # fmt: skip
# The checks that can show a corpus to be ruined, and how many pairs it takes to be sure.
_SURE_FROM = {"shift": 100, "unrelated": 300, "mojibake": 10}


class Finding(NamedTuple):
    check: str
    pairs: int
    total: int
    example: Example
    detail: str = ""

    @property
    def is_reported(self) -> bool:
        least_share, _, _ = _CHECKS[self.check]
        return self.pairs >= max(3, least_share * self.total)

    @property
    def is_ruinous(self) -> bool:
        return self.pairs >= max(_SURE_FROM.get(self.check, math.inf), _RUINOUS_SHARE * self.total)

    def as_json(self) -> dict[str, Any]:
        _, problem, fix = _CHECKS[self.check]
        row, side = self.example
        place = {"file": row[-2], "line": row[-1], "example": row[side][:80]}
        return {
            "check": self.check,
            "count": self.pairs,
            "problem": problem.format(self.detail),
            **place,
            "mend": fix,
        }


def cause_and_fix(finding: dict[str, Any]) -> tuple[str, str]:
    cause = "{count:,} pairs {problem}, as in {file}, line {line}: {example!r}."
    return cause.format_map(finding), finding["mend"]


def findings(survey: Survey, row_at: Callable[[int], Row]) -> Iterator[Finding]:
    """All that one corpus shows, however slight. `row_at` fetches a pair of it by number."""
    source, target = (np.log1p(np.asarray(side, dtype=np.float32)) for side in survey.lengths)
    total = len(source)
    if misalignment := _misalignment(source, target):
        start, count, lag = misalignment
        detail = f"with each translation {abs(lag)} line(s) too {'late' if lag > 0 else 'early'}"
        yield Finding("shift", count, total, (row_at(start), 0), detail)
    elif _are_unrelated(source, target):
        yield Finding("unrelated", total, total, (row_at(total // 2), 0))
    for check in ("copies", "subwords", "entities", "mojibake"):
        is_meant = check == "entities" and survey.is_tokenised  # Moses' tokenizer escapes them on purpose
        if survey.counts[check] and not is_meant:
            yield Finding(check, survey.counts[check], total, survey.examples[check])


def mixed_chinese(surveys: Sequence[Survey]) -> Iterator[Finding]:
    """Over all corpora together, since each may keep to one script."""
    counts = sum((survey.counts for survey in surveys), Counter[str]())
    rarer = min(("Simplified", "Traditional"), key=counts.__getitem__)
    if examples := [survey.examples[rarer] for survey in surveys if survey.counts[rarer]]:
        total = sum(len(survey.lengths[0]) for survey in surveys)
        yield Finding("mixed_chinese", counts[rarer], total, examples[0], rarer)


def _misalignment(source: np.ndarray, target: np.ndarray) -> tuple[int, int, int] | None:
    """The start, length and lag of a stretch whose log lengths match better a few lines apart (Gale and Church)."""
    if len(source) < 20:
        return None
    target = target - (target.mean() - source.mean())
    here = np.abs(source - target)
    unrelated = np.abs(source - np.roll(target, 2 * _FURTHEST_LAG + 1)).mean() + 1e-3
    best_evidence = 12 + math.log(len(source))  # a longer corpus has more chances to mislead
    stretch = None
    for lag in sorted(set(range(-_FURTHEST_LAG, _FURTHEST_LAG + 1)) - {0}, key=abs):
        there = np.abs(source - np.roll(target, -lag))
        related = np.minimum(here, there).mean() + 0.03
        # The log of the odds for this lag, if differences are Laplacian. One pair can prove only so much.
        evidence = ((here - there) * max(0, 1 / related - 1 / unrelated)).clip(-2, 2) - 0.3
        first, last = best_run(evidence)
        if (total := evidence[first : last + 1].sum()) > best_evidence:
            best_evidence = total
            stretch = (first, last + 1 - first, lag)
    return stretch


def _are_unrelated(source: np.ndarray, target: np.ndarray) -> bool:
    """Whether log lengths vary on both sides, and not together. Those of single words prove nothing."""
    has_both = (source > 0) & (target > 0)
    source, target = source[has_both], target[has_both]
    if len(source) < _SURE_FROM["unrelated"] or max(source.mean(), target.mean()) < math.log(25):
        return False
    if min(source.std(), target.std()) < 0.2:
        return False
    correlation = ((source - source.mean()) * (target - target.mean())).mean() / (source.std() * target.std())
    return bool(abs(correlation) < 0.1)
