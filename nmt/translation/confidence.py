"""A translation's likely chrF, from 0 to 1, as a weighted sum of evidence."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nmt.translation.restore import Draft

Evidence = Mapping[str, float]  # stored models have their weights under these names

_UNCALIBRATED = {"probability": 1.0}
_FEWEST_LINES = 50
_RIDGE = 0.1
_REPAIRED = 0.95  # about the chrF of a repaired match, as a share of its likeness


def evidence_of(draft: Draft) -> Evidence:
    if draft.prompt.reused:
        return {"match": draft.prompt.match.confidence}
    source, pieces = draft.prompt, draft.pieces
    probability = math.exp(draft.log_prob / (len(pieces) + 1))
    if source.guide:  # the rewards have raised its probability, so the match tells more
        return {"match": _REPAIRED * source.match.confidence, "probability": probability}
    return {
        "constant": 1.0,
        "probability": probability,
        "surprise": math.log1p(abs(draft.log_prob)),
        "variety": len(set(pieces)) / len(pieces),
        # The differences among these four show rare words, which have short pieces, and what was left out.
        "source_pieces": math.log1p(len(source.ids)),
        "source_characters": math.log1p(len(source.text)),
        "target_pieces": math.log1p(len(pieces)),
        "target_characters": math.log1p(len("".join(pieces))),
    }


def confidence_of(evidence: Evidence, weights: Evidence) -> float:
    if "match" in evidence:
        return evidence["match"]
    total = 0.0
    for name, weight in (weights or _UNCALIBRATED).items():
        total += weight * evidence.get(name, 0.0)
    return min(max(total, 0.0), 1.0)


def calibrate(evidence: Sequence[Evidence], chrf: Sequence[float]) -> dict[str, float]:
    """Least squares, drawn a little towards the uncalibrated weights. Too few lines give none."""
    lines = [(each, score / 100) for each, score in zip(evidence, chrf, strict=True) if each]
    if len(lines) < _FEWEST_LINES:
        return {}
    names = list(lines[0][0])
    x = np.array([[each[name] for name in names] for each, _ in lines])
    y = np.array([score for _, score in lines])
    prior = np.array([_UNCALIBRATED.get(name, 0.0) for name in names])
    weights = np.linalg.solve(x.T @ x + _RIDGE * np.eye(len(names)), x.T @ y + _RIDGE * prior)
    return dict(zip(names, weights.round(5).tolist(), strict=True))
