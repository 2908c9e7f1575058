"""From the translations of a passage's segments to one unit, with all that lay between them."""

import unicodedata
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nmt.formats.documents.units import Part, Role, Unit, merged
from nmt.text.languages import is_chinese_or_japanese
from nmt.text.punctuation import Ending, folded
from nmt.translation.confidence import Evidence, confidence_of, evidence_of
from nmt.translation.passages import Code, Passage
from nmt.translation.protect import piece_places
from nmt.translation.restore import Draft, attention_of
from nmt.translation.results import AttentionWeights, Fault, Match, Rendering
from nmt.translation.spans import Span
from nmt.translation.tags import as_target_mark, with_tags
from nmt.translation.traits import Traits


class _Stretch(NamedTuple):
    """A segment's translation, or what is copied between two."""

    end: int  # in the passage
    rows: list[list[Part]]  # the parts of each target piece; a copy is one
    draft: Draft | None = None


class _Gap(NamedTuple):
    """The places in a passage between two segments, or between one and the passage's edge."""

    start: int
    closed: int  # the end of the first segment's outer punctuation
    opened: int  # the start of the second's
    end: int
    parts_sentences: bool  # whether both are there, with no line break between them


def join(
    passage: Passage, spans: Sequence[Span], drafts: Sequence[Draft], traits: Traits, attention: bool
) -> Rendering:
    if len(drafts) == 1 and not attention and _is_all(drafts[0], passage):
        return _rendering_of(drafts[0], traits)
    segments = [draft.prompt.segment for draft in drafts]
    placed = {code for segment in segments for code in segment.tags}
    placed |= {code for segment in segments for span in segment.spans for code in span.codes}
    waiting = deque(code for code in passage.codes if code not in placed)
    faults = {fault for draft in drafts for fault in draft.faults}
    # Even a number that no segment holds takes the target's notation, unless nothing is translated.
    by_start = {span.start: span for span in spans if drafts and not span.codes}

    stretches = []
    for before, draft in pairwise([None, *drafts, None]):
        start = before.prompt.segment.end if before else 0
        end = draft.prompt.segment.start if draft else len(passage.text)
        if start < end or waiting or (before and draft):
            codes = []
            while waiting and waiting[0].end <= end:
                codes.append(waiting.popleft())
            gap = _Gap(
                start=start,
                closed=before.prompt.segment.outer[1] if before else start,
                opened=draft.prompt.segment.outer[0] if draft else end,
                end=end,
                parts_sentences=bool(before and draft) and all(code.role != Role.BREAK for code in codes),
            )
            stretches.append(_Stretch(end, [_between(passage.text, gap, codes, by_start, traits)]))
        if draft:
            first, *others = draft.pieces
            rows, is_placed = with_tags(draft._replace(pieces=[first.removeprefix(" "), *others]), traits)
            stretches.append(_Stretch(draft.prompt.segment.end, rows, draft))
            if not is_placed:
                faults.add(Fault.EMPTY_TAGS)

    parts = merged([part for stretch in stretches for row in stretch.rows for part in row])
    weights = _attention(passage, stretches, traits) if attention else None
    if not drafts:
        return Rendering(Unit(parts), 0.0, weights)
    evidence = [evidence_of(draft) for draft in drafts]
    confidences = [confidence_of(each, traits.calibration) for each in evidence]
    return Rendering(
        Unit(parts),
        _mean([draft.score for draft in drafts], drafts),
        weights,
        frozenset(faults),
        confidence=_mean(confidences, drafts),
        match=_match_of(drafts),
        evidence=_mean_evidence(evidence, drafts),
    )


def _is_all(draft: Draft, passage: Passage) -> bool:
    """Whether it is the whole passage's translation, with nothing to put back."""
    prompt = draft.prompt
    return len(prompt.segment.text) == len(passage.text) and not (
        passage.codes or draft.spans or prompt.hidden_marks
    )


def _rendering_of(draft: Draft, traits: Traits) -> Rendering:
    text = draft.pieces[0].removeprefix(" ") + "".join(draft.pieces[1:])
    evidence = evidence_of(draft)
    confidence = confidence_of(evidence, traits.calibration)
    unit = Unit((text,) if text else ())
    return Rendering(unit, draft.score, None, draft.faults, confidence, draft.prompt.match, evidence)


def _match_of(drafts: Sequence[Draft]) -> Match:
    matches = [draft.prompt.match for draft in drafts]
    if len(matches) == 1:
        return matches[0]
    percent = int(_mean([match.percent for match in matches], drafts) + 1e-6)
    pairs = dict.fromkeys((match.source, match.target) for match in matches if match.percent)
    return Match(percent, "\n".join(source for source, _ in pairs), "\n".join(target for _, target in pairs))


