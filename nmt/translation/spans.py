"""What must come through a translation: code, numbers, names and a glossary's terms."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import regex

from nmt.formats.documents.units import Inline, Part, Role
from nmt.text import icu
from nmt.text.casing import Case, first_word
from nmt.text.conventions import WORD, Conventions
from nmt.text.glossary import Glossary
from nmt.text.languages import capitalises_nouns, script_of
from nmt.text.numbers import NUMBER, in_notation
from nmt.text.tokens import MASK, Token, find_tokens, joints
from nmt.translation.passages import Code, Passage
from nmt.translation.traits import Traits

# No word may move across these.
_BREAK = regex.compile(
    r"""\{% .{0,2000}? %\} | <% (?![=-]) .{0,2000}? %> | \{\{ [\#/^] [^{}]* \}\}  # a template's logic
    | \\ (?<!:\S{1,99}) [nrt] (?![a-z])  # an escaped line break, but not in C:\new
    | & (?:hellip|[mn]dash) ;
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
_WORD_BEFORE = regex.compile(r"(?r)\S (\w+) ")
_WORD_AFTER = regex.compile(r" ?(\p{L}+)")
_MAY_BE_NAME = regex.compile(
    r"""
    (?<!\p{Cased}) \p{Cased} [\p{Cased}\p{M}]*+
        (?: (?<=\p{Lu}\p{Ll}*) ['’-] \p{Lu} [\p{Cased}\p{M}]*+ )*  # as in Jean-Luc or O'Hara
    | [\p{L}--\p{Cased}] [\p{L}\p{M}--\p{Cased}]*+  # a word of a script without case
    """,
    regex.V1 | regex.VERBOSE,
)
# As in "press q", or in the date pattern "d MMM yyyy".
_LONE_LETTER = re.compile(r"\s(([a-z])\2*+)(?=[,.!?]?(?!\S))")
_NEVER_FOREIGN = ("MODIFIER", "FEMININE", "MASCULINE", "MICRO", "IDEOGRAPHIC", "KATAKANA-HIRAGANA", "")
_HAN_AND_KANA = ("CJK", "HIRAGANA", "KATAKANA")
_MANY_WORDS = 1500


class SpanKind(Enum):
    CODE = auto()
    NUMBER = auto()
    NAME = auto()
    FOREIGN = auto()  # a word in a script that the corpus lacks
    TERM = auto()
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


def find_spans(passage: Passage, traits: Traits, glossary: Glossary | None) -> list[Span]:
    """All but the names, which depend on their sentence. They are in order, and do not overlap."""
    text = masked(passage.text, [code for code in passage.codes if code.role == Role.WORD])
    between, counts = icu.find_syntax(text)
    spans = [Span(start, end, SpanKind.BREAK, text[start:end]) for start, end in between]
    spans += [Span(*found.span(), SpanKind.BREAK, found[0]) for found in _BREAK.finditer(masked(text, spans))]
    spans += [Span(start, end, SpanKind.CODE, "#") for start, end in counts]
    text = masked(text, spans, filler=" ")
    tokens = find_tokens(text, traits.source.spelling, traits.source.usual)
    terms = _terms(text, tokens, glossary) if glossary else []
    in_terms = {at for term in terms for at in range(term.start, term.end)}
    spans += terms + [
        _span_of(token, passage.text, traits) for token in tokens if token.start not in in_terms
    ]
    spans.sort(key=lambda span: span.start)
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


def _span_of(token: Token, text: str, traits: Traits) -> Span:
    start, end, is_number = token
    written = text[start:end]
    if is_number:
        converted = in_notation(written, traits.direction, _is_quantity(token, text, traits.source))
        return Span(start, end, SpanKind.NUMBER, converted, shown=True)
    if _AMOUNT.fullmatch(written):  # hidden, since only the number in it could be checked
        converted = NUMBER.sub(lambda number: in_notation(number[0], traits.direction, False), written)
        if converted != written:
            return Span(start, end, SpanKind.CODE, converted)
    is_taught = all(joint in traits.source.codes for joint, _ in joints(written))
    return Span(
        start, end, SpanKind.CODE, written, shown=is_taught, ordered=bool(_UNNUMBERED.search(written))
    )


def _is_quantity(number: Token, text: str, conventions: Conventions) -> bool:
    """As in "2.5 kilos" or "$2.50", and not in "Python 3.11" or "section 3.2 of"."""
    if not (text[number.start].isdigit() and text[number.end - 1].isdigit()):
        return True
    before = _WORD_BEFORE.match(text, max(0, number.start - 40), number.start)
    after = _WORD_AFTER.match(text, number.end)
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


def find_names(text: str, offset: int, case: Case, traits: Traits) -> Iterator[Span]:
    """A sentence's unknown words that are a lone letter, or in a foreign script, or names that suit the target."""
    source = traits.source
    carries_names = traits.tokenizer.kind != "word"  # such a model copies unknown words itself
    if carries_names and source.complete and "LATIN" in source.scripts:
        for letter in _LONE_LETTER.finditer(" " + text):
            if letter[1] not in source.forms:
                start = offset + letter.start()
                yield Span(start, start + len(letter[1]), SpanKind.NAME, letter[1])
    first = first_word(text)
    if text.isascii() and "LATIN" in source.scripts and text[1:].islower() and source.knows(first):
        return
    for match in _MAY_BE_NAME.finditer(text):
        word, start = match[0], offset + match.start()
        script = "LATIN" if word.isascii() else script_of(word[0])
        if script not in source.scripts:
            is_kin = script in _NEVER_FOREIGN or (script in _HAN_AND_KANA and "CJK" in source.scripts)
            if not is_kin and word not in source.forms:
                yield Span(start, start + len(word), SpanKind.FOREIGN, word)
        elif carries_names and word != word.lower() and script in traits.target.scripts:
            is_first = word == first and not text[: match.start()].strip()
            if _is_name(word, case, source) and not (is_first and source.resembles_a_word(word)):
                if text.startswith(". ", match.end()):  # inside a sentence, that is an abbreviation's
                    word += "."
                yield Span(start, start + len(word), SpanKind.NAME, word)


def _is_name(word: str, case: Case, source: Conventions) -> bool:
    if source.in_capitals or not source.copies_names or source.knows(word):
        return False
    if any(len(part) > 2 and source.knows(part) for part in WORD.findall(word)):  # as in PDF-Dokument
        return False
    if source.complete:
        return True
    # With only the commonest words known, a capital counts only where few words have one.
    return (
        case == Case.SENTENCE and source.word_count > _MANY_WORDS and not capitalises_nouns(source.language)
    )
