"""Synthetic pairs, built from a corpus's own aligned phrases, which teach what its sentences do not.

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
from nmt.tokenizer import Tokenizer, Vocabulary
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.training.word_links import Links, align

# A letter of a script without spaces, a run of other letters with its apostrophes and hyphens, or one sign.
_WORD = regex.compile(rf"{UNSPACED_LETTER}\p{{M}}*|[[\w--{UNSPACED_LETTER}]'’\-]+|\S", regex.V1)
_MOST_CELLS = 6_000_000  # source words times target words, over the pairs that are aligned
MOST_PAIRS = 100_000  # drawn for one epoch
_LONGEST_SENTENCE = 60  # words
_SYMBOL_COUNTS = (1, 1, 1, 1, 1, 2, 2, 2, 3, 4)
_PHRASE_WORDS = (1, 1, 1, 1, 1, 2, 2, 2, 3)

Words = tuple[list[str], list[str]]  # of the source and of the target, in lower case
Phrase = tuple[slice, slice]  # characters of the source and of the target


class SyntheticPairs:
    def __init__(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        tokenizer: Tokenizer,
        conventions: Sequence[Conventions],
    ) -> None:
        self.tokenizer, self.conventions = tokenizer, conventions
        self.pairs, words = _sample(sources, targets)
        self.links = align(*zip(*words, strict=True)) if words else []

        # How much each source word is worth as the last of a phrase. Rare ones have more to teach.
        counts = Counter(chain.from_iterable(source for source, _ in words))
        worth = {word: count**-0.3 if word[0].isalnum() else 0.0 for word, count in counts.items()}
        self.label_weights = [
            np.where(links.sure, [worth[word] for word in source], 0.0)
            for (source, _), links in zip(words, self.links, strict=True)
        ]
        names: set[str] = set()
        for side in conventions:
            if not capitalises_nouns(side.language):
                names.update(key for key, word in side.usual.items() if len(word) > 1 and word.istitle())
        self.symbol_weights = list(map(np.multiply, self.label_weights, _likeness(words, self.links, names)))

    def draw(self, count: int, seed: Sequence[int], seen: np.ndarray) -> EncodedPairs:
        """About `count` pairs, whose targets have only symbols and the pieces marked as `seen`."""
        rng = random.Random(str(seed))
        count = min(count, MOST_PAIRS)
        drawn = []
        if self.tokenizer.source.symbols:  # a word vocabulary has none
            drawn += [
                self._with_symbols(i, rng) for i in choose_pairs(self.symbol_weights, 2 * count // 3, rng)
            ]
        drawn += [self._phrase_alone(i, rng) for i in choose_pairs(self.label_weights, count // 3, rng)]

        sources = _encode([pair[0] for pair in drawn if pair], self.tokenizer.source)
        targets = _encode([pair[1] for pair in drawn if pair], self.tokenizer.target)
        allowed = {*np.flatnonzero(seen).tolist(), *self.tokenizer.target.symbols}
        kept = [allowed.issuperset(ids) for ids in targets]
        return EncodedPairs(
            *(Sequences.from_lists(list(compress(side, kept))) for side in (sources, targets))
        )

    def _phrase_alone(self, index: int, rng: random.Random) -> list[str] | None:
        if not (phrase := self.phrase(index, self.label_weights[index], rng)):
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
            phrase = self.phrase(index, self.symbol_weights[index], rng)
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

    def phrase(
        self, index: int, weights: np.ndarray, rng: random.Random, from_start: float = 0.4
    ) -> Phrase | None:
        """Words that end in a sure link, and whose translation is linked to no others (Koehn et al. 2003)."""
        if not weights.any():
            return None
        linked = self.links[index].linked
        source, target = (list(_WORD.finditer(text)) for text in self.pairs[index])
        for last in rng.choices(range(len(weights)), weights.tolist(), k=4):
            # Some run from the sentence's start, as a name in place of the subject does.
            is_from_start = last < min(4, len(source) // 2) and rng.random() < from_start
            first = 0 if is_from_start else max(0, last + 1 - rng.choice(_PHRASE_WORDS))
            reached = np.flatnonzero(linked[first : last + 1].any(axis=0))
            inside = slice(reached[0], reached[-1] + 1)
            words, translation = source[first : last + 1], target[inside]
            if (
                linked[first].any()
                and linked[:, inside].sum() == linked[first : last + 1].sum()
                and len(translation) <= 2 * len(words) + 2
                and all(word[0][0].isalnum() for word in words + translation)
            ):
                in_source = slice(words[0].start(), words[-1].end())
                in_target = slice(translation[0].start(), translation[-1].end())
                return in_source, in_target
        return None


def _sample(sources: Sequence[str], targets: Sequence[str]) -> tuple[list[tuple[str, str]], list[Words]]:
    """As many pairs as can be aligned in a few seconds, and their words."""
    pairs, words, cells = [], [], 0
    for index in np.random.default_rng(0).permutation(len(sources)).tolist():
        pair = sources[index], targets[index]
        source, target = ([word.lower() for word in _WORD.findall(text)] for text in pair)
        if 0 < len(source) <= _LONGEST_SENTENCE and 0 < len(target) <= _LONGEST_SENTENCE:
            pairs.append(pair)
            words.append((source, target))
            cells += len(source) * len(target)
        if cells > _MOST_CELLS:
            break
    return pairs, words


def choose_pairs(weights: Sequence[np.ndarray], count: int, rng: random.Random) -> list[int]:
    """Pairs, each by the summed weight of its words."""
    worth = [float(each.sum()) for each in weights]
    return rng.choices(range(len(worth)), worth, k=count) if any(worth) else []


def _encode(texts: Sequence[str], vocabulary: Vocabulary) -> list[list[int]]:
    ids_of = dict(zip(SYMBOLS, vocabulary.symbols, strict=False))
    return [vocabulary.encode_with_symbols(text, ids_of)[0] for text in texts]


def overlap(phrase: Phrase, other: Phrase) -> bool:
    return any(a.start < b.stop and b.start < a.stop for a, b in zip(phrase, other, strict=True))


def _likeness(pairs: Sequence[Words], links: Sequence[Links], names: set[str]) -> Iterator[np.ndarray]:
    """For each source word, how like it is to what users protect: a name, a number or a noun.

    With no tagger at hand, a noun is a word that often comes before punctuation, in both languages, and a number
    is a word that is sometimes linked to digits.
    """
    partnered = []  # each source word with its first linked target word
    sure: list[tuple[str, str]] = []
    for (source, target), each in zip(pairs, links, strict=True):
        partners = [target[j] for j in each.linked.argmax(axis=1).tolist()]
        partnered.append(list(zip(source, partners, strict=True)))
        sure += compress(partnered[-1], each.sure)

    closing, numbers = [], []  # for each side
    for side in (0, 1):
        counts = Counter(chain.from_iterable(pair[side] for pair in pairs))
        followed = chain.from_iterable(pairwise([*pair[side], "."]) for pair in pairs)
        last = Counter(word for word, after in followed if not after[0].isalnum())
        closing.append({word: (last[word] + 0.1) / (count + 2) for word, count in counts.items()})
        digits = Counter(words[side] for words in sure if words[1 - side].isdigit())
        numbers.append({word for word, count in digits.items() if count > 1 + 0.002 * counts[word]})

    def likeness(word: str, partner: str) -> float:
        if word in numbers[0] or partner in numbers[1] or word in names or partner in names:
            return 1.0
        return 0.003 + min(0.15, (closing[0][word] * closing[1][partner]) ** 0.5)

    for sentence in partnered:
        yield np.array([likeness(word, partner) for word, partner in sentence])
