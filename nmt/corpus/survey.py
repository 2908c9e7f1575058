"""What the health check needs to know of a corpus, gathered as its pairs stream by."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from nmt.corpus.junk import is_garbled
from nmt.text.languages import base_language

Row = Sequence[Any]  # the source and the target first, and the file and the line last
Example = tuple[Row, int]  # a row, and the side that shows the sign

# A pattern is tried only where one of its clues occurs, which is far quicker to find.
_CLUES_AND_PATTERNS = {
    "subwords": (["@@", "▁", "##"], re.compile(r"\w@@(?: |$)|▁|\w ##\w")),
    "entities": (
        "&",
        re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d+|#x[0-9a-f]+|[a-zA-Z](?:uml|acute|grave));"),
    ),
}


class Survey:
    def __init__(self, languages: tuple[str, str]) -> None:
        self.languages = languages
        self.counts: Counter[str] = Counter()  # how many pairs show each sign
        self.examples: dict[str, Example] = {}
        self.lengths = (array("I"), array("I"))
        self.is_tokenised = False
        self.beyond_ascii = [0, 0]  # how many lines of each side could have been garbled

    def add(self, rows: Sequence[Row]) -> None:
        sides = [[row[side] for row in rows] for side in (0, 1)]
        self._count("copies", [(row, 1) for row in rows if row[0] == row[1] != ""])
        garbled = [row for row in rows if is_garbled(row[0]) or is_garbled(row[1])]
        self._count("mojibake", [(row, 0 if is_garbled(row[0]) else 1) for row in garbled])
        self._count_patterns(rows, ["\n".join(texts) for texts in sides])
        for side, texts in enumerate(sides):
            self.lengths[side].extend(map(len, texts))
            spaced_stops = [text.endswith((" .", " 。")) for text in texts[:100]]
            self.is_tokenised |= sum(spaced_stops) > len(spaced_stops) / 4
            self.beyond_ascii[side] += len(texts) - sum(map(str.isascii, texts))
            if base_language(self.languages[side]) == "zh":
                for script, characters in _chinese_scripts().items():
                    self._count(script, [(row, side) for row in rows if not characters.isdisjoint(row[side])])

    @property
    def is_garbled_throughout(self) -> bool:
        """Whether most of the lines that could be garbled are, so that a whole file was misread."""
        if not self.counts["mojibake"]:
            return False
        _, side = self.examples["mojibake"]
        return self.counts["mojibake"] > self.beyond_ascii[side] / 2

    def _count(self, sign: str, found: list[Example]) -> None:
        if found:
            self.counts[sign] += len(found)
            self.examples.setdefault(sign, found[0])

    def _count_patterns(self, rows: Sequence[Row], joined: list[str]) -> None:
        for sign, (clues, pattern) in _CLUES_AND_PATTERNS.items():
            found: dict[int, Example] = {}
            for side, text in enumerate(joined):
                for clue in filter(text.__contains__, clues):
                    for number, row in enumerate(rows):
                        if clue in row[side] and number not in found and pattern.search(row[side]):
                            found[number] = (row, side)
            self._count(sign, [found[number] for number in sorted(found)])


@cache
def _chinese_scripts() -> dict[str, set[str]]:
    """The characters that only one of the two scripts' classic encodings has."""
    han = "".join(map(chr, range(0x4E00, 0xA000)))
    simplified, traditional = (set(han.encode(codec, "ignore").decode(codec)) for codec in ("gb2312", "big5"))
    return {"Simplified": simplified - traditional, "Traditional": traditional - simplified}
