"""What a translation hands back."""

from dataclasses import dataclass

import numpy as np

from nmt.text.words import word_numbers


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


def word_links(attention: Attention, line: str) -> list[tuple[int, int]]:
    """(source word, target word), 0-based: each target word goes to the source word it attended most."""
    if not attention.source_pieces or not attention.target_pieces:
        return []
    source, target = word_numbers(attention.source_pieces, line), word_numbers(attention.target_pieces)
    by_word = np.zeros((target[-1] + 1, source[-1] + 1))
    np.add.at(by_word, np.ix_(target, source), attention.weights)
    return [(int(row.argmax()), word) for word, row in enumerate(by_word) if row.any()]
