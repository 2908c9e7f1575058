"""What must come through a translation as it is: placeholders, addresses, numbers, names, terms and tags."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import NamedTuple

import regex

from nmt.text import normalize
from nmt.text.casing import Case
from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import UNSPACED_LETTER, capitalises_nouns, script_of

MARK = "\ufdd0"  # a noncharacter, with which a document names the markup that it has set aside
BORDER = "\x1f"  # white space of no width, between two elements that are not one phrase
MASK = "\x1a"  # covers a span, character for character

_WIDE = r"\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef"
_URL_PART = rf"(?:[^\s<>\"()\[\]“”«»{_WIDE}]|\([^\s()]{{0,200}}\)|\[\w*\]|(?<=\w/\w+/|=)\p{{Han}}+)"
_PRINTF = r"%(?:\d+\$|\(\w+\))?[-+#0']?(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:(?:hh?|ll?|[zjt])(?=[diux]))?[A-Za-z@]"
_MARKDOWN = (
    r"(?<![\w*])(?P<name>\*\*?)(?=[^\s*][^*]{0,500}+\*)|(?<=[^\s*])(?P<closes>(?P<name>\*\*?))"
    r"|(?P<name>\[)(?=[^\[\]]{1,500}+\]\()|(?P<closes>(?P<name>\]))\([^\s()]{1,2000}+\)"
)
_IN_BRACES = rf"[^{{}}{MARK}]{{1,500}}+"
_TAG = (
    rf"<(?P<closes>/)?(?P<name>[A-Za-z0-9{MARK}][\w:.-]*+)"
    r"""(?:\s(?:[^<>"'\ufdd0]|"[^"\ufdd0]{0,2000}+"|'[^'\ufdd0]{0,2000}+'|'){0,2000}+|/)?>"""
)
_EMPTY_ELEMENT = rf"<(?P<empty>[A-Za-z{MARK}]\w*+)[^<>]{{0,2000}}+>\s*+</(?P=empty)(?:\.\d+)?>"
_PLACEHOLDERS = (
    rf"(?:(?<![a-zA-Z])(?:https?|ftp|file)://|(?<![a-zA-Z])(?:www\.|mailto:)){_URL_PART}+(?<![.,;:!?'’*])",
    r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)+",
    # A bare domain or a file's name.
    r"(?<![A-Za-z0-9_./~-])[A-Za-z0-9_./~-]{1,200}"
    r"\.(?:com|org|net|edu|gov|io|cn|de|uk|fr|pdf|txt|html?|docx?|xlsx?|csv|json|xml"
    r"|ya?ml|zip|png|jpe?g|exe|py|js)(?![A-Za-z0-9])" + rf"(?:/{_URL_PART}*(?<![.,;:!?]))?",
    # {name}, {{ x }}, ${x}
    rf"\{{{MARK}\d+\}}|[$%#]?\{{(?:{_IN_BRACES}|\{{(?:{_IN_BRACES}|\{{{_IN_BRACES}\}})*+\}}){{0,50}}+\}}",
    rf"(?<!\d){_PRINTF}(?:[!-~]{{0,2}}?{_PRINTF})*|%%|(?<!\d)%\d++(?![\d,.]\d)",
    # --flags and paths
    r"(?<!\S)(?:--[a-z][a-z0-9-]*+|-[a-z](?=,)|(?:/[A-Za-z0-9_.-]+){2,}(?<!\.)/?|[A-Z]:\\[!-~]*(?<![.,]))",
    r"\([&_][A-Za-z]\)|(?<=\s)\|(?=\s)",
    r"\[[A-Z][A-Z0-9_]*+\]|`[^`\ufdd0]{1,500}+`|<!--[^\ufdd0]{0,2000}?-->|\\[nrt]",
    # @user, snake_case
    r"(?<![A-Za-z0-9_])(?:[@#$][A-Za-z_][A-Za-z0-9_]*+|(?:[A-Za-z0-9]++|_)(?:_++[A-Za-z0-9]++)++_*+)",
)
_MARKUP = regex.compile("|".join([_EMPTY_ELEMENT, f"(?P<tag>{_TAG}|{_MARKDOWN})", *_PLACEHOLDERS]))
_NOT_PROSE = regex.compile(r"[^\p{L} .,'!?。，！？-]|\.[a-zA-Z]")
_NEVER_FOREIGN = ("MODIFIER", "FEMININE", "MASCULINE", "MICRO", "IDEOGRAPHIC", "KATAKANA-HIRAGANA", "")
_HAN_AND_KANA = ("CJK", "HIRAGANA", "KATAKANA")
_ALIKE = str.maketrans("’\u00a0\u202f\u3000", "'   ")
_MANY_WORDS = 1500
_BREAKS = ("br", "hr", "p", "li", "div")
_SIGN = r"(?:(?<![^\s(\p{Han}：，])[-−+])?"
_DIGITS = regex.compile(r"\d+(?:[.,:/\u00a0\u202f-]\d+)*")
_NUMBER = regex.compile(
    rf"{_SIGN}\p{{Sc}}?(?<!\p{{Cased}})\p{{Cased}}*+{_DIGITS.pattern}(?:[\p{{Cased}}\d]+|[%％\p{{Sc}}]|\ufe0f?\u20e3)?"
)
_SIGNS = regex.compile(r"\p{S}[\p{S}\u200d\ufe0f\u20e3\U000e0020-\U000e007f]*")
_NAME = regex.compile(
    r"\p{Cased}[\p{Cased}\p{M}]*+(?:(?<=\p{Lu}\p{Ll}*)['’-]\p{Lu}[\p{Cased}\p{M}]*+)*|[^\W\d_\p{Cased}][^\W\d_\p{Cased}]*+"
)
_WORD_CHARACTER = regex.compile(rf"(?!{UNSPACED_LETTER})[\w]")


class Kind(Enum):
    """A number or a term is first left to the model, whose corpus may know better than a rule."""

    FIXED, BREAK, NAME, NUMBER, TERM = range(5)


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind
    text: str  # what the translation gets


class Element(NamedTuple):
    """A pair of inline tags, around the text from `start` to `end`."""

    start: int
    end: int
    opening: str
    closing: str
    parent: int  # the place of the one around it, or -1


def find_markup(line: str) -> tuple[str, list[Span], list[Element]]:
    """The line in NFC without its paired tags; its placeholders and lone tags; and those pairs, outermost first."""
    matches = list(_MARKUP.finditer(line)) if _NOT_PROSE.search(line) else []
    closer_of = _pair_tags(line, matches)
    text, done, spans, elements, closers = "", 0, [], [], set(closer_of.values())
    around = [-1]
    for number, match in enumerate(matches):
        text += unicodedata.normalize("NFC", line[done : match.start()])
        done = match.end()
        if number in closer_of:
            if number - 1 in closers and _are_apart(line, matches[number - 1], match):
                text += BORDER
            elements.append(Element(len(text), 0, match[0], matches[closer_of[number]][0], around[-1]))
            around.append(len(elements) - 1)
        elif number in closers:
            place = around.pop()
            elements[place] = elements[place]._replace(end=len(text))
        else:
            name = (match["name"] or "").lower()
            # Where a document opens or closes an element alone, nothing may move across that place.
            is_break = (
                match[0] in (r"\n", r"\t", "|")
                or name in _BREAKS
                or (name.startswith(MARK) and match[0][-2] != "/")
            )
            spans.append(
                Span(len(text), len(text) + len(match[0]), Kind.BREAK if is_break else Kind.FIXED, match[0])
            )
            text += match[0]
    return text + unicodedata.normalize("NFC", line[done:]), spans, elements


def _are_apart(line: str, closing: regex.Match[str], opening: regex.Match[str]) -> bool:
    """Two links or speakers in a row are, and two elements that touch where their text needs a space."""
    between = line[closing.end() : opening.start()]
    names = {tag["name"].lower().strip(MARK).partition(".")[0] for tag in (closing, opening)}
    touch = (
        not between
        and _WORD_CHARACTER.match(line, opening.end())
        and _WORD_CHARACTER.match(line, closing.start() - 1)
    )
    return bool(touch or (not between.strip() and names <= {"a", "v"}))


def _pair_tags(line: str, matches: Sequence[regex.Match[str]]) -> dict[int, int]:
    """From each opening tag to its closing one. Tags that cross stay alone."""
    closer_of, waiting, is_document = {}, [], MARK in line
    open_names: Counter[str] = Counter()
    for number, match in enumerate(matches):
        if not match["tag"] or match[0].endswith("/>") or (is_document and MARK not in match[0]):
            continue
        name = match["name"].lower().replace("]", "[").partition(".")[0]  # WebVTT closes <c.red> with </c>
        if not match["closes"]:
            waiting.append((name, number))
            open_names[name] += 1
        elif open_names[name]:
            other = None
            while other != name:
                other, opener = waiting.pop()
                open_names[other] -= 1
            closer_of[opener] = number
    return closer_of


def masked(text: str, spans: Sequence[Span], offset: int = 0) -> str:
    """`text`, which starts at `offset` in its line, with these spans covered."""
    if not spans:
        return text
    characters = list(text)
    for span in spans:
        characters[span.start - offset : span.end - offset] = MASK * (span.end - span.start)
    return "".join(characters)


def find_numbers(text: str, conventions: Conventions) -> list[Span]:
    """Numbers, codes such as A4, and signs that the model does not know."""
    if not _NOT_PROSE.search(text):
        return []
    spans = [Span(*match.span(), Kind.NUMBER, match[0]) for match in _NUMBER.finditer(text)]
    signs = _SIGNS.finditer(masked(text, spans))
    return spans + [
        Span(*match.span(), Kind.FIXED, match[0]) for match in signs if match[0] not in conventions.forms
    ]


def find_names(text: str, offset: int, case: Case, source: Conventions, target: Conventions) -> list[Span]:
    """A sentence's unknown words that have a capital and suit the target's script, and any in a foreign script."""
    spans = []
    for match in _NAME.finditer(text):
        word = match[0]
        script = "LATIN" if word.isascii() else script_of(word[0])
        if script not in source.scripts:
            is_name = (
                word not in source.forms
                and script not in _NEVER_FOREIGN
                and not (script in _HAN_AND_KANA and "CJK" in source.scripts)
            )
        elif word == word.lower() or source.in_capitals or script not in target.scripts:
            continue
        else:
            is_name = not all(map(source.knows, WORD.findall(word)))
            # With only the commonest words known, a capital counts only where few words have one.
            is_name &= source.complete or (
                case == Case.SENTENCE
                and len(source.words) > _MANY_WORDS
                and not capitalises_nouns(source.language)
            )
        if is_name:
            word += "." * text.startswith(". ", match.end())  # inside a sentence, that is an abbreviation's
            spans.append(Span(offset + match.start(), offset + match.start() + len(word), Kind.NAME, word))
    return spans


def came_through(spans: Sequence[Span], translation: str) -> bool:
    """Whether it has each term, and each number as often as the source, however its thousands are marked."""
    terms = Counter(
        span.text
        for span in spans
        if span.kind == Kind.TERM or (span.kind == Kind.NUMBER and span.text[0].isalpha())
    )
    if any(len(occurrences(term, translation)) < count for term, count in terms.items()):
        return False
    numbers = " ".join(span.text for span in spans if span.kind == Kind.NUMBER)
    numbers, translation = (unicodedata.normalize("NFKC", text) for text in (numbers, translation))
    if not all(sign in translation for sign in regex.findall(r"[%\p{Sc}\u20e3]", numbers)):
        return False
    wanted, found = _values(numbers), _values(translation)
    return all(found[value] == count for value, count in wanted.items())


def _values(text: str) -> Counter[str]:
    numbers = regex.findall(rf"{_SIGN}{_DIGITS.pattern}", text)
    return Counter(regex.sub(r"[.,\s](?=\d{3}(?!\d))", "", number).replace(",", ".") for number in numbers)


def occurrences(term: str, text: str) -> list[int]:
    """Where it stands as whole words."""
    starts = (match.start() for match in re.finditer(re.escape(term), text))
    return [start for start in starts if _is_edge(text, start) and _is_edge(text, start + len(term))]


def _is_edge(text: str, at: int) -> bool:
    return at == 0 or not (_WORD_CHARACTER.match(text, at - 1) and _WORD_CHARACTER.match(text, at))


class Glossary:
    """A term in lower case matches in any case; one with capitals as it is written, or in a line of capitals."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self.terms: dict[str, str] = {}
        for source, target in terms.items():
            if (source := normalize(source)) and (target := normalize(target)):
                self.terms.setdefault(source.translate(_ALIKE), target)
        self.in_capitals = {source.upper(): target for source, target in reversed(self.terms.items())}
        self.lengths = sorted({len(source) for source in self.terms}, reverse=True)

    def find(self, text: str) -> list[Span]:
        """Where terms overlap, the longest wins."""
        text = text.translate(_ALIKE)
        edges, found = {at for at in range(len(text) + 1) if _is_edge(text, at)}, []
        in_capitals, taken = self.in_capitals if text.isupper() else {}, [False] * len(text)
        for length in self.lengths:
            for start in sorted(at for at in edges if at + length in edges):
                written = text[start : start + length]
                target = (
                    self.terms.get(written) or self.terms.get(written.lower()) or in_capitals.get(written)
                )
                if target and not any(taken[start : start + length]):
                    taken[start : start + length] = [True] * length
                    found.append(Span(start, start + length, Kind.TERM, target))
        return found
