"""Synthetic pairs, built from a corpus's own aligned phrases, which teach what its sentences do not.

In two thirds of them phrases are swapped for symbols on both sides, so that the model learns to copy a symbol
(Crego et al. 2016). The others are phrases alone, so that a label gets a short translation.
"""

import random
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import regex

from nmt.text.casing import in_usual_case
from nmt.text.conventions import Conventions
from nmt.text.languages import UNSPACED_LETTER, capitalises_nouns, lower
from nmt.text.tokens import find_tokens
from nmt.tokenizer import Vocabulary
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.tokenizer.vocabulary import SYMBOLS, WordCache
from nmt.training.augment.word_links import Links, align
from nmt.training.data.direction import DirectionData

# A letter of a script without spaces, a run of other letters with its apostrophes and hyphens, or one sign.
_WORD = regex.compile(rf"{UNSPACED_LETTER}\p{{M}}*|[[\w--{UNSPACED_LETTER}]'’\-]+|\S", regex.V1)
_MOST_CELLS = 6_000_000  # source words times target words, over the pairs that are aligned
_MOST_PAIRS = 100_000  # drawn for one epoch
_LONGEST_SENTENCE = 60  # words
_SYMBOL_COUNTS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 4)
_PHRASE_WORDS = (1, 1, 1, 1, 1, 2, 2, 2, 3)

Phrase = tuple[slice, slice]  # characters of the source and of the target


