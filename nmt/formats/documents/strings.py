"""The markup that a plain string may hold, as a line of text or a message in a catalogue does."""

import re
from collections.abc import Callable, Iterable, Iterator

import regex

from nmt.formats.documents.units import Inline, Part, Role, Tag, merged, paired
from nmt.text.tokens import BRACKETED

_MARKUP = regex.compile(
    rf"""
    (?P<terminal_code> \x1b\[[0-9;?]*[A-Za-z] )
    # An element that holds no prose, and a wiki's link that is its own text
    | (?P<kept>
        < (?P<element>(?i:code|kbd|samp|var|tt|nowiki|(?P<block>pre|script|style))) (?:\s[^<>]*+)? >
            (?s:.{{0,20000}}?) </(?i:(?P=element))>
        | < (?P<element>\w++) [^<>]{{0,500}}? (?:\stranslate=["']?no\b|\bnotranslate\b) [^<>]*+ >
            (?s:.{{0,2000}}?) </(?P=element)>
        | \[code\] (?s:.{{0,2000}}?) \[/code\] | \[\[ [^\[\]|]{{1,500}}+ \]\]
    )
    # MediaWiki's branches
    | (?P<syntax>\{{\{{(?i:plural|gender):[^{{}}|]*+)
        (?: (?P<syntax>\|(?:\d+=)?) (?:[^{{}}|]|\{{\{{[^{{}}]*+\}}\}})*+ )++ (?P<syntax>\}}\}})
    | < (?P<closes>/)? (?P<name>[A-Za-z0-9][\w:.-]*+)
        (?: [\s=] (?:[^<>"'] | "[^"]{{0,2000}}+" | '[^']{{0,2000}}+' | ' ){{0,2000}}+ | / )? >
    # The same in other brackets, as BBCode and the scripts of games have them
    | [\[{{] (?P<name>\w++) (?:[=\ ][^\[\]{{}}]{{0,500}}+)? [\]}}] (?=.{{0,2000}}?(?<!\{{)[\[{{]/(?P=name)[\]}}])
    | (?<!\{{) [\[{{] (?P<closes>/) (?P<name>\w++) [\]}}]
    # Emphasis, as in Markdown or a wiki. _NAME_ and __name__ are identifiers
    | (?<![\w*]) (?P<name>\*{{1,3}}) (?=\w[^*]{{0,500}}+\*)
    | (?<![^\s("“]) (?P<name>~~|==|'{{2,3}}+|_(?=.?\ ?\p{{Ll}})|__(?=[^_]*\ )) (?=\p{{L}}.{{0,500}}?(?P=name))
    | (?<=[^\s*_]) (?P<closes>(?P<name>\*{{1,3}}|~~|==|'{{2,3}}+|__?)) (?![\w*])
    # Links, and LaTeX's commands that hold text
    | (?P<name>\[\[) [^\[\]|]{{1,500}}+ \| (?=[^\[\]|]{{1,500}}+\]\]) | (?P<closes>(?P<name>\]\]))
    | (?P<name>\[) (?=[^\[\]]{{1,500}}+\]\()
    | (?P<closes>(?P<name>\])) \( [^\s()]{{1,2000}}+ \)
    | \\ (?:text(?:bf|it|sc)|emph|underline|(?:sub)*section|chapter|caption) (?P<name>\{{) (?=[^{{}}]{{1,500}}+\}})
    | (?P<closes>(?P<name>\}})) (?<=\\\w{{4,20}}\{{[^{{}}]{{1,500}}.)
    # What looks like markup inside code is none. But braces may hold the text of an ICU message.
    | (?![$%\#@]?\{{) (?:{BRACKETED})
    """,
    regex.V1 | regex.VERBOSE,
)
_STARTS_MARKUP = re.compile(r"[<*\[\]\x1b{_~=]")
_UNNUMBERED = re.compile(r"%[a-z]|\{\}")
_AS_OPENERS = str.maketrans("]}", "[{")
_BLOCKS = re.compile("[bh]r|p|[uod]l|li|d[td]|div|h[1-6]|t[dhr]|table|blockquote")


def may_hold_markup(text: str) -> bool:
    return bool(_STARTS_MARKUP.search(text)) or "''" in text


def with_markup(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The same parts, with the paired tags, line breaks and colour codes of their strings as inline codes."""
    found = [each for part in parts for each in (split_at_tags(part) if isinstance(part, str) else [part])]
    return merged(paired(found, lambda tag: tag.markup))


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
        if not (match["name"] or match["terminal_code"] or match["kept"] or match["syntax"]):
            continue
        before, done = text[done : match.start()], match.end()
        yield before
        if not match["name"]:
            yield from _without_partner(match)
            continue
        tag = Tag(match["name"].lower().translate(_AS_OPENERS), bool(match["closes"]), match[0])
        if last_closed == tag.name == "a" and not before.strip():
            yield Inline(Role.BREAK)  # two links in a row are not one phrase
        last_closed = tag.name if tag.closes else ""
        if _BLOCKS.fullmatch(tag.name) and tag.markup.startswith("<"):
            yield Inline(Role.BREAK, tag.markup)
        else:
            yield tag.markup if tag.markup.endswith("/>") else tag
    yield text[done:]


def _without_partner(match: regex.Match[str]) -> Iterator[Part | Tag]:
    if match["terminal_code"]:
        yield Inline(Role.MARK, match[0])
    elif match["kept"]:
        role = Role.BREAK if match["block"] else Role.WORD
        yield Inline(role, match[0], ordered=bool(_UNNUMBERED.search(match[0])))
    else:
        done = match.start()
        for start, end in match.spans("syntax"):
            yield from split_at_tags(match.string[done:start])
            yield Inline(Role.BREAK, match.string[start:end])
            done = end
