"""Checking what the model wrote against its source."""

from collections import Counter, defaultdict

import regex

from nmt.text.glossary import occurrences
from nmt.text.languages import has_cjk
from nmt.text.learning import numeral_words
from nmt.text.numbers import times_written
from nmt.text.punctuation import count_enclosing
from nmt.text.words import group_words
from nmt.translation.protect import NEEDS_SPACE, Prompt
from nmt.translation.results import Fault
from nmt.translation.spans import Kind, Span
from nmt.translation.traits import CODE_SIGNS, Traits

_CODE_SIGN = regex.compile(rf"%[A-Za-z(<]|%\d|[{regex.escape(CODE_SIGNS.replace('%', '').replace('$', ''))}]")
_LOOP = regex.compile(r"(.{1,8}?)\1\1", regex.DOTALL)
_TOO_SHORT, _LONG_ENOUGH_TO_JUDGE = 0.3, 8  # of the usual length; source pieces


def is_whole(prompt: Prompt, pieces: list[str], traits: Traits) -> bool:
    """Whether they have all that was left to the model, and no code that the model made up."""
    text = "".join(pieces)
    if _CODE_SIGN.search(text) and Counter(_CODE_SIGN.findall(text)) - Counter(
        _CODE_SIGN.findall(prompt.text)
    ):
        return False
    if prompt.shown_marks:
        wanted = count_enclosing(
            " ".join(f"{prompt.segment.text[at]}a" for mark in prompt.shown_marks for at in set(mark))
        )
        if any(found < count for found, count in zip(count_enclosing(text), wanted, strict=True)):
            return False
    if not prompt.shown:
        return True
    return _has_code(prompt, text) and _has_terms(prompt, text) and _has_numbers(prompt, text, traits)


def places_of(prompt: Prompt, text: str) -> list[tuple[int, int, Span]]:
    """Where the model copied the code and the numbers that it was shown, in order."""
    waiting: dict[str, list[Span]] = defaultdict(list)
    for span in prompt.shown:
        if span.kind != Kind.TERM:
            waiting[_as_shown(span, prompt)].append(span)
    return [
        (*found.span(), waiting[found[0]].pop(0))
        for found in _copies(list(waiting), text)
        if waiting[found[0]]
    ]


def _as_shown(span: Span, prompt: Prompt) -> str:
    start = prompt.segment.start
    return " ".join(prompt.segment.text[span.start - start : span.end - start].split())


def _copies(wanted: list[str], text: str) -> list[regex.Match[str]]:
    """Each whole copy: one that does not run on into a word or a longer number."""
    if not wanted:
        return []
    letter = rf"(?:{NEEDS_SPACE.pattern})"
    any_of = "|".join(map(regex.escape, sorted(wanted, key=len, reverse=True)))
    edge = rf"(?!(?<={letter}){letter}|(?<=\d)[.,]\d|(?<=\d[.,])\d)"
    return list(regex.finditer(rf"{edge}(?:{any_of}){edge}", text))


def _has_code(prompt: Prompt, text: str) -> bool:
    """Each piece of code as often as in the source, and those that a program fills in order in that order."""
    spans = [span for span in prompt.shown if span.kind == Kind.CODE]
    wanted = [_as_shown(span, prompt) for span in spans]
    found = [copy[0] for copy in _copies(wanted, text)]
    if Counter(found) != Counter(wanted):
        return False
    ordered = [written for written, span in zip(wanted, spans, strict=True) if span.ordered]
    if ordered and any(span.ordered for span in prompt.hidden):
        return (
            False  # search orders symbols, and this orders copies, but neither orders one against the other
        )
    return [written for written in found if written in ordered] == ordered


def _has_terms(prompt: Prompt, text: str) -> bool:
    terms = Counter(span.text for span in prompt.shown if span.kind == Kind.TERM)
    return all(len(occurrences(term, text)) >= count for term, count in terms.items())


def _has_numbers(prompt: Prompt, text: str, traits: Traits) -> bool:
    numbers = Counter(_as_shown(span, prompt) for span in prompt.shown if span.kind == Kind.NUMBER)
    for number, count in numbers.items():
        written = times_written(number, text, traits.direction)
        in_words = numeral_words(text).intersection(traits.target.numerals.get(number, ()))
        if not written <= times_written(
            number, prompt.text, traits.direction._replace(target=traits.direction.source)
        ):
            return False
        if written + len(in_words) < count:
            return False
    return True


def first_repeat(prompt: Prompt, pieces: list[str], traits: Traits) -> int:
    """A model that saw mostly sentences says a phrase over and over. Gives the piece where that starts, or 0."""
    source = prompt.text.lower().split()
    if not prompt.segment.is_phrase or prompt.segment.spans or len(set(source)) < len(source):
        return 0
    words, owners = group_words(pieces)
    words = [word.strip().lower() for word in words]
    for at, word in enumerate(words):
        # A model that has learnt phrases may mean it, as when Chinese doubles a character to make a word.
        is_meant = traits.knows_phrases and (has_cjk(word) or word not in words[at - 1 : at])
        if word.isalnum() and word in words[:at] and not is_meant:
            return owners.index(at)
    return 0


def faults_of(prompt: Prompt, pieces: list[int], limit: int, traits: Traits) -> frozenset[Fault]:
    faults = set()
    if _loops(pieces) and not _loops(prompt.ids):
        faults.add(Fault.REPEATS)
    if len(pieces) >= limit:
        faults.add(Fault.CUT_OFF)
    elif len(prompt.ids) >= _LONG_ENOUGH_TO_JUDGE and len(pieces) < _TOO_SHORT * traits.length_ratio * len(
        prompt.ids
    ):
        faults.add(Fault.TOO_SHORT)
    return frozenset(faults)


def _loops(ids: list[int]) -> bool:
    return len(set(ids)) < len(ids) - 1 and bool(_LOOP.search("".join(map(chr, ids))))
