"""A memory's sentence pairs: the nearest to a sentence, and which words translate which."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from nmt.text.near_matches import WORD, NearMatches

_BACKGROUND = 20_000  # sentences from which a target word's frequency is estimated
_EXAMPLES = 30  # sentences from which a source word's partners are estimated
_CACHED_WORDS = 5000
_SURE_PARTNER = 0.5


class NearMatch(NamedTuple):
    source: str
    target: str
    similarity: float


class Concordance:
    def __init__(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        self._sources, self._targets = sources, targets
        self._index = NearMatches(sources)
        stride = len(targets) // _BACKGROUND + 1
        self._frequencies = {word: stride * count for word, count in _count_words(targets[::stride]).items()}
        self.partners = lru_cache(_CACHED_WORDS)(self._find_partners)

    def nearest(self, sentence: str) -> NearMatch | None:
        """None if the nearest has only signs and numbers in common with it."""
        if not (match := self._index.nearest(sentence)):
            return None
        source = self._sources[match.number]
        shared = set(WORD.findall(source.lower())).intersection(WORD.findall(sentence.lower()))
        if not any(map(str.isalpha, "".join(shared))):
            return None
        return NearMatch(source, self._targets[match.number], match.similarity)

    def count(self, word: str) -> int:
        return len(self._index.sentences_with(word))

    def _find_partners(self, word: str) -> dict[str, float]:
        """For each target word, Dice's coefficient of the pairs that hold it and those that hold this source word."""
        holders = self._index.sentences_with(word)
        examples = _spread(holders)
        partners = {}
        for partner, count in _count_words([self._targets[number] for number in examples]).items():
            together = count * len(holders) / len(examples)
            partners[partner] = (
                2 * together / (len(holders) + max(together, self._frequencies.get(partner, 0)))
            )
        return partners

    def usual_translation(self, word: str) -> str:
        """Of a word in lower case, if the sentences that hold it agree on one."""
        holders, partners = self._index.sentences_with(word), self.partners(word)
        best = max(partners, key=lambda partner: (partners[partner], partner), default="")
        if len(holders) < 2 or partners.get(best, 0) < _SURE_PARTNER:
            return ""
        examples = (self._targets[number] for number in _spread(holders))
        return next((each for text in examples for each in WORD.findall(text) if each.lower() == best), "")


def _spread(holders: np.ndarray) -> list[int]:
    return holders[:: len(holders) // _EXAMPLES + 1].tolist()


def _count_words(sentences: Sequence[str]) -> Counter[str]:
    return Counter(chain.from_iterable(set(WORD.findall(sentence.lower())) for sentence in sentences))
