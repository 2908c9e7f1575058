"""A translation memory: finished translations, looked up by their source or by one like it."""

from collections.abc import Iterable, Iterator, Mapping

import regex

from nmt.text import normalize
from nmt.text.languages import UNSPACED_LETTER, Direction
from nmt.text.near_matches import NearMatches
from nmt.text.sentences import sentences_of

# A word with only punctuation around it, which is sure to be no number and no part of a placeholder.
_PLAIN_WORD = regex.compile(
    rf"{UNSPACED_LETTER}+|(?<![^\s(\p{{Quotation_Mark}}])\p{{L}}[\p{{L}}\p{{M}}]*+(?![^\s).,:;!?\p{{Quotation_Mark}}])"
)
_MOST_ALIKE = 5


class Memory(Mapping[str, str]):
    """From a normalised source to its translation as it was written. A later pair wins over an earlier one."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._translations: dict[str, str] = {}
        for written, target in pairs:
            if (source := normalize(written)) and normalize(target):
                self._translations.pop(source, None)  # so that it counts as later, too
                self._translations[source] = target.strip()
        self._indices: dict[Direction, tuple[NearMatches, list[str]]] = {}  # each made when first needed
        self._by_words: dict[int, list[str]] = {}
        for source in reversed(self._translations):
            alike = self._by_words.setdefault(_words_key(source), [])
            if len(alike) < _MOST_ALIKE:
                alike.append(source)

    def __getitem__(self, source: str) -> str:
        return self._translations[source]

    def __iter__(self) -> Iterator[str]:
        return iter(self._translations)

    def __len__(self) -> int:
        return len(self._translations)

    def alike(self, source: str) -> list[str]:
        """The latest sources that may differ from it only in their numbers and their code."""
        return self._by_words.get(_words_key(source), [])

    def nearest(self, sentence: str, direction: Direction) -> tuple[str, float] | None:
        """The translation of the most similar source, and the similarity."""
        if direction not in self._indices:
            self._indices[direction] = self._index_sentences(direction)
        index, translations = self._indices[direction]
        match = index.nearest(sentence)
        return (translations[match.number], match.similarity) if match else None

    def _index_sentences(self, direction: Direction) -> tuple[NearMatches, list[str]]:
        """A model reads a sentence at a time, so a paragraph is cut up if both sides have as many."""
        sources: list[str] = []
        targets: list[str] = []
        for source, target in self._translations.items():
            sentences = sentences_of(source, direction.source)
            translations = (
                sentences_of(normalize(target), direction.target) if len(sentences) > 1 else [target]
            )
            is_aligned = len(sentences) == len(translations)
            sources += sentences if is_aligned else [source]
            targets += translations if is_aligned else [target]
        return NearMatches(sources), targets


def _words_key(source: str) -> int:
    return hash(tuple(_PLAIN_WORD.findall(source)))
