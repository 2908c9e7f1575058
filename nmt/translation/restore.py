"""From the ids that the model wrote to a segment's translation, with its spans, its case and its closing mark."""

import codecs
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import regex

from nmt.search.ranking import Finished
from nmt.text import normalize
from nmt.text.casing import Case, in_usual_case, with_capital
from nmt.text.languages import is_chinese_or_japanese, upper
from nmt.text.punctuation import Ending, closing_mark, folded, mark_of
from nmt.text.words import group_words
from nmt.tokenizer import UNK
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.check import faults_of, places_of
from nmt.translation.protect import NEEDS_SPACE, Prompt, surfaces
from nmt.translation.results import Fault
from nmt.translation.spans import Span, SpanKind
from nmt.translation.traits import Traits

SYMBOL = regex.compile(f"([{SYMBOLS}])")


class Draft(NamedTuple):
    """One translation of a segment."""

    prompt: Prompt
    pieces: list[str]  # a span stands in them as one of SYMBOLS
    score: float
    weights: np.ndarray | None  # [target piece, source piece]
    positions: np.ndarray | None  # [target piece]
    spans: Mapping[str, Span]  # by their symbols
    faults: frozenset[Fault] = frozenset()
    log_prob: float = 0.0

    def spelled(self, text: str) -> str:
        return SYMBOL.sub(lambda symbol: self.spans[symbol[0]].text, text) if self.spans else text


def spell(
    prompt: Prompt, found: Finished, limit: int, traits: Traits, dictionary: Mapping[str, str] | None
) -> Draft:
    """What the model wrote, as text."""
    pieces = list(map(traits.piece_texts.__getitem__, found.pieces))
    if prompt.symbols or not all(pieces):
        pieces = _with_symbols_and_bytes(prompt, found.pieces, traits)
    if UNK in found.pieces:
        _replace_unknown(pieces, found, surfaces(prompt, traits), dictionary or {})
    spans = dict(zip(SYMBOLS, prompt.hidden, strict=False)) if prompt.hidden else {}
    faults = faults_of(prompt, found.pieces, limit)
    return Draft(prompt, pieces, found.score, found.attention, found.positions, spans, faults, found.log_prob)


def _with_symbols_and_bytes(prompt: Prompt, ids: list[int], traits: Traits) -> list[str]:
    """A character that is spelled in bytes stands in the last of them."""
    spelling, decoder = traits.tokenizer.target.spelling, codecs.getincrementaldecoder("utf-8")()
    characters = {
        symbol.target: character for symbol, character in zip(prompt.symbols, SYMBOLS, strict=False)
    }
    return [
        characters.get(piece) or traits.piece_texts[piece] or decoder.decode(spelling(piece)) for piece in ids
    ]


def restore(draft: Draft, traits: Traits) -> Draft:
    if draft.spans:
        draft = _with_every_symbol(draft, traits)
        draft = _with_spaces_around_symbols(draft, traits)
    draft = _with_shown_spans(draft)
    draft = _with_ending(draft, traits)
    return _with_case(draft, traits)


def attention_of(draft: Draft) -> np.ndarray:
    """For a model without attention, each target piece goes with the source piece as far through its sentence."""
    if draft.weights is not None:
        return draft.weights
    return _diagonal(len(draft.pieces), len(draft.prompt.ids))


def _diagonal(rows: int, columns: int) -> np.ndarray:
    distances = np.abs((np.arange(columns) + 0.5) / columns - (np.arange(rows)[:, None] + 0.5) / rows)
    return (distances == distances.min(axis=1, keepdims=True)) * 0.5


def _replace_unknown(
    pieces: list[str], found: Finished, source: list[str], dictionary: Mapping[str, str]
) -> None:
    """A word-level model's unknown word is the source word that it attended to (Luong et al., section 4.1)."""
    weights = _diagonal(len(pieces), len(source)) if found.attention is None else found.attention
    is_word = np.array([any(map(str.isalnum, piece)) for piece in source])
    for step in np.flatnonzero(np.equal(found.pieces, UNK)):
        attended = (weights[step] + 2 * is_word).argmax()  # punctuation only if there is nothing else
        word = source[attended]
        follows_mark = step > 0 and not pieces[step - 1][-1:].isalnum() and not word.startswith(" ")
        gap = "" if follows_mark else " "  # as after an opening bracket on both sides
        word = word.strip()
        translation = normalize(dictionary.get(word) or dictionary.get(word.lower()) or "")
        pieces[step] = "" if SYMBOL.match(word) else gap + (translation or word)


