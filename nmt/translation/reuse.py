"""A memory's exact match for a unit, with the unit's own numbers, placeholders and tags."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from nmt.formats.strings import with_markup
from nmt.formats.units import Inline, Part, Role, Unit, merged
from nmt.text import LINE_BREAK, normalize
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.check import copies_of
from nmt.translation.passages import Passage, flatten
from nmt.translation.protect import Prompt, verbatim_prompt
from nmt.translation.restore import Draft
from nmt.translation.results import AttentionWeights, Rendering
from nmt.translation.segment import Segment
from nmt.translation.spans import Span, SpanKind, find_spans
from nmt.translation.traits import Traits

if TYPE_CHECKING:
    from nmt.text.memory import Memory

SAME, UPDATED = 100, 99  # percent
_SLOT = "\ufffc"


class Reused(NamedTuple):
    unit: Unit
    match: int


class _Slot(NamedTuple):
    """A number, a piece of code or a tag."""

    written: str
    parts: tuple[Part, ...]  # what a translation has for it


def reuse(unit: Unit, memory: "Memory", traits: Traits) -> Reused | None:
    if unit.original and (found := memory.get(normalize(unit.original))):
        whole = _spaced_as(unit.original, found)
        return Reused(Unit((whole,), original=whole), SAME)
    labels = unit.labels()
    text = unit.labelled(labels)
    source = normalize(text)
    if found := memory.get(source):
        changes = [(_Slot(label, (label,)), _Slot(label, (code,))) for code, label in labels.items()]
        if translation := _changed(_spaced_as(text, found), changes, unit):
            return Reused(translation, SAME)
    if not (others := memory.alike(source)):
        return None
    frame, slots = _frame_and_slots(unit, traits)
    for other in others if slots else []:
        other_frame, other_slots = _frame_and_slots(Unit(with_markup([other])), traits)
        if other_frame == frame and len(other_slots) == len(slots):
            changes = list(zip(other_slots, slots, strict=True))
            if translation := _changed(_spaced_as(text, memory[other]), changes, unit):
                return Reused(translation, UPDATED)
    return None


def reuse_sentence(segment: Segment, passage: Passage, memory: "Memory", traits: Traits) -> Prompt | None:
    """For one sentence of several, unless tags have to be placed among its words."""
    if segment.tags:
        return None
    codes = [code for span in segment.spans for code in span.codes]
    found = reuse(Unit(passage.parts(segment.start, segment.end, codes)), memory, traits)
    return (
        verbatim_prompt(segment, traits)._replace(reused=found.unit.parts, match=found.match)
        if found
        else None
    )


def as_draft(prompt: Prompt) -> Draft:
    """The translation is one span, which comes through as it is."""
    segment = prompt.segment
    span = Span(segment.start, segment.end, SpanKind.CODE, str(Unit(prompt.reused)), parts=prompt.reused)
    return Draft(prompt, [SYMBOLS[0]], 0.0, None, None, {SYMBOLS[0]: span})


def as_rendering(reused: Reused, source: Unit, attention: bool) -> Rendering:
    weights = AttentionWeights([f" {source}"], [f" {reused.unit}"], [[1.0]]) if attention else None
    return Rendering(reused.unit, 0.0, weights, confidence=reused.match / 100, match=reused.match)


def _spaced_as(source: str, translation: str) -> str:
    """With the white space at the source's edges. One line stays one line."""
    if not LINE_BREAK.search(source.strip()):
        translation = LINE_BREAK.sub(" ", translation)
    return source.replace(source.strip(), translation, 1)


def _frame_and_slots(unit: Unit, traits: Traits) -> tuple[str, list[_Slot]]:
    """The frame is the text with a mark for each slot."""
    passage = flatten(unit)
    spans = find_spans(passage, traits, None)
    held = {code for span in spans for code in span.codes}
    places = [
        (span.start, span.end, _Slot(passage.text[span.start : span.end], span.parts or (span.text,)))
        for span in spans
    ]
    places += [
        (code.start, code.end, _Slot(str(Unit(code.parts)), code.parts))
        for code in passage.codes
        if code not in held
    ]
    places.sort(key=lambda place: place[:2])
    frame, done = "", 0
    for start, end, _ in places:
        frame += passage.text[done:start] + _SLOT
        done = end
    return normalize(frame + passage.text[done:]), [slot for _, _, slot in places]


def _changed(translation: str, changes: Sequence[tuple[_Slot, _Slot]], source: Unit) -> Unit | None:
    """None unless it is sure where each new slot goes."""
    waiting: dict[str, list[tuple[Part, ...]]] = defaultdict(list)  # by the text that they replace
    for old, new in changes:
        converted = str(Unit(old.parts))
        is_converted = converted in translation  # as a number may be
        if _is_code(new) or old.written != new.written:
            waiting[converted if is_converted else old.written].append(new.parts)
    found = copies_of(waiting, translation)
    parts: list[Part] = []
    done = 0
    for start, copy in found:
        if not waiting[copy]:
            return None
        parts += [translation[done:start], *waiting[copy].pop(0)]
        done = start + len(copy)
    if any(waiting.values()) or _is_ambiguous(changes):
        return None
    changed = Unit(merged([*parts, translation[done:]]))
    return changed if _fixed_codes(changed) == _fixed_codes(source) else None


def _is_code(slot: _Slot) -> bool:
    return any(isinstance(part, Inline) for part in slot.parts)


def _is_ambiguous(changes: Sequence[tuple[_Slot, _Slot]]) -> bool:
    """As when "3 of 3" becomes "2 of 5": the translation may have them in either order."""
    replacements = {(old.written, new.written) for old, new in changes if not _is_code(new)}
    return len(replacements) > len(dict(replacements))


def _fixed_codes(unit: Unit) -> list[Inline]:
    return [code for code in unit.codes if code.role != Role.WORD or code.ordered]
