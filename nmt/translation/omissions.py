"""Finding the words of a source that its translation leaves out."""

import re
from typing import NamedTuple

import regex

from nmt.batching import best_run
from nmt.text.conventions import WORD
from nmt.text.languages import is_unspaced, script_of
from nmt.text.sentences import place_to_cut
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.check import places_of
from nmt.translation.protect import piece_places, surfaces
from nmt.translation.restore import Draft
from nmt.translation.results import Fault
from nmt.translation.segment import Segment
from nmt.translation.spans import Span, SpanKind, masked
from nmt.translation.traits import Traits

# Lengths are shares of the usual length, and attention is a share of what a source piece usually gets.
_SHORT, _FAR_TOO_SHORT = 0.8, 0.5
_LONG_ENOUGH_TO_JUDGE = 6  # source pieces
_UNSEEN = 0.3  # a piece that got less attention may be left out
_LEAST_LACK = 0.45  # of attention below that, summed over a stretch
_LONGEST_FUNCTION_WORD = 4  # letters
_PLAIN_WORD = re.compile("[a-z]{3,}")
_WORD = regex.compile(r"[\p{L}\p{M}][\p{L}\p{M}'’-]*")


class Omission(NamedTuple):
    cuts: list[int]  # in the passage, so that what was left out stands alone
    is_total: bool = False  # whether the translation has nothing worth keeping


def omission_of(draft: Draft, traits: Traits) -> Omission | None:
    """None if the translation seems to have every word."""
    segment = draft.prompt.segment
    is_long_enough = len(draft.pieces) >= _SHORT * traits.length_ratio * len(draft.prompt.ids)
    if is_long_enough and not (segment.spans or segment.is_phrase):  # as most are
        return None
    if _is_untranslated(draft, traits):
        return Omission(_span_edges(segment), is_total=True)
    if draft.prompt.guide:  # its words came from a match, so attention says little of them
        return None
    cuts = _cuts(draft, traits)
    if cuts or (not is_long_enough and _lacks_strange_word(draft, traits)):
        return Omission(cuts or [])
    return None


def _lacks_strange_word(draft: Draft, traits: Traits) -> bool:
    """A word like none of the corpus, such as a command's name, cannot be translated, and so must be copied."""
    source, text = traits.source, draft.prompt.text
    if not (source.complete and "LATIN" in traits.target.scripts):
        return False
    unknown = [word for word in text.rstrip(".!?").replace(",", "").split() if word not in source.usual]
    strange = [word for word in filter(_PLAIN_WORD.fullmatch, unknown) if not source.is_word(word)]
    return any(word not in "".join(draft.pieces).lower() for word in strange)


def with_unknown_words(segment: Segment, traits: Traits) -> Segment | None:
    """With a span for each word that the corpus lacks, if there are any that the target's script can take."""
    source, scripts = traits.source, traits.target.scripts
    unknown = [
        Span(segment.start + word.start(), segment.start + word.end(), SpanKind.NAME, word[0])
        for word in _WORD.finditer(masked(segment.text, segment.spans, segment.start))
        if len(word[0]) > 2 and WORD.fullmatch(word[0]) and script_of(word[0][0]) in scripts
        if source.complete and not source.knows(word[0])
    ]
    spans = sorted([*segment.spans, *unknown], key=lambda span: span.start)
    return segment._replace(spans=spans) if unknown and len(spans) <= len(SYMBOLS) else None


def _is_untranslated(draft: Draft, traits: Traits) -> bool:
    """Whether the model has no words for the segment's, or only guesses at a label."""
    prompt, segment = draft.prompt, draft.prompt.segment
    if segment.is_phrase and _is_guess(draft, traits):
        return True
    text = "".join(draft.pieces)
    if not segment.spans:
        return not any(map(str.isalnum, text))
    for start, end, _ in reversed(places_of(prompt, text)):
        text = text[:start] + text[end:]
    return not any(map(str.isalpha, text)) and _has_content(segment, segment.start, segment.end, traits)


def _is_guess(draft: Draft, traits: Traits) -> bool:
    """Asked for a rare word alone, a model that has seen only sentences loops, or makes a word up."""
    word, source, target = draft.prompt.segment.text, traits.source, traits.target
    if draft.prompt.segment.spans or not WORD.fullmatch(word):
        return False
    if not (source.stop and source.complete and script_of(word[0]) in target.scripts):
        return False
    written = [each for each in WORD.findall("".join(draft.pieces)) if each.lower() != word.lower()]
    is_known = source.knows(word) and all(each.lower() in target.usual for each in written)
    return Fault.REPEATS in draft.faults or (len(draft.prompt.ids) > 1 and bool(written) and not is_known)


def _cuts(draft: Draft, traits: Traits) -> list[int] | None:
    """Around the stretch that got least attention; or, where only the length tells, wherever it can be cut."""
    segment = draft.prompt.segment
    source_length, target_length = len(draft.prompt.ids), len(draft.pieces)
    if segment.spans:  # what is copied would make up for words that are lost
        source_length = sum(map(bool, map(_WORD.search, surfaces(draft.prompt, traits))))
        target_length = sum(map(bool, map(_WORD.search, draft.pieces)))
    length = target_length / (traits.length_ratio * source_length or 1)
    if length >= _SHORT:
        return None
    if draft.weights is not None:
        lack = _UNSEEN - draft.weights.sum(axis=0) / traits.length_ratio
        if lack[lack > 0].sum() >= _LEAST_LACK:
            first, last = best_run(lack)
            starts, ends = piece_places(draft.prompt, traits)
            start, end = _whole_words(segment, starts[first], ends[last])
            if lack[first : last + 1].sum() >= _LEAST_LACK and _has_content(segment, start, end, traits):
                return [start, end]
    if length >= _FAR_TOO_SHORT:
        return None
    if segment.spans and source_length >= _LONG_ENOUGH_TO_JUDGE / 2:
        return _span_edges(segment)
    if source_length >= _LONG_ENOUGH_TO_JUDGE:
        return [segment.start + place_to_cut(masked(segment.text, segment.spans, segment.start))]
    return None


def _span_edges(segment: Segment) -> list[int]:
    return [at for span in segment.spans for at in (span.start, span.end)]


def _whole_words(segment: Segment, start: int, end: int) -> tuple[int, int]:
    """Out to the spaces around them, in a script that has spaces."""
    text, start, end = segment.text, start - segment.start, end - segment.start
    if not is_unspaced([text]):
        start = text.rfind(" ", 0, start + 1) + 1
        end = (text + " ").index(" ", max(start, end - 1))
    return segment.start + start, segment.start + end


def _has_content(segment: Segment, start: int, end: int, traits: Traits) -> bool:
    """A word such as "the" may rightly have no translation."""
    prose = masked(segment.text, segment.spans, segment.start)[start - segment.start : end - segment.start]
    # The commonest words of a narrow corpus include some such as "black".
    return any(
        len(word) > _LONGEST_FUNCTION_WORD or word.lower() not in traits.source.function_words
        for word in _WORD.findall(prose)
    )
