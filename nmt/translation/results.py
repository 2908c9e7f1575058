"""What a translation hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from nmt.formats.documents.units import Note, Unit, has_words
from nmt.text.words import word_numbers


class Fault(StrEnum):
    """A reason to doubt a translation."""

    REPEATS = "repeats"
    CUT_OFF = "cut_off"
    TOO_SHORT = "too_short"
    SPLIT = "split"
    PUT_BACK = "put_back"
    AMBIGUOUS = "ambiguous"
    CLOSING_MARK = "closing_mark"
    EMPTY_TAGS = "empty_tags"
    FOREIGN = "foreign"
    UNTRANSLATED = "untranslated"
    TOO_WIDE = "too_wide"


class Outcome(StrEnum):
    """What became of a line or a unit."""

    TRANSLATED = "translated"
    REUSED = "reused"  # from the memory
    DOUBTFUL = "doubtful"  # it has a fault
    LEFT = "left"  # all its words are code or names
    NO_WORDS = "no_words"


FAULT_MESSAGES = {
    Fault.REPEATS: "the translation repeats itself",
    Fault.CUT_OFF: "the translation stops at the length limit",
    Fault.TOO_SHORT: "the translation is too short, and seems to leave words out",
    Fault.SPLIT: "a sentence is longer than the model was trained for, and was translated in parts",
    Fault.PUT_BACK: "the model left out a number, a name, a term or some code, which was put back",
    Fault.AMBIGUOUS: "the memory has several translations, or only one for another context or plural form",
    Fault.CLOSING_MARK: "the model changed a sentence's closing mark, which was put back",
    Fault.EMPTY_TAGS: "a pair of tags or quotes found no words to go around",
    Fault.FOREIGN: "the model cannot read a sentence's script, so it is left as it was",
    Fault.UNTRANSLATED: "the model has no translation for some words, so they are left as they were",
    Fault.TOO_WIDE: "the translation is longer than the file allows",
}


class Match(NamedTuple):
    """The pair of a memory that a translation is, or that guided it."""

    percent: int = 0
    source: str = ""
    target: str = ""
    is_doubtful: bool = False

    @property
    def confidence(self) -> float:
        return 0.5 if self.is_doubtful else self.percent / 100

    @property
    def faults(self) -> frozenset[Fault]:
        return frozenset([Fault.AMBIGUOUS] if self.is_doubtful else [])


NO_MATCH = Match()


@dataclass(frozen=True)
class AttentionWeights:
    """Pieces are written as they stand in the text, a word's first with its space, so they join to it."""

    source_pieces: list[str]
    target_pieces: list[str]
    weights: list[list[float]]  # [target piece][source piece]
    positions: list[float] | None = None  # a local window's centre p_t, for each target piece


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    attention: AttentionWeights | None = None  # if it was asked for, and the model has any
    faults: tuple[Fault, ...] = ()
    confidence: float = 1.0
    match: int = 0  # the percentage of the memory's match that it is, or that guided it
    evidence: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)  # to calibrate on
    outcome: Outcome = Outcome.TRANSLATED
    kept: tuple[str, ...] = ()  # what was carried as code, though it starts with a word of the corpus
    matched: tuple[str, str] = field(default=("", ""), repr=False, compare=False)  # that match's two sides


class Rendering(NamedTuple):
    """One translation of a unit, which has that unit's own codes."""

    unit: Unit
    score: float
    attention: AttentionWeights | None = None
    faults: frozenset[Fault] = frozenset()
    confidence: float = 1.0
    match: Match = NO_MATCH
    evidence: Mapping[str, float] = {}
    kept: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome:
        if self.faults:
            return Outcome.DOUBTFUL
        if "probability" in self.evidence:
            return Outcome.TRANSLATED
        if self.match.percent:
            return Outcome.REUSED
        return Outcome.LEFT if any(map(has_words, self.unit.parts)) else Outcome.NO_WORDS

    @property
    def listed_faults(self) -> tuple[Fault, ...]:
        return tuple(fault for fault in Fault if fault in self.faults) if self.faults else ()

    @property
    def note(self) -> Note:
        return Note(self.confidence, self.match.percent, self.listed_faults, self.match[1:3])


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

    def _repr_png_(self) -> bytes | None:
        """A notebook shows a translation with attention as its heat map."""
        from nmt.report.figure import picture_of

        return picture_of(self.hypotheses[0].attention)


def word_links(attention: AttentionWeights, line: str) -> list[tuple[int, int]]:
    """(source word, target word), 0-based: each target word goes to the source word it attended most."""
    if not attention.source_pieces or not attention.target_pieces:
        return []
    source, target = word_numbers(attention.source_pieces, line), word_numbers(attention.target_pieces)
    by_word = np.zeros((target[-1] + 1, source[-1] + 1))
    np.add.at(by_word, np.ix_(target, source), attention.weights)
    return [(int(row.argmax()), word) for word, row in enumerate(by_word) if row.any()]
