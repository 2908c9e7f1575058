"""What belongs to a number and must not be parted from it, as in 5 km, $5-$10, F-16 or +1 (555) 010 0199."""

from bisect import bisect_left
from collections.abc import Sequence

import regex

from nmt.text import MASK
from nmt.text.tokens import Token
from nmt.translation.traits import Traits

_BETWEEN_NUMBERS = regex.compile(r"\)?[ \u00a0]?[–x×-]?[ \u00a0]?\(?")  # of a range or a telephone number
_NAME_BEFORE_NUMBER = regex.compile(r"(?r)(?<![\w-])(?:[A-Z]+|[A-Za-z]+(?:-[A-Za-z]+)+)-")  # F-16, my-app-2
_SERIAL = regex.compile(
    r"[A-Z]+\d[A-Z\d]*(?:(?: [A-Z]{2,4})?(?: [A-Z]*\d[A-Z\d]*))+\b"
)  # as in GB29 NWBK 6016
_LONGEST_NAME = 60  # characters
_MAY_BE_UNIT = regex.compile(
    r"""(?<=\d) [\ \u00a0\u202f]? (?![aeiou]\w\ \d)  # not the word between two numbers
    ( [ap]\.m (?:\.(?=\ \p{Ll}))? | [\p{Latin}µμΩ]{1,4} ) (?: [²³] | /\p{Latin}{1,3} )? (?![\w'’-])""",
    regex.VERBOSE,
)


def with_measures(tokens: Sequence[Token], text: str, traits: Traits) -> list[Token]:
    """Numbers that stand side by side are one, and so are a number and its unit or its name."""
    joined: list[Token] = []
    for token in tokens:
        free_from = joined[-1].end if joined else 0
        if token.start < free_from:  # it was part of a unit, as m² or km/h is
            continue
        serial = _SERIAL.match(text, token.start)
        if serial and not _runs_on(serial.end(), tokens):
            joined.append(Token(*serial.span()))
            continue
        if not token.is_number:
            joined.append(token)
            continue
        start, end = token.start, token.end
        if joined and joined[-1].is_number and _are_one(joined[-1], token, text):
            start = joined.pop().start
            unclosed = text.count("(", start, end) - text.count(")", start, end)
            start, end = start - (unclosed < 0), end + (unclosed > 0)
        elif name := _NAME_BEFORE_NUMBER.match(text, max(free_from, start - _LONGEST_NAME), start):
            start = name.start()
        unit = _MAY_BE_UNIT.match(text, end)
        if unit and _is_unit(unit[1], traits) and not _runs_on(unit.end(), tokens):
            end = unit.end()
        joined.append(Token(start, end, is_number=True))
    return joined


def _are_one(first: Token, second: Token, text: str) -> bool:
    gap = _BETWEEN_NUMBERS.fullmatch(text, first.end, second.start)
    if not gap or MASK in text[first.start : second.end]:
        return False
    whole = text[first.start : second.end]
    is_opened = whole.count(")") <= whole.count("(") or text[first.start - 1 : first.start] == "("
    return is_opened and ("(" not in gap[0] or text.startswith(")", second.end))


def _runs_on(at: int, tokens: Sequence[Token]) -> bool:
    following = bisect_left(tokens, at, key=lambda token: token.start)
    return tokens[following - 1].end > at


def _is_unit(letters: str, traits: Traits) -> bool:
    """A model can only copy what its corpus lacks. A letter is known from words such as I'm, and is still a unit."""
    source = traits.source
    if len(letters) == 1:
        return letters not in source.function_words and letters != "I"
    return source.complete and not source.knows(letters)


def has_unit(number: str, traits: Traits) -> bool:
    """As 20kg has, and 3rd has not."""
    unit = _MAY_BE_UNIT.search(number)
    return bool(unit and _is_unit(unit[1], traits))
