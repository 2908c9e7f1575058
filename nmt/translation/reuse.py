"""A memory's exact match for a unit, with the unit's own numbers, placeholders, tags, case and closing mark."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from nmt.formats.documents.strings import with_markup
from nmt.formats.documents.units import Inline, Part, Role, Unit, merged
from nmt.text import as_one_line, normalize
from nmt.text.placeholders import fits, untagged
from nmt.text.usage import Usage
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.check import copies_of
from nmt.translation.passages import Passage, flatten
from nmt.translation.protect import Prompt, verbatim_prompt
from nmt.translation.restore import Draft
from nmt.translation.restyle import restyled
from nmt.translation.results import AttentionWeights, Match, Rendering
from nmt.translation.segment import Segment
from nmt.translation.spans import Span, SpanKind, find_spans
from nmt.translation.traits import Traits

if TYPE_CHECKING:
    from nmt.text.memory import Choice, Entry, Memory

SAME, UPDATED = 100, 99  # percent
_SLOT = "\ufffc"


class Reused(NamedTuple):
    unit: Unit
    match: Match

    @classmethod
    def of(cls, unit: Unit, percent: int, choice: "Choice") -> "Reused":
        entry, is_doubtful = choice
        return cls(unit, Match(UPDATED if is_doubtful else percent, entry.source, entry.target, is_doubtful))


class _Slot(NamedTuple):
    """A number, a piece of code or a tag."""

    written: str
    parts: tuple[Part, ...]  # what a translation has for it
    ordered: bool = False  # whether a program fills it by its place among the others

    @property
    def has_codes(self) -> bool:
        return any(isinstance(part, Inline) for part in self.parts)


def reuse(unit: Unit, memory: "Memory", traits: Traits) -> Reused | None:
    if choice := memory.choose(normalize(unit.original), unit.usage, partial(_adopted, unit)):
        found = _adopted(unit, choice.entry)
        whole = unit.original.replace(unit.original.strip(), found, 1)  # with the white space at its edges
        return Reused.of(Unit((whole,), original=whole), SAME, choice)
    labels = unit.labels()
    text = unit.labelled(labels)
    source = normalize(text)
    if choice := memory.choose(source, unit.usage, _is_sound):
        changes = [(_Slot(label, (label,)), _Slot(label, (code,))) for code, label in labels.items()]
        if translation := _changed(choice.entry.target, changes, unit, text):
            return Reused.of(translation, SAME, choice)
    return _updated(unit, text, memory, traits)


def _adopted(unit: Unit, entry: "Entry") -> str:
    """The translation as the unit's writer takes it, or "" if it will not do."""
    if unit.adopted:
        return unit.adopted(entry.target)
    return as_one_line(entry.target) if _is_sound(entry) else ""


def _is_sound(entry: "Entry") -> bool:
    return fits(entry.target, entry.source)


def _updated(unit: Unit, text: str, memory: "Memory", traits: Traits) -> Reused | None:
    """From a source with other slots, tags, case or closing mark. `text` is the unit as one string."""
    source = normalize(text)
    if not (others := memory.alike(source)):
        return None
    frame, slots = _frame_and_slots(unit, traits)
    as_read = untagged if untagged(source) == source else str  # a unit without tags has no use for a match's
    framed = [(other, *_frame_and_slots(Unit(with_markup([as_read(other)])), traits)) for other in others]
    for other, other_frame, other_slots in sorted(framed, key=lambda each: each[1] != frame):
        if len(other_slots) != len(slots) or restyled("", other_frame, frame, (), traits) is None:
            continue
        choice = memory.choose(
            other,
            unit.usage._replace(twin=""),
            lambda entry: fits(as_read(entry.target), as_read(entry.source)),
        )
        if not choice:
            continue
        kept = [slot.written for slot in other_slots]
        styled = restyled(as_read(choice.entry.target), other_frame, frame, kept, traits)
        changes = list(zip(other_slots, slots, strict=True))
        if styled and (translation := _changed(styled, changes, unit, text)):
            return Reused.of(translation, UPDATED, choice)
    return None


