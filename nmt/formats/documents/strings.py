"""The markup that a plain string may hold, as a line of text or a message in a catalogue does."""

import re
from collections.abc import Callable, Iterable, Iterator

import regex

from nmt.formats.documents.units import Inline, Part, Role, Tag, merged, paired
from nmt.text.tokens import BRACKETED

_MARKUP = regex.compile(
    rf"""
    (?P<terminal_code> \x1b\[[0-9;?]*[A-Za-z] )
    | < (?P<closes>/)? (?P<name>[A-Za-z0-9][\w:.-]*+)
        (?: \s (?:[^<>"'] | "[^"]{{0,2000}}+" | '[^']{{0,2000}}+' | ' ){{0,2000}}+ | / )? >
    # Markdown's emphasis and links
    | (?<![\w*]) (?P<name>\*{{1,3}}) (?=\w[^*]{{0,500}}+\*)
    | (?<=[^\s*]) (?P<closes>(?P<name>\*{{1,3}})) (?![\w*])
    | (?P<name>\[) (?=[^\[\]]{{1,500}}+\]\()
    | (?P<closes>(?P<name>\])) \( [^\s()]{{1,2000}}+ \)
    # What looks like markup inside code is none. But braces may hold the text of an ICU message.
    | (?![$%\#@]?\{{) (?:{BRACKETED})
    """,
    regex.V1 | regex.VERBOSE,
)
_STARTS_MARKUP = re.compile(r"[<*\[\]\x1b]")
_BREAKS = ("br", "hr", "p", "li", "div")


def may_hold_markup(text: str) -> bool:
    return bool(_STARTS_MARKUP.search(text))


def with_markup(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The same parts, with the paired tags, line breaks and colour codes of their strings as inline codes."""
    found = [each for part in parts for each in (split_at_tags(part) if isinstance(part, str) else [part])]
    return paired(found, lone_tag)


def with_codes(
    parts: Iterable[Part], pattern: regex.Pattern[str], code_for: Callable[[regex.Match[str]], Part]
) -> tuple[Part, ...]:
    """The same parts, with each match in their strings replaced by what `code_for` makes of it."""
    found: list[Part] = []
    for part in merged(parts):
        if isinstance(part, Inline):
            found.append(part)
            continue
        done = 0
        for match in pattern.finditer(part):
            found += [part[done : match.start()], code_for(match)]
            done = match.end()
        found.append(part[done:])
    return merged(found)


def split_at_tags(text: str) -> Iterator[Part | Tag]:
    done, last_closed = 0, ""
    for match in _MARKUP.finditer(text):
        if not match["name"] and not match["terminal_code"]:
            continue
        before, done = text[done : match.start()], match.end()
        yield before
        if match["terminal_code"]:
            yield Inline(Role.MARK, match[0])
            continue
        tag = Tag(match["name"].lower().replace("]", "["), bool(match["closes"]), match[0])
        if last_closed == tag.name == "a" and not before.strip():
            yield Inline(Role.BREAK)  # two links in a row are not one phrase
        last_closed = tag.name if tag.closes else ""
        yield lone_tag(tag) if tag.markup.endswith("/>") else tag
    yield text[done:]


def lone_tag(tag: Tag) -> Part:
    return Inline(Role.BREAK, tag.markup) if tag.name in _BREAKS else tag.markup
