"""A unit's way to the model and back: flatten, segment, protect, search, check, restore, join."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nmt.decoding.searcher import Query, Searcher
from nmt.errors import NmtError
from nmt.formats.documents.units import Unit
from nmt.search.ranking import Finished
from nmt.text import normalize
from nmt.text.sentences import place_to_cut, sentence_ends
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.check import first_repeat, is_whole
from nmt.translation.hints import hinted, without_hints
from nmt.translation.join import join
from nmt.translation.options import SearchOptions
from nmt.translation.passages import Passage, flatten
from nmt.translation.protect import Prompt, protect, verbatim_prompt
from nmt.translation.restore import Draft, restore, spell
from nmt.translation.results import Fault, Rendering
from nmt.translation.reuse import as_draft, as_rendering, reuse, reuse_sentence
from nmt.translation.segment import Segment, halves, segments_of, verbatim_segments
from nmt.translation.spans import Span, SpanKind, find_spans, masked
from nmt.translation.traits import Traits

MAX_ATTENTION_PIECES = 2000


class Plan(NamedTuple):
    """A unit, ready for search."""

    unit: Unit
    passage: Passage
    spans: list[Span]
    prompts: list[Prompt]
    faults: frozenset[Fault]


def translate_units(
    units: Sequence[Unit],
    searcher: Searcher,
    traits: Traits,
    options: SearchOptions,
    advance: Callable[[float], object],
) -> list[list[Rendering]]:
    """Each unit's best translations. The k-th joins the k-th of each of its segments."""
    memory = options.matches
    attention = options.attention and searcher.attends
    reused = [reuse(unit, memory, traits) if memory else None for unit in units]
    plans = [plan(unit, traits, options) for unit, found in zip(units, reused, strict=True) if not found]
    advance(len(units) - sum(bool(each.prompts) for each in plans))
    prompts = [prompt for each in plans for prompt in each.prompts]
    shares = [1 / len(each.prompts) for each in plans for _ in each.prompts]
    drafts: list[list[Draft]] = [[] for _ in prompts]
    for number, found in _drafts(prompts, searcher, traits, options):
        drafts[number] = found
        advance(shares[number])
    rest = iter(drafts)
    translated = (_joined(each, [next(rest) for _ in each.prompts], traits, attention) for each in plans)
    return [
        [as_rendering(found, unit, attention)] if found else next(translated)
        for unit, found in zip(units, reused, strict=True)
    ]


def plan(unit: Unit, traits: Traits, options: SearchOptions) -> Plan:
    faults: set[Fault] = set()
    spans: list[Span] = []
    if options.verbatim:
        passage = Passage(normalize(unit.written()))
        prompts = _verbatim_prompts(passage.text, traits, faults)
    else:
        passage = flatten(unit)
        spans = find_spans(passage, traits, options.terms)
        # Samples are not searched twice, since each would need its own second try.
        prompts = [
            each
            for segment in segments_of(passage, spans, traits)
            for each in _prompts_with_memory(segment, passage, traits, options, faults)
        ]
    pieces = sum(len(prompt.ids) for prompt in prompts)
    if options.attention and pieces > MAX_ATTENTION_PIECES:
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
    segment: Segment, passage: Passage, traits: Traits, options: SearchOptions, faults: set[Fault]
) -> list[Prompt]:
    memory = options.matches
    if memory and (prompt := reuse_sentence(segment, passage, memory, traits)):
        return [prompt]
    return [
        hinted(each, traits, memory) for each in _prompts(segment, passage, traits, options.sample, faults)
    ]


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


def _drafts(
    prompts: Sequence[Prompt], searcher: Searcher, traits: Traits, options: SearchOptions
) -> Iterator[tuple[int, list[Draft]]]:
    """Each prompt's number and its translations. One that fails a check is searched again, all protected."""

    def spelled(prompt: Prompt, found: Sequence[Finished]) -> list[Draft]:
        limit = searcher.length_limit(len(prompt.read), options)
        return [
            spell(prompt, without_hints(prompt, each), limit, traits, options.dictionary) for each in found
        ]

    def restored(drafts: Iterable[Draft]) -> list[Draft]:
        return [restore(draft, traits) for draft in drafts]

    def protected(prompt: Prompt) -> Prompt:
        return hinted(protect(prompt.segment, traits, everything=True), traits, options.matches)

    yield from (
        (number, [as_draft(prompt)] * options.n_best)
        for number, prompt in enumerate(prompts)
        if prompt.reused
    )
    searched = [number for number, prompt in enumerate(prompts) if not prompt.reused]
    queries = [_query(prompts[number], traits, options) for number in searched]
    forbidden = traits.code_pieces if options.sample and not options.verbatim else None
    again: list[tuple[int, Prompt, Draft, int]] = []
    for place, found in searcher.search(queries, options, forbidden):
        number = searched[place]
        prompt = prompts[number]
        best, *others = drafts = spelled(prompt, found)
        if options.verbatim:
            yield number, [draft._replace(faults=frozenset()) for draft in drafts]
        elif options.sample:
            yield number, restored(drafts)
        else:
            repeat = first_repeat(prompt, best.pieces, traits)
            if repeat or not is_whole(prompt, best.pieces, traits):
                again.append((number, protected(prompt), best, repeat))
                continue
            whole = [each for each in others if is_whole(prompt, each.pieces, traits)]
            yield number, restored([best, *whole])
    while again:
        waiting, again = again, []
        queries = [_query(prompt, traits, options, limit) for _, prompt, _, limit in waiting]
        for place, found in searcher.search(queries, options, traits.code_pieces):
            number, prompt, earlier, limit = waiting[place]
            drafts = spelled(prompt, found)
            repeat = first_repeat(prompt, drafts[0].pieces, traits)
            if 0 < repeat < limit:  # a phrase that still loops gets less room
                again.append((number, prompt, drafts[0], repeat))
                continue
            if limit and not any(map(str.isalnum, "".join(drafts[0].pieces))):
                drafts = [earlier._replace(faults=frozenset({Fault.REPEATS}))]
            yield number, restored(drafts)


def _query(prompt: Prompt, traits: Traits, options: SearchOptions, limit: int = 0) -> Query:
    known = [
        (symbol.target, span)
        for symbol, span in zip(prompt.symbols, prompt.hidden, strict=True)
        if symbol.target >= 0
    ]
    needs_attention = (
        prompt.symbols or prompt.hidden_marks or prompt.segment.tags or traits.tokenizer.kind == "word"
    )
    return Query(
        prompt.read,
        symbols=[target for target, _ in known],
        ordered=[target for target, span in known if span.ordered],
        attention=options.attention or bool(needs_attention),
        limit=limit,
    )


def _joined(plan: Plan, drafts: list[list[Draft]], traits: Traits, attention: bool) -> list[Rendering]:
    renderings = []
    for kth in list(zip(*drafts, strict=False)) or [()]:
        rendering = join(plan.passage, plan.spans, kth, traits, attention)
        if plan.faults:
            rendering = replace(rendering, faults=rendering.faults | plan.faults)
        if not kth and Fault.FOREIGN in plan.faults:
            rendering = replace(rendering, confidence=0.0)
        if not kth and plan.passage.text.strip():
            rendering = replace(rendering, unit=replace(plan.unit, original=""))
        renderings.append(rendering)
    return renderings
