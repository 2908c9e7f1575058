"""A unit's way to the model and back: flatten, segment, protect, search, check, restore, join."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from nmt.batching import Ahead
from nmt.decoding.searcher import Query, Searcher
from nmt.errors import NmtError
from nmt.formats.documents.units import Unit
from nmt.search.ranking import Finished
from nmt.text import normalize
from nmt.text.sentences import place_to_cut, sentence_ends
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.alternatives import Alternatives, alternatives_in
from nmt.translation.check import first_repeat, is_whole
from nmt.translation.guides import with_near_matches
from nmt.translation.hints import hinted, without_hints
from nmt.translation.join import join
from nmt.translation.omissions import Omission, omission_of, with_unknown_words
from nmt.translation.options import SearchOptions
from nmt.translation.passages import Passage, flatten
from nmt.translation.plain import plain_prompt
from nmt.translation.protect import Prompt, protect, verbatim_prompt
from nmt.translation.restore import Draft, restore, spell
from nmt.translation.results import Fault, Rendering
from nmt.translation.reuse import as_draft, as_rendering, reuse, reuse_sentence
from nmt.translation.segment import Segment, halves, parts_of, segments_of, verbatim_segments
from nmt.translation.spans import Span, SpanKind, kept_words, masked, with_spans
from nmt.translation.traits import Traits

MAX_ATTENTION_PIECES = 2000
_BATCHES_IN_A_PORTION, _SMALLEST_PORTION = 2, 2048
_MOST_CUTS = 2


class Plan(NamedTuple):
    """A unit, ready for search."""

    unit: Unit
    passage: Passage
    spans: list[Span]
    prompts: list[Prompt]
    faults: frozenset[Fault]


class _Progress(NamedTuple):
    """What has been found for a unit so far."""

    number: int
    plan: Plan
    drafts: list[list[Draft]]  # for each segment, the best first
    faults: set[Fault]


class _Retry(NamedTuple):
    """A segment, or a part of one, to be searched again with everything protected."""

    unit: _Progress
    drafts: list[Draft]  # its unit holds this list, which the next search fills anew
    prompt: Prompt
    limit: int = 0  # the most pieces, for a phrase that looped
    cuts: int = 0  # how often it has been cut for leaving words out


def translate_units(
    units: Sequence[Unit],
    searcher: Searcher,
    traits: Traits,
    options: SearchOptions,
    advance: Callable[[float], object],
) -> list[list[Rendering]]:
    """Each unit's best translations. The k-th joins the k-th of each of its segments."""
    memory = options.matches
    renderings: dict[int, list[Rendering]] = {}
    for number, unit in enumerate(units):
        if memory and (reused := reuse(unit, memory, traits)):
            renderings[number] = [as_rendering(reused, unit, options.attention and searcher.attends)]
    advance(len(renderings))
    waiting = [number for number in range(len(units)) if number not in renderings]

    words = [] if options.verbatim else alternatives_in([units[number] for number in waiting], traits.source)
    alternatives = {}
    if words:
        alone = translate_units([Unit((word,)) for word in words], searcher, traits, options, lambda _: None)
        alternatives = {word: best for word, (best, *_) in zip(words, alone, strict=True)}

    def planned(portion: list[int]) -> Ahead[tuple[int, Plan]]:
        return Ahead(
            (number, plan(units[number], traits, options, alternatives, searcher)) for number in portion
        )

    # While a GPU searches one portion, the host finishes the one before and plans the one after.
    first, *later = _portions(waiting, units, searcher, options)
    planning = planned(first)
    finishing: Ahead[tuple[int, list[Rendering]]] = Ahead([])
    retries: list[_Retry] = []
    for following in [*later, []]:
        plans, planning = dict(planning.all()), planned(following)
        found = _search(plans.values(), searcher, traits, options, [finishing, planning], advance)
        renderings.update(finishing.all())
        finishing = Ahead(_finished(plans, found, retries, searcher, traits, options))
    renderings.update(finishing.all())

    # Few need a second search, so those of all the portions share its batches.
    postponed = {retry.unit.number: retry.unit for retry in retries}
    while retries:
        retries = _searched_again(retries, searcher, traits, options)
    for number, progress in postponed.items():
        renderings[number] = _joined(progress, traits, options, searcher.attends)
    return [renderings[number] for number in range(len(units))]