def _replaced(pieces: Sequence[str], start: int, end: int, new: str) -> list[str]:
    """The same pieces, with `new` for these characters of their text. It goes into the first that had any."""
    offsets = list(accumulate(map(len, pieces), initial=0))
    home = next((row for row, stop in enumerate(offsets[1:]) if stop > start), len(pieces) - 1)
    return [
        piece[: max(0, start - at)] + (new if row == home else "") + piece[max(0, end - at) :]
        for row, (piece, at) in enumerate(zip(pieces, offsets, strict=False))
    ]


def _with_every_symbol(draft: Draft, traits: Traits) -> Draft:
    """Where search could not place one, it goes before the word that attended to it most."""
    prompt = draft.prompt
    ordered = [character for character, span in draft.spans.items() if span.ordered]
    for character, symbol in zip(draft.spans, prompt.symbols, strict=False):
        if character in draft.pieces:
            continue
        weights = attention_of(draft)[:, surfaces(prompt, traits).index(character)]
        best = int(weights.argmax())
        owners = group_words([draft.spelled(piece) for piece in draft.pieces])[1]
        word = [row for row, owner in enumerate(owners) if owner == owners[best]]
        start = end = word[0]
        # A stand-in is our word and not the user's, and so is a word that looked at little else.
        is_answer = weights[best] > 0.5 and "".join(draft.pieces[row] for row in word).strip().isalpha()
        if symbol.target < 0 and is_answer:
            end = word[-1] + 1
        offsets = list(accumulate(map(len, draft.pieces), initial=0))
        for first, last, _ in places_of(prompt, "".join(draft.pieces)):
            if first < offsets[end] and offsets[start] < last:  # never inside what the model has copied
                start = end = bisect_right(offsets, first) - 1
        if character in ordered:
            rows = {other: draft.pieces.index(other) for other in ordered if other in draft.pieces}
            least = max((row + 1 for other, row in rows.items() if other < character), default=0)
            most = min((row for other, row in rows.items() if other > character), default=len(owners))
            if not least <= start <= most:
                start = end = min(max(start, least), most)
        taken = [*range(start), best, *range(end, len(owners))]
        draft = draft._replace(
            pieces=[*draft.pieces[:start], character, *draft.pieces[end:]],
            weights=None if draft.weights is None else draft.weights[taken],
            positions=None if draft.positions is None else draft.positions[taken],
            faults=draft.faults | {Fault.PUT_BACK},
        )
    return draft


def _with_spaces_around_symbols(draft: Draft, traits: Traits) -> Draft:
    """A symbol's piece has no space of its own, and what follows must not run on into a number or an address."""
    segment, pieces = draft.prompt.segment, list(draft.pieces)
    is_spaced = not is_chinese_or_japanese(traits.direction.target)
    for row in [row for row, piece in enumerate(pieces) if piece in draft.spans]:
        span = draft.spans[pieces[row]]
        text = draft.spelled("".join(pieces[:row]))
        before = text[-1:]
        after = next((later for later in range(row + 1, len(pieces)) if pieces[later]), None)
        first = "" if after is None else pieces[after][0]
        source_before = segment.text[: span.start - segment.start][-1:]
        source_after = segment.text[span.end - segment.start :][:1]
        if is_spaced:
            is_joined_in_source = before == source_before and not before.isalnum() and before not in ",.;:!?"
            is_opening_quote = folded(before) in ('"', "'") and not text[-2:-1].strip()
            needs_gap = not (before in "([{„‚¿¡/" or is_joined_in_source or is_opening_quote)
        else:  # some corpora set Latin letters and code apart, on both sides
            needs_gap = bool(NEEDS_SPACE.match(before)) or (before.isalpha() and first == " ")
        follows_symbol = row > 0 and SYMBOL.search(pieces[row - 1])
        if (needs_gap or follows_symbol) and before != " ":
            pieces[row] = " " + pieces[row]
        if after is not None:
            is_new_joint = span.kind == SpanKind.CODE and first in "-/_" and first != source_after
            if is_new_joint or NEEDS_SPACE.match(first):
                pieces[after] = " " + pieces[after]
    return draft._replace(pieces=pieces)


