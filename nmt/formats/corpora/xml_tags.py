"""The inline codes of TMX and XLIFF as the numbered tags by which a memory knows a document's markup."""

from collections import Counter
from itertools import count
from xml.etree.ElementTree import Element

from nmt.formats.xml import CODES, first_attribute, original_of, placeholder_of

_OPENING, _CLOSING, _SPANNING = ("bpt", "bx", "sc"), ("ept", "ex", "ec"), ("g", "pc", "hi")


def tagged_texts(source: Element, target: Element) -> tuple[str, str]:
    """A code has the same number on both sides: its place among the source's codes."""
    writer = _Writer()
    return writer.side(source), writer.side(target)


class _Writer:
    def __init__(self) -> None:
        self.places = count(1)
        self.numbers: dict[tuple[str, int], int] = {}  # by a code's name, and how often its side has had that
        self.seen: Counter[str] = Counter()
        self.opened: dict[str, int] = {}

    def side(self, segment: Element) -> str:
        self.seen.clear()
        self.opened.clear()
        return self._text(segment)

    def _text(self, element: Element) -> str:
        return (element.text or "") + "".join(self._tagged(child) + (child.tail or "") for child in element)

    def _tagged(self, code: Element) -> str:
        link = first_attribute(code, "startRef", "rid", "i", "id")  # between the two codes of a pair
        if code.tag in _SPANNING:
            number = self._number(code)
            return f"<{number}>{self._text(code)}{self._closing(number)}"
        if code.tag in _OPENING:
            self.opened[link] = self._number(code)
            return f"<{self.opened[link]}>"
        if code.tag in _CLOSING and link in self.opened:
            return self._closing(self.opened[link])
        if code.tag in CODES:
            number = self._number(code)
            return placeholder_of(code) or f"<{number}/>"
        return self._text(code)

    def _number(self, code: Element) -> int:
        original = original_of(code) if code.tag in CODES else ""
        name = first_attribute(code, "x", "id") or original or code.get("i") or code.tag
        self.seen[name] += 1
        return self.numbers.setdefault((name, self.seen[name]), next(self.places))

    def _closing(self, number: int) -> str:
        next(self.places)
        return f"</{number}>"
