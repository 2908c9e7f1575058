"""Cutting a line that is longer than a model was trained for into parts that are not."""

import re
import unicodedata
from typing import NamedTuple

from nmt.tokenizer import Vocabulary

_CLOSERS = "\"'”’»«“)\\]」』）】》"
_WIDE_CLOSERS = "”’」』）】》"
_SENTENCE_END = re.compile(
    rf"(?<![.!?…؟।॥።])[.!?…؟।॥።]++[{_CLOSERS}]*+(?= )|[。！？｡]++[{_WIDE_CLOSERS}]*+|[!?](?=[\u3040-\u9fff])"
)
_ABBREVIATION = re.compile(r"(?:^|[ .])(?:[^\W\d]|\d\d?|Mrs?|Ms|Dr|Prof|St|Nr|No|Mme|Sra?|vs|bzw|ca)\.$")
# Where to cut a sentence, the best places first.
_PAUSES = [re.compile(pattern) for pattern in ("[;:](?= )|[；：]", "[,،](?= )|[，、]", ".(?= )")]


class Segment(NamedTuple):
    text: str
    ids: list[int]
    after_space: bool = True  # False where the line had no space before it


def split_line(text: str, vocabulary: Vocabulary, longest: int) -> list[Segment]:
    """Normalised text as sentences of at most `longest` pieces. Nothing but spaces is left out."""
    parts, start = [], 0
    ends = [match.end() for match in _SENTENCE_END.finditer(text) if _ends_sentence(text, match.end())]
    for end in [*ends, len(text)]:
        parts += _halve(text, start, end, vocabulary, longest)
        start = end
    return parts


def _ends_sentence(text: str, end: int) -> bool:
    if text[end - 1] != ".":
        return True
    return not text[end + 1 : end + 2].islower() and not _ABBREVIATION.search(text, max(0, end - 6), end)


def _halve(line: str, start: int, end: int, vocabulary: Vocabulary, longest: int) -> list[Segment]:
    start += line.startswith(" ", start)
    text = line[start:end].rstrip(" ")
    if not text:
        return []
    ids = vocabulary.encode(text)
    if len(ids) <= longest or len(text) == 1:
        return [Segment(text, ids, start == 0 or line[start - 1] == " ")]
    cut = start + _place_to_cut(text)
    return _halve(line, start, cut, vocabulary, longest) + _halve(line, cut, end, vocabulary, longest)


def _place_to_cut(text: str) -> int:
    middle, margin = len(text) // 2, len(text) // 5
    for pause in _PAUSES:
        if places := [match.end() for match in pause.finditer(text, margin, len(text) - margin - 1)]:
            return min(places, key=lambda place: abs(place - middle))
    after_marks = range(middle, len(text) - margin)  # an accent stays with its letter
    return next((place for place in after_marks if unicodedata.category(text[place])[0] != "M"), middle)