def _portions(
    numbers: list[int], units: Sequence[Unit], searcher: Searcher, options: SearchOptions
) -> list[list[int]]:
    """Each has units of like lengths, and enough of them to keep every worker busy."""
    size = max(_BATCHES_IN_A_PORTION * searcher.workers * searcher.batch_size(options), _SMALLEST_PORTION)
    if len(numbers) <= size:
        return [numbers]
    numbers = sorted(numbers, key=lambda number: units[number].length)
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def plan(
    unit: Unit,
    traits: Traits,
    options: SearchOptions,
    alternatives: Alternatives | None = None,
    searcher: Searcher | None = None,
) -> Plan:
    faults: set[Fault] = set()
    spans: list[Span] = []
    alternatives = alternatives or {}
    if options.verbatim:
        passage = Passage(normalize(unit.written()))
        prompts = _verbatim_prompts(passage.text, traits, faults)
    elif not (options.glossary or options.memory) and (prompt := plain_prompt(unit, traits)):
        passage, prompts = Passage(prompt.segment.text), [prompt]
    else:
        passage, spans = with_spans(flatten(unit), traits, options.terms, alternatives)
        faults.update(
            fault for code in passage.codes if code.source for fault in alternatives[code.source[1:]].faults
        )
        prompts = []
        segments = segments_of(passage, spans, traits)
        if options.matches and searcher:
            segments = with_near_matches(segments, passage, spans, options.matches, searcher, traits)
        for segment in segments:
            prompts += _prompts_with_memory(segment, passage, unit, traits, options, faults)
    if options.attention and (pieces := sum(len(each.ids) for each in prompts)) > MAX_ATTENTION_PIECES:
        cause = f"this has {pieces:,} pieces, and attention is given for at most {MAX_ATTENTION_PIECES:,}."
        raise NmtError(cause, "Split it up.", line=unit.line)
    return Plan(unit, passage, spans, prompts, frozenset(faults))


def _verbatim_prompts(text: str, traits: Traits, faults: set[Fault]) -> list[Prompt]:
    """The line whole; if it is too long its sentences, and then their halves."""
    cuts: list[int] = []
    while True:
        prompts = [verbatim_prompt(segment, traits) for segment in verbatim_segments(text, cuts)]
        long = [
            each.segment
            for each in prompts
            if len(each.ids) > traits.longest_source and each.segment.text[1:]
        ]
        if not long:
            return prompts
        faults.add(Fault.SPLIT)
        ends = [] if cuts else sentence_ends(text, traits.direction.source)
        cuts = sorted(cuts + (ends or [segment.start + place_to_cut(segment.text) for segment in long]))


def _prompts_with_memory(
    segment: Segment, passage: Passage, unit: Unit, traits: Traits, options: SearchOptions, faults: set[Fault]
) -> list[Prompt]:
    memory = options.matches
    if memory and (prompt := reuse_sentence(segment, passage, unit.usage, memory, traits)):
        return [prompt]
    # Samples are not searched twice, since each would need its own second try.
    prompts = _prompts(segment, passage, traits, everything=options.sample, faults=faults)
    return [hinted(each, traits) for each in prompts]


