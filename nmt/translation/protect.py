"""From a segment to the ids that the model reads: only what its corpus has shown it, and symbols for the rest."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.formats.documents.units import Part
from nmt.text import SUFFIX_SPACE, single_spaces
from nmt.text.casing import Case, first_word, for_model, with_capital
from nmt.text.conventions import Conventions
from nmt.text.languages import UNSPACED_LETTER, upper
from nmt.text.punctuation import Enclosure, Ending, closing_mark, enclosures
from nmt.tokenizer.hints import Hint, with_hints
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.results import NO_MATCH, Match
from nmt.translation.segment import Segment
from nmt.translation.spans import Span, SpanKind, masked
from nmt.translation.traits import Symbol, Traits

NEEDS_SPACE = regex.compile(
    rf"(?![\u3000-\u303f\uff00-\uffef\p{{Hangul}}]|{UNSPACED_LETTER})[\p{{L}}\p{{N}}]"
)
_MISSING_SPACE = regex.compile(  # as in "dog,cat" or "dog(a brown one)"
    rf"(?<=\p{{Cased}}[,;:])(?<!&\w+;)(?=[\p{{Cased}}{SYMBOLS}])|(?<=\p{{Cased}}{{2}})(?=[(\[]\p{{Cased}}++ )"
)
_RARE_SIGN = regex.compile(r"[\p{P}´--.]", regex.V1)


class Prompt(NamedTuple):
    """One try at a segment."""

    segment: Segment
    text: str  # as the model reads it
    ids: list[int]
    hidden: Sequence[Span] = ()  # each is one of SYMBOLS in `text`, in order
    symbols: Sequence[Symbol] = ()  # the pieces for those
    shown: Sequence[Span] = ()
    hidden_marks: Sequence[Enclosure] = ()  # the quotes and brackets that are taken out
    shown_marks: Sequence[Enclosure] = ()
    capital: bool | None = None  # what to do to the translation's first letter
    hints: Sequence[Hint] = ()
    match: Match = NO_MATCH
    guide: Sequence[int] = ()  # the target pieces of a near match, for search to follow
    reused: tuple[Part, ...] = ()  # the memory's translation, if no search is needed

    @property
    def read(self) -> list[int]:
        return with_hints(self.ids, self.hints)[0] if self.hints else self.ids


def verbatim_prompt(segment: Segment, traits: Traits) -> Prompt:
    text = _spaced(segment.text, traits)
    return Prompt(segment, text, traits.tokenizer.encode_source(text))


def protect(segment: Segment, traits: Traits, everything: bool) -> Prompt:
    """With `everything`, nothing that must come through is left to the model."""
    source = traits.source
    spans = [_in_case(span, segment, traits) for span in segment.spans]
    # Search orders symbols, and `check` orders copies, but neither orders the one against the other.
    hides_ordered = any(span.ordered and not span.shown for span in spans)
    shown = [span for span in spans if span.shown and not everything and not (span.ordered and hides_ordered)]
    hidden = _joined([span for span in spans if span not in shown], segment)

    bare = masked(segment.text, spans, segment.start)
    marks = enclosures(bare, single_quotes="'" not in source.spelling)
    shown_marks = [mark for mark in marks if not everything and source.has_sign(bare[mark.opener])]
    hidden_marks = [mark for mark in marks if mark not in shown_marks]

    # A span that is shown has a symbol too, for as long as the case and the signs around it are changed.
    kept = [span for span in shown if span.kind != SpanKind.TERM]
    text = _with_symbols(segment, hidden, kept, hidden_marks)
    text = _MISSING_SPACE.sub(" ", text)
    text = _RARE_SIGN.sub(lambda sign: _as_typed(sign[0], source), _spaced(text, traits))
    as_sentence = not (segment.is_phrase and traits.knows_phrases)
    text = for_model(text, segment.case, source, capital=as_sentence and takes_capital(text, traits))
    text = _with_known_ending(text, segment.ending, source, as_sentence)
    for span, symbol in zip(kept, SYMBOLS[len(hidden) :], strict=False):
        text = text.replace(symbol, segment.text_of(span))

    symbols = traits.symbols_for(text)[: len(hidden)] if hidden else []
    ids = _encoded(text, symbols, traits)[0] if symbols else traits.tokenizer.source.encode(text)
    capital = first_letter_of(segment, source)
    return Prompt(segment, text, ids, hidden, symbols, shown, hidden_marks, shown_marks, capital)


def surfaces(prompt: Prompt, traits: Traits) -> list[str]:
    """The text behind each of its ids."""
    return _encoded(prompt.text, prompt.symbols, traits)[1]


def piece_places(prompt: Prompt, traits: Traits) -> tuple[list[int], list[int]]:
    """Where in the passage each source piece starts, and where it ends."""
    segment = prompt.segment
    span_ends = {span.start: span.end for span in prompt.hidden}
    taken_out = {segment.start + at for mark in prompt.hidden_marks for at in mark}

    def next_read(at: int) -> int:
        while at < segment.end and (segment.text[at - segment.start].isspace() or at in taken_out):
            at += 1
        return at

    at, starts, ends = segment.start, [], []
    for surface in surfaces(prompt, traits):
        starts.append(next_read(at))
        while surface.isspace() and segment.text[at - segment.start :][:1].isspace():
            at += 1
        for _ in "".join(surface.split()):
            at = next_read(at)
            at = min(span_ends.get(at, at + 1), segment.end)
        ends.append(at)
    return starts, [*ends[:-1], segment.end]


def _encoded(text: str, symbols: Sequence[Symbol], traits: Traits) -> tuple[list[int], list[str]]:
    ids_of = {character: symbol.source for character, symbol in zip(SYMBOLS, symbols, strict=False)}
    return traits.tokenizer.source.encode_with_symbols(text, ids_of)


def _in_case(span: Span, segment: Segment, traits: Traits) -> Span:
    if span.kind != SpanKind.TERM:
        return span
    if segment.case == Case.UPPER:
        return replace(span, text=upper(span.text, traits.direction.target))
    if span.start == segment.start and segment.text[0].isupper() and span.text.islower():
        return replace(span, text=with_capital(span.text, traits.target))
    return span


def _joined(spans: Sequence[Span], segment: Segment) -> list[Span]:
    """Spans that touch, and a name of several words, are one."""
    joined = list(spans[:1])
    for before, span in pairwise(spans):
        gap = segment.text[before.end - segment.start : span.start - segment.start]
        kinds = {before.kind, span.kind}
        touch = gap == "" and SpanKind.TERM not in kinds
        is_one_name = gap == " " and kinds <= {SpanKind.NAME, SpanKind.FOREIGN}
        if not (touch or is_one_name) or any(before.end <= tag.start <= span.start for tag in segment.tags):
            joined.append(span)
            continue
        last = joined[-1]
        parts = (*(last.parts or [last.text]), gap, *(span.parts or [span.text]))
        ordered = last.ordered or span.ordered
        joined[-1] = replace(
            last, end=span.end, text=last.text + gap + span.text, parts=parts, ordered=ordered
        )
    return joined


def _with_symbols(segment: Segment, hidden: list[Span], kept: list[Span], marks: Sequence[Enclosure]) -> str:
    if not (hidden or kept or marks):
        return segment.text
    characters = list(segment.text)
    for mark in marks:
        characters[mark.opener] = characters[mark.closer] = ""
    # A segment with more spans than symbols is never searched: it is halved first.
    for span, symbol in zip(hidden + kept, SYMBOLS, strict=False):
        start, end = span.start - segment.start, span.end - segment.start
        if span in hidden and NEEDS_SPACE.match(segment.text, end):
            symbol += " "
        characters[start:end] = [symbol, *[""] * (end - start - 1)]
    return "".join(characters)


def takes_capital(text: str, traits: Traits) -> bool:
    """Not if the vocabulary has the first word whole only as it is written, since no sentence starts with it."""
    if not traits.source.capitalises or (text[0].isupper() and not text.isupper()):
        return traits.source.capitalises
    word, encode = first_word(text).lower(), traits.tokenizer.source.encode
    return word in traits.source.function_words or len(encode(word.capitalize())) <= len(encode(word))


def _spaced(text: str, traits: Traits) -> str:
    text = unicodedata.normalize("NFC", single_spaces(text))
    if SUFFIX_SPACE in text and not traits.knows_suffix_space:
        return text.replace(SUFFIX_SPACE, " ")
    return text


def _as_typed(sign: str, source: Conventions) -> str:
    typed = source.typed(sign)
    return sign if sign in (source.signs or "") or len(typed) > 1 else typed


def _with_known_ending(text: str, ending: Ending, source: Conventions, as_sentence: bool) -> str:
    """A mark that the corpus has not shown becomes its usual stop. `restore` writes the right one."""
    if ending == Ending.NONE:
        return text + source.stop if as_sentence else text
    start, end = closing_mark(text)
    mark = text[start:end].strip()
    is_usual = len(mark) == 1 and mark in (source.signs or "")
    if is_usual or any(mark == own.strip() for own in source.answers.get(ending, [])):
        return text
    return text[:start] + source.stop + text[end:]


def first_letter_of(segment: Segment, source: Conventions) -> bool | None:
    """Where the model is given another first letter than the user wrote, the translation gets the user's."""
    if source.capitalises and segment.text[0].isupper() and not (segment.is_phrase or segment.follows_pause):
        return None
    carried = [span for span in segment.spans[:1] if span.kind in (SpanKind.CODE, SpanKind.NUMBER)]
    first = "" if source.in_capitals else first_word(masked(segment.text, carried, segment.start))
    if not first:
        return False if segment.follows_pause else None
    if source.capitals_vary or not (first.islower() or first.istitle()):
        return None
    if segment.is_phrase or first[0].isupper() != source.capitalises:
        return first[0].isupper()
    return None
