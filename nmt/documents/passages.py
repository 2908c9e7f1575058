"""What every document is to the translator: passages of text, with their inline markup set aside."""

import re
from collections.abc import Callable
from typing import NamedTuple

from nmt.errors import NmtError
from nmt.text.spans import MARK

_MARKER = re.compile(rf"(</?{MARK}\w*\.\d+/?>|\{{{MARK}\d+\}})")


class Passage:
    """Text that is translated as one line. `escape` makes text safe to write into the document."""

    def __init__(self, line: int, escape: Callable[[str], str] = str) -> None:
        self.line, self.escape, self.text = line, escape, ""
        self._markup: dict[str, str] = {}

    def add_text(self, text: str) -> None:
        self.text += text.replace(MARK, "")

    def add_tag(self, written: str, name: str, closes: bool = False, void: bool = False) -> None:
        name = re.sub(r"\W", "", name)
        self._add(f"<{'/' * closes}{MARK}{name}.{len(self._markup)}{'/' * void}>", written)

    def add_code(self, written: str) -> None:
        """Something that stands for a word."""
        self._add(f"{{{MARK}{len(self._markup)}}}", written)

    def _add(self, marker: str, written: str) -> None:
        self._markup[marker] = written
        self.text += marker

    def restore(self, translation: str) -> str:
        return "".join(self._markup.get(part) or self.escape(part) for part in _MARKER.split(translation))


class Document(NamedTuple):
    passages: list[Passage]
    write: Callable[[list[str]], str]  # from a translation of each passage to the whole document


def broken(name: str, line: int, cause: str) -> NmtError:
    return NmtError(f"{name}, line {line}: {cause}. Mend it, or add --input-format text to read plain lines.")


def with_edges(source: str, translation: str) -> str:
    """The translation, between the white space that the source starts and ends with."""
    before, text, after = source.partition(source.strip() or source or " ")
    return before + translation + after if text.strip() else source