def _prompts(
    segment: Segment, passage: Passage, traits: Traits, everything: bool, faults: set[Fault]
) -> list[Prompt]:
    """One; several if the model cannot take the segment at once; none if it can read no word of it."""
    carried = [span for span in segment.spans if span.kind != SpanKind.TERM]
    if carried and not any(map(str.isalpha, masked(segment.text, carried, segment.start))):
        if any(span.kind == SpanKind.FOREIGN for span in carried):
            faults.add(Fault.FOREIGN)
        if not any(span.kind == SpanKind.TERM for span in segment.spans):
            return []
    if len(segment.spans) <= len(SYMBOLS):
        prompt = protect(segment, traits, everything)
        if len(prompt.ids) <= traits.longest_source:
            return [prompt]
        faults.add(Fault.SPLIT)
    parts = halves(segment, passage, traits)
    if parts is None:
        return [protect(segment, traits, everything)]
    return [prompt for part in parts for prompt in _prompts(part, passage, traits, everything, faults)]


def _search(
    plans: Collection[Plan],
    searcher: Searcher,
    traits: Traits,
    options: SearchOptions,
    chores: Sequence[Ahead[Any]],
    advance: Callable[[float], object],
) -> Iterator[list[Finished]]:
    """The hypotheses of each prompt that the memory has not answered, in order."""
    queries, shares = [], []
    for each in plans:
        for prompt in each.prompts:
            if not prompt.reused:
                queries.append(_query(prompt, options))
                shares.append(1 / len(each.prompts))
    forbidden = traits.code_pieces if options.sample and not options.verbatim else None
    found: list[list[Finished]] = [[]] * len(queries)
    for number, best in searcher.search(
        queries, options, forbidden, lambda: any(map(Ahead.make_one, chores))
    ):
        found[number] = best
        advance(shares[number])
    advance(len(plans) - math.fsum(shares))
    return iter(found)


def _finished(
    plans: dict[int, Plan],
    found: Iterator[list[Finished]],
    retries: list[_Retry],
    searcher: Searcher,
    traits: Traits,
    options: SearchOptions,
) -> Iterator[tuple[int, list[Rendering]]]:
    """Each unit's number and its translations. One that needs a second search joins the `retries` instead."""
    for number, each in plans.items():
        earlier_retries = len(retries)
        unit = _Progress(number, each, [], set(each.faults))
        for prompt in each.prompts:
            if prompt.reused:
                unit.drafts.append([as_draft(prompt)] * options.n_best)
            else:
                unit.drafts.append(_spelled(prompt, next(found), searcher, traits, options))
                retries += _checked(unit, unit.drafts[-1], traits, options)
        if len(retries) == earlier_retries:
            yield number, _joined(unit, traits, options, searcher.attends)


def _spelled(
    prompt: Prompt, found: list[Finished], searcher: Searcher, traits: Traits, options: SearchOptions
) -> list[Draft]:
    limit = searcher.length_limit(len(prompt.read), options)
    return [spell(prompt, without_hints(prompt, each), limit, traits, options.dictionary) for each in found]


def _checked(unit: _Progress, drafts: list[Draft], traits: Traits, options: SearchOptions) -> list[_Retry]:
    """Restore the drafts that pass the checks, and drop the others. If the best fails, it is to be searched again."""
    if options.verbatim:
        drafts[:] = [draft._replace(faults=frozenset()) for draft in drafts]
        return []
    if options.sample:
        drafts[:] = [restore(_noting(omission_of(draft, traits), draft), traits) for draft in drafts]
        return []
    best, *others = drafts
    prompt = best.prompt
    repeat = first_repeat(prompt, best.pieces, traits)
    if repeat or not is_whole(prompt, best.pieces, traits):
        protected = hinted(protect(prompt.segment, traits, everything=True), traits)
        return [_Retry(unit, drafts, protected, repeat)]
    if others:
        drafts[1:] = [draft for draft in others if is_whole(prompt, draft.pieces, traits)]
    return _with_every_word(unit, drafts, 0, traits, options)


