"""JSON locale files, as i18next, vue-i18n, browser extensions and Flutter have them. Only their messages change."""

import json
from collections.abc import Iterator, Sequence
from enum import Enum, auto

import regex

from nmt.formats.documents.locales import language_tag
from nmt.formats.documents.strings import with_codes, with_markup
from nmt.formats.documents.units import Document, DocumentOptions, Inline, Part, Role, Unit
from nmt.formats.edits import Edit, Lines, edited
from nmt.text.languages import best_matches

MAX_NESTING = 100

_STRING = regex.compile(r'"(?:[^"\\]++|\\.)*+"')
# Where every message is an object, the key of its text. The other keys are notes for translators.
_MESSAGE_KEYS = ("message", "defaultMessage")
_LOCALE_KEYS = ("@@locale", "locale", "language", "lang")
_LOCALE = regex.compile(r"[a-z]{2,3}([-_][A-Z]\w+)*")
_COUNTS = r"(?:(?:\{\d+\}|\[\d+,[\d*]+\])(?=\ ))"  # those that one of Laravel's plurals serves
# The syntax that would be taken for prose or for a sum of money. The pipeline finds all other placeholders.
_SYNTAX = regex.compile(
    rf"""
    (?P<between_plurals> \|{_COUNTS}? | \A{_COUNTS}(?=[^|]*\|{_COUNTS}) )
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
    for string, use in zip(_STRING.finditer(text), uses, strict=True):
        if use == _Use.MESSAGE:
            places.append(string.span())
            parts = with_codes(with_markup([json.loads(string[0])]), _SYNTAX, _code)
            units.append(Unit(parts, lines.number_at(string.start())))
        elif use == _Use.LOCALE and best_matches(options.direction.source, [json.loads(string[0])]):
            declarations.append(Edit(*string.span(), json.dumps(locale)))

    def write(translations: Sequence[Unit]) -> bytes:
        edits = list(declarations)
        for place, unit, translation in zip(places, units, translations, strict=True):
            if str(translation) != str(unit):
                edits.append(Edit(*place, json.dumps(str(translation), ensure_ascii=False)))
        return edited(text, edits).encode(errors="backslashreplace")

    return Document(units, write)


def _is_metadata(key: str) -> bool:
    """ARB's and MediaWiki's start with @, and gettext's header has no name."""
    return key.startswith(("@", "_comment", "//")) or key in ("", "$schema")


def _message_key(root: object) -> str | None:
    members = root if isinstance(root, _Members) else _Members()
    values = [value for key, value in members if not _is_metadata(key)]
    for key in _MESSAGE_KEYS:
        if all(isinstance(value, _Members) and isinstance(dict(value).get(key), str) for value in values):
            return key
    return None


def _uses(value: object, use: _Use, message_key: str | None, depth: int) -> Iterator[_Use]:
    """What each string is for, keys too, in the order of the file."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, str):
        yield _Use.KEPT if value in ("ltr", "rtl") else use
    elif isinstance(value, _Members):
        for key, member in value:
            yield _Use.KEPT
            is_note = message_key is not None and depth == 1 and key != message_key
            if key in _LOCALE_KEYS and isinstance(member, str) and _LOCALE.fullmatch(member):
                yield _Use.LOCALE
            else:
                own_use = _Use.KEPT if is_note or _is_metadata(key) else use
                yield from _uses(member, own_use, message_key, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _uses(item, use, message_key, depth + 1)


def _code(found: regex.Match[str]) -> Part:
    if not found.lastgroup:
        return found[0]
    return Inline(Role.WORD if found["placeholder"] else Role.BREAK, found[0], text=found[0])
