"""How a model's corpus is written: its words in their usual case, and how its sentences start and end."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import regex
from pydantic import BaseModel

from nmt.text.languages import capitalises_nouns, count_scripts, is_chinese_or_japanese, lower, scripts_of

_MOST_WORDS = 100_000
_LEARNED = 3  # times that a name or a sign must occur for the model to know it
_STOP = regex.compile(r" ?\p{Sentence_Terminal}$")
# Words of scripts that have case, and single signs such as € or an emoji.
WORD = regex.compile(r"\p{Cased}[\p{Cased}\p{M}]*+|\p{S}")


class Conventions(BaseModel, frozen=True):
    language: str
    words: list[str]  # of a word's forms, the usual one comes first
    scripts: list[str]  # by the first words of Unicode's character names
    capitalises: bool  # whether a sentence starts with a capital
    stop: str  # what usually ends one, with any space before it
    complete: bool = True  # False if `words` has only the commonest

    @classmethod
    def of_text(cls, lines: Sequence[str], language: str) -> "Conventions":
        capitalises = 2 * sum(line[:1].isupper() for line in lines) > len(lines)
        words = [WORD.findall(line) for line in lines]
        # A sentence's first word has a capital whatever its usual case.
        inside = Counter(chain.from_iterable(found[capitalises:] for found in words))
        for word, count in Counter(found[0] for found in words if found and capitalises).items():
            key = lower(word, language)
            inside[word if inside[word] > inside[key] or not word.istitle() else key] += count
        stops = Counter(stop[0] for line in lines if (stop := _STOP.search(line[-2:])))
        full_stops = (stop for stop, _ in stops.most_common() if stop[-1] not in "!?！？؟")
        return cls(
            language=language,
            words=[
                word for word, count in inside.most_common(_MOST_WORDS) if word.islower() or count >= _LEARNED
            ],
            scripts=_main_scripts(lines[:: len(lines) // 5000 + 1]),
            capitalises=capitalises,
            stop=next(full_stops, "") if 2 * stops.total() > len(lines) else "",
        )

    @classmethod
    def of_pieces(cls, pieces: Sequence[str], commonest: Sequence[str], language: str) -> "Conventions":
        """A guess for a model that stored none, from its vocabulary and its commonest target pieces."""
        words = [word for piece in pieces if WORD.fullmatch(word := piece.strip()) and piece != word.lower()]
        if not capitalises_nouns(language):
            words.sort(key=lambda word: not word.islower())
        scripts = _main_scripts(pieces)
        scripts = sorted(scripts_of(language).intersection(scripts)) or scripts
        has_case = not {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN"}.isdisjoint(scripts)
        stop = next((piece for piece in commonest if _STOP.fullmatch(piece)), "")
        return cls(
            language=language,
            words=words,
            scripts=scripts,
            capitalises=has_case and any(map(str.istitle, words)),
            stop=stop and stop[:-1] + ("。" if is_chinese_or_japanese(language) else "." * has_case),
            complete=False,
        )

    def after(self, earlier: "Conventions") -> "Conventions":
        """For a fine-tuned model, which still knows its earlier words."""
        words = list(dict.fromkeys(earlier.words + self.words))[: 2 * _MOST_WORDS]
        changes = {
            "words": words,
            "scripts": sorted({*earlier.scripts, *self.scripts}),
            "complete": earlier.complete,
        }
        # A glossary or a list of labels says nothing of how the model's sentences start and end.
        return self.model_copy(
            update=changes
            if self.stop
            else changes | {"stop": earlier.stop, "capitalises": earlier.capitalises}
        )

    @cached_property
    def in_capitals(self) -> bool:
        """Whether capitals are the corpus's ordinary letters, as Cherokee's are to Unicode, and so no style."""
        commonest = self.words[:1000]
        return 2 * sum(word.isupper() for word in commonest) > len(commonest)

    @cached_property
    def forms(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def usual(self) -> dict[str, str]:
        """From a word in lower case to its usual form."""
        return {lower(word, self.language): word for word in reversed(self.words)}

    def knows(self, word: str) -> bool:
        key = lower(word, self.language)
        if key in self.usual or key.removesuffix("s") in self.usual:
            return True
        # Where every noun has a capital, or few words are listed, one with a known part is seldom a name.
        cuts = range(4, min(len(key), 30)) if capitalises_nouns(self.language) or not self.complete else ()
        return any(key[:cut] in self.usual or key[-cut:] in self.usual for cut in cuts)


def _main_scripts(texts: Sequence[str]) -> list[str]:
    scripts = count_scripts(texts)
    return sorted(script for script, count in scripts.items() if count > 0.05 * scripts.total())
