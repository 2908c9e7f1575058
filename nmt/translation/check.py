"""Checking what the model wrote against its source."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import regex

from nmt.text import MASK
from nmt.text.glossary import count_forms, occurrences
from nmt.text.languages import Direction, has_cjk
from nmt.text.learning import numeral_words
from nmt.text.numbers import times_written
from nmt.text.punctuation import ENCLOSING, count_enclosing, count_lone
from nmt.text.repeats import repeats
from nmt.text.words import group_words
from nmt.translation.protect import NEEDS_SPACE, Prompt
from nmt.translation.results import Fault
from nmt.translation.spans import Span, SpanKind
from nmt.translation.traits import Traits

_CODE_SIGN = re.compile(r"%[A-Za-z\d(<]|[{}<>\\`]")
_LETTER = f"(?:{NEEDS_SPACE.pattern})"
_RUNS_ON = regex.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]\d|(?<=\d[.,])\d")  # into a word or a number
_LOOP = re.compile(r"(.{1,8}?)\1\1", re.DOTALL)


def is_whole(prompt: Prompt, pieces: list[str], traits: Traits) -> bool:
    """Whether they have all that was left to the model, and no code that the model made up."""
    text = "".join(pieces)
    signs = _CODE_SIGN.findall(text)
    if signs and Counter(signs) - _allowed_signs(prompt):
        return False
    if prompt.shown_marks and not _has_marks(prompt, text):
        return False
    if not prompt.shown:
        return True
    return _has_code(prompt, text) and _has_terms(prompt, text, traits) and _has_numbers(prompt, text, traits)


def _allowed_signs(prompt: Prompt) -> Counter[str]:
    """A match's translator may have written quotes or brackets that look like code."""
    own_marks = [sign for sign in prompt.segment.template if sign in "`<>"]
    given: Counter[str] = Counter(_CODE_SIGN.findall(prompt.text))
    return given | Counter(own_marks)


def places_of(prompt: Prompt, text: str) -> list[tuple[int, int, Span]]:
    """Where the model copied the code and the numbers that it was shown, in order."""
    waiting: dict[str, list[Span]] = defaultdict(list)
    for span in prompt.shown:
        if span.kind != SpanKind.TERM:
            waiting[prompt.segment.text_of(span)].append(span)
    return [
        (start, start + len(copy), waiting[copy].pop(0))
        for start, copy in copies_of(waiting, text)
        if waiting[copy]
    ]


def copies_of(wanted: Iterable[str], text: str) -> list[tuple[int, str]]:
    """Where each stands whole, in order. Of two that overlap, the longer counts."""
    found = []
    for copy in sorted(set(wanted), key=len, reverse=True):
        start = text.find(copy)
        while start >= 0:
            end = start + len(copy)
            if not _RUNS_ON.match(text, start) and not _RUNS_ON.match(text, end):
                found.append((start, copy))
                text = text[:start] + MASK * len(copy) + text[end:]
            start = text.find(copy, start + 1)
    return sorted(found)


def _has_marks(prompt: Prompt, text: str) -> bool:
    """Every quote and bracket, and no more without a partner than the source has."""
    segment, written = prompt.segment, ENCLOSING.findall(text)
    if segment.template:  # a match's translator has chosen them
        missing = count_enclosing(ENCLOSING.findall(segment.template)) - count_enclosing(written)
        return not missing and count_lone(text) <= count_lone(segment.template)
    spans = {(span.start - segment.start - 1, span.end - segment.start) for span in segment.spans}
    # A placeholder may have brackets, quotes or both, as each language likes: one pair of any kind will do.
    inner = {mark for mark in prompt.shown_marks if mark in spans}
    around_words = [mark for mark in prompt.shown_marks if not {mark, (mark[0] + 1, mark[1] - 1)} & inner]
    marks = [segment.text[at] for mark in around_words for at in set(mark)]
    missing = count_enclosing(marks) - count_enclosing(written)
    has_all = not missing and len(marks) + 2 * len(inner) <= len(written)
    return has_all and count_lone(text) <= count_lone(prompt.text)


def _has_code(prompt: Prompt, text: str) -> bool:
    """Each piece of code as often as in the source, and those that a program fills in order in that order."""
    spans = [span for span in prompt.shown if span.kind in (SpanKind.CODE, SpanKind.NAME)]
    wanted = [prompt.segment.text_of(span) for span in spans]
    found = [copy for _, copy in copies_of(wanted, text)]
    if Counter(found) != Counter(wanted):
        return False
    ordered = [written for written, span in zip(wanted, spans, strict=True) if span.ordered]
    return [written for written in found if written in ordered] == ordered


def _has_terms(prompt: Prompt, text: str, traits: Traits) -> bool:
    """A model that was shown a term may inflect it, unless it is a name that stays as it is."""
    spans = [span for span in prompt.shown if span.kind == SpanKind.TERM]
    names = {span.text for span in spans if span.text == prompt.segment.text_of(span)}
    for term, count in Counter(span.text for span in spans).items():
        found = len(occurrences(term, text))
        if found < count and traits.reads_terms and term not in names:
            found = count_forms(term, text, traits.target)
        if found < count:
            return False
    return True


def _has_numbers(prompt: Prompt, text: str, traits: Traits) -> bool:
    numbers = Counter(prompt.segment.text_of(span) for span in prompt.shown if span.kind == SpanKind.NUMBER)
    within_source = Direction(traits.direction.source, traits.direction.source)
    for number, count in numbers.items():
        in_digits = times_written(number, text, traits.direction)
        in_words = len(numeral_words(text).intersection(traits.target.numerals.get(number, ())))
        if in_digits + in_words < count or in_digits > times_written(number, prompt.text, within_source):
            return False
    return True


def first_repeat(prompt: Prompt, pieces: list[str], traits: Traits) -> int:
    """A model that saw mostly sentences says a phrase over and over. Gives the piece where that starts, or 0."""
    if not prompt.segment.is_phrase or prompt.segment.spans:
        return 0
    source = prompt.text.lower().split()
    if len(set(source)) < len(source):
        return 0
    words, owners = group_words(pieces)
    words = [word.strip().lower() for word in words]
    for at, distance in repeats(words).items():
        word = words[at]
        if not word.isalnum():
            continue
        # A model that has learnt phrases may mean it, as in "nous nous lavons", or a doubled Chinese character.
        goes_on = any(later.isalnum() and later not in words[:at] for later in words[at + 1 : at + 2])
        is_meant = has_cjk(word) or (len(source) > 1 and (distance > 1 or goes_on))
        if not (traits.knows_phrases and is_meant):
            return owners.index(at)
    return 0


def faults_of(prompt: Prompt, pieces: list[int], limit: int) -> frozenset[Fault]:
    faults = set()
    if _loops(pieces) and not _loops(prompt.ids):
        faults.add(Fault.REPEATS)
    if len(pieces) >= limit:
        faults.add(Fault.CUT_OFF)
    return frozenset(faults)


def _loops(ids: list[int]) -> bool:
    return len(set(ids)) < len(ids) - 1 and bool(_LOOP.search("".join(map(chr, ids))))
