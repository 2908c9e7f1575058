"""Giving the model a sentence in the case that it knows, and its translation in the case of the input."""

from enum import Enum, auto

import regex

from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import capitalised, capitalises_nouns, lower

_FIRST_WORD = regex.compile(r"[\p{P}\s]*+(\p{Cased}[\p{Cased}\p{M}]*+)")
_SHORT_WORD = 4  # letters; a title may leave such a word in lower case


class Case(Enum):
    SENTENCE = auto()
    TITLE = auto()
    UPPER = auto()


def case_of(text: str, conventions: Conventions) -> Case:
    if conventions.in_capitals or text[1:].islower():
        return Case.SENTENCE
    words = [word for word in WORD.findall(text) if word[0].isalpha()]
    if not words or sum(map(len, words)) < sum(map(str.isalpha, text)):  # as in Chinese with a Latin name
        return Case.SENTENCE
    if text.isupper():
        is_acronym = len(words) == 1 and words[0] in conventions.forms
        return Case.SENTENCE if is_acronym else Case.UPPER
    if conventions.capitals_vary:  # such a corpus has titles of its own
        return Case.SENTENCE
    return Case.TITLE if _is_title(text, words, conventions) else Case.SENTENCE


def _is_title(text: str, words: list[str], conventions: Conventions) -> bool:
    small = [word for word in map(first_word, text.split()) if word.islower()]
    if not words[0][0].isupper() or 2 * len(small) > len(words):
        return False
    if any(len(word) > _SHORT_WORD for word in small):
        return False
    capitals = (lower(word, conventions.language) for word in words[1:] if not word.islower())
    raised = sum(conventions.usual.get(word, "").islower() for word in capitals)
    return 2 * raised > len(small)


def first_word(text: str) -> str:
    """Nothing, if the text starts with something that has no case."""
    return found[1] if (found := _FIRST_WORD.match(text)) else ""


def for_model(text: str, case: Case, conventions: Conventions, capital: bool) -> str:
    """Each word in a form that the corpus has. `capital` is for the first."""
    is_plain = case == Case.SENTENCE and capital and text[0].isupper() and text[1:].islower()
    if is_plain or conventions.in_capitals:
        return text
    language = conventions.language
    start = found.start(1) if (found := _FIRST_WORD.match(text)) else -1

    def usual(match: regex.Match[str]) -> str:
        word, is_first = match[0], match.start() == start
        key = lower(word, language)
        if case != Case.SENTENCE:
            word = conventions.usual.get(key, key.title() if capitalises_nouns(language) else key)
        elif conventions.capitals_vary or (_is_mixed(word) and key not in conventions.usual):
            return word
        elif is_first and not capital:
            word = conventions.usual.get(key, key)
        elif word != key and word not in conventions.forms:
            word = conventions.usual.get(key, word if conventions.capitalises and not is_first else key)
        return capitalised(word, language) if is_first and capital else word

    return WORD.sub(usual, text)


def _is_mixed(word: str) -> bool:
    """As SELinux and iPhone are."""
    return not (word.islower() or word.istitle() or word.isupper())


def in_usual_case(text: str, conventions: Conventions) -> str:
    """Without the capital that its first word has only for being first."""
    word = first_word(text)
    key = lower(word, conventions.language)
    usual = conventions.usual.get(key, word if capitalises_nouns(conventions.language) else key)
    if conventions.in_capitals or not usual.islower():
        return text
    return text.replace(word, lower(word[:1], conventions.language) + word[1:], 1)


def with_capital(text: str, conventions: Conventions) -> str:
    """A word that has a capital further on, such as iPhone, stays as it is."""
    word = first_word(text)
    return text.replace(word, capitalised(word, conventions.language), 1) if word.islower() else text
