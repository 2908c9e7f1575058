"""Random segmentations of encoded text: BPE dropout (Provilkov et al. 2020) and unigram sampling (Kudo 2018).

SentencePiece has both, but one seed gives it different samples in different processes, and a resumed run
must see the very same tokens. Here pieces are spelled out as the ids of their characters and put together
again, for a whole block of sentences at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nmt.tokenizer import PAD
from nmt.tokenizer.sequences import ID_TYPE, Sequences
from nmt.tokenizer.vocabulary import SubwordVocabulary

BLOCK_SENTENCES = 1_000  # the order of the random draws, and so every sample, depends on this


class _PairTable:
    """A map from two numbers to a third that answers for whole arrays, with 0 where it has no entry."""

    def __init__(self, entries: dict[tuple[int, int], int]) -> None:
        items = sorted((left << 32 | right, value) for (left, right), value in entries.items())
        self._keys, self._values = np.array([*items, (2**63 - 1, 0)], np.int64).T.copy()

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keys = left << 32 | right
        at = np.searchsorted(self._keys, keys)
        return np.where(self._keys[at] == keys, self._values[at], 0)


class Sampler(ABC):
    def __init__(self, vocabulary: SubwordVocabulary, strength: float) -> None:
        self._strength = strength
        self._scores = np.array(vocabulary.scores())
        spellings = vocabulary.character_ids()
        self._ids = {spelling: token for token, spelling in enumerate(spellings)}
        self._spellings = Sequences.from_lists([list(spelling) for spelling in spellings])
        self._neighbours = _PairTable({pair: 1 for spelling in spellings for pair in pairwise(spelling)})

    def resample(self, sentences: Sequences, random: np.random.Generator) -> Iterator[Sequences]:
        for first in range(0, len(sentences), BLOCK_SENTENCES):
            offsets = sentences.offsets[first : first + BLOCK_SENTENCES + 1]
            spelled = self._spellings.take(sentences.ids[offsets[0] : offsets[-1]])
            characters = spelled.ids.astype(np.int64)
            # A word ends wherever no piece could join two characters, so Chinese has words too.
            # Every sentence opens with a space, which no piece joins to what comes before.
            opens_word = np.append(True, self._neighbours(characters[:-1], characters[1:]) == 0)
            pieces = self._segment(characters, np.cumsum(opens_word), random)
            starts = np.flatnonzero(pieces != PAD)
            sentence_starts = spelled.offsets[offsets - offsets[0]]
            yield Sequences(pieces[starts].astype(ID_TYPE), np.searchsorted(starts, sentence_starts))

    @abstractmethod
    def _segment(self, characters: np.ndarray, word: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The piece that starts at each character, or PAD. `word` numbers the word of each character."""


class BpeDropout(Sampler):
    """At each step a word skips each possible merge with probability `strength`, and makes the best
    of the rest. It is finished when none is left."""

    def __init__(self, vocabulary: SubwordVocabulary, strength: float) -> None:
        super().__init__(vocabulary, strength)
        self._merged = _PairTable(
            {
                (self._ids[spelling[:cut]], self._ids[spelling[cut:]]): token
                for spelling, token in self._ids.items()
                for cut in range(1, len(spelling))
                if spelling[:cut] in self._ids and spelling[cut:] in self._ids
            }
        )

    def _segment(self, characters: np.ndarray, word: np.ndarray, random: np.random.Generator) -> np.ndarray:
        pieces = characters.copy()
        live = np.arange(len(pieces))  # where the pieces of unfinished words start
        while True:
            left, right = live[:-1], live[1:]
            merged = self._merged(pieces[left], pieces[right])
            possible = np.flatnonzero((merged != 0) & (word[left] == word[right]))
            offered = possible[random.random(len(possible)) >= self._strength]
            if len(offered) == 0:
                return pieces
            best = offered[_first_maxima(self._scores[merged[offered]], word[left[offered]])]
            pieces[left[best]] = merged[best]
            pieces[right[best]] = PAD
            unfinished = np.zeros(word[-1] + 1, bool)
            unfinished[word[left[best]]] = True
            live = live[unfinished[word[live]] & (pieces[live] != PAD)]


def _first_maxima(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The index of the first largest value in each run of equal `group` numbers, which ascend from 1."""
    starts = np.flatnonzero(np.diff(group, prepend=0))
    largest = np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(values)))
    maxima = np.flatnonzero(values == largest)
    return maxima[np.searchsorted(maxima, starts)]


class UnigramSampler(Sampler):
    """Draws a word's segmentation x with probability proportional to P(x) ** strength."""

    def __init__(self, vocabulary: SubwordVocabulary, strength: float) -> None:
        super().__init__(vocabulary, strength)
        nodes: dict[tuple[int, ...], int] = {(): 0}  # a trie of the spellings
        for spelling in self._ids:
            for end in range(1, len(spelling) + 1):
                nodes.setdefault(spelling[:end], len(nodes))
        self._child = _PairTable({(nodes[path[:-1]], path[-1]): node for path, node in nodes.items() if path})
        self._piece_of_node = np.array([self._ids.get(path, PAD) for path in nodes])
        self._longest = max(map(len, self._ids))

    def _segment(self, characters: np.ndarray, word: np.ndarray, random: np.random.Generator) -> np.ndarray:
        size = len(characters)
        to_end = np.cumsum(np.bincount(word))[word] - np.arange(size)  # characters left in the word
        lattice = self._lattice(characters, to_end)
        weights = self._strength * self._scores
        weights[PAD] = -np.inf

        # From the ends of the words backwards: total[i] is the log of the summed weight of all
        # segmentations from character i on, and length[i] is a first piece drawn in proportion to its part.
        total, length = np.zeros(size), np.zeros(size, np.int64)
        by_distance = np.split(np.argsort(to_end, kind="stable"), np.cumsum(np.bincount(to_end))[1:-1])
        for distance, at in enumerate(by_distance, 1):
            options = weights[lattice[:distance, at]]  # (piece length, position)
            short_of_end = np.arange(1, min(distance, self._longest + 1))
            options[: len(short_of_end)] += total[at + short_of_end[:, None]]
            peak = options.max(axis=0)
            cumulative = np.cumsum(np.exp(options - peak), axis=0)
            total[at] = peak + np.log(cumulative[-1])
            length[at] = 1 + (cumulative[:-1] <= random.random(len(at)) * cumulative[-1]).sum(axis=0)

        pieces = np.full(size, PAD)
        at = np.flatnonzero(np.diff(word, prepend=0))
        while len(at):
            pieces[at] = lattice[length[at] - 1, at]
            at = (at + length[at])[length[at] < to_end[at]]
        return pieces

    def _lattice(self, characters: np.ndarray, to_end: np.ndarray) -> np.ndarray:
        """[k, i] is the piece of k + 1 characters that starts at character i, or PAD."""
        lattice = np.full((self._longest, len(characters)), PAD, ID_TYPE)
        at, node = np.arange(len(characters)), np.zeros_like(characters)
        for k in range(self._longest):
            node = self._child(node, characters[at + k])
            lattice[k, at] = self._piece_of_node[node]
            goes_on = (node != 0) & (to_end[at] > k + 1)
            at, node = at[goes_on], node[goes_on]
        return lattice


SAMPLERS: dict[str, type[BpeDropout] | type[UnigramSampler]] = {"bpe": BpeDropout, "unigram": UnigramSampler}
