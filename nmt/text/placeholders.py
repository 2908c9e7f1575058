"""Whether someone's translation has the placeholders, the tags and the ICU syntax of its source."""

import re
from collections import Counter

from nmt.text import normalize
from nmt.text.icu import find_syntax

_TAG = re.compile(r"<(?P<name>/?[A-Za-z0-9][\w:.-]*+)(?:\s[^<>]*?)?(?P<lone>/)?>")
_PRINTF = re.compile(
    r"%%|%(?:(?P<place>\d+)\$|(?P<name>\(\w+\)))?[-+#0']*\d*(?:\.\d+)?[hlLqjzt]*(?P<type>[sdiuxf@])"
)
_NAMED = re.compile(r"\{\{?\s*([\w.$]*)\s*[,:!}]|(\$[A-Za-z_]\w*\$)")
_NUMBERED = re.compile(r"%L?[1-9](?![\w$.])")  # Qt's
_OTHER_BRANCH = re.compile(r"\bother\s*\{")
_SIGNS = re.compile(r"[<%{}$]")


def untagged(text: str) -> str:
    """A tag that parted two words leaves a space."""
    if "<" not in text:
        return text
    names = _markup_names(text)

    def gap(tag: re.Match[str]) -> str:
        if tag["name"] not in names:
            return tag[0]
        is_break = tag["lone"] or tag["name"] == "br"
        return " " if is_break and text[tag.end() : tag.end() + 1].isalnum() else ""

    return normalize(_TAG.sub(gap, text))


def fits(translation: str, source: str) -> bool:
    if not _SIGNS.search(source + translation):
        return True
    return (
        has_tags_of(translation, source)
        and _arguments(translation) == _arguments(source)
        and set(_NUMBERED.findall(translation)) >= set(_NUMBERED.findall(source))
        and _depth(translation) == _depth(source)
        and _lacks_other(translation) <= _lacks_other(source)
    )


def has_tags_of(translation: str, source: str) -> bool:
    names = _markup_names(source + translation) - {"br"}
    own, given = (
        Counter(tag["name"] for tag in _TAG.finditer(text) if tag["name"] in names)
        for text in (translation, source)
    )
    return own == given


def _markup_names(text: str) -> set[str]:
    """A word in angle brackets that nothing closes, as in "add <file>", is text and no tag."""
    tags = _TAG.finditer(text)
    names = {tag["name"].lstrip("/") for tag in tags if tag["name"][0] in "/0123456789" or tag["lone"]} | {
        "br"
    }
    return names | {f"/{name}" for name in names}


def _arguments(text: str) -> set[tuple[str, str]]:
    """What a program must supply, each by its name or its place, with its type."""
    directives = [found for found in _PRINTF.finditer(text) if found["type"]]
    arguments = {
        (found["place"] or found["name"] or str(place), found["type"])
        for place, found in enumerate(directives, 1)
    }
    for start, end in reversed(find_syntax(text)[0]):  # the brace that opens a branch opens no argument
        if text[start] == "{":
            arguments.add((text[start + 1 :].partition(",")[0].strip(), "branches"))
        text = f"{text[:start]} {text[end:]}"
    names = ["".join(found) for found in _NAMED.findall(text)]
    unnamed = map(str, range(len(names)))
    return arguments | {(name or next(unnamed), "") for name in names}


def _depth(text: str) -> int:
    return text.count("{") - text.count("}")


def _lacks_other(text: str) -> bool:
    """Whether one of its ICU messages lacks the branch that every one must have."""
    messages = sum(text[start] == "{" for start, _ in find_syntax(text)[0])
    return len(_OTHER_BRANCH.findall(text)) < messages
