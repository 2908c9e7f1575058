"""Where a page's tags, attributes and text lie. Python's parser finds them, and accepts what browsers accept."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from nmt.formats.documents.html.templates import MASK

_ATTRIBUTE = re.compile(rf"""([^\s/>={MASK}]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+)))?""")
_CDATA = re.compile(r"<!\[CDATA\[(?:(?!<!\[).)*?\]\]>", re.DOTALL)
# The parser is shown a stand-in of the same length for what it would refuse, drop or take for text.
_STAND_INS = {
    "&": "_",  # entities are read later, each in its place
    "<![": "<!_",
    "</>": "<!>",
    "<!-->": "<?-->",
    "--!>": "--->",
    f"<{MASK}": "<x",  # a tag whose name a template fills in
    f"</{MASK}": "</x",
}


class Kind(Enum):
    TEXT = auto()
    START_TAG = auto()
    EMPTY_TAG = auto()  # as in <br/>
    END_TAG = auto()
    COMMENT = auto()
    DOCTYPE = auto()
    OTHER = auto()


class Attribute(NamedTuple):
    value: str  # as written, without its quotes
    start: int
    end: int
    quote: str


class HtmlToken(NamedTuple):
    kind: Kind
    name: str
    text: str
    start: int
    end: int
    attributes: dict[str, Attribute]

    def value_of(self, name: str) -> str:
        return self.attributes[name].value if name in self.attributes else ""


class _Parser(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("script", "style", "title", "textarea", "xmp")  # type: ignore[assignment,misc]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self.found: list[tuple[Kind, str, int]] = []

    def note(self, kind: Kind, name: str = "") -> None:
        line, column = self.getpos()
        self.found.append((kind, name, self.line_starts[line - 1] + column))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.note(Kind.START_TAG, tag)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self.note(Kind.EMPTY_TAG, tag)

    def handle_endtag(self, tag: str) -> None:
        self.note(Kind.END_TAG, tag)

    def handle_data(self, data: str) -> None:
        self.note(Kind.TEXT)

    def handle_comment(self, data: str) -> None:
        self.note(Kind.COMMENT)

    def handle_decl(self, decl: str) -> None:
        self.note(Kind.DOCTYPE)

    def handle_pi(self, data: str) -> None:
        self.note(Kind.OTHER)


def tokens_of(text: str, offset: int = 0) -> Iterator[HtmlToken]:
    """`text` starts at `offset` in its file. A tag or a comment that is cut off at its end gives no token."""
    shown = _CDATA.sub(lambda section: "<?" + "_" * (len(section[0]) - 3) + ">", text)
    for written, stand_in in _STAND_INS.items():
        shown = shown.replace(written, stand_in)
    parser = _Parser(shown)
    parser.feed(shown)
    parser.note(Kind.OTHER)  # where it stopped
    for (kind, name, start), (_, _, end) in pairwise(parser.found):
        attributes: dict[str, Attribute] = {}
        if kind in (Kind.START_TAG, Kind.EMPTY_TAG):
            for found in _ATTRIBUTE.finditer(text, start + 1 + len(name), end):
                attributes.setdefault(found[1].lower(), _attribute(found, offset))
        yield HtmlToken(kind, name, text[start:end], offset + start, offset + end, attributes)


def _attribute(found: re.Match[str], offset: int) -> Attribute:
    for group, quote in ((2, '"'), (3, "'"), (4, "")):
        if found[group] is not None:
            return Attribute(found[group], offset + found.start(group), offset + found.end(group), quote)
    return Attribute("", offset + found.end(), offset + found.end(), "")
