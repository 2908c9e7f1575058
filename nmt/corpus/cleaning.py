"""The rules by which a single pair is dropped, and the names of all that can become of a pair."""

import re
from dataclasses import dataclass
from enum import IntEnum

RATIO_EXEMPT_WIDTH = 80  # a glossary may well pair "UN" with its name in full
WIDTH_PER_WORD = 10

# Kana, Chinese characters and Hangul syllables
_DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]+")


class Fate(IntEnum):
    TRAIN = 0
    VALID = 1
    TEST = 2
    EMPTY = 3
    TOO_LONG = 4
    LENGTH_RATIO = 5
    DUPLICATE = 6
    OVERLAP = 7

    @property
    def label(self) -> str:
        return self.name.lower()


DROP_REASONS = {
    Fate.EMPTY: "one side or both are blank",
    Fate.TOO_LONG: "a side is over --max-words",
    Fate.LENGTH_RATIO: "one side is over --max-ratio times as long as the other",
    Fate.DUPLICATE: "the same pair came earlier; see --keep-duplicates",
    Fate.OVERLAP: "the source sentence is in the validation or test set",
}


def width(text: str) -> int:
    """A length that compares across scripts: a Chinese, Japanese or Korean character says three letters."""
    if text.isascii() or not _DENSE.search(text):
        return len(text)
    return 3 * len(text) - 2 * len(_DENSE.sub("", text))


@dataclass(frozen=True)
class Limits:
    """Zero turns a limit off."""

    max_words: int = 250
    max_ratio: float = 4.0

    def judge(self, source: str, target: str) -> Fate:
        """TRAIN, or the reason to drop a normalised pair."""
        if not source or not target:
            return Fate.EMPTY
        shorter, longer = width(source), width(target)
        if shorter > longer:
            shorter, longer = longer, shorter
        if 0 < self.max_words < longer:
            # Text without spaces has few "words", so its width counts too.
            words = max(source.count(" ") + 1, target.count(" ") + 1, longer / WIDTH_PER_WORD)
            if words > self.max_words:
                return Fate.TOO_LONG
        if longer > RATIO_EXEMPT_WIDTH and 0 < self.max_ratio * shorter < longer:
            return Fate.LENGTH_RATIO
        return Fate.TRAIN
