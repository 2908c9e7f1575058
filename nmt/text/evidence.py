"""Whether a run of known words and signs is code. Only its shape is evidence, and no syntax is listed."""

from collections.abc import Callable

import regex

from nmt.text import MASK

Knows = Callable[[str], bool]  # whether these letters are a word of the language

LETTER = r"\p{L}\p{M}\u200c\u200d"
# The same signs may stand around a sentence, as in "pays $5 and she pays 6$".
_ENCLOSED_WORDS = regex.compile(r"[{<$](?:[\p{L}\p{M}\d'’-]++[,.!?]?\ ){2,}[\p{L}\p{M}\d'’-]++[.!?]?[}>$]")
_NOTE_OR_ENTITY = regex.compile(
    r"""
    [(\[] (?: [1-9][\d,–-]* | \d+(?::\d\d)+ | \^\w+ | (?<=\[)[a-e] ) [)\]]  # a note's mark, or a time
    | &(?![lg]t;)\#?\w+; | _{3,}  # an entity, or a form's blank
    | ^--+(?=\p{L}.*--$)  # dashes on both sides
    """,
    regex.VERBOSE,
)
_OPTIONAL_ENDING = regex.compile(r"(?<!\p{L})(\p{L}++)\((\p{L}{1,5})\)")  # as in dog(s)
_SHAPE_OF_CODE = regex.compile(
    rf"""
    [_\\@=] | (?!\$[\d.,]+/) [$%\#^] [^%\#^] | [$/]$ | &[lg]t;  # signs that no sentence has beside a word
    | (?<![\w{MASK}\p{{Pe}}\p{{Quotation_Mark}}*§+.:/~&!?-]) [+.:/~&!?-]++ [\p{{L}}{MASK}*\[]  # a sigil: -v, :id, ./a
    | \p{{L}}\d | \d\p{{L}} | \p{{Ll}}\p{{Lu}} | :: | \+\+  # an identifier
    | [\w{MASK})\]*] \. (?: [\p{{Ll}}{MASK}] | \p{{Lu}}{{2}} | (?<=\p{{L}}\.)\d )  # a file, a host or a member
    | \p{{Lu}}\p{{L}}* [.+] \p{{Lu}}  # System.Console, Ctrl+C
    | (?<![\p{{L}}|]) \p{{Ll}}++ (?: [:|] | -> ) [\p{{Ll}}\d/]  # a key and its value, or a choice of values
    | \p{{L}} (?: \( [^()]* \) | \[ [^\[\]]* \] | \? .* = )  # a call, an index or a query
    | ^ [|*<+~^]+ \p{{L}}+ [|*>+~^]+ $  # a placeholder, as in *|NAME|*
    | {MASK} / | / [{MASK}\d.*/] | \d / .* /  # a path with more than words
    """,
    regex.VERBOSE,
)
_LETTERS = regex.compile(rf"[{LETTER}]+")
# Programs are written in Latin letters. Other letters are code only in a path, an address or after a sigil.
OTHER_LETTERS = regex.compile(r"-?[\p{L}\p{M}--\p{Latin}]++(?:-[\p{L}\p{M}--\p{Latin}]++)*", regex.V1)
_ADDRESS = regex.compile(r"[\\@]|^[~.]*/|/.*/|\.[a-z]|(?<!\w)[#$%:][\p{L}--\p{Latin}]", regex.V1)
_WORD = regex.compile(rf"[{LETTER}]+(?:(?:-|['’]+)[{LETTER}]+)*")
_JOINED_BY_SIGN = regex.compile(rf"[{LETTER}][/&+|*<>~§]+[{LETTER}]")


def _has_known_word(text: str, knows: Knows) -> bool:
    """A letter with a sign after it, as in A* or a², is no word."""
    return any(knows(word) for word in _LETTERS.findall(text) if len(word) > 1 or text.endswith(word))


def words_among_signs(core: str, knows: Knows) -> str:
    """The core, with § for each character of a note's mark, an entity, a blank or an ending. Nothing, if it is code."""

    def without_ending(found: regex.Match[str]) -> str:
        word, ending = found.groups()
        return word.ljust(len(found[0]), "§") if ending in ("s", "es") or knows(word + ending) else found[0]

    shape = _NOTE_OR_ENTITY.sub(lambda mark: "§" * len(mark[0]), core)
    shape = _OPTIONAL_ENDING.sub(without_ending, shape)
    if not _has_known_word(shape, knows) or _SHAPE_OF_CODE.search(shape):
        return ""
    # A path or a name such as AT&T has parts that are no words.
    if _JOINED_BY_SIGN.search(shape) and not all(
        _has_known_word(word, knows) for word in _WORD.findall(shape)
    ):
        return ""
    return shape


def has_words_of_other_script(core: str, knows: Knows) -> bool:
    return any(knows(word.strip("-")) for word in OTHER_LETTERS.findall(core)) and not _ADDRESS.search(core)


def encloses_prose(code: str, knows: Knows) -> bool:
    """Whether what has the two ends of a tag, a placeholder or a formula is words after all."""
    if code[0] == "<" and OTHER_LETTERS.match(code, 1):
        return _has_known_word(code, knows)
    words = _LETTERS.findall(code) if _ENCLOSED_WORDS.fullmatch(code) else []
    return 2 * sum(map(knows, words)) > len(words)