def _with_shown_spans(draft: Draft) -> Draft:
    """What the model copied itself becomes a symbol too, so that it gets its codes and notation, and no capitals."""
    if not draft.prompt.shown:
        return draft
    pieces, spans = draft.pieces, dict(draft.spans)
    for start, end, span in reversed(places_of(draft.prompt, "".join(pieces))):
        character = SYMBOLS[len(spans)]
        spans[character] = span
        pieces = _replaced(pieces, start, end, character)
    return draft._replace(pieces=pieces, spans=spans)


def _with_ending(draft: Draft, traits: Traits) -> Draft:
    """The translation ends as its source does, unless the corpus has taught otherwise."""
    segment, target = draft.prompt.segment, traits.target
    text = "".join(draft.pieces)
    if segment.ending is Ending.STOP and text[-1:] == target.stop and text[-2:-1].isalpha():  # as is usual
        return draft
    is_as_matched = segment.template and mark_of(segment.text) == mark_of(segment.match.source)
    if is_as_matched and mark_of(text) == mark_of(segment.match.target):
        return draft
    start, end = closing_mark(text)
    wanted, found = segment.ending, target.ending_of(text[start:end])
    may_be_emphatic = wanted in (Ending.QUESTION, Ending.EXCLAMATION)
    own_mark = folded(mark_of(segment.text)).strip() if may_be_emphatic else ""
    is_emphatic = len(own_mark) > 1
    if not text[:start].strip() or (_may_answer(wanted, found, traits) and not is_emphatic):
        return draft
    if Fault.CUT_OFF in draft.faults and wanted == Ending.STOP:  # a stop would pass it off as whole
        return draft
    if is_emphatic:  # as in ?!
        mark = "".join(map(target.typed, own_mark))
    elif wanted == Ending.NONE and traits.source.stop:
        mark = ""
    else:
        mark = target.mark_for(wanted)
    pieces = _replaced(draft.pieces, start, end, mark)
    opener = {"?": "¿", "!": "¡"}.get(mark[-1:], "")
    if opener and target.has_sign(opener) and opener not in text:
        first = len(text) - len(text.lstrip())
        pieces = _replaced(pieces, first, first, opener)
    was_shown = traits.source.ending_of(mark_of(draft.prompt.text)) == wanted
    is_fault = was_shown and wanted not in (Ending.NONE, found)
    return draft._replace(pieces=pieces, faults=draft.faults | ({Fault.CLOSING_MARK} if is_fault else set()))


def _may_answer(wanted: Ending, found: Ending, traits: Traits) -> bool:
    if found == wanted:
        return True
    if wanted == Ending.NONE and traits.source.stop:  # the user left it out, in a language that has one
        return False
    if found == traits.target.ending_of(traits.target.mark_for(wanted)):  # Thai ends a sentence with no mark
        return True
    # Some languages ask a question with a full stop.
    taught = map(traits.target.ending_of, traits.target.answers.get(wanted, []))
    return wanted in (Ending.STOP, Ending.NONE) and found != Ending.NONE and found in taught


def _with_case(draft: Draft, traits: Traits) -> Draft:
    target, capital = traits.target, draft.prompt.capital
    if draft.prompt.segment.case == Case.UPPER:
        return draft._replace(pieces=[upper(piece, target.language) for piece in draft.pieces])
    if capital is None:
        return draft
    text = "".join(draft.pieces)
    changed = with_capital(text, target) if capital else in_usual_case(text, target)
    if changed == text:
        return draft
    at = next(at for at, letter in enumerate(text) if letter != changed[at])
    letters = changed[at : at + 1 + len(changed) - len(text)]
    return draft._replace(pieces=_replaced(draft.pieces, at, at + 1, letters))
