"""What must come through a translation: code, numbers, names and a glossary's terms."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import regex

from nmt.formats.documents.units import Inline, Part, Role
from nmt.text import MASK, icu
from nmt.text.conventions import Conventions
from nmt.text.glossary import Glossary
from nmt.text.numbers import NUMBER, in_notation
from nmt.text.tokens import Token, find_tokens, joints
from nmt.translation.alternatives import ALTERNATIVE, Alternatives
from nmt.translation.measures import has_unit, with_measures
from nmt.translation.passages import Code, Passage, with_marks
from nmt.translation.traits import Traits

# No word may move across these.
_BREAK = regex.compile(
    r"""\{% .{0,2000}? %\} | <% (?![=-]) .{0,2000}? %> | \{\{ [\#/^] [^{}]* \}\}  # a template's logic
    | \\ (?<!:\S{1,99}) [nrt] (?![a-z])  # an escaped line break, but not in C:\new
    | \.{5,}+ | (?<=\p{L}) [›»] (?=\p{Lu})  # a leader to a page's number, or a step of a trail
    | & (?:hellip|[mn]dash) ;
    | ^ (?: [+~] | -- (?!\p{Lu}\ ) ) (?=\p{Lu}\p{Ll}*\ \p{Ll}.*[.!?~]$)  # a bullet that touches its sentence
    | \| (?<=\p{L}\p{Sentence_Terminal}\|) (?!\p{Ll})  # between a message's plural forms
    """,
    regex.VERBOSE,
)
# A program fills these in the order in which they stand.
_UNNUMBERED = regex.compile(
    r"""^[^/]*?  # not in an address, where % escapes a byte
    ( % (?!\d+\$|\() [^a-zA-Z%]* [a-zA-Z@] (?!\w*%)  # %s or %5d, but not %1$s, %(name)s or %name%
    | \{ (![rsa])? (:[^}]*)? \} )  # {} or {:>3}
    """,
    regex.VERBOSE,
)
# As in ~1,500, US$1,500, 1,500+, 2.5m², $1,500/month and $1,500–$2,000.
_AMOUNT = regex.compile(
    rf"[~≈±<>≤≥]?(?:[A-Z]{{1,3}}(?=\p{{Sc}}))?{NUMBER.pattern}(?:[+²³]|/\p{{L}}+|[–-]{NUMBER.pattern})?"
)
_FIELD = regex.compile(r"«\w+»")
_ENDS_WORD = regex.compile(rf"(?r)[\w{MASK}]\p{{P}}*")
_STARTS_WORD = regex.compile(rf"\p{{P}}*[\w{MASK}]")
_IN_PARENTHESES = regex.compile(r"""\("?(%[^\s"()]+)"?\)""")
_FIRST_WORD = regex.compile(r"\p{L}{3,}+(?!://)")
_WORD_BEFORE = regex.compile(r"(?r)\S (\w+) ")
WORD_AFTER = regex.compile(r" ?(\p{L}+)")


class SpanKind(Enum):
    CODE = auto()
    NUMBER = auto()
    NAME = auto()
    FOREIGN = auto()  # a word in a script that the corpus lacks
    TERM = auto()
    MARK = auto()  # a sign on one side of a word
    BREAK = auto()  # it ends a segment, and is part of none


@dataclass(frozen=True, eq=False)
class Span:
    start: int
    end: int
    kind: SpanKind
    text: str  # what the translation gets
    shown: bool = False  # whether the model may try it first, since its corpus may know better than a rule
    ordered: bool = False
    codes: Sequence[Code] = ()  # those that lie in it
    parts: tuple[Part, ...] = ()  # `text` with those codes, if there are any


def masked(text: str, spans: Sequence[Span | Code], offset: int = 0, filler: str = MASK) -> str:
    """`text`, which starts at `offset` in its passage, with these spans covered."""
    if not spans:
        return text
    characters = list(text)
    for span in spans:
        characters[span.start - offset : span.end - offset] = filler * (span.end - span.start)
    return "".join(characters)


def with_spans(
    passage: Passage, traits: Traits, glossary: Glossary | None, alternatives: Alternatives
) -> tuple[Passage, list[Span]]:
    """The passage, in which each sign beside a word and each alternative has become a MARK, and its spans."""
    while True:
        spans = find_spans(passage, traits, glossary, joins_measures=True)
        marks = [mark for span in spans if (mark := _as_mark(span, passage, alternatives))]
        if not marks:
            return passage, spans
        passage = with_marks(passage, marks)


def _as_mark(span: Span, passage: Passage, alternatives: Alternatives) -> Code | None:
    if span.kind == SpanKind.MARK:
        return Code(span.start, span.end, Role.MARK, (span.text,))
    found = ALTERNATIVE.match(passage.text, span.start) if span.kind == SpanKind.BREAK else None
    if not found or found[1] != span.text or found[2] not in alternatives:
        return None
    if any(found.start() <= code.start < found.end() for code in passage.codes):
        return None
    return Code(*found.span(), Role.MARK, (found[1] + str(alternatives[found[2]].unit),), source=found[0])


def find_spans(
    passage: Passage, traits: Traits, glossary: Glossary | None, joins_measures: bool = False
) -> list[Span]:
    """All but the names, which depend on their sentence. They are in order, and do not overlap."""
    text = masked(passage.text, [code for code in passage.codes if code.role == Role.WORD])
    between, counts = icu.find_syntax(text)
    spans = [Span(start, end, SpanKind.BREAK, text[start:end]) for start, end in between]
    spans += [Span(*found.span(), SpanKind.BREAK, found[0]) for found in _BREAK.finditer(masked(text, spans))]
    spans += [Span(start, end, SpanKind.CODE, "#") for start, end in counts]
    text = masked(text, spans, filler=" ")
    if "«" in text and not traits.source.quotes.startswith(
        ("«", "»")
    ):  # then they are no quotes, but a field's ends
        text = _FIELD.sub(lambda field: MASK * len(field[0]), text)
    tokens = find_tokens(text, traits.source.spelling, traits.source.is_word)
    terms = _terms(text, tokens, glossary) if glossary else []
    in_terms = {at for term in terms for at in range(term.start, term.end)}
    if joins_measures:
        tokens = with_measures(tokens, masked(text, terms), traits)
    for token in tokens:
        if token.is_sign and token.start not in in_terms:
            spans += _sign_spans(token, text, traits.source)
        elif token.start not in in_terms:
            spans.append(_span_of(token, passage.text, traits))
    spans = sorted(spans + terms, key=lambda span: span.start)
    if not passage.codes:
        return spans
    starts = [code.start for code in passage.codes]
    for number, span in enumerate(spans):
        touching = passage.codes[bisect_left(starts, span.start) : bisect_right(starts, span.end)]
        spans[number] = _with_codes(span, passage, touching)
    return spans


def _terms(text: str, tokens: Sequence[Token], glossary: Glossary) -> list[Span]:
    """A term may hold a token, as "Windows 11" or "Node.js" does, but never a part of one."""
    inside = {at for token in tokens for at in range(token.start + 1, token.end)}
    return [
        Span(start, end, SpanKind.TERM, target, shown=True)
        for start, end, target in glossary.find(text)
        if start not in inside and end not in inside
    ]


def _sign_spans(token: Token, text: str, source: Conventions) -> list[Span]:
    """A sign is a break between two words, unless the model knows it, and stays with a word that it only touches."""
    start, end, *_ = token
    sign = text[start:end]
    has_both_sides = _ENDS_WORD.match(text, max(0, start - 3), start) and _STARTS_WORD.match(text, end)
    if has_both_sides and source.has_sign(sign):
        return []
    return [Span(start, end, SpanKind.BREAK if has_both_sides else SpanKind.MARK, sign)]


def _span_of(token: Token, text: str, traits: Traits) -> Span:
    start, end, is_number, _ = token
    written = text[start:end]
    if is_number and NUMBER.fullmatch(written):
        converted = in_notation(written, traits.direction, _is_quantity(token, text, traits.source))
        kind = SpanKind.CODE if has_unit(written, traits) else SpanKind.NUMBER
        return Span(start, end, kind, converted, shown=True)
    if is_number or _AMOUNT.fullmatch(written):
        *_, last = NUMBER.finditer(written)
        in_text = Token(start + last.start(), start + last.end())
        is_quantity = is_number and not written[0].isalpha() and _is_quantity(in_text, text, traits.source)
        converted = NUMBER.sub(lambda number: in_notation(number[0], traits.direction, is_quantity), written)
        if is_number or converted != written:
            return Span(start, end, SpanKind.CODE, converted, shown=is_number and converted == written)
    if (inner := _IN_PARENTHESES.fullmatch(written)) and traits.source.has_sign("("):
        span = _span_of(Token(start + inner.start(1), start + inner.end(1)), text, traits)
        if span.shown:  # the model may know that the target has quotes there
            return span
    is_taught = all(joint in traits.source.codes for joint, _ in joints(written))
    return Span(
        start, end, SpanKind.CODE, written, shown=is_taught, ordered=bool(_UNNUMBERED.search(written))
    )


def _is_quantity(number: Token, text: str, conventions: Conventions) -> bool:
    """As in "2.5 kilos" or "$2.50", and not in "Python 3.11" or "section 3.2 of"."""
    if not (text[number.start].isdigit() and text[number.end - 1].isdigit()):
        return True
    before = _WORD_BEFORE.match(text, max(0, number.start - 40), number.start)
    after = WORD_AFTER.match(text, number.end)
    if not after or (before and before[1][0].isupper()):
        return False
    is_heading = number.start == 0 and after[1][0].isupper()
    return not is_heading and after[1].lower() not in conventions.function_words


def _with_codes(span: Span, passage: Passage, touching: Sequence[Code]) -> Span:
    """A span takes its WORDs along, and the tags that stand inside it, since moving one would change it."""

    def cuts(at: int) -> bool:
        return span.start < at < span.end

    def is_held(code: Code) -> bool:
        if code.end > code.start:
            return span.start <= code.start < span.end
        return cuts(code.start) or cuts(code.partner)

    if span.kind == SpanKind.TERM:  # its translation is other words, which the tags then go around
        return span
    codes = [code for code in touching if is_held(code)]
    # As in $19<sup>99</sup>: only a symbol is found exactly.
    if any(code.role == Role.MARK for code in touching):
        span = replace(span, shown=False)
    if not codes:
        return span
    parts = passage.parts(span.start, span.end, codes)
    inlines = [part for part in parts if isinstance(part, Inline)]
    is_torn = any(code.partner >= 0 and not span.start <= code.partner <= span.end for code in codes)
    return replace(
        span,
        kind=SpanKind.BREAK if is_torn or span.kind == SpanKind.BREAK else SpanKind.CODE,
        text=passage.text[span.start : span.end],
        shown=span.shown and span.kind == SpanKind.CODE and all(inline.text for inline in inlines),
        ordered=any(inline.ordered for inline in inlines),
        codes=codes,
        parts=parts,
    )


def kept_words(spans: Sequence[Span], traits: Traits) -> tuple[str, ...]:
    """The code that may be prose after all: it starts with a known word, and with no sigil or bracket."""
    codes = [span.text for span in spans if span.kind == SpanKind.CODE and not span.codes]
    return tuple(code for code in codes if (word := _FIRST_WORD.match(code)) and traits.source.knows(word[0]))