def _mean_evidence(evidence: Sequence[Evidence], drafts: Sequence[Draft]) -> Evidence:
    if len(evidence) == 1:
        return evidence[0]
    return {
        name: _mean([each.get(name, 0.0) for each in evidence], drafts) for name in max(evidence, key=len)
    }


def _mean(values: Sequence[float], drafts: Sequence[Draft]) -> float:
    """Each counts by its source's length."""
    if len(values) == 1:
        return values[0]
    lengths = [len(draft.prompt.ids) for draft in drafts]
    total = sum(lengths)
    return sum(length / total * value for length, value in zip(lengths, values, strict=True))


def _between(text: str, gap: _Gap, codes: list[Code], spans: dict[int, Span], traits: Traits) -> list[Part]:
    """As it stands, but for numbers, the punctuation at the segments' edges and the space between sentences."""
    start, closed, opened, end, parts_sentences = gap
    target = traits.target
    characters = list(text[start:end])

    def rewrite(first: int, last: int, new: str) -> None:
        if first < last:
            characters[first - start : last - start] = [new] + [""] * (last - first - 1)

    for at in [*range(start, closed), *range(opened, end)]:
        if unicodedata.category(text[at]).startswith("P"):
            rewrite(at, at + 1, as_target_mark(text[at], at >= opened, target))
    pause = folded(text[start:closed]).removeprefix(" ")
    for mark in reversed(target.answers.get(Ending.PAUSE, [])):  # French has a space before a colon
        if folded(mark).strip() == pause != "" and not any(start < code.start < closed for code in codes):
            rewrite(start, closed, mark)
    for at in range(start, end):
        if at in spans and spans[at].text != text[at : spans[at].end]:
            rewrite(at, spans[at].end, spans[at].text)
    space = ""
    if parts_sentences and text[closed:opened] in ("", " "):
        if is_chinese_or_japanese(traits.direction.target) and not target.stop.startswith(" "):
            rewrite(closed, opened, "")
        elif closed == opened and not (codes and text[start - 1].isascii()):  # tags may part them already
            space = " "

    parts: list[Part] = []
    at = start
    for code in [*codes, None]:
        stop = code.start if code else end
        if space and (stop > closed or not code or (stop == closed and code.role == Role.OPEN)):
            parts += ["".join(characters[at - start : closed - start]), space]
            at, space = closed, ""
        parts.append("".join(characters[at - start : stop - start]))
        if code:
            parts += code.parts
            at = code.end
    return parts


def _attention(passage: Passage, stretches: Sequence[_Stretch], traits: Traits) -> AttentionWeights:
    """What was copied is one piece on each side, which attends to itself."""
    target: list[str] = []
    ends: list[int] = []
    blocks = []
    positions: list[float] = []
    pending = " "  # white space and tags, which belong to the piece after them
    for stretch in stretches:
        texts = [Unit(tuple(row)).written() for row in stretch.rows]
        texts[0], pending = pending + texts[0], ""
        draft = stretch.draft
        if draft:
            blocks.append((len(target), len(ends), attention_of(draft)))
            centres = np.zeros(len(texts)) if draft.positions is None else draft.positions.astype(float)
            positions += (len(ends) + centres).tolist()
            target += texts
            ends += piece_places(draft.prompt, traits)[1]
        elif copied := passage.text[ends[-1] if ends else 0 : stretch.end].rstrip():
            blocks.append((len(target), len(ends), np.ones((1, 1))))
            positions.append(float(len(ends)))
            target.append(texts[0].rstrip())
            ends.append((ends[-1] if ends else 0) + len(copied))
            pending = texts[0].removeprefix(target[-1])
        else:
            pending = texts[0]
    if not ends:
        return AttentionWeights([], [], [])
    target[-1] += pending
    weights = np.zeros((len(target), len(ends)))
    for row, column, block in blocks:
        weights[row : row + len(block), column : column + block.shape[1]] = block
    is_local = any(stretch.draft and stretch.draft.positions is not None for stretch in stretches)
    return AttentionWeights(
        _source_pieces(passage, ends), target, weights.tolist(), positions if is_local else None
    )


def _source_pieces(passage: Passage, ends: list[int]) -> list[str]:
    pieces, codes = [], deque(passage.codes)
    for start, end in pairwise([0, *ends[:-1], len(passage.text) + 1]):
        own = []
        while codes and (codes[0].start < end or (codes[0].end == end and codes[0].role != Role.OPEN)):
            own.append(codes.popleft())
        own = [replace(code, parts=(code.source,)) if code.source else code for code in own]
        pieces.append(Unit(passage.parts(start, end, own)).written())
    return [" " + pieces[0], *pieces[1:]]
