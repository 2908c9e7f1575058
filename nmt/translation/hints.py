"""Showing a model its glossary's terms, if training has taught it to read them."""

from bisect import bisect_left, bisect_right

import numpy as np

from nmt.search.ranking import Finished
from nmt.tokenizer.hints import term_hints, with_hints
from nmt.translation.guides import guided
from nmt.translation.protect import Prompt, piece_places
from nmt.translation.spans import SpanKind
from nmt.translation.traits import Traits


def hinted(prompt: Prompt, traits: Traits) -> Prompt:
    """With its terms, and with the guide of any near match."""
    if traits.reads_terms:
        prompt = _with_terms(prompt, traits)
    return guided(prompt, traits) if prompt.segment.template else prompt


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
