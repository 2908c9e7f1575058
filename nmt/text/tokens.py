"""Telling prose from everything else.

Prose is words and the punctuation around them. Nothing here lists kinds of placeholder: whatever is not prose is
carried, so a syntax that nobody has thought of is safe. But a known word is carried only on evidence that it is code.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

import regex

from nmt.text import MASK
from nmt.text.evidence import (
    LETTER,
    OTHER_LETTERS,
    Knows,
    encloses_prose,
    has_words_of_other_script,
    words_among_signs,
)
from nmt.text.languages import UNSPACED_LETTER
from nmt.text.numbers import NUMBER

# A text is read in five steps, each with its patterns below.

# 1. Mask the code that has its own two ends, since it may hold spaces or touch a word.
_NESTED_BRACES = r"\{(?:[^{}]{1,500}+|\{(?:[^{}]{1,500}+|\{[^{}]{0,500}+\})*+\}){0,50}+\}"  # three deep
BRACKETED = rf"""
    [$%\#@]?{_NESTED_BRACES}  # {{name}}, ${{HOME}}
    | (?<![`\w]) (?::[\w-]+:)? (?P<ticks>`++) [^`]{{1,500}}+ (?<=\S) (?P=ticks) _{{0,2}}  # `code`, :ref:`a`
    | <!--.{{0,2000}}?--> | <%.{{0,2000}}?%> | <\?.{{0,2000}}?\?>  # a comment, or a template's code
    | < [\w/!] (?<!\d) [^<>]{{0,2000}}+ >  # a tag, but not <3
    | (?<![\w%$]) (?P<dollars>\$\$?) (?=\S) [^$]{{1,500}}+ (?<=\S) (?P=dollars) (?!\w)  # $x + y$
    | \[ [A-Z][A-Z0-9_]*+ \]  # [NAME]
    | \[ [^\[\]ˈˌː]{{0,50}}+ [ˈˌː] [^\[\]]{{0,50}}+ \]  # a pronunciation
"""
_BRACKETED_CODE = regex.compile(BRACKETED, regex.V1 | regex.VERBOSE)

# 2. Cut the text into chunks: what lies between spaces, or between the letters of a script that has none.
_WIDE_PUNCTUATION = r"\u3001-\u303f\u30fb\uff01\uff08\uff09\uff0c\uff0e\uff1a\uff1b\uff1f\uff61"  # 。，！（）
_PICTURE = r"[\p{So}\p{Emoji_Modifier}--°]"
_IN_CHUNK = rf"[^\s{UNSPACED_LETTER}\p{{Hangul}}{_WIDE_PUNCTUATION}—–…{_PICTURE}]"
_CHUNK = regex.compile(
    rf"""
    (?P<pictures> (?:{_PICTURE}[\u200d\ufe0f\U000e0020-\U000e007f]*+)++ )  # emoji, with their joiners
    | (?: {_IN_CHUNK}  # or else one of these, which would end a chunk anywhere else:
        | (?<=(?<![\w.,])\d{{1,3}}) [\ \u00a0\u202f] (?=\d{{3}}(?!\d))  # the space of 12 500
        | (?<=\d) [\ \u00a0\u202f] (?=°|[%‰\p{{Sc}}](?![\w(]))  # the space of 20 %
        | (?<=\w/\w{{1,99}}/|://\S{{1,500}}=) [{UNSPACED_LETTER}\p{{Hangul}}]++  # in a path or an address
        | (?<=\d) [–〜] (?=\p{{Sc}}?\d)  # the dash of 10–20
        | (?<=\d[万萬千百]?) [万萬亿億千百]  # the unit of 3万
      )++
    """,
    regex.V1 | regex.VERBOSE,
)
_MAY_HOLD_TOKENS = regex.compile(  # most sentences have none of this, and skip every step
    r"""[^\p{L}\p{M}\s,.!?。，、！？'-]  # anything but words and the commonest punctuation
    | [,.!?] [^\s\p{Han}] | (?<!\p{L}) ['-] | ['-] (?![\p{L}\s])  # or that in an unusual place
    """,
    regex.VERBOSE,
)

# 3. Take the sentence's punctuation off both ends of a chunk, which leaves its core.
_OPENERS = regex.compile(
    r"""(?: [\p{Ps}\p{Quotation_Mark}¿¡--{] | \.{3}(?=\p{L})  # a bracket, a quote, or ...and
    | `(?=\S+')  # an old way to quote, as in `file'
    | [-&_](?=\p{Lu}\p{Ll}+\b)  # a speaker's dash, or a menu's access key
    ){0,4}+""",
    regex.V1 | regex.VERBOSE,
)
_QUOTE_OR_CLOSER = r"[\p{Pe}\p{Quotation_Mark}--}]"
_STOP_OR_PAUSE = r"(?: [.!?]+ | (?<!&\#?\w+); | [\p{Terminal_Punctuation}--;] )"  # but not the ; of &amp;
_CLOSERS = regex.compile(
    rf"""(?r)  # matched backwards, from the chunk's end
    {_QUOTE_OR_CLOSER}{{0,4}} (?: {_STOP_OR_PAUSE} {_QUOTE_OR_CLOSER}{{0,4}} ){{0,2}}  # as in )!",
    (?: (?<=[.,!?;:]) (?:\[\d+\])+ )?  # a reference, as in .[1]
    """,
    regex.V1 | regex.VERBOSE,
)
_INCH_MARK = regex.compile(r'(?<=\d)"(?<!(?<!\d)".{1,500})')  # as in 12", where no quote was opened
_PUNCTUATION = regex.compile(r"[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Pd}()\[\]¿¡·]")

# 4. Judge the core. It is prose if each of its joints, a run of signs among its letters, is one that words have.
_JOINT = regex.compile(rf"&#?\w+;|[^{LETTER}\d]+")
_PROSE_JOINTS = {"a-a", "a‐a", "a‑a", "a-", "a'a", "a’a", "a´a", "a...a", "a«a", "a“a"}  # a is any letters
_ABBREVIATION = regex.compile(r"\p{L}{1,2}(?:\.\p{L})+")  # e.g, whose last stop step 3 took off
_PROSE_AFTER_CODE = regex.compile(
    r"""(?<=\w[\p{Pe}\p{Pi}\p{Pf}]?) (?: -\p{Lu}\p{Ll}{2,} | ['’]\p{Ll}{1,6} ) $  # as in %s-Datei, or %s's
    | (?<=^[!-~]{0,99}[A-Za-z]["')]?) -? [\p{L}\p{M}--\p{Latin}]++ $  # in another script, as in %s-ის
    """,
    regex.V1 | regex.VERBOSE,
)
_BRACKETS_WITHOUT_LETTERS = regex.compile(  # two deep
    r"[(\[](?:[^()\[\]\p{L}\n]{1,500}+|[(\[][^()\[\]\p{L}\n]{0,500}+[)\]]){0,50}+[)\]]"
)
_CODE_OR_NUMBER_IN_WORD = regex.compile(rf"({MASK}+)|(?<!\w)(?=\p{{Sc}}?\d){NUMBER.pattern}")
_WITHOUT_DIGITS = regex.compile(r"\D*")
_MOST_MARKS = 6  # between two words, where there are no spaces

# 5. Any other core gives up its known words, and only its signs are carried, unless there is evidence of code.
_SIGN = rf"[^{LETTER}{MASK}\p{{Terminal_Punctuation}}\p{{Quotation_Mark}}()\[\]-]"
_CARRIED = regex.compile(
    rf"""
    (?P<code> {MASK}+ ) | (?P<number> (?<![\w§]) {NUMBER.pattern} (?=/|--|$) )
    | (?: {_SIGN} | --+ | -(?={_SIGN}) | (?<=\d)[.,)] )+
    """,
    regex.VERBOSE,
)


class Token(NamedTuple):
    start: int
    end: int
    is_number: bool = False
    is_sign: bool = False  # whether it only touches a word, as a note's mark does, and stands for none


def find_tokens(text: str, spelling: Container[str] = (), knows: Knows = lambda word: False) -> list[Token]:
    """The numbers, the code and the signs of a text, in order. What is masked is code.

    `spelling` has the `joints` that the language's words may hold.
    """
    if not _MAY_HOLD_TOKENS.search(text):
        return []
    tokens = []
    text = _BRACKETED_CODE.sub(
        lambda code: code[0] if encloses_prose(code[0], knows) else MASK * len(code[0]), text
    )
    for chunk in _CHUNK.finditer(text):
        if chunk["pictures"]:
            tokens.append(Token(*chunk.span(), is_sign=text[chunk.start() - 1 : chunk.start()].islower()))
        elif not chunk[0].isalpha():
            start, end = _core(text, *chunk.span())
            tokens += _tokens_of(text[start:end], start, spelling, knows)
    return _with_brackets(tokens, text) if "(" in text or "[" in text else tokens


def _with_brackets(tokens: list[Token], text: str) -> list[Token]:
    """Brackets that hold code and no word are part of that code, as in [-a | -b]."""
    characters = list(text)
    for start, end, is_number, is_sign in tokens:
        characters[start:end] = ("0" if is_number else "a" if is_sign else MASK) * (end - start)
    brackets = _BRACKETS_WITHOUT_LETTERS.finditer("".join(characters))
    groups = [Token(*group.span()) for group in brackets if MASK in group[0]]
    inside = {at for group in groups for at in range(group.start, group.end)}
    return sorted(groups + [token for token in tokens if token.start not in inside])


def joints(core: str) -> list[tuple[str, str]]:
    """Each run of signs in a word, in two forms: with an "a" for letters beside it, and with those letters.

    `--dry-run` has ("--a", "--dry") and ("a-a", "dry-run").
    """
    between = _JOINT.split(core)
    return [
        (("a" if before else "") + signs + ("a" if after else ""), before + signs + after)
        for before, signs, after in zip(between, _JOINT.findall(core), between[1:], strict=False)
    ]


def _core(text: str, start: int, end: int) -> tuple[int, int]:
    """A chunk without the punctuation around it."""
    chunk = text[start:end]
    if MASK not in chunk and not any(map(str.isalnum, chunk)):
        touches_word = text[start - 1 : start].strip() or text[end : end + 1].strip()
        if all(map(_PUNCTUATION.match, chunk)) and len(chunk) <= (_MOST_MARKS if touches_word else 1):
            return start, start
        ends_line = end == len(text) and chunk[-1] in ".!?"
        return start, start + len(chunk.rstrip(".!?") if ends_line else chunk)
    first = _OPENERS.match(chunk).end()  # type: ignore[union-attr]
    last = _CLOSERS.match(chunk).start()  # type: ignore[union-attr]
    if _INCH_MARK.match(text, start + last):
        last += 1
    for opener, closer in ("()", "[]"):  # as in f(x), a bracket stays with its partner
        while chunk.count(opener, first, last) > chunk.count(closer, first, last) and closer in chunk[last:]:
            last = chunk.index(closer, last) + 1
        while chunk.count(closer, first, last) > chunk.count(opener, first, last) and opener in chunk[:first]:
            first = chunk.rindex(opener, 0, first)
    return start + first, start + last


def _tokens_of(core: str, offset: int, spelling: Container[str], knows: Knows) -> Iterator[Token]:
    if NUMBER.fullmatch(core):
        yield Token(offset, offset + len(core), is_number=True)
    elif _is_prose(core, spelling):  # as in 10-year-old, or {name}'s
        for found in _CODE_OR_NUMBER_IN_WORD.finditer(core):
            yield Token(offset + found.start(), offset + found.end(), is_number=not found[1])
    elif has_words_of_other_script(core, knows):
        yield from _between_words(core, offset)
    elif shape := words_among_signs(core, knows):
        for found in _CARRIED.finditer(shape):
            is_number = bool(found["number"])
            yield Token(
                offset + found.start(), offset + found.end(), is_number, not (is_number or found["code"])
            )
    else:
        if (suffix := _PROSE_AFTER_CODE.search(core)) and not core.startswith("-"):
            start, end = _core(core, 0, suffix.start())
            core, offset = core[start:end] or core, offset + start
        yield Token(offset, offset + len(core))


def _between_words(core: str, offset: int) -> Iterator[Token]:
    for found in regex.finditer("[^ ]+", OTHER_LETTERS.sub(lambda word: " " * len(word[0]), core)):
        start, end = _core(core, *found.span())
        if not any(each.isalnum() or each == MASK for each in found[0]):
            signs = _CARRIED.finditer(core, *found.span())
            yield from (Token(offset + each.start(), offset + each.end(), is_sign=True) for each in signs)
        else:
            yield Token(offset + start, offset + end, bool(NUMBER.fullmatch(core, start, end)))


def _is_prose(core: str, spelling: Container[str]) -> bool:
    if _ABBREVIATION.fullmatch(core):
        return True
    parts = core.replace(MASK, "a").split("-")
    if not all(NUMBER.fullmatch(part) or _WITHOUT_DIGITS.fullmatch(part) for part in parts):
        return False
    letters = "-".join("a" if NUMBER.fullmatch(part) else part for part in parts)
    return all(joint in _PROSE_JOINTS or joint in spelling for joint, _ in joints(letters))
