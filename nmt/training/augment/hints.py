"""Pairs whose source holds a hint, which teach a model to follow a glossary's term or a near match."""

import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import accumulate

from nmt.corpus.prepared import PreparedCorpus
from nmt.text.casing import in_usual_case
from nmt.text.near_matches import NearMatches
from nmt.tokenizer.hints import match_hint, term_hints, with_hints
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.augment.synthetic import Phrase, SyntheticPairs, overlap

_TERM_COUNTS = (1, 1, 1, 2, 2, 3)
# A corpus's own term is the one that the model would write anyway, so most are changed.
_NEW_TERMS, _OTHER_SOURCES = 0.5, 0.25
_LONGEST_ENDING = 3  # letters


def near_match_pairs(corpus: PreparedCorpus) -> EncodedPairs:
    """Each pair that has a near match among the others, with that match's translation."""
    sources, targets = corpus.train_sample()
    tokenizer = corpus.tokenizer
    index = NearMatches(sources)
    hinted, wanted = [], []
    for source, target in zip(sources, targets, strict=True):
        if match := index.nearest(source, itself=False):
            ids = tokenizer.source.encode(source)
            hint = match_hint(tokenizer.source, ids, tokenizer.source.encode(targets[match.number]))
            hinted.append(with_hints(ids, [hint])[0])
            wanted.append(tokenizer.target.encode(target))
    return EncodedPairs(Sequences.from_lists(hinted), Sequences.from_lists(wanted))


class TermPairs:
    """Aligned phrases stand for terms. Each is given in its commonest form, so the model learns to inflect it."""

    def __init__(self, aligned: SyntheticPairs) -> None:
        self.aligned = aligned
        rng = random.Random(0)
        self.forms: dict[str, Counter[str]] = defaultdict(Counter)  # the translations of each source phrase
        for index in aligned.label_weights.choose_pairs(min(3 * len(aligned.pairs), 50_000), rng):
            for phrase in self._phrases(index, 1, rng):
                source, target = self._texts(index, phrase)
                self.forms[source][target] += 1
        self.terms = [(source, next(iter(forms))) for source, forms in self.forms.items()]

    def pairs_of(self, epoch: int) -> EncodedPairs:
        """As many as there are synthetic ones."""
        rng, seen = random.Random(f"terms {self.aligned.seed, epoch}"), self.aligned.seen
        chosen = self.aligned.symbol_weights.choose_pairs(self.aligned.count, rng) if self.terms else []
        drawn = [self._pair(index, rng) for index in chosen]
        kept = [pair for pair in drawn if pair and seen[pair[1]].all()]
        return EncodedPairs(*(Sequences.from_lists([pair[side] for pair in kept]) for side in (0, 1)))

    def _pair(self, index: int, rng: random.Random) -> tuple[list[int], list[int]] | None:
        source, target = (list(text) for text in self.aligned.pairs[index])  # a change keeps the places
        terms = []
        for phrase in self._phrases(index, rng.choice(_TERM_COUNTS), rng):
            in_source, in_target = phrase
            term = self._usual_form(*self._texts(index, phrase))
            other_source, other_target = rng.choice(self.terms)
            chance = rng.random()
            if chance < _NEW_TERMS:  # a word that has to be copied, with a known one's gender and endings
                start = other_target[: rng.randint(1, 6)].split()[0]
                term = _with_start(start, term)
                target[in_target.start] = _with_start(start, target[in_target.start])
            elif chance < _NEW_TERMS + _OTHER_SOURCES:  # the term decides, and not the source's word
                source[in_source] = [other_source] + [""] * (in_source.stop - in_source.start - 1)
            terms.append((in_source, term))
        if not terms:
            return None

        vocabulary, text = self.aligned.tokenizer.source, "".join(source)
        places = list(accumulate(map(len, source), initial=1))  # the first piece starts with a space
        ends = list(accumulate(map(len, vocabulary.surfaces(text))))
        hints = []
        for part, term in terms:
            first, last = bisect_right(ends, places[part.start]), bisect_left(ends, places[part.stop])
            hints += term_hints(vocabulary, first, last, term)
        hints.sort(key=lambda hint: hint.at)
        ids, _ = with_hints(vocabulary.encode(text), hints)
        return ids, self.aligned.tokenizer.target.encode("".join(target))

    def _phrases(self, index: int, count: int, rng: random.Random) -> list[Phrase]:
        """In the source's order. None starts with an article or the like, which a glossary would leave out."""
        common = self.aligned.conventions[1].function_words
        phrases: list[Phrase] = []
        for _ in range(count):
            phrase = self.aligned.phrase(index, self.aligned.symbol_weights, rng, from_start=0.0)
            if not phrase or any(overlap(phrase, earlier) for earlier in phrases):
                continue
            first, *others = self.aligned.pairs[index][1][phrase[1]].split()
            if not (others and first.lower() in common):
                phrases.append(phrase)
        return sorted(phrases, key=lambda phrase: phrase[0].start)

    def _texts(self, index: int, phrase: Phrase) -> list[str]:
        sides = zip(self.aligned.pairs[index], phrase, self.aligned.conventions, strict=True)
        return [
            in_usual_case(text[part], own) if part.start == 0 else text[part] for text, part, own in sides
        ]

    def _usual_form(self, source: str, target: str) -> str:
        """The source's commonest translation whose words differ from these only in their endings."""
        for form, _ in self.forms.get(source, Counter()).most_common():
            words, others = form.split(), target.split()
            if len(words) == len(others) and all(map(_shares_stem, words, others)):
                return form
        return target


def _shares_stem(word: str, other: str) -> bool:
    stem = max(len(word) - _LONGEST_ENDING, len(other) - _LONGEST_ENDING, _LONGEST_ENDING)
    return word[:stem] == other[:stem]


def _with_start(start: str, text: str) -> str:
    """The capital, if there is one, moves to the new start."""
    if text[0].isupper() and not (start + text).isupper():
        return start.capitalize() + text[0].lower() + text[1:]
    return (start.lower() if text[0].islower() else start) + text
