"""Where a line's sentences end, and where to cut one that is too long for a model."""

import re
import unicodedata
from itertools import pairwise

import regex
import sentencex

from nmt.text.languages import base_language

_CLOSERS = "\"'”’»«“)\\]」』）】》"
_WIDE_CLOSERS = "”’」』）】》"
_INNER_STOP = regex.compile(r"[\p{Sentence_Terminal}…].")
_QUOTES = regex.compile(r"\[\d+\]|[\"\p{Ps}\p{Pe}]|(?<!\w)['\p{Pi}\p{Pf}]|['\p{Pi}\p{Pf}](?!\w)|[“”]")
_AFTER_STOP = re.compile(rf"(?:[{_CLOSERS}]|\[\d+\])+(?=\s|$)|[{_WIDE_CLOSERS}]+")
_IN_ABBREVIATION = regex.compile(r"(?<=\.)\p{Cased}\.")  # as after the first stop of I.U.
# Where to cut a sentence, the best places first.
_PAUSES = [re.compile(pattern) for pattern in ("[;:](?= )|[；：]", "[,،](?= )|[，、]", ".(?= )")]


def sentence_ends(text: str, language: str) -> list[int]:
    """Where each sentence ends but the last."""
    if not _INNER_STOP.search(text):
        return []
    # The segmenter splits nothing inside quotes, and looks for a capital after a stop.
    bare = _QUOTES.sub(lambda quote: " " * len(quote[0]), text)
    if text.islower():
        bare = regex.sub(r"(?<=[.!?] +)\p{Ll}", "Q", bare)
    found = sentencex.get_sentence_boundaries(base_language(language), bare)[:-1]
    stops = (sentence["start_index"] + len(sentence["text"].rstrip()) for sentence in found)
    ends = [closers.end() if (closers := _AFTER_STOP.match(text, stop)) else stop for stop in stops]
    return [end for end in ends if not _IN_ABBREVIATION.match(text, end)]


def sentences_of(text: str, language: str) -> list[str]:
    cuts = [0, *sentence_ends(text, language), len(text)]
    return [text[start:end].strip() for start, end in pairwise(cuts)]


def place_to_cut(text: str) -> int:
    middle, margin = len(text) // 2, len(text) // 5
    for pause in _PAUSES:
        if places := [match.end() for match in pause.finditer(text, margin, len(text) - margin - 1)]:
            return min(places, key=lambda place: abs(place - middle))
    after_marks = range(middle, len(text) - margin)  # an accent stays with its letter
    return next((place for place in after_marks if unicodedata.category(text[place])[0] != "M"), middle)
