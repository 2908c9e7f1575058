"""Which of a page's elements are open, as a browser would have them, and whether their text is to be translated."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nmt.formats.documents.html.templates import MASK
from nmt.text.languages import base_language

VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
READINGS = {"rt", "rp", "rtc"}  # they say how the source's words are pronounced
_CODE = {"code", "kbd", "samp", "var", "tt", "math", "svg"}
INLINE = _CODE | {
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "button", "cite", "data", "del", "dfn", "em", "font", "i",
    "ins", "label", "mark", "nobr", "output", "q", "rb", "ruby", "s", "small", "span", "strike", "strong", "sub",
    "sup", "time", "u",
}  # fmt: skip
_NOT_PROSE = _CODE | READINGS | {"script", "style", "pre", "textarea", "xmp", "listing"}
# Mastodon marks what must stay whole by its class, and an icon font draws a picture for an English word.
_KEPT_CLASS = re.compile(r"notranslate|mention|hashtag|material-(icons|symbols)(-[\w-]+)?")

# Some end tags may be left out. For a start tag: the elements that it ends, and those that it cannot reach out of.
_ROW = ("td", "th", "tr", "caption", "colgroup")
_ENDS = {
    "li": (("li",), ("ul", "ol", "menu")),
    "option": (("option",), ("select",)),
    "optgroup": (("option", "optgroup"), ("select",)),
    "tr": (_ROW, ("table",)),
    "body": (("head",), ()),
    **dict.fromkeys(("dt", "dd"), (("dt", "dd"), ("dl",))),
    **dict.fromkeys(("td", "th"), (("td", "th"), ("table",))),
    **dict.fromkeys(("thead", "tbody", "tfoot"), ((*_ROW, "thead", "tbody", "tfoot"), ("table",))),
    **dict.fromkeys(("rb", "rt", "rp"), (("rb", "rt", "rp"), ("ruby",))),
}
_ENDS_PARAGRAPH = {
    "address", "article", "aside", "blockquote", "center", "dd", "details", "dialog", "div", "dl", "dt", "fieldset",
    "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "li",
    "main", "menu", "nav", "ol", "p", "pre", "search", "section", "summary", "table", "ul",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    translates: bool = True  # HTML's own translation mode, which its attributes follow
    is_kept: bool = False  # whether its text stays as it is


class OpenElements:
    def __init__(self, source_language: str) -> None:
        self._stack = [Element("")]
        self._depths: dict[str, list[int]] = defaultdict(list)
        self._languages = {base_language(source_language)}

    @property
    def current(self) -> Element:
        return self._stack[-1]

    def depth_of(self, names: Iterable[str]) -> int:
        """That of the innermost open element with one of these names, or 0."""
        return max((self._depths[name][-1] for name in names if self._depths[name]), default=0)

    def open(self, name: str, attributes: Mapping[str, str], is_void: bool = False) -> Element:
        if name in _ENDS_PARAGRAPH:
            self._end(("p",), ("button", "object", "template"))
        if name in _ENDS:
            self._end(*_ENDS[name])
        asked = attributes.get("translate", "inherit").lower()
        has_kept_class = any(map(_KEPT_CLASS.fullmatch, attributes.get("class", "").split()))
        if asked in ("yes", "") and name not in ("script", "style"):
            element = Element(name)
        elif asked == "no" or has_kept_class or self._is_foreign(name, attributes):
            element = Element(name, translates=False, is_kept=True)
        else:
            element = Element(name, self.current.translates, self.current.is_kept or name in _NOT_PROSE)
        if not is_void:
            self._depths[name].append(len(self._stack))
            self._stack.append(element)
        return element

    def close(self, name: str) -> Element | None:
        """None for a stray end tag."""
        depth = self.depth_of([name])
        if not depth:
            return None
        element = self._stack[depth]
        while len(self._stack) > depth:
            self._depths[self._stack.pop().name].pop()
        return element

    def _end(self, names: Iterable[str], barriers: Iterable[str]) -> None:
        for name in names:
            if self.depth_of([name]) > self.depth_of(barriers):
                self.close(name)

    def _is_foreign(self, name: str, attributes: Mapping[str, str]) -> bool:
        """Whether it says that it is in another language than the page, whose own label may well be wrong."""
        code = attributes.get("lang") or attributes.get("xml:lang")
        if not code or MASK in code:
            return False
        if name in ("html", "body"):
            self._languages.add(base_language(code))
        return base_language(code) not in self._languages
