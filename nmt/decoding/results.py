"""What a translation hands back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attention:
    """Pieces are written as they stand in the text, a word's first with its space, so they join to it."""

    source_pieces: list[str]
    target_pieces: list[str]
    weights: list[list[float]]  # [target piece][source piece]
    positions: list[float] | None = None  # a local window's centre p_t, for each target piece


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    attention: Attention | None = None  # if it was asked for, and the model has any


@dataclass(frozen=True)
class Translation:
    source: str  # as it was given
    hypotheses: list[Hypothesis]  # the best first; samples in the order drawn

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    @property
    def score(self) -> float:
        return self.hypotheses[0].score
