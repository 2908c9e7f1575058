"""Pairs made from a corpus's own aligned phrases, which teach what its sentences do not.

In two thirds of them phrases are swapped for symbols on both sides, so that the model learns to copy a symbol
(Crego et al. 2016). The others are phrases alone, so that a label gets a short translation.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, pairwise

import numpy as np
import regex

from nmt.text.casing import in_usual_case
from nmt.text.conventions import Conventions
from nmt.text.languages import UNSPACED_LETTER, capitalises_nouns
from nmt.text.tokens import find_tokens
from nmt.tokenizer import Tokenizer
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.tokenizer.vocabulary import SYMBOLS

_TOKEN = regex.compile(rf"{UNSPACED_LETTER}\p{{M}}*|[[\w--{UNSPACED_LETTER}]'’\-]+|\S", regex.V1)
_MOST_CELLS = 6_000_000  # source words times target words, over the pairs that are aligned
_MOST_PAIRS = 100_000  # made for one epoch
_LONGEST_SENTENCE = 60  # words
_DIAGONAL, _NULL, _ROUNDS = 2.0, 0.05, 6
_SYMBOL_COUNTS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 4)
_PHRASE_WORDS = (1, 1, 1, 1, 1, 2, 2, 2, 3)

Phrase = tuple[slice, slice]  # characters of the source and of the target


class MadePairs:
    def __init__(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        tokenizer: Tokenizer,
        conventions: Sequence[Conventions],
    ) -> None:
        self.tokenizer, self.conventions = tokenizer, conventions
        self.pairs, cells, words = [], 0, []
        for index in np.random.default_rng(0).permutation(len(sources)).tolist():
            pair = sources[index], targets[index]
            split = [[word.lower() for word in _TOKEN.findall(text)] for text in pair]
            if cells > _MOST_CELLS:
                break
            if all(0 < len(side) <= _LONGEST_SENTENCE for side in split):
                self.pairs.append(pair)
                words.append(split)
                cells += len(split[0]) * len(split[1])
        self.links = align([split[0] for split in words], [split[1] for split in words]) if words else []
        counts = Counter(chain.from_iterable(split[0] for split in words))
        # How much each source word is worth as the last of a phrase. Rare ones have more to teach.
        self.label_weights = [
            sure * [counts[word] ** -0.3 * word[0].isalnum() for word in split[0]]
            for split, (_, sure) in zip(words, self.links, strict=True)
        ]
        names = {
            key
            for each in conventions
            if not capitalises_nouns(each.language)
            for key, word in each.usual.items()
            if word[1:] and word.istitle()
        }
        self.symbol_weights = list(map(np.multiply, self.label_weights, _likeness(words, self.links, names)))

    def draw(self, count: int, seed: Sequence[int], seen: np.ndarray) -> EncodedPairs:
        """About `count` pairs, whose targets have only symbols and the pieces marked as `seen`."""
        rng, made, count = random.Random(str(seed)), [], min(count, _MOST_PAIRS)
        with_symbols = 2 * count // 3 if self.tokenizer.source.symbols else 0  # a word vocabulary has none
        for make, weights, number in (
            (self._with_symbols, self.symbol_weights, with_symbols),
            (self._phrase_alone, self.label_weights, count // 3),
        ):
            worth = [float(each.sum()) for each in weights]
            chosen = rng.choices(range(len(worth)), worth, k=number) if any(worth) else []
            made += [pair for index in chosen if (pair := make(index, rng))]
        sides = []
        for side, vocabulary in enumerate((self.tokenizer.source, self.tokenizer.target)):
            ids_of = dict(zip(SYMBOLS, vocabulary.symbols, strict=False))
            sides.append([vocabulary.encode_with_symbols(pair[side], ids_of)[0] for pair in made])
        allowed = {*np.flatnonzero(seen).tolist(), *self.tokenizer.target.symbols}
        kept = [allowed.issuperset(ids) for ids in sides[1]]
        return EncodedPairs(*(Sequences.from_lists(list(compress(side, kept))) for side in sides))

    def _phrase_alone(self, index: int, rng: random.Random) -> list[str] | None:
        if not (phrase := self._phrase(index, self.label_weights[index], rng)):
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
        sides, swapped = [list(text) for text in self.pairs[index]], False
        for symbol in rng.sample(SYMBOLS, rng.choice(_SYMBOL_COUNTS)):
            phrase = self._phrase(index, self.symbol_weights[index], rng)
            if phrase and all(
                "".join(side[part]) == text[part]
                for side, text, part in zip(sides, self.pairs[index], phrase, strict=True)
            ):
                for side, part in zip(sides, phrase, strict=True):
                    side[part] = [symbol] + [""] * (part.stop - part.start - 1)
                swapped = True
        return ["".join(side) for side in sides] if swapped else None

    def _own_placeholders(self, index: int) -> list[str]:
        """Those that a pair has once on each side, as a translation memory's often do."""
        source, target = self.pairs[index]
        tokens = find_tokens(source, self.conventions[0].spelling)
        codes = [source[token.start : token.end] for token in tokens if not token.is_number]
        return [code for code in codes if source.count(code) == target.count(code) == 1]

    def _phrase(self, index: int, weights: np.ndarray, rng: random.Random) -> Phrase | None:
        """Words that end in a sure link, and whose translation is linked to no others (Koehn et al. 2003)."""
        links = self.links[index][0]
        source, target = (list(_TOKEN.finditer(text)) for text in self.pairs[index])
        for last in rng.choices(range(len(weights)), weights.tolist(), k=4) if weights.any() else ():
            # Some run from the sentence's start, as a name in place of the subject does.
            from_start = last < min(4, len(source) // 2) and rng.random() < 0.4
            first = 0 if from_start else max(0, last + 1 - rng.choice(_PHRASE_WORDS))
            reached = np.flatnonzero(links[first : last + 1].any(axis=0))
            inside = slice(reached[0], reached[-1] + 1)
            words = source[first : last + 1], target[inside]
            if (
                links[first].any()
                and links[:, inside].sum() == links[first : last + 1].sum()
                and len(words[1]) <= 2 * len(words[0]) + 2
                and all(word[0][0].isalnum() for word in chain(*words))
            ):
                return slice(words[0][0].start(), words[0][-1].end()), slice(
                    words[1][0].start(), words[1][-1].end()
                )
        return None


def _likeness(
    pairs: Sequence[list[list[str]]], links: Sequence[tuple[np.ndarray, np.ndarray]], names: set[str]
) -> Iterator[np.ndarray]:
    """For each source word, how like it is to what users protect: a name, a number or a noun.

    With no tagger at hand, a noun is a word that often comes before punctuation, in both languages, and a number
    is a word that is sometimes linked to digits.
    """
    linked = [
        [(word, target[j]) for word, j in zip(source, matrix.argmax(axis=1).tolist(), strict=True)]
        for (source, target), (matrix, _) in zip(pairs, links, strict=True)
    ]
    sure = [
        entry for entries, (_, marks) in zip(linked, links, strict=True) for entry in compress(entries, marks)
    ]
    closing, numbers = [], []
    for side in (0, 1):
        counts = Counter(chain.from_iterable(pair[side] for pair in pairs))
        last = Counter(
            word for pair in pairs for word, after in pairwise([*pair[side], "."]) if not after[0].isalnum()
        )
        digits = Counter(entry[side] for entry in sure if entry[1 - side].isdigit())
        closing.append({word: (last[word] + 0.1) / (count + 2) for word, count in counts.items()})
        numbers.append({word for word, count in digits.items() if count > 1 + 0.002 * counts[word]})
    for entries in linked:
        yield np.array(
            [
                1.0
                if word in numbers[0] or other in numbers[1] or not names.isdisjoint((word, other))
                else 0.003 + min(0.15, (closing[0][word] * closing[1][other]) ** 0.5)
                for word, other in entries
            ]
        )


def align(sources: Sequence[list[str]], targets: Sequence[list[str]]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pair, its links [source word, target word], and which source words have a sure one.

    No model exists yet, so this is IBM model 2 with a prior for the diagonal (Dyer et al. 2013), in both
    directions, which share their counts (Liang et al. 2006). A cell is a source word with a target word.
    """
    (source, widths), (target, heights) = _numbered(sources), _numbered(targets)
    sizes = widths * heights
    pair = np.arange(len(sizes)).repeat(sizes)
    i, j = np.divmod(np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[pair], heights[pair])
    prior = np.exp(-_DIAGONAL * np.abs((i + 0.5) / widths[pair] - (j + 0.5) / heights[pair])).astype(
        np.float32
    )
    tokens = (widths.cumsum() - widths)[pair] + i, (heights.cumsum() - heights)[pair] + j
    del pair, i, j
    entries, entry = np.unique(source[tokens[0]] * len(target) + target[tokens[1]], return_inverse=True)
    entry_words = np.divmod(entries, len(target))
    counts: np.ndarray = np.ones(len(entries))
    for done in range(_ROUNDS):
        posteriors = []
        for side, words in enumerate((source, target)):  # each word of this side chooses one of the other
            given = entry_words[1 - side]
            odds = (counts / (np.bincount(given, counts)[given] + 1))[entry] * (prior if done > 1 else 1)
            unlinked = _NULL * (np.bincount(words) / len(words))[words] * (done > 0)
            posteriors.append(odds / (np.bincount(tokens[side], odds) + unlinked + 1e-30)[tokens[side]])
        counts = np.bincount(entry, np.sqrt(posteriors[0] * posteriors[1]))
    linked, sure = np.maximum(*posteriors) > 0.4, np.minimum(*posteriors) > 0.6
    return [
        (linked[end - size : end].reshape(width, -1), sure[end - size : end].reshape(width, -1).any(axis=1))
        for end, size, width in zip(sizes.cumsum(), sizes, widths, strict=True)
    ]


def _numbered(sentences: Sequence[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Every word as a number, and each sentence's length."""
    numbers: dict[str, int] = {}
    words = [numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(sentences)]
    return np.array(words), np.array([len(sentence) for sentence in sentences])
