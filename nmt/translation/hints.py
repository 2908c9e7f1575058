"""Showing a model its glossary's terms and its memory's near match, if training has taught it to read them."""

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING

import numpy as np

from nmt.search.ranking import Finished
from nmt.text import normalize
from nmt.tokenizer.hints import match_hint, term_hints, with_hints
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.check import copies_of
from nmt.translation.protect import Prompt, piece_places
from nmt.translation.results import Match
from nmt.translation.reuse import UPDATED
from nmt.translation.spans import SpanKind
from nmt.translation.traits import Traits

if TYPE_CHECKING:
    from nmt.text.memory import Memory


def hinted(prompt: Prompt, traits: Traits, memory: "Memory | None") -> Prompt:
    if traits.reads_terms:
        prompt = _with_terms(prompt, traits)
    # Tags are placed by attention to the source, which a match draws away.
    if traits.reads_matches and memory and not prompt.segment.tags:
        prompt = _with_match(prompt, traits, memory)
    return prompt


def _with_terms(prompt: Prompt, traits: Traits) -> Prompt:
    terms = [span for span in prompt.shown if span.kind == SpanKind.TERM]
    if not terms:
        return prompt
    starts, ends = piece_places(prompt, traits)
    hints = []
    for term in terms:
        first, last = bisect_right(ends, term.start), bisect_left(starts, term.end) - 1
        hints += term_hints(traits.tokenizer.source, min(first, last), last, term.text)
    return prompt._replace(hints=sorted(hints, key=lambda hint: hint.at))


def _with_match(prompt: Prompt, traits: Traits, memory: "Memory") -> Prompt:
    found = memory.nearest(normalize(prompt.segment.text), traits.direction)
    if not found:
        return prompt
    translation, similarity = normalize(found[0]), found[1]
    ids_of = {}
    for span, symbol, character in zip(prompt.hidden, prompt.symbols, SYMBOLS, strict=False):
        for start, copy in copies_of([span.text], translation)[:1]:
            translation = translation[:start] + character + translation[start + len(copy) :]
            ids_of[character] = symbol.source
    vocabulary = traits.tokenizer.source
    ids, _ = vocabulary.encode_with_symbols(translation, ids_of)
    if len(ids) > 2 * traits.length_ratio * len(prompt.ids) + 10:  # too long to be of this sentence
        return prompt
    hints = [*prompt.hints, match_hint(vocabulary, prompt.ids, ids)]
    return prompt._replace(hints=hints, match=Match(min(round(100 * similarity), UPDATED - 1)))


def without_hints(prompt: Prompt, found: Finished) -> Finished:
    """With attention over the source's own pieces."""
    if not prompt.hints or found.attention is None:
        return found
    owners = np.array(with_hints(prompt.ids, prompt.hints)[1])
    weights = found.attention @ (owners[:, None] == np.arange(len(prompt.ids)))
    weights /= weights.sum(axis=1, keepdims=True) + 1e-9
    if found.positions is None:
        return found._replace(attention=weights)
    positions = np.interp(found.positions, np.arange(len(owners)), np.maximum.accumulate(owners))
    return found._replace(attention=weights, positions=positions)
