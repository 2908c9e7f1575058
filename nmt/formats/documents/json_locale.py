"""JSON locale files, as i18next, vue-i18n, browser extensions and Flutter have them. Only their messages change."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto

import regex

from nmt.formats.documents.locales import language_tag
from nmt.formats.documents.strings import with_codes, with_markup
from nmt.formats.documents.units import Document, DocumentOptions, Inline, Left, Part, Role, Unit, has_words
from nmt.formats.edits import Edit, Lines, edited
from nmt.text.languages import best_matches

MAX_NESTING = 100

_STRING = regex.compile(r'"(?:[^"\\]++|\\.)*+"')
_EXTENSION_KEYS = {"message", "description", "placeholders"}  # all that a browser extension's entry may have
# A program reads these, if the value is written as a name is.
_SETTING_KEY = regex.compile(
    r"(?:^|.*[_-])(?:id|key|type|icon|slug|class|href|src|url|path|route|colou?r|variant|align|layout)"
    r"|.*\p{Ll}(?:Id|Key|Type|Icon|Class|Url|Path|Colou?r)|className"
)
_NAME = regex.compile(r"[a-z][\w.-]*")
_CONSTANTS = ("ltr", "rtl", "true", "false", "null")
# In ICU's syntax two apostrophes are one, and one before a sign of the syntax starts a quotation.
_DOUBLED_APOSTROPHE = regex.compile(r"(?<=\p{L})''(?=[\p{L}{])")
_QUOTING_APOSTROPHE = regex.compile(r"(?<=\p{L})'(?=[{}<#|])")
_LOCALE_KEYS = ("@@locale", "locale", "language", "lang")
_LOCALE = regex.compile(r"[a-z]{2,3}([-_][A-Z]\w+)*")
_COUNTS = r"(?:(?:\{\d+\}|\[\d+,[\d*]+\])(?=\ ))"  # those that one of Laravel's plurals serves
# The syntax that would be taken for prose or for a sum of money. The pipeline finds all other placeholders.
_SYNTAX = regex.compile(
    rf"""
    (?P<between_plurals> \|{_COUNTS}? | \A{_COUNTS}(?=[^|]*\|{_COUNTS}) )
    | (?P<placeholder> (?<!\w) (?P<quote>''?+) [{{}}] (?:[^']|(?<=\w)''(?=\w)){{0,200}}+ (?P=quote) )  # as ICU quotes
    | \{{ [^{{}}]* \}} | < [^<>]* > | :// \S*  # nothing in these counts
    | (?P<placeholder> \$t\( [^()]* \) | \$[a-zA-Z_@]\w*\$ | \$\d (?![\d.,]?\d) )
    """,
    regex.VERBOSE,
)


class _Members(list[tuple[str, object]]):
    """A JSON object, with every member in order, even where a key is there twice."""


class _Use(Enum):
    MESSAGE = auto()
    LOCALE = auto()
    KEY = auto()
    KEPT = auto()


def read_json_locale(content: bytes, options: DocumentOptions) -> Document:
    text = options.decoded(content)
    lines = Lines(text)
    try:
        root = json.loads(text, object_pairs_hook=_Members, parse_int=float)
        uses = list(_uses(root, _Use.MESSAGE, _message_key(root), depth=0))
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')}"
        raise options.broken(lines.number_at(error.pos), cause) from None
    except RecursionError:
        raise options.broken(1, f"its values nest deeper than the limit of {MAX_NESTING} levels") from None

    locale = language_tag(options.direction.target)
    if '"@@locale"' in text:  # as ARB spells it
        locale = locale.replace("-", "_")
    places, units, declarations = [], [], []
    left: Counter[Left] = Counter()
    for string, use in zip(_STRING.finditer(text), uses, strict=True):
        if use == _Use.MESSAGE:
            places.append(string.span())
            message = _DOUBLED_APOSTROPHE.sub("'", json.loads(string[0]))
            units.append(
                Unit(with_codes(with_markup([message]), _SYNTAX, _code), lines.number_at(string.start()))
            )
        elif use == _Use.KEPT and has_words(string[0]):
            left[Left.NOT_TEXT] += 1
        elif use == _Use.LOCALE and best_matches(options.direction.source, [json.loads(string[0])]):
            declarations.append(Edit(*string.span(), json.dumps(locale)))

    def write(translations: Sequence[Unit]) -> bytes:
        edits = list(declarations)
        for place, unit, translation in zip(places, units, translations, strict=True):
            if str(translation) != str(unit):
                message = _with_apostrophes(str(translation), json.loads(text[slice(*place)]))
                edits.append(Edit(*place, json.dumps(message, ensure_ascii=False)))
        return edited(text, edits).encode(errors="backslashreplace")

    return Document(units, write, left)


def _with_apostrophes(translation: str, source: str) -> str:
    """Doubled, if the source's are. Else d'{name} gets a curly one, which is right whichever library reads it."""
    if _DOUBLED_APOSTROPHE.search(source):
        return regex.sub(r"(?<=\p{L})'(?=[\p{L}{<#])", "''", translation)
    return _QUOTING_APOSTROPHE.sub("’", translation)


def _is_metadata(key: str) -> bool:
    """ARB's and MediaWiki's start with @, and gettext's header has no name."""
    return key.startswith(("@", "_comment", "//")) or key in ("", "$schema")


def _is_setting(key: str, value: object) -> bool:
    """As "icon": "home" is, and neither "icon": "Icon" nor "type": "type"."""
    return (
        isinstance(value, str)
        and value != key
        and bool(_SETTING_KEY.fullmatch(key) and _NAME.fullmatch(value))
    )


def _message_key(root: object) -> str | None:
    """Where every message is an object, the key of its text. The other keys are notes for translators."""
    if isinstance(root, _Members):
        values = [value for key, value in root if not _is_metadata(key)]
    else:
        values = root if isinstance(root, list) else []
    entries = [dict(value) if isinstance(value, _Members) else {} for value in values]
    if all("defaultMessage" in entry for entry in entries):
        return "defaultMessage"
    is_extension = all("message" in entry and entry.keys() <= _EXTENSION_KEYS for entry in entries)
    return "message" if is_extension and isinstance(root, _Members) else None


def _uses(value: object, use: _Use, message_key: str | None, depth: int) -> Iterator[_Use]:
    """What each string is for, keys too, in the order of the file."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, str):
        yield _Use.KEPT if value in _CONSTANTS else use
    elif isinstance(value, _Members):
        for key, member in value:
            yield _Use.KEY
            is_note = message_key is not None and depth == 1 and key != message_key
            if key in _LOCALE_KEYS and isinstance(member, str) and _LOCALE.fullmatch(member):
                yield _Use.LOCALE
            else:
                own_use = _Use.KEPT if is_note or _is_metadata(key) or _is_setting(key, member) else use
                yield from _uses(member, own_use, message_key, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _uses(item, use, message_key, depth + 1)


def _code(found: regex.Match[str]) -> Part:
    if not found.lastgroup:
        return found[0]
    return Inline(Role.WORD if found["placeholder"] else Role.BREAK, found[0], text=found[0])
