"""Finding, among many sentences, the one that is most like a given one."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from nmt.text.languages import UNSPACED_LETTER

LEAST_SIMILARITY = 0.5
WORD = regex.compile(rf"[\w--{UNSPACED_LETTER}]+|\S", regex.V1)
_MOST_POSTINGS = 5000  # read for one search, so that its time does not grow with the index
_CANDIDATES = 50
_CODE_POINTS = 0x110000


class Match(NamedTuple):
    number: int
    similarity: float  # 1 - the edit distance in words / the longer one's words


class NearMatches:
    """The sentences that share the most rare words are candidates, and edit distance chooses among them."""

    def __init__(self, sentences: Iterable[str]) -> None:
        numbers: dict[str, int] = defaultdict(count(1).__next__)  # 0 is any other word
        words, ends = array("I"), array("q", [0])
        for sentence in sentences:
            words.extend(map(numbers.__getitem__, WORD.findall(sentence.lower())))
            ends.append(len(words))
        self._numbers, self._ends = numbers, np.asarray(ends)
        self._lengths = np.diff(self._ends)
        self._text = _as_text(np.asarray(words))

        # Each word's postings: the sentences that hold it, the latest first.
        owners = np.arange(len(self._lengths), dtype=np.int32).repeat(self._lengths)
        self._postings = owners[::-1][np.asarray(words)[::-1].argsort(kind="stable")]
        self._counts = np.bincount(words, minlength=len(numbers) + 1)
        self._starts = self._counts.cumsum() - self._counts

    def nearest(self, sentence: str, itself: bool = True) -> Match | None:
        """Of equally near ones, the latest. Without `itself`, one with the very same words does not count."""
        words = np.array([self._numbers.get(word, 0) for word in WORD.findall(sentence.lower())], np.uint32)
        text = _as_text(words)
        texts = {number: self._text_of(number) for number in self._candidates(words)}
        others = {number: other for number, other in texts.items() if itself or other != text}
        best = process.extractOne(
            text, others, scorer=Levenshtein.normalized_similarity, score_cutoff=LEAST_SIMILARITY
        )
        return Match(best[2], best[1]) if best else None

    def sentences_with(self, word: str) -> np.ndarray:
        """The numbers of those that hold a word in lower case, once for each time."""
        number = self._numbers.get(word, 0)
        return self._postings[self._starts[number] :][: self._counts[number]]

    def _candidates(self, words: np.ndarray) -> list[int]:
        known = np.unique(words[words > 0])
        if not len(known):
            return []
        rarest = known[self._counts[known].argsort(kind="stable")]
        counts = self._counts[rarest].clip(max=_MOST_POSTINGS)
        read = counts.cumsum() <= _MOST_POSTINGS
        runs = zip(self._starts[rarest[read]], counts[read], strict=True)
        postings = np.concatenate([self._postings[start : start + size] for start, size in runs])
        sentences, shared = np.unique(postings, return_counts=True)
        lengths = self._lengths[sentences]
        # The words that were not read are common, so a sentence of the right length may well have them.
        overlap = np.minimum(shared + np.count_nonzero(~read) / 2, np.minimum(lengths, len(words)))
        promise = overlap / np.maximum(lengths, len(words))
        best = sentences[promise.argsort(kind="stable")[-_CANDIDATES:]]
        return sorted(best.tolist(), reverse=True)

    def _text_of(self, number: int) -> str:
        return self._text[self._ends[number] : self._ends[number + 1]]


def _as_text(words: np.ndarray) -> str:
    """A character for each word, which is how edit distance is quickest."""
    return (words % _CODE_POINTS).astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
