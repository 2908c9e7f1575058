"""The value of a written number, and its notation in another language, by CLDR."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

import regex

from nmt.text.languages import Direction, is_chinese_or_japanese, locale_of

_SPACES = " \u00a0\u202f"
_DIGITS = rf"\d+(?:[.,:/٫٬-]\d+|[{_SPACES}]\d{{3}}(?!\d))*"
_MULTIPLIER = "[万萬亿億千百]"
_UNIT = rf"[{_SPACES}]?(?:°[CF]?|[%％‰\p{{Sc}}])|\p{{L}}++|\ufe0f?\u20e3"
NUMBER = regex.compile(rf"[-−+]?\p{{Sc}}?{_DIGITS}{_MULTIPLIER}*(?:{_UNIT})?")
_FIGURE = regex.compile(
    rf"(?P<minus>(?<![\p{{Cased}}\d])[-−](?=\p{{Sc}}?\d))?\p{{Sc}}?(?P<digits>{_DIGITS})(?P<times>{_MULTIPLIER}*)"
)
_SIGNS = regex.compile(r"°[CF]?|[%‰\p{Sc}\u20e3]")

Value = Decimal | tuple[int, ...]  # the groups of digits, for a time, a date or a version


@cache
def _separators(language: str) -> tuple[str, str] | None:
    """The decimal mark and the mark of thousands."""
    from babel import numbers

    locale = locale_of(language)
    if locale is None:
        return None
    return numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)


def _notations(direction: Direction) -> tuple[tuple[str, str], tuple[str, str]]:
    """A language that CLDR lacks is taken to write numbers as the other does."""
    source, target = map(_separators, direction)
    return source or target or (".", ","), target or source or (".", ",")


def _in_ascii(text: str) -> str:
    digits = re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
    return digits.replace("％", "%")


def _value(figure: regex.Match[str], notation: tuple[str, str]) -> Value:
    decimal, group = notation
    digits = _in_ascii(figure["digits"]).replace("٫", decimal).replace("٬", group)
    thousands = f"[{group}{_SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}}"  # India groups by twos
    parsed = re.fullmatch(rf"({grouped}|\d+)(?:[{decimal}](\d+))?", digits)
    if not parsed:
        return tuple(int(part[:99]) for part in re.findall(r"\d+", digits))
    whole = re.sub(r"\D", "", parsed[1])
    value = Decimal(f"{'-' if figure['minus'] else ''}{whole}.{parsed[2] or ''}")
    for multiplier in figure["times"]:
        value *= int(unicodedata.numeric(multiplier))
    return value


def times_written(number: str, translation: str, direction: Direction) -> int:
    """How often a translation has a number of its source, in the same digits or with the same value."""
    signs = _SIGNS.findall(unicodedata.normalize("NFKC", number))
    if not all(sign in unicodedata.normalize("NFKC", translation).replace("° ", "°") for sign in signs):
        return 0
    source, target = _notations(direction)
    wanted = _FIGURE.search(number)
    assert wanted
    value, count = _value(wanted, source), 0
    for found in _FIGURE.finditer(translation):
        other = _value(found, target)
        if other == value or found.groups() == wanted.groups():
            count += 1
        elif (
            (wanted["times"] or found["times"]) and isinstance(value, Decimal) and isinstance(other, Decimal)
        ):
            # 300万 is 3 million, whatever the word for a million.
            large, small = (value, other) if wanted["times"] else (other, value)
            count += any(small * scale == large for scale in (10**3, 10**6, 10**9))
    return count


def in_notation(number: str, direction: Direction, is_quantity: bool) -> str:
    """As the target writes it. A number that may be a version or a section changes only if it would be misread."""
    source, target = _notations(direction)
    figure = _FIGURE.search(number)
    assert figure
    value, digits = _value(figure, source), figure["digits"]
    if isinstance(value, Decimal):
        if figure["times"] and not is_chinese_or_japanese(direction.target):
            digits = f"{abs(value).normalize():,f}".translate(str.maketrans(".,", "".join(target)))
            number = number.replace(figure["times"], "")
        elif source[0] != target[0]:
            is_misread = isinstance(read := _value(figure, target), Decimal) and read != value
            if is_quantity or is_misread or source[1] in digits:
                digits = digits.translate(str.maketrans("".join(source), "".join(target)))
    number = number.replace(figure["digits"], digits, 1)
    return number if is_chinese_or_japanese(direction.target) else _in_ascii(number)
