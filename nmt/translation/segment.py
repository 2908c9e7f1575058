"""Cutting a passage into segments: the sentences that the model reads, each without what stays at its edges."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.formats.documents.units import Role
from nmt.text import MASK, single_spaces
from nmt.text.casing import Case, case_of
from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import has_cjk, width
from nmt.text.punctuation import Ending, closing_mark, enclosures, folded, mark_of
from nmt.text.sentences import place_to_cut, sentence_ends
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.names import find_names
from nmt.translation.passages import Code, Passage
from nmt.translation.results import NO_MATCH, Match
from nmt.translation.spans import Span, SpanKind, masked
from nmt.translation.traits import Traits

_PHRASE_WORDS = 3  # at most this many, with no stop, are a phrase and not a sentence
_MOST_LAYERS = 3  # of punctuation around a sentence, as in (“Go”):

_BREAK = regex.compile(
    rf"""
    [\t-\r\x85\u2028\u2029] | \ {{3,}} | (?<={MASK})\ \   # a line's end, or the padding between columns
    | ^\p{{Lu}}{{2,}}: (?=\ \p{{Lu}}(?:\p{{Ll}}|\ \p{{Ll}}))  # a speaker or a heading
    | (?<=\p{{Ll}}{{2}}) [.!?]+ (?=\p{{Lu}})  # a sentence's end with no space after it
    | (?P<pause> [\p{{Terminal_Punctuation}}--\p{{Sentence_Terminal}}](?=[\s\p{{L}}“「]) | [—–―…]++ )
    | (?P<dots> (?<=[\w\ ]) \.{{2,}}+ (?=\ ?\w) ) | (?P<dash> (?<=\s)-(?=\s) )
    """,
    regex.V1 | regex.VERBOSE,
)
_HARD_BREAK = regex.compile(r"[^\S \xa0]|  ")  # a line's end, or the padding between columns
# A sign between texts that have nothing to do with each other, as in "Home > Dogs" or a page's "Title | Site".
_SEPARATOR = regex.compile(r"(?<=\s)(?:[|•]|--|[/>›→](?=\s+[\p{Lu}\p{Lo}]))(?=\s)")
_BETWEEN_ITEMS = regex.compile(r"[,;] | [-–] | (?=\p{So})")
# What stays in front of a sentence, and behind it.
_LEADING = regex.compile(
    rf"""(?:
        [\s·\p{{Terminal_Punctuation}}] | \p{{Pd}}(?=[\s\p{{L}}])
        | [&_](?=\p{{Lu}})  # a menu's access key
        | [(（]? [\w{MASK}]{{1,2}} [)）] (?=\s|\p{{Han}}|\p{{Lu}}) | {MASK}{{1,3}} \. (?=\s)  # a list's a), (1) or 1.
    )*+""",
    regex.VERBOSE,
)
_TRAILING = regex.compile(
    rf"""(?r)(?:
        [\s\p{{Pd}}]
        | (?<=\p{{Sentence_Terminal}}\ ?) (?:\[[\d{MASK}]+\])+  # a reference, as in [1]
    )*""",
    regex.VERBOSE,
)
_MARKERS = regex.compile(rf"(?:{MASK}+\s+)+(?=\p{{Lu}})")
# Signs that stand for no word, unlike {} or ICU's #; and an access key, as in 打开(&O).
_DECORATION = regex.compile(r"(?!#$)[^\p{L}\p{N}{}]+|\([&_]\w\)")


class Segment(NamedTuple):
    """The characters from `start` to `end` of a passage."""

    text: str
    start: int
    end: int
    outer: tuple[int, int]  # the same, with the quotes, brackets or colon at its edges
    spans: Sequence[Span] = ()
    tags: Sequence[Code] = ()  # the OPENs, CLOSEs and MARKs that have to be placed among its words
    case: Case = Case.SENTENCE
    ending: Ending = Ending.NONE
    is_phrase: bool = False
    follows_pause: bool = False  # whether it goes on after a comma or a semicolon
    match: Match = NO_MATCH  # a memory's near match
    template: str = ""  # its translation, repaired as far as that can be done without the model

    def text_of(self, span: Span) -> str:
        return single_spaces(self.text[span.start - self.start : span.end - self.start])


def verbatim_segments(text: str, ends: Sequence[int] = ()) -> list[Segment]:
    segments = []
    for start, end in pairwise([0, *ends, len(text)]):
        if stripped := text[start:end].strip():
            start = text.index(stripped[0], start)
            segments.append(Segment(stripped, start, start + len(stripped), (start, start + len(stripped))))
    return segments


def segments_of(passage: Passage, spans: Sequence[Span], traits: Traits) -> list[Segment]:
    text = masked(passage.text, spans)
    breaks = {at for span in spans if span.kind == SpanKind.BREAK for at in (span.start, span.end)}
    breaks.update(span.end for span in spans if _SEPARATOR.match(passage.text, span.start))
    for found in _BREAK.finditer(text):
        sign = {"pause": found[0][0], "dots": "…", "dash": "–"}.get(found.lastgroup or "")
        if not (sign and traits.source.has_sign(sign)):
            breaks.add(found.end())
    for closing, opening in pairwise(passage.codes):  # as in <b>Home</b><i>About</i>
        at = opening.start
        touch = (closing.role, opening.role) == (Role.CLOSE, Role.OPEN) and closing.start == at
        if touch and text[at - 1 : at].islower() and text[at : at + 1].isupper():
            breaks.add(at)
    # To the segmenter, code is a word. It knows the stop of an ordinal number itself.
    words = masked(passage.text, [span for span in spans if span.kind != SpanKind.NUMBER], filler="Q")
    ends = sentence_ends(words, traits.direction.source)
    inside = {at for span in spans for at in range(span.start + 1, span.end)}
    cuts = [0, *sorted(breaks.union(ends) - inside), len(text)]
    segments = _segments_between(cuts, passage.text, spans, passage.codes, traits)
    segments = [item for segment in segments for item in _items_of(segment, passage, traits)]
    return [part for segment in segments for part in _without_label_numbers(segment, passage, traits)]


def _items_of(segment: Segment, passage: Passage, traits: Traits) -> list[Segment]:
    """Cut a list of phrases into its items. A model of sentences would make a sentence of it, and lose some."""
    if segment.ending != Ending.NONE or not traits.source.stop:
        return [segment]
    spans = [span for span in segment.spans if not _is_decoration(span)]
    if any(span.kind == SpanKind.CODE for span in spans):  # a message's placeholders may have to move
        return [segment]
    bare = masked(segment.text, spans, segment.start)
    items = _BETWEEN_ITEMS.split(bare)
    if len(items) == 1 or any(_count_words(item) > _PHRASE_WORDS for item in items):
        return [segment]
    cuts = [segment.start + found.end() for found in _BETWEEN_ITEMS.finditer(bare)]
    return parts_of(segment, cuts, passage, traits) or [segment]


def _without_label_numbers(segment: Segment, passage: Passage, traits: Traits) -> list[Segment]:
    """A corpus of sentences has numbers only as counts, so its model would make "2 steps" of "Step 2"."""
    if not segment.spans or segment.ending != Ending.NONE or not traits.source.stop:
        return [segment]
    bare = masked(segment.text, segment.spans, segment.start)
    if _count_words(bare.replace(MASK, "")) > _PHRASE_WORDS:
        return [segment]
    cuts = []
    for span in segment.spans:
        following = "".join(bare[span.end - segment.start :].split()[:1])
        is_count = following.isalpha() and following.lower() not in traits.source.function_words
        is_letter = span.kind == SpanKind.NAME and len(span.text) == 1
        if (not is_count and (span.kind == SpanKind.NUMBER or is_letter)) or span.text in ("&", "/", "+"):
            cuts += [span.start, span.end]
    return parts_of(segment, cuts, passage, traits) or [segment]


def whole_segment(passage: Passage, spans: Sequence[Span], traits: Traits) -> Segment | None:
    """All of a passage as one, unless it has a break that no word may cross."""
    if _HARD_BREAK.search(passage.text) or any(span.kind == SpanKind.BREAK for span in spans):
        return None
    segments = _segments_between([0, len(passage.text)], passage.text, spans, passage.codes, traits)
    return segments[0] if segments else None


def halves(segment: Segment, passage: Passage, traits: Traits) -> list[Segment] | None:
    """For a segment that is too long for the model. None if it cannot be cut."""
    return parts_of(segment, [segment.start + place_to_cut(_uncut(segment))], passage, traits)


def parts_of(segment: Segment, cuts: Sequence[int], passage: Passage, traits: Traits) -> list[Segment] | None:
    """A cut moves out of a span, and from between two, such as a person's names. None if no cut is left."""
    places = set(cuts)
    for whole in regex.finditer(f"{MASK}+", _uncut(segment)):
        start, end = segment.start + whole.start(), segment.start + whole.end()
        places = {(start if whole.start() else end) if start < at < end else at for at in places}
    inner = sorted(at for at in places if segment.start < at < segment.end)
    if not inner:
        return None
    spans = [span for span in segment.spans if span.kind not in (SpanKind.NAME, SpanKind.FOREIGN)]
    return _segments_between([segment.start, *inner, segment.end], passage.text, spans, segment.tags, traits)