def reuse_sentence(
    segment: Segment, passage: Passage, usage: Usage, memory: "Memory", traits: Traits
) -> Prompt | None:
    """For one sentence of several, unless tags have to be placed among its words."""
    if segment.tags or (len(segment.text) == len(passage.text) and not passage.codes):
        return None
    codes = [code for span in segment.spans for code in span.codes]
    sentence = Unit(passage.parts(segment.start, segment.end, codes), usage=usage._replace(twin=""))
    if not (found := reuse(sentence, memory, traits)):
        return None
    return verbatim_prompt(segment, traits)._replace(reused=found.unit.parts, match=found.match)


def as_draft(prompt: Prompt) -> Draft:
    """The translation is one span, which comes through as it is."""
    segment = prompt.segment
    span = Span(segment.start, segment.end, SpanKind.CODE, str(Unit(prompt.reused)), parts=prompt.reused)
    return Draft(prompt, [SYMBOLS[0]], 0.0, None, None, {SYMBOLS[0]: span}, prompt.match.faults)


def as_rendering(reused: Reused, source: Unit, attention: bool) -> Rendering:
    weights = AttentionWeights([f" {source}"], [f" {reused.unit}"], [[1.0]]) if attention else None
    match = reused.match
    return Rendering(reused.unit, 0.0, weights, match.faults, match.confidence, match)


def _frame_and_slots(unit: Unit, traits: Traits) -> tuple[str, list[_Slot]]:
    """The frame is the text with a mark for each slot."""
    passage = flatten(unit)
    spans = find_spans(passage, traits, None)
    held = {code for span in spans for code in span.codes}
    places = []
    for span in spans:
        slot = _Slot(passage.text[span.start : span.end], span.parts or (span.text,), span.ordered)
        places.append((span.start, span.end, slot))
    for code in passage.codes:
        if code not in held:
            places.append((code.start, code.end, _Slot(str(Unit(code.parts)), code.parts)))
    places.sort(key=lambda place: place[:2])
    frame, done = "", 0
    for start, end, _ in places:
        frame += passage.text[done:start] + _SLOT
        done = end
    return normalize(frame + passage.text[done:]), [slot for _, _, slot in places]


def _changed(
    translation: str, changes: Sequence[tuple[_Slot, _Slot]], source: Unit, text: str
) -> Unit | None:
    """None unless it is sure where each new slot goes. `text` is the source as one string."""
    if as_one_line(text.strip()) == text.strip():
        translation = as_one_line(translation)
    waiting: dict[str, list[_Slot]] = defaultdict(list)  # by the text that they replace
    for old, new in changes:
        if old.written == new.written and not (new.has_codes or new.ordered):
            continue
        converted = str(Unit(old.parts))
        if converted in translation:
            waiting[converted].append(new)
        else:  # the translator has kept the source's notation
            waiting[old.written].append(new if new.has_codes else new._replace(parts=(new.written,)))
    ordered = [new.written for _, new in changes if new.ordered]
    parts: list[Part] = []
    done = 0
    for start, copy in copies_of(waiting, translation):
        if not waiting[copy]:
            return None
        slot = waiting[copy].pop(0)
        if slot.ordered and slot.written != ordered.pop(0):
            return None
        parts += [translation[done:start], *slot.parts]
        done = start + len(copy)
    if any(waiting.values()) or _is_ambiguous(changes):
        return None
    before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
    changed = Unit(merged([before, *parts, translation[done:], after]))
    return changed if _structure(changed) == _structure(source) else None


def _is_ambiguous(changes: Sequence[tuple[_Slot, _Slot]]) -> bool:
    """As when "3 of 3" becomes "2 of 5": the translation may have them in either order."""
    replacements = {(old.written, new.written) for old, new in changes if not new.has_codes}
    return len(replacements) > len(dict(replacements))


def _structure(unit: Unit) -> tuple[list[Inline], dict[Inline, list[Inline]]]:
    """What a translation must keep: the order of some codes, and the pairs around each tag and break."""
    fixed = [code for code in unit.codes if code.role in (Role.MARK, Role.BREAK) or code.ordered]
    around: dict[Inline, list[Inline]] = {}
    opened: list[Inline] = []
    for code in unit.codes:
        if code.role in (Role.OPEN, Role.CLOSE, Role.BREAK):
            around[code] = opened[-1:]
        if code.role == Role.OPEN:
            opened.append(code)
        elif code.role == Role.CLOSE:
            del opened[-1:]
    return fixed, around
