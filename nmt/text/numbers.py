"""The value of a written number, and its notation in another language, by CLDR."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

import regex

from nmt.text.languages import Direction, is_chinese_or_japanese, locale_of

_SPACES = " \u00a0\u202f"
_DIGITS = rf"\d+(?:[.,:/٫٬–〜-]\d+|(?<!\d{{4}})[{_SPACES}]\d{{3}}(?!\d))*"
_MULTIPLIER = "[万萬亿億千百]"
_UNIT = rf"[{_SPACES}]?(?:°[CF]?|[%％٪‰\p{{Sc}}])|\p{{L}}++|\ufe0f?\u20e3"
NUMBER = regex.compile(rf"[-−+]?\p{{Sc}}?{_DIGITS}{_MULTIPLIER}*(?:{_UNIT})?")
_FIGURE = regex.compile(
    rf"(?P<minus>(?<![\p{{Cased}}\d])[-−](?=\p{{Sc}}?\d))?\p{{Sc}}?(?P<digits>{_DIGITS})(?P<times>{_MULTIPLIER}*)"
)
_RANGE = regex.compile(r"([^/–〜-]+)([/–〜-])([^/–〜-]+)")
_SIGNS = regex.compile(r"°[CF]?|[%‰\p{Sc}\u20e3]")

Notation = tuple[str, str]  # the decimal mark and the mark of thousands
Value = Decimal | tuple[int, ...]  # the groups of digits, for a time, a date or a version


@cache
def _separators(language: str) -> Notation | None:
    from babel import numbers

    locale = locale_of(language)
    if locale is None:
        return None
    return numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)


def _notations(direction: Direction) -> tuple[Notation, Notation]:
    """A language that CLDR lacks is taken to write numbers as the other does."""
    source, target = map(_separators, direction)
    return source or target or (".", ","), target or source or (".", ",")


def _in_ascii(text: str, notation: Notation) -> str:
    digits = re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
    return digits.translate(str.maketrans("٫٬％٪", "".join(notation) + "%%"))


def _read(digits: str, notation: Notation) -> Value:
    decimal, group = notation
    digits = _in_ascii(digits, notation)
    thousands = f"[{group}{_SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{thousands}\d{{2,3}})*{thousands}\d{{3}}"  # India groups by twos
    parsed = re.fullmatch(rf"({grouped}|\d+)(?:[{decimal}](\d+))?", digits)
    if not parsed:
        return tuple(int(part[:99]) for part in re.findall(r"\d+", digits))
    whole = re.sub(r"\D", "", parsed[1])
    return Decimal(f"{whole}.{parsed[2] or ''}")


def _value(figure: regex.Match[str], notation: Notation) -> Value:
    value = _read(figure["digits"], notation)
    if isinstance(value, tuple):
        return value
    for multiplier in figure["times"]:
        value *= int(unicodedata.numeric(multiplier))
    return value.copy_negate() if figure["minus"] else value


def times_written(number: str, translation: str, direction: Direction) -> int:
    """How often a translation has a number of its source: with the same value, or as an exact copy."""
    source, target = _notations(direction)
    if not _signs_of(number) <= _signs_of(translation):
        return 0
    wanted = _FIGURE.search(number)
    assert wanted
    value = _value(wanted, source)
    # An exact copy gets the target's notation later, but 1,500 km for 1,500km would keep the source's.
    may_copy = number in translation or in_notation(number, direction, False) == _in_ascii(number, source)

    def is_same(found: regex.Match[str]) -> bool:
        other = _value(found, target)
        if other == value or (may_copy and found.groups() == wanted.groups()):
            return True
        # 300万 is 3 million, whatever the word for a million.
        large, small = (value, other) if wanted["times"] else (other, value)
        if not (wanted["times"] or found["times"]) or isinstance(small, tuple):
            return False
        return any(small * scale == large for scale in (10**3, 10**6, 10**9))

    return sum(map(is_same, _FIGURE.finditer(translation)))


def _signs_of(text: str) -> set[str]:
    return set(_SIGNS.findall(unicodedata.normalize("NFKC", text).replace("° ", "°").replace("٪", "%")))


def in_notation(number: str, direction: Direction, is_quantity: bool) -> str:
    """As the target writes it. A number that may be a version or a section changes only if it would be misread."""
    source, target = _notations(direction)
    number = _in_ascii(number, source)
    figure = _FIGURE.search(number)
    assert figure
    value, digits = _value(figure, source), figure["digits"]
    if figure["times"] and isinstance(value, Decimal) and not is_chinese_or_japanese(direction.target):
        in_full = _converted(f"{abs(value).normalize():,f}", (".", ","), target, is_quantity=True)
        return number.replace(digits + figure["times"], in_full, 1)
    if ends := _RANGE.fullmatch(digits):
        low, high = _read(ends[1], source), _read(ends[3], source)
        if isinstance(low, Decimal) and isinstance(high, Decimal) and low < high:  # unlike version 2.100-1
            first, last = (_converted(end, source, target, is_quantity) for end in (ends[1], ends[3]))
            return number.replace(digits, first + ends[2] + last, 1)
    return number.replace(digits, _converted(digits, source, target, is_quantity), 1)


def _converted(digits: str, source: Notation, target: Notation, is_quantity: bool) -> str:
    value, as_read = _read(digits, source), _read(digits, target)
    if source[0] == target[0] or not isinstance(value, Decimal):
        return digits
    is_misread = isinstance(as_read, Decimal) and as_read != value
    if is_quantity or is_misread or source[1] in digits:
        return digits.translate(str.maketrans("".join(source), "".join(target)))
    return digits