def _uncut(segment: Segment) -> str:
    """Its text, with what belongs together masked as one."""
    text = masked(segment.text, segment.spans, segment.start)
    return text if len(segment.spans) > len(SYMBOLS) else regex.sub(f"(?<={MASK}) (?={MASK})", MASK, text)


def _segments_between(
    cuts: Sequence[int], text: str, spans: Sequence[Span], codes: Sequence[Code], traits: Traits
) -> list[Segment]:
    segments = []
    for start, end in pairwise(cuts):
        own_spans = spans[bisect_left(spans, start, key=_start) : bisect_left(spans, end, key=_start)]
        segment = _trimmed(text, start, end, own_spans, traits.source)
        if segment:
            first = bisect_left(codes, segment.start, key=_start)
            last = bisect_right(codes, segment.end, key=_start)
            segments.append(_studied(segment, codes[first:last], traits))
    return segments


def _start(each: Span | Code) -> int:
    return each.start


def _trimmed(text: str, start: int, end: int, spans: Sequence[Span], source: Conventions) -> Segment | None:
    """None if there are no words to translate."""
    prose = masked(text[start:end], [span for span in spans if span.kind != SpanKind.TERM], start)
    prose = masked(prose, [span for span in spans if span.kind == SpanKind.TERM], start, filler="x")
    # A bullet or an emoji at an edge is as good as white space there.
    decorations = [span for span in spans if span.kind == SpanKind.CODE and _is_decoration(span)]
    edges = masked(prose, decorations, start, filler=" ")
    first = _LEADING.match(edges).end()  # type: ignore[union-attr]
    first = _after_markers(edges, first, source)
    last = _TRAILING.match(edges).start()  # type: ignore[union-attr]
    outer = start + first, start + last
    first, last = _inside_punctuation(edges, first, last, source)
    if not any(map(str.isalpha, prose[first:last])):
        return None
    start, end = start + first, start + last
    spans = [span for span in spans if start <= span.start < end]
    follows_pause = folded(text[max(0, start - 2) : start].strip()[-1:]) in (",", ";")
    return Segment(text[start:end], start, end, outer, spans, follows_pause=follows_pause)


