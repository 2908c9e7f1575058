"""From a memory's near match to the target pieces that search is led along."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from nmt.decoding.searcher import Searcher
from nmt.search.guides import GAP
from nmt.search.strategies import attention_along
from nmt.text import normalize, single_spaces
from nmt.text.glossary import occurrences
from nmt.text.placeholders import fits
from nmt.text.punctuation import ENCLOSING
from nmt.tokenizer.vocabulary import SYMBOLS, Vocabulary
from nmt.translation.check import copies_of
from nmt.translation.passages import Passage
from nmt.translation.protect import Prompt
from nmt.translation.results import Match
from nmt.translation.reuse import UPDATED
from nmt.translation.segment import Segment, whole_segment
from nmt.translation.spans import Span, SpanKind
from nmt.translation.traits import Traits

if TYPE_CHECKING:
    from nmt.text.memory import Memory

_GAP = SYMBOLS[-1]
_CLOSE = 70  # percent


def with_near_matches(
    segments: list[Segment],
    passage: Passage,
    spans: Sequence[Span],
    memory: "Memory",
    searcher: Searcher,
    traits: Traits,
) -> list[Segment]:
    """They become one segment if the memory has a close match for the whole, and none as good for its parts."""
    if len(segments) == 1:  # the memory's source has what stays at the segment's edges too
        return [_with_match(segments[0], passage.text, memory, searcher, traits)]
    parts = [_with_match(segment, segment.text, memory, searcher, traits) for segment in segments]
    whole = whole_segment(passage, spans, traits) if parts else None
    if not whole:
        return parts
    whole = _with_match(whole, passage.text, memory, searcher, traits)
    mean = fmean([part.match.percent for part in parts], [len(part.text) for part in parts])
    return [whole] if mean < whole.match.percent >= _CLOSE else parts


def _with_match(
    segment: Segment, query: str, memory: "Memory", searcher: Searcher, traits: Traits
) -> Segment:
    from nmt.text.repair import repaired  # a command without a memory does not wait for its libraries

    text, concordance = normalize(segment.text), memory.concordance(traits.direction)
    found = concordance.nearest(normalize(query))
    if not found or not fits(found.target, found.source):
        return segment

    def was_reworded(span: Span) -> bool:
        """As when the match has translated <file>. Such a span needs no protection."""
        written = [segment.text_of(span)]
        is_text = span.kind != SpanKind.TERM and not span.codes
        return is_text and bool(copies_of(written, found.source)) and not copies_of(written, found.target)

    spans = [span for span in segment.spans if not was_reworded(span)]
    code = [segment.text_of(span) for span in spans if span.kind != SpanKind.TERM]
    for term in (span for span in spans if span.kind == SpanKind.TERM):
        if not occurrences(term.text, found.target):  # the glossary overrules the match
            text = text.replace(segment.text_of(term), term.text, 1)
            code.append(term.text)
    template = repaired(text, found, code, concordance, _GAP, partial(_attention, searcher, traits))
    match = Match(min(round(100 * found.similarity), UPDATED - 1), found.source, found.target)
    return segment._replace(spans=spans, template=template, match=match)


def _attention(
    searcher: Searcher, traits: Traits, sources: Sequence[str], targets: Sequence[str], words: Sequence[str]
) -> np.ndarray | float:
    """[S, T], for the tokens of a match. It takes a pass of the model, which cannot place words that it never saw."""
    is_known = any(traits.source.knows(word) or word.lower() == word.upper() for word in words)
    source, source_shares = _pieces_of(sources, traits.tokenizer.source)
    target, target_shares = _pieces_of(targets, traits.tokenizer.target)
    if not (searcher.attends and is_known and 0 < len(source) <= traits.longest_source and target):
        return 0.0
    weights = attention_along(searcher.stepper, source, target)
    return source_shares.T @ weights.T @ (target_shares / target_shares.sum(axis=0).clip(min=1))


def _pieces_of(tokens: Sequence[str], vocabulary: Vocabulary) -> tuple[list[int], np.ndarray]:
    """Their ids, and [pieces, tokens]: 1 for the token in which each piece ends."""
    text = "".join(tokens).strip()
    token_ends, piece_ends = (
        np.cumsum([len(each.strip()) for each in parts]) for parts in (tokens, vocabulary.surfaces(text))
    )
    owners = np.searchsorted(token_ends, piece_ends).clip(max=len(tokens) - 1)
    return vocabulary.encode(text), np.eye(len(tokens))[owners]


def guided(prompt: Prompt, traits: Traits) -> Prompt:
    """The template has the prompt's symbols for what that hides."""
    template, ids_of = prompt.segment.template, {_GAP: GAP}
    for span, symbol, character in zip(prompt.hidden, prompt.symbols, SYMBOLS[:-1], strict=False):
        for start, copy in copies_of([span.text, prompt.segment.text_of(span)], template)[:1]:
            template = template[:start] + character + template[start + len(copy) :]
            ids_of[character] = symbol.target
    if prompt.hidden_marks:  # they are put back afterwards
        template = ENCLOSING.sub("", template)
    pieces, _ = traits.tokenizer.target.encode_with_symbols(single_spaces(template), ids_of)
    guide = [part for piece in pieces for part in _respelled(piece, traits)]
    return prompt._replace(guide=guide, match=prompt.segment.match)


def _respelled(piece: int, traits: Traits) -> list[int]:
    """A piece that no target of the corpus had is written in shorter ones, the longest first."""
    if piece == GAP or traits.predictable[piece]:
        return [piece]
    text, parts = traits.piece_texts[piece], []
    while text:
        starts = (text[:end] for end in range(len(text), 0, -1))
        if not (start := next(filter(traits.writable_pieces.__contains__, starts), "")):
            return [GAP]
        parts.append(traits.writable_pieces[start])
        text = text.removeprefix(start)
    return parts or [GAP]
