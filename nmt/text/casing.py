"""Giving the model a sentence in the case that it knows, and its translation in the case of the input."""

from enum import Enum
from itertools import accumulate

import regex

from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import capitalises_nouns, lower, upper

_FIRST_WORD = regex.compile(r"[\p{P}\s]*+(\p{Cased}[\p{Cased}\p{M}]*+)")
_SHORT_WORD = 4  # letters; a title may leave such a word in lower case


class Case(Enum):
    SENTENCE, TITLE, UPPER = range(3)


def case_of(text: str, conventions: Conventions) -> Case:
    if conventions.in_capitals or text[1:].islower():
        return Case.SENTENCE
    words = [word for word in WORD.findall(text) if word[0].isalpha()]
    if 2 * sum(map(len, words)) <= sum(map(str.isalpha, text)):  # as in Chinese with a Latin name
        return Case.SENTENCE
    if text.isupper():
        return Case.SENTENCE if conventions.forms.issuperset(words) and len(words) == 1 else Case.UPPER
    small = [word for word in map(first_word, text.split()) if word.islower()]
    raised = [
        word
        for word in words[1:]
        if not word.islower() and conventions.usual.get(lower(word, conventions.language), "").islower()
    ]
    is_title = (
        words[0][0].isupper()
        and raised
        and 2 * len(small) <= len(words)
        and all(len(word) <= _SHORT_WORD for word in small)
    )
    return Case.TITLE if is_title and 2 * len(raised) >= len(small) + bool(small) else Case.SENTENCE


def first_word(text: str) -> str:
    """Nothing, if the text starts with something that has no case."""
    return found[1] if (found := _FIRST_WORD.match(text)) else ""


def for_model(text: str, case: Case, conventions: Conventions, capital: bool) -> str:
    """Each word in a form that the corpus has. `capital` is for the first."""
    if conventions.in_capitals:
        return text
    start = found.start(1) if (found := _FIRST_WORD.match(text)) else -1

    def usual(match: regex.Match[str]) -> str:
        word, is_first = match[0], match.start() == start
        key = lower(word, conventions.language)
        if case != Case.SENTENCE:
            word = conventions.usual.get(key, key.title() if capitalises_nouns(conventions.language) else key)
        elif (is_first and not capital) or not (word == key or word in conventions.forms):
            word = conventions.usual.get(key, word if conventions.capitalises and not is_first else key)
        return _capitalised(word, conventions.language) if is_first and capital else word

    is_plain = case == Case.SENTENCE and capital and text[0].isupper() and text[1:].islower()
    return text if is_plain else WORD.sub(usual, text)


def in_usual_case(text: str, conventions: Conventions) -> str:
    """Without the capital that its first word has only for being first."""
    if conventions.in_capitals:
        return text
    word = first_word(text)
    key = lower(word, conventions.language)
    usual = conventions.usual.get(key, word if capitalises_nouns(conventions.language) else key)
    return (
        text.replace(word, lower(word[:1], conventions.language) + word[1:], 1) if usual.islower() else text
    )


def as_input(pieces: list[str], case: Case, capital: bool | None, conventions: Conventions) -> list[str]:
    """A translation's pieces in the input's case. `capital` is for the first word; None leaves it."""
    language, text = conventions.language, "".join(pieces)
    if case == Case.UPPER:
        return [upper(piece, language) for piece in pieces]
    if case == Case.TITLE:
        changed = regex.sub(r"(?<![^\s(\[\"„“«])\p{Ll}", lambda first: upper(first[0], language), text)
    elif capital is None or not (word := first_word(text)):
        return pieces
    else:
        changed = (
            text.replace(word, _capitalised(word, language), 1)
            if capital
            else in_usual_case(text, conventions)
        )
    ends = list(accumulate(map(len, pieces)))
    return [changed[start:end] for start, end in zip([0, *ends[:-1]], [*ends[:-1], None], strict=True)]


def _capitalised(word: str, language: str) -> str:
    return upper(word[0], language) + word[1:]