def _searched_again(
    retries: list[_Retry], searcher: Searcher, traits: Traits, options: SearchOptions
) -> list[_Retry]:
    """Replace their drafts. Gives those that need one more search."""
    again = []
    queries = [_query(retry.prompt, options, retry.limit) for retry in retries]
    for number, found in searcher.search(queries, options, traits.code_pieces):
        unit, drafts, prompt, limit, cuts = retry = retries[number]
        drafts[:] = _spelled(prompt, found, searcher, traits, options)
        repeat = first_repeat(prompt, drafts[0].pieces, traits)
        if 0 < repeat < (limit or math.inf):  # a phrase that still loops gets less room
            again.append(retry._replace(limit=repeat))
        else:
            again += _with_every_word(unit, drafts, cuts, traits, options)
    return again


def _with_every_word(
    unit: _Progress, drafts: list[Draft], cuts: int, traits: Traits, options: SearchOptions
) -> list[_Retry]:
    """Restore the drafts, unless the best leaves words out. Then its parts are to be searched, or it is carried."""
    omission = omission_of(drafts[0], traits)
    if not omission:
        drafts[:] = [restore(draft, traits) for draft in drafts]
        return []
    parts = _parts_to_search(unit, drafts[0], omission, traits) if cuts < _MOST_CUTS else None
    if not parts and not omission.is_total:
        drafts[:] = [restore(_noting(omission, draft), traits) for draft in drafts]
        return []
    if not parts:
        unit.faults.add(Fault.UNTRANSLATED)
    prompts = []
    for part in parts or []:
        prompts += _prompts(part, unit.plan.passage, traits, everything=True, faults=unit.faults)
    retries = [_Retry(unit, [], hinted(prompt, traits), cuts=cuts + 1) for prompt in prompts]
    at = next(at for at, each in enumerate(unit.drafts) if each is drafts)
    unit.drafts[at : at + 1] = [retry.drafts for retry in retries]
    return retries


def _parts_to_search(
    unit: _Progress, draft: Draft, omission: Omission, traits: Traits
) -> list[Segment] | None:
    """The words that the corpus lacks are the likeliest to be lost, and are carried before any cut is tried."""
    # Without the corpus's words, what was rightly left out cannot be told from what was lost.
    if Fault.CUT_OFF in draft.faults or not (traits.source.complete or omission.is_total):
        return None
    if whole := with_unknown_words(draft.prompt.segment, traits):
        unit.faults.add(Fault.UNTRANSLATED)
        return [whole]
    return parts_of(draft.prompt.segment, omission.cuts, unit.plan.passage, traits)


def _noting(omission: Omission | None, draft: Draft) -> Draft:
    return draft._replace(faults=draft.faults | {Fault.TOO_SHORT}) if omission else draft


def _query(prompt: Prompt, options: SearchOptions, limit: int = 0) -> Query:
    symbols, ordered = [], []
    for symbol, span in zip(prompt.symbols, prompt.hidden, strict=True):
        if symbol.target >= 0:
            symbols.append(symbol.target)
            if span.ordered:
                ordered.append(symbol.target)
    return Query(prompt.read, symbols, ordered, True, limit, prompt.guide)


def _joined(unit: _Progress, traits: Traits, options: SearchOptions, attends: bool) -> list[Rendering]:
    plan = unit.plan
    renderings: list[Rendering] = []
    for kth in list(zip(*unit.drafts, strict=False)) or [()]:
        rendering = join(plan.passage, plan.spans, kth, traits, options.attention and attends)
        is_repeat = any(earlier.unit.parts == rendering.unit.parts for earlier in renderings)
        if is_repeat and not (options.sample or options.verbatim):  # other pieces may spell the same text
            continue
        if unit.faults or plan.spans:
            rendering = rendering._replace(
                faults=rendering.faults | unit.faults, kept=kept_words(plan.spans, traits)
            )
        if not kth and unit.faults:
            rendering = rendering._replace(confidence=0.0)
        if not kth and plan.passage.text.strip():
            rendering = rendering._replace(unit=replace(plan.unit, original=""))
        renderings.append(rendering)
    return renderings