class _Words:
    """One language's words, in lower case and numbered."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.of = WordCache(self._numbered).encode

    def _numbered(self, text: str) -> list[int]:
        return [self.numbers.setdefault(word.lower(), len(self.numbers)) for word in _WORD.findall(text)]

    def marks(self, test: Callable[[str], bool]) -> np.ndarray:
        """For each number, whether its word passes the test."""
        return np.array(list(map(test, self.numbers)), bool)


class Weights:
    """How much each source word is worth as the last of a phrase."""

    def __init__(self, values: np.ndarray, offsets: np.ndarray) -> None:
        self.values, self.offsets = values, offsets.tolist()
        self.running_totals = np.add.reduceat(values, offsets[:-1]).cumsum().tolist()

    def of(self, pair: int) -> list[float]:
        return self.values[self.offsets[pair] : self.offsets[pair + 1]].tolist()

    def choose_pairs(self, count: int, rng: random.Random) -> list[int]:
        """Each by the summed weight of its words."""
        totals = self.running_totals
        return rng.choices(range(len(totals)), cum_weights=totals, k=count) if totals and totals[-1] else []


class SyntheticPairs:
    def __init__(self, data: DirectionData) -> None:
        self.tokenizer, self.conventions, self.seed = (
            data.corpus.tokenizer,
            data.conventions,
            data.config.seed,
        )
        self.count = min(int(data.config.made_pairs * len(data.usable)), _MOST_PAIRS)  # about, in each epoch
        self.seen = data.target_counts > 0  # a pair whose target has any other piece is left out
        self.pairs_of = lru_cache(maxsize=1)(self._draw)
        words = _Words(), _Words()
        self.pairs, source, target = _sample(data.corpus.train_sample(), words)
        links = align(source, target)
        self.linked = links.linked

        # Rare words have more to teach.
        counts = np.bincount(source.ids, minlength=len(words[0].numbers))
        worth = words[0].marks(_is_word) * counts.clip(min=1) ** -0.3
        weights = links.sure * worth[source.ids]
        self.label_weights = Weights(weights, source.offsets)
        likeness = _likeness((source, target), words, links, _names(self.conventions))
        self.symbol_weights = Weights(weights * likeness, source.offsets)

    def _draw(self, epoch: int) -> EncodedPairs:
        rng, count = random.Random(str((self.seed, epoch))), self.count
        drawn = []
        if self.tokenizer.source.symbols:  # a word vocabulary has none
            drawn += [
                self._with_symbols(i, rng) for i in self.symbol_weights.choose_pairs(2 * count // 3, rng)
            ]
        drawn += [self._phrase_alone(i, rng) for i in self.label_weights.choose_pairs(count // 3, rng)]

        sources = _encode([pair[0] for pair in drawn if pair], self.tokenizer.source)
        targets = _encode([pair[1] for pair in drawn if pair], self.tokenizer.target)
        is_new = ~self.seen
        is_new[self.tokenizer.target.symbols] = False
        new_pieces = np.diff(np.append(0, is_new[targets.ids].cumsum())[targets.offsets])
        kept = np.flatnonzero(new_pieces == 0)
        return EncodedPairs(sources.take(kept), targets.take(kept))

    def _phrase_alone(self, index: int, rng: random.Random) -> list[str] | None:
        if not (phrase := self.phrase(index, self.label_weights, rng)):
            return None
        return [
            in_usual_case(text[part], conventions) if part.start == 0 else text[part]
            for text, part, conventions in zip(self.pairs[index], phrase, self.conventions, strict=True)
        ]

    def _with_symbols(self, index: int, rng: random.Random) -> list[str] | None:
        if own := self._own_placeholders(index):
            texts = list(self.pairs[index])
            for placeholder, symbol in zip(own, rng.sample(SYMBOLS, len(SYMBOLS)), strict=False):
                texts = [text.replace(placeholder, symbol) for text in texts]
            return texts
        phrases: list[Phrase] = []
        sides = [list(text) for text in self.pairs[index]]  # a swap keeps each character's place
        for symbol in rng.sample(SYMBOLS, rng.choice(_SYMBOL_COUNTS)):
            phrase = self.phrase(index, self.symbol_weights, rng)
            if phrase and not any(overlap(phrase, earlier) for earlier in phrases):
                phrases.append(phrase)
                for side, part in zip(sides, phrase, strict=True):
                    side[part] = [symbol] + [""] * (part.stop - part.start - 1)
        return ["".join(side) for side in sides] if phrases else None

    def _own_placeholders(self, index: int) -> list[str]:
        """Those that a pair has once on each side, as a translation memory's often do."""
        source, target = self.pairs[index]
        tokens = find_tokens(source, self.conventions[0].spelling)
        codes = [source[token.start : token.end] for token in tokens if not token.is_number]
        return [code for code in codes if source.count(code) == target.count(code) == 1]

    def phrase(self, index: int, by: Weights, rng: random.Random, from_start: float = 0.4) -> Phrase | None:
        """Words that end in a sure link, and whose translation is linked to no others (Koehn et al. 2003)."""
        weights = by.of(index)
        if not any(weights):
            return None
        linked = self.linked[index]
        source, target = (list(_WORD.finditer(text)) for text in self.pairs[index])
        for last in rng.choices(range(len(weights)), weights, k=4):
            # Some run from the sentence's start, as a name in place of the subject does.
            is_from_start = last < min(4, len(source) // 2) and rng.random() < from_start
            first = 0 if is_from_start else max(0, last + 1 - rng.choice(_PHRASE_WORDS))
            rows, reached = (part.tolist() for part in linked[first : last + 1].nonzero())
            inside = slice(min(reached), max(reached) + 1)
            words, translation = source[first : last + 1], target[inside]
            if (
                rows[0] == 0
                and np.count_nonzero(linked[:, inside]) == len(rows)
                and len(translation) <= 2 * len(words) + 2
                and all(_is_word(word[0]) for word in words + translation)
            ):
                in_source = slice(words[0].start(), words[-1].end())
                in_target = slice(translation[0].start(), translation[-1].end())
                return in_source, in_target
        return None


def _is_word(text: str) -> bool:
    return text[0].isalnum()


def _sample(
    texts: list[list[str]], words: tuple[_Words, _Words]
) -> tuple[list[tuple[str, str]], Sequences, Sequences]:
    """As many pairs as can be aligned in a second or two, and their words."""
    sources, targets = texts
    pairs, source_words, target_words, cells = [], [], [], 0
    for index in np.random.default_rng(0).permutation(len(sources)).tolist():
        source, target = words[0].of(sources[index]), words[1].of(targets[index])
        if 0 < len(source) <= _LONGEST_SENTENCE and 0 < len(target) <= _LONGEST_SENTENCE:
            pairs.append((sources[index], targets[index]))
            source_words.append(source)
            target_words.append(target)
            cells += len(source) * len(target)
        if cells > _MOST_CELLS:
            break
    return pairs, Sequences.from_lists(source_words), Sequences.from_lists(target_words)


def _encode(texts: Sequence[str], vocabulary: Vocabulary) -> Sequences:
    """As `Vocabulary.encode_with_symbols` does, with no piece for the space before a symbol."""
    encoded = Sequences.from_lists(vocabulary.encode_batch(texts))
    before_symbols = np.flatnonzero(np.isin(encoded.ids[1:], vocabulary.symbols))
    spaces = [at for at in before_symbols.tolist() if vocabulary.spelling(encoded.ids[at]) == b" "]
    return Sequences(
        np.delete(encoded.ids, spaces), encoded.offsets - np.searchsorted(spaces, encoded.offsets)
    )


def overlap(phrase: Phrase, other: Phrase) -> bool:
    return any(a.start < b.stop and b.start < a.stop for a, b in zip(phrase, other, strict=True))


def _names(conventions: Sequence[Conventions]) -> set[str]:
    """In lower case."""
    names: set[str] = set()
    for side in conventions:
        if not capitalises_nouns(side.language):
            keys = (lower(word, side.language) for word in side.words if len(word) > 1)
            names.update(key for key in keys if side.usual.get(key, "").istitle())
    return names


def _likeness(
    sides: tuple[Sequences, Sequences], words: tuple[_Words, _Words], links: Links, names: set[str]
) -> np.ndarray:
    """For each source word, how like it is to what users protect: a name, a number or a noun.

    With no tagger at hand, a noun is a word that often comes before punctuation, in both languages, and a number
    is a word that is sometimes linked to digits.
    """
    linked_words = sides[0].ids, links.partner
    is_protected, closing = np.zeros(len(links.sure), bool), np.ones(len(links.sure))
    for own, other in ((0, 1), (1, 0)):
        text, size = sides[own], len(words[own].numbers)
        counts = np.bincount(text.ids, minlength=size)
        is_closed = np.roll(~words[own].marks(_is_word)[text.ids], -1)
        is_closed[text.offsets[1:] - 1] = True
        closing_share = (np.bincount(text.ids[is_closed], minlength=size) + 0.1) / (counts + 2)
        closing *= closing_share[linked_words[own]]

        to_digits = links.sure & words[other].marks(str.isdigit)[linked_words[other]]
        is_number = np.bincount(linked_words[own][to_digits], minlength=size) > 1 + 0.002 * counts
        is_protected |= (is_number | words[own].marks(names.__contains__))[linked_words[own]]
    return np.where(is_protected, 1.0, 0.003 + np.minimum(0.15, closing**0.5))
