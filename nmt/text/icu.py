"""The syntax of ICU's plural and select messages, whose branches are text to translate."""

import re

_SYNTAX = re.compile(
    r"""
    (?P<opens> \{ \s*[\w.]+\s*, \s*(?P<kind>plural|selectordinal|select)\s*, \s*(offset:\s*\d+\s*)? [=\w-]+\s*\{ )
    | \{\{ [^{}]* \}\} | \{ [^{}]* \}  # an argument
    | (?P<next> \} \s*[=\w-]+\s* \{ )
    | (?P<closes> \} \s* \} )
    | (?P<count> \# )
    """,
    re.VERBOSE,
)


def find_syntax(text: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """What lies between the branches, and each # that stands for a count. Nothing, if a message is never closed."""
    if "plural" not in text and "select" not in text:
        return [], []
    between, counts = [], []
    kinds: list[str] = []  # of the open messages
    for found in _SYNTAX.finditer(text):
        if found["opens"]:
            kinds.append(found["kind"])
        if kinds and found.lastgroup in ("opens", "next", "closes"):
            between.append(found.span())
        if kinds and found["closes"]:
            kinds.pop()
        if found["count"] and set(kinds) - {"select"}:
            counts.append(found.span())
    return ([], []) if kinds else (between, counts)
