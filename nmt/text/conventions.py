"""How one language of a model's corpus is written. The text pipeline judges by this, and not by English habits."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import permutations
from os.path import commonprefix

import regex
from pydantic import BaseModel

from nmt.text.hashed import HashedCases, HashedSet, Hashes
from nmt.text.languages import capitalises_nouns, lower, script_of
from nmt.text.punctuation import Ending, ending_of, folded

# Words of scripts that have case, and single signs such as € or an emoji.
WORD = regex.compile(r"\p{Cased}[\p{Cased}\p{M}]*+|\p{S}")
MOST_WORDS = 100_000
_FUNCTION_WORDS = 50
_STEM, _SHORTEST_STEM, _SUFFIX = 5, 3, 4  # letters
_FEWEST_FORMS = 5  # pairs of words that show one change of ending


class Conventions(BaseModel, frozen=True):
    """`nmt.text.learning` makes them. The fields are stored with a model, so a new one needs a default."""

    language: str
    words: list[str]  # the commonest first, and so of a word's forms the usual one
    hashes: Hashes | None = None  # in place of `words`, in a model that may be handed on
    scripts: list[str]  # by the first words of Unicode's character names
    capitalises: bool  # whether most sentences start with a capital
    stop: str  # what nearly always ends one, with any space before it
    complete: bool = True  # False if `words` has only the commonest
    capitals_vary: bool = False  # whether first letters follow no one rule, so that case is left alone
    copies_names: bool = True  # whether translations usually keep a rare word with a capital
    signs: str | None = None  # the common punctuation, the commonest first. None if it was not stored
    quotes: str = ""  # the usual opening and closing one
    spelling: list[str] = []  # the signs that words hold, as `tokens.joints` writes them
    codes: list[str] = []  # likewise, those of the code that the corpus teaches to copy
    answers: dict[Ending, list[str]] = {}  # the marks for each ending of the other side, the usual first
    numerals: dict[str, list[str]] = {}  # the words for a number of the other side, such as January for 1

    def after(self, earlier: "Conventions") -> "Conventions":
        """For a fine-tuned model, which still knows what it learnt before."""
        # A glossary or a list of labels says nothing of how the model's sentences start and end.
        style = self if self.stop else earlier
        both = {
            "language": self.language,
            "words": list(dict.fromkeys(earlier.words + self.words))[: 2 * MOST_WORDS],
            "scripts": sorted({*earlier.scripts, *self.scripts}),
            "complete": earlier.complete,
            "signs": "".join(dict.fromkeys((self.signs or "") + (earlier.signs or ""))),
            "quotes": self.quotes or earlier.quotes,
            "spelling": sorted({*earlier.spelling, *self.spelling}),
            "codes": sorted({*earlier.codes, *self.codes}),
            "answers": earlier.answers | self.answers,
            "numerals": earlier.numerals | self.numerals,
        }
        if earlier.hashes:
            hashes = earlier.hashes.with_facts(self._facts(earlier.usual), len(self.words))
            both |= {"words": [], "hashes": hashes}
        return Conventions(**style.model_dump() | both)  # a copy would keep what is cached of the old words

    def hashed(self) -> "Conventions":
        """They give the same answers, and list no word."""
        if self.hashes:
            return self
        commonest = [f"common {word}" for word in self._commonest]
        empty = Hashes(word_count=0, in_capitals=self.in_capitals)
        hashes = empty.with_facts([*commonest, *self._facts(known=())], len(self.words))
        return Conventions(**self.model_dump() | {"words": [], "hashes": hashes})

    def _facts(self, known: Container[str]) -> Iterator[str]:
        """What the listed words answer. Those that are `known` keep the usual case that they have."""
        yield from (f"form {word}" for word in self.words)
        for key, usual in self._usual.items():
            if key not in known:
                yield from HashedCases.facts_of(key, usual)
        yield from (f"affix {affix}" for affix in self._listed_affixes)
        endings = defaultdict(list)  # of each stem
        for ending, stems in self._stems.items():
            for stem in stems if len(stems) >= self._fewest_forms else ():
                endings[stem].append(ending)
        changes = Counter(change for own in endings.values() for change in permutations(own, 2))
        yield from (
            f"change {old} {new}" for (old, new), count in changes.items() if count >= self._fewest_forms
        )

    @property
    def word_count(self) -> int:
        return self.hashes.word_count if self.hashes else len(self.words)

    @cached_property
    def forms(self) -> Container[str]:
        return HashedSet(self.hashes, "form") if self.hashes else frozenset(self.words)

    @cached_property
    def usual(self) -> dict[str, str] | HashedCases:
        """From a word in lower case to its usual form."""
        return HashedCases(self.hashes, self.language) if self.hashes else self._usual

    @cached_property
    def _usual(self) -> dict[str, str]:
        return {lower(word, self.language): word for word in reversed(self.words)}

    @cached_property
    def function_words(self) -> Container[str]:
        return HashedSet(self.hashes, "common") if self.hashes else self._commonest

    @property
    def _commonest(self) -> frozenset[str]:
        return frozenset(word.lower() for word in self.words[:_FUNCTION_WORDS])

    @cached_property
    def in_capitals(self) -> bool:
        """Whether capitals are a script's ordinary letters, as Cherokee's are to Unicode, and so no style."""
        if self.hashes:
            return self.hashes.in_capitals
        words = Counter((script_of(word[0]), word.isupper()) for word in self.words[:10_000])
        least = 0 if self.complete else 100  # a vocabulary has every capital letter as a piece
        return any(words[script, True] > least + 10 * words[script, False] for script in self.scripts)

    def knows(self, word: str) -> bool:
        key = lower(word, self.language)
        if key in self.usual or key.removesuffix("s") in self.usual:
            return True
        # Where every noun has a capital, or few words are listed, one with a known part is seldom a name.
        cuts = range(4, min(len(key), 30)) if capitalises_nouns(self.language) or not self.complete else ()
        return any(key[:cut] in self.usual or key[-cut:] in self.usual for cut in cuts)

    def is_word(self, word: str) -> bool:
        """Whether these letters are more likely prose than code, which is seldom in a script other than Latin."""
        if not word.isascii() and (script := script_of(word[0])) != "LATIN":
            return script in self.scripts
        if len(word) == 1:
            return word.lower() in self.function_words or word == "I"
        return "LATIN" in self.scripts and (self.knows(word) or self.resembles_a_word(word))

    def resembles_a_word(self, word: str) -> bool:
        """Whether it starts as an ordinary word of the corpus does, or ends as several do."""
        affixes = HashedSet(self.hashes, "affix") if self.hashes else self._listed_affixes
        key = lower(word, self.language)
        return len(key) > _STEM and (f"{key[:_STEM]}-" in affixes or f"-{key[-_SUFFIX:]}" in affixes)

    @cached_property
    def _listed_affixes(self) -> set[str]:
        ordinary = [word for word in self._usual.values() if word.islower()]
        suffixes = Counter(f"-{word[-_SUFFIX:]}" for word in ordinary)
        return {f"{word[:_STEM]}-" for word in ordinary} | {each for each in suffixes if suffixes[each] > 1}

    def is_form(self, word: str, lemma: str) -> bool:
        """Whether they differ only as many pairs of the corpus's words do, in their endings."""
        stem = len(commonprefix([word, lemma]))  # noqa: RUF071 (they are words, and not paths)
        old, new = lemma[stem:], word[stem:]
        if word == lemma or stem < _SHORTEST_STEM or max(len(old), len(new)) > _SUFFIX:
            return word == lemma
        if self.hashes:
            return f"{old} {new}" in HashedSet(self.hashes, "change")
        return len(self._stems[old] & self._stems[new]) >= self._fewest_forms

    @property
    def _fewest_forms(self) -> int:
        return max(_FEWEST_FORMS, len(self.words) // 1000)

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        """Those that have each ending."""
        stems = defaultdict(set)
        for word in self.words:
            for cut in range(max(len(word) - _SUFFIX, _SHORTEST_STEM), len(word) + 1):
                stems[word[cut:]].add(word[:cut])
        return stems

    def has_sign(self, sign: str) -> bool:
        """Whether the corpus has shown it, in this type or another."""
        return folded(sign) in self._by_folded

    def typed(self, sign: str) -> str:
        """A sign as the corpus mostly types it, such as ， for a comma in Chinese."""
        plain = folded(sign)
        is_foreign = unicodedata.east_asian_width(sign) in "WFH" or sign in "،؛؟"
        return self._by_folded.get(plain, plain if is_foreign else sign)

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        return {folded(sign): sign for sign in reversed(self.signs or "")}

    def ending_of(self, mark: str) -> Ending:
        """What Unicode takes for a pause may end a sentence, as a semicolon ends a Greek question."""
        ending = ending_of(mark)
        if ending == Ending.PAUSE:
            for own in (Ending.QUESTION, Ending.STOP):
                if mark.strip() in [usual.strip() for usual in self.answers.get(own, [])[:1]]:
                    return own
        return ending

    def mark_for(self, ending: Ending) -> str:
        """How the corpus ends a sentence whose other side has this ending."""
        if answers := self.answers.get(ending):
            alike = [mark for mark in answers if self.ending_of(mark) == ending]
            return answers[0] if ending in (Ending.STOP, Ending.NONE) or not alike else alike[0]
        if ending == Ending.NONE:
            return ""
        if ending == Ending.STOP and self.stop:
            return self.stop
        if ending in (Ending.QUESTION, Ending.EXCLAMATION) and self.stop == "。":
            return "？" if ending == Ending.QUESTION else "！"
        space = " " if self.stop.startswith(" ") else ""
        return space + (self.typed(ending) if len(ending) == 1 else ending)
