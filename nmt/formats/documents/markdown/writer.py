"""A translation as Markdown: its text stays text, and its emphasis still renders.

What needs a backslash depends on all that stands around it, so the parser is asked. The form that is always right
has every sign escaped and its emphasis in HTML. The plainest form that renders as that one does is written.
"""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from nmt.formats.documents.html.links import without_nested_links
from nmt.formats.documents.markdown.parser import github_markdown
from nmt.formats.documents.units import Inline, Part, Role

_RENDERER = github_markdown()
_HTML_EMPHASIS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~": "s", "~~": "s"}
_SIGNS = {sign: "\\" + sign for sign in "\\`*_[]<&~$|"}
_BEFORE_SIGN_AT_EDGE = re.compile(
    r"""
      ^[ ]*\d+ (?=[.)](?:[ ]|$))  # would start a numbered list
    | ^[ ]* (?=[#>+=-])           # or another block
    | ^(?=\()                     # would be the address of a link
    | (?<=[ ]) (?=\#+[ ]*$)       # would end a heading
    """,
    re.VERBOSE,
)
_SIGN = re.compile(r"[\\`*_\[\]<&~$|\r\n]")
# Around whole words, it always renders.
_PLAIN_EMPHASIS = re.compile(r"(?<![^ ])(\*\*?|__?)[^\W_]+(?:[ ,.'-]+[^\W_]+)*\1(?![^ .,;:!?])")
_STRIKE = re.compile(r"\\?~|</?s>")
_BARE_ADDRESS = re.compile(r"www\.|\w+:|[\w.+-]+@")
_AFTER_ADDRESS = re.compile(r"[.,:;!?)]*(\s|$)")


@dataclass(frozen=True)
class Setting:
    """What a unit's text stands in."""

    references: dict[str, Any]  # the file's link definitions
    spellings: Mapping[str, str]  # how the source writes each sign in its text: bare, escaped or as an entity
    is_heading: bool = False
    is_cell: bool = False

    def written(self, parts: Sequence[Part]) -> str:
        parts = _spaced(without_nested_links(parts))
        escaped = self._form(parts, "own", escapes_all=True)
        if not _SIGN.search(
            _PLAIN_EMPHASIS.sub("x", escaped)
        ):  # as in most prose, the parser need not be asked
            return escaped
        safe = self._form(parts, "html", escapes_all=True)
        for emphasis, escapes_all in product(("own", "asterisks", "html"), (False, True)):
            form = self._form(parts, emphasis, escapes_all)
            if form == safe or self._render_alike(form, safe):
                return form
        return safe

    def written_title(self, parts: Sequence[Part]) -> str:
        """A link's title, in its quotes."""
        signs = r'["\\|]|&(?=#?\w+;)' if self.is_cell else r'["\\]|&(?=#?\w+;)'
        title = " ".join("".join(map(str, parts)).split())
        return '"' + re.sub(signs, r"\\\g<0>", title) + '"'

    def _form(self, parts: Sequence[Part], emphasis: str, escapes_all: bool) -> str:
        spellings = {"\n": " ", "\r": " ", **_SIGNS, **self.spellings}
        if escapes_all:
            spellings |= _SIGNS
        if self.is_cell:
            spellings["|"] = r"\|"
        table = str.maketrans(spellings)
        written = []
        for part in parts:
            if isinstance(part, Inline):
                written.append(_as_emphasis(part, emphasis) if _is_emphasis(part) else part.markup)
            elif escapes_all:
                written.append(_BEFORE_SIGN_AT_EDGE.sub(r"\g<0>\\", part.translate(table)))
            else:
                written.append(part.translate(table))
        form = "".join(written).lstrip(" ")  # an indent would change how a list nests
        escapes_the_bar = self.is_cell and form.endswith("\\")
        return form + " " if escapes_the_bar else form

    def _render_alike(self, form: str, safe: str) -> bool:
        pairs = [(form, safe)]
        if "~" in form:  # GitHub looks past tildes when it asks what stands beside a mark of emphasis
            pairs.append((_STRIKE.sub("", form), _STRIKE.sub("", safe)))
        return all(self._rendered(one) == self._rendered(other) for one, other in pairs)

    def _rendered(self, form: str) -> str:
        unquoted = re.sub(r"[\r\n][\s>]*", "\n", form)
        env = {"references": ChainMap({}, self.references)}  # so that a form cannot add a definition
        return str(_RENDERER.render("# " + unquoted if self.is_heading else unquoted, env))


def _is_emphasis(part: Part) -> bool:
    return isinstance(part, Inline) and part.role in (Role.OPEN, Role.CLOSE) and part.markup in _HTML_EMPHASIS


def _as_emphasis(code: Inline, emphasis: str) -> str:
    if emphasis == "html":
        name = _HTML_EMPHASIS[code.markup]
        return f"<{name}>" if code.role == Role.OPEN else f"</{name}>"
    return code.markup.replace("_", "*") if emphasis == "asterisks" else code.markup


def _spaced(parts: Sequence[Part]) -> list[Part]:
    """With a space between any two that would be read as one, as they may be in a language that writes none."""
    spaced: list[Part] = []
    last: Part = " "
    gap = 0  # where a space would go: outside any emphasis
    for part in parts:
        if not _is_emphasis(part):
            if _run_together(last, part):
                spaced.insert(gap, " ")
            last = part
        elif isinstance(part, Inline) and part.role == Role.CLOSE and isinstance(last, str):
            last = last.rstrip()  # a space inside the emphasis is not beside what follows
        spaced.append(part)
        if not (isinstance(part, Inline) and _is_emphasis(part) and part.role == Role.OPEN):
            gap = len(spaced)
    return spaced


def _run_together(left: Part, right: Part) -> bool:
    before = left if isinstance(left, str) else left.markup
    after = right if isinstance(right, str) else right.markup
    left_code = before if isinstance(left, Inline) else ""
    right_code = after if isinstance(right, Inline) else ""
    if before[-1:].isspace() or after[:1].isspace():
        return False
    if _BARE_ADDRESS.match(left_code):
        return not (right_code.startswith("<") or _AFTER_ADDRESS.match(after))
    if _BARE_ADDRESS.match(right_code):
        return not before.endswith("(")
    if left_code.startswith("$") or right_code.startswith("$"):  # mathematics
        return before[-1:].isalnum() or after[:1].isalnum() or before[-1:] == after[:1]
    is_image = before.endswith("!") and right_code.startswith("[")
    return is_image or (before.endswith("`") and after.startswith("`"))
