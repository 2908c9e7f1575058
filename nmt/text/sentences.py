"""Where a line's sentences end, and where to cut one that is too long for a model."""

import re
import unicodedata

import regex
import sentencex

from nmt.text.languages import base_language

_CLOSERS = "\"'”’»«“)\\]」』）】》"
_WIDE_CLOSERS = "”’」』）】》"
_INNER_STOP = regex.compile(r"[\p{Sentence_Terminal}…].")
_QUOTES = regex.compile(r"\[\d+\]|[\"\p{Ps}\p{Pe}]|(?<!\w)['\p{Pi}\p{Pf}]|['\p{Pi}\p{Pf}](?!\w)|[“”]")
_AFTER_STOP = re.compile(rf"(?:[{_CLOSERS}]|\[\d+\])+(?=\s|$)|[{_WIDE_CLOSERS}]+")
_SENTENCE_END = re.compile(
    rf"(?<![.!?…؟।॥።])[.!?…؟।॥።]++[{_CLOSERS}]*+(?= )|[。！？｡]++[{_WIDE_CLOSERS}]*+|[!?](?=[\u3040-\u9fff])"
)
_ABBREVIATION = re.compile(r"(?:^|[ .])(?:[^\W\d]|\d\d?|Mrs?|Ms|Dr|Prof|St|Nr|No|Mme|Sra?|vs|bzw|ca)\.$")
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
    return [closers.end() if (closers := _AFTER_STOP.match(text, stop)) else stop for stop in stops]


def verbatim_sentence_ends(text: str) -> list[int]:
    """The plainer rule by which --verbatim splits a line that is too long."""
    return [match.end() for match in _SENTENCE_END.finditer(text) if _ends_sentence(text, match.end())]


def _ends_sentence(text: str, end: int) -> bool:
    if text[end - 1] != ".":
        return True
    return not text[end + 1 : end + 2].islower() and not _ABBREVIATION.search(text, max(0, end - 6), end)


def place_to_cut(text: str) -> int:
    middle, margin = len(text) // 2, len(text) // 5
    for pause in _PAUSES:
        if places := [match.end() for match in pause.finditer(text, margin, len(text) - margin - 1)]:
            return min(places, key=lambda place: abs(place - middle))
    after_marks = range(middle, len(text) - margin)  # an accent stays with its letter
    return next((place for place in after_marks if unicodedata.category(text[place])[0] != "M"), middle)
