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
from nmt.translation.check import first_repeat, is_whole
from nmt.translation.guides import with_near_matches
from nmt.translation.hints import hinted, without_hints
from nmt.translation.join import join
from nmt.translation.options import SearchOptions
from nmt.translation.passages import Passage, flatten
from nmt.translation.plain import plain_prompt
from nmt.translation.protect import Prompt, protect, verbatim_prompt
from nmt.translation.restore import Draft, restore, spell
from nmt.translation.results import Fault, Rendering
from nmt.translation.reuse import as_draft, as_rendering, reuse, reuse_sentence
from nmt.translation.segment import Segment, halves, segments_of, verbatim_segments
from nmt.translation.spans import Span, SpanKind, find_spans, masked
from nmt.translation.traits import Traits

MAX_ATTENTION_PIECES = 2000
_BATCHES_IN_A_PORTION, _SMALLEST_PORTION = 2, 2048


class Plan(NamedTuple):
    """A unit, ready for search."""

    unit: Unit
    passage: Passage
    spans: list[Span]
    prompts: list[Prompt]
    faults: frozenset[Fault]


class _Retry(NamedTuple):
    """A prompt whose translation failed a check, to be searched again with everything protected."""

    drafts: list[Draft]  # its unit holds this list, which the next search fills anew
    prompt: Prompt
    limit: int  # the most pieces, for a phrase that looped; else 0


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

    def planned(portion: list[int]) -> Ahead[tuple[int, Plan]]:
        return Ahead((number, plan(units[number], traits, options, searcher)) for number in portion)

    # While a GPU searches one portion, the host finishes the one before and plans the one after.
    first, *later = _portions(waiting, units, searcher, options)
    planning = planned(first)
    finishing: Ahead[tuple[int, list[Rendering]]] = Ahead([])
    for following in [*later, []]:
        plans, planning = dict(planning.all()), planned(following)
        found = _search(plans.values(), searcher, traits, options, [finishing, planning], advance)
        renderings.update(finishing.all())
        finishing = Ahead(_finished(plans, found, searcher, traits, options))
    renderings.update(finishing.all())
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


def plan(unit: Unit, traits: Traits, options: SearchOptions, searcher: Searcher | None = None) -> Plan:
    faults: set[Fault] = set()
    spans: list[Span] = []
    if options.verbatim:
        passage = Passage(normalize(unit.written()))
        prompts = _verbatim_prompts(passage.text, traits, faults)
    elif not (options.glossary or options.memory) and (prompt := plain_prompt(unit, traits)):
        passage, prompts = Passage(prompt.segment.text), [prompt]
    else:
        passage = flatten(unit)
        spans = find_spans(passage, traits, options.terms)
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
                queries.append(_query(prompt, traits, options))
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
    searcher: Searcher,
    traits: Traits,
    options: SearchOptions,
) -> Iterator[tuple[int, list[Rendering]]]:
    """Each unit's number and its translations. Those that need a second search come last."""
    attention = options.attention and searcher.attends
    retries: list[_Retry] = []
    postponed = {}
    for number, each in plans.items():
        earlier_retries = len(retries)
        drafts = []
        for prompt in each.prompts:
            if prompt.reused:
                drafts.append([as_draft(prompt)] * options.n_best)
            else:
                spelled = _spelled(prompt, next(found), searcher, traits, options)
                drafts.append(_checked(spelled, traits, options, retries))
        if len(retries) > earlier_retries:
            postponed[number] = drafts
        else:
            yield number, _joined(each, drafts, traits, attention)
    while retries:
        retries = _searched_again(retries, searcher, traits, options)
    for number, drafts in postponed.items():
        yield number, _joined(plans[number], drafts, traits, attention)


def _spelled(
    prompt: Prompt, found: list[Finished], searcher: Searcher, traits: Traits, options: SearchOptions
) -> list[Draft]:
    limit = searcher.length_limit(len(prompt.read), options)
    return [spell(prompt, without_hints(prompt, each), limit, traits, options.dictionary) for each in found]


def _checked(
    drafts: list[Draft], traits: Traits, options: SearchOptions, retries: list[_Retry]
) -> list[Draft]:
    """Those that pass the checks, restored. If the best fails, the prompt joins the `retries`."""
    if options.verbatim:
        return [draft._replace(faults=frozenset()) for draft in drafts]
    if options.sample:
        return [restore(draft, traits) for draft in drafts]
    best, *others = drafts
    prompt = best.prompt
    repeat = first_repeat(prompt, best.pieces, traits)
    if repeat or not is_whole(prompt, best.pieces, traits):
        protected = hinted(protect(prompt.segment, traits, everything=True), traits)
        retries.append(_Retry(drafts, protected, repeat))
        return drafts
    restored = [restore(best, traits)]
    for draft in others:
        if is_whole(prompt, draft.pieces, traits):
            restored.append(restore(draft, traits))
    return restored


def _searched_again(
    retries: list[_Retry], searcher: Searcher, traits: Traits, options: SearchOptions
) -> list[_Retry]:
    """Replace their drafts. Gives those that need one more search."""
    again = []
    queries = [_query(prompt, traits, options, limit) for _, prompt, limit in retries]
    for number, found in searcher.search(queries, options, traits.code_pieces):
        drafts, prompt, limit = retries[number]
        earlier = drafts[0]
        drafts[:] = _spelled(prompt, found, searcher, traits, options)
        repeat = first_repeat(prompt, drafts[0].pieces, traits)
        if 0 < repeat < limit:  # a phrase that still loops gets less room
            again.append(_Retry(drafts, prompt, repeat))
            continue
        if limit and not any(map(str.isalnum, "".join(drafts[0].pieces))):
            drafts[:] = [earlier._replace(faults=frozenset({Fault.REPEATS}))]
        drafts[:] = [restore(draft, traits) for draft in drafts]
    return again


def _query(prompt: Prompt, traits: Traits, options: SearchOptions, limit: int = 0) -> Query:
    attention = options.attention or traits.tokenizer.kind == "word"  # which replaces an unknown word by it
    if prompt.symbols or prompt.hidden_marks or prompt.segment.tags:
        attention = True
    symbols, ordered = [], []
    for symbol, span in zip(prompt.symbols, prompt.hidden, strict=True):
        if symbol.target >= 0:
            symbols.append(symbol.target)
            if span.ordered:
                ordered.append(symbol.target)
    return Query(prompt.read, symbols, ordered, attention, limit, prompt.guide)


def _joined(plan: Plan, drafts: list[list[Draft]], traits: Traits, attention: bool) -> list[Rendering]:
    renderings = []
    for kth in list(zip(*drafts, strict=False)) or [()]:
        rendering = join(plan.passage, plan.spans, kth, traits, attention)
        if plan.faults:
            rendering = rendering._replace(faults=rendering.faults | plan.faults)
        if not kth and Fault.FOREIGN in plan.faults:
            rendering = rendering._replace(confidence=0.0)
        if not kth and plan.passage.text.strip():
            rendering = rendering._replace(unit=replace(plan.unit, original=""))
        renderings.append(rendering)
    return renderings