def _is_decoration(span: Span) -> bool:
    return not span.codes and bool(_DECORATION.fullmatch(span.text))


def _after_markers(text: str, first: int, source: Conventions) -> int:
    """Code in front of a sentence's first word, such as a verse's number, is no part of the sentence."""
    markers = _MARKERS.match(text, first)
    if not markers or source.in_capitals or text.isupper():
        return first
    word, *later = WORD.findall(text, markers.end())
    is_start = source.usual.get(word.lower(), "").islower() and any(each.islower() for each in later[:2])
    return markers.end() if is_start else first


def _inside_punctuation(text: str, first: int, last: int, source: Conventions) -> tuple[int, int]:
    """Without a closing colon or comma, what encloses it all, and a quote whose partner is in another sentence."""
    for _ in range(_MOST_LAYERS):
        sentence = text[first:last]
        start, end = closing_mark(sentence)
        if end == len(sentence) and source.ending_of(sentence[start:]) == Ending.PAUSE:
            sentence = sentence[:start]
        for opener, closer in enclosures(sentence, single_quotes="'" not in source.spelling):
            if opener == 0 and closer in (0, len(sentence) - 1):
                sentence = " " + sentence[1:]
            if closer == len(sentence) - 1 and opener in (0, closer):
                sentence = sentence[:-1]
        if len(sentence.strip()) == last - first:
            break
        first, last = first + len(sentence) - len(sentence.lstrip()), first + len(sentence.rstrip())
    return first, last


def _studied(segment: Segment, codes: Sequence[Code], traits: Traits) -> Segment:
    """With its names, its tags, its case and its ending."""
    source, spans = traits.source, segment.spans
    prose = masked(segment.text, [span for span in spans if span.kind != SpanKind.TERM], segment.start)
    case = case_of(prose, source)
    bare = masked(segment.text, spans, segment.start)
    spans = sorted([*spans, *find_names(bare, segment.start, case, traits)], key=_start)
    ending = source.ending_of(mark_of(bare))
    held = {code for span in spans for code in span.codes}
    tags = [
        code for code in codes if code.start == code.end and code not in held and _is_among(code, segment)
    ]
    is_phrase = ending == Ending.NONE and _count_words(prose) <= _PHRASE_WORDS
    return segment._replace(spans=spans, tags=tags, case=case, ending=ending, is_phrase=is_phrase)


def _count_words(prose: str) -> float:
    return width(re.sub(f"{MASK}+", "xxxxx", prose)) / 4 if has_cjk(prose) else len(prose.split())


def _is_among(tag: Code, segment: Segment) -> bool:
    """A tag at an edge stays there, unless its partner stands among the words."""
    return segment.start < tag.start < segment.end or segment.start < tag.partner < segment.end
