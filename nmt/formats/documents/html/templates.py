"""Template code in a page: Jinja, Liquid, Handlebars, Go, ERB, JSP and PHP. No HTML or Markdown parser knows it."""

import re

from nmt.formats.documents.units import Inline, Role

MASK = "\ufffc"
# What these hold is no prose. A fence of Markdown's in between shows that the opener was only an example.
LIQUID_BLOCK = r"\{%-? *(highlight|comment)\b(?:(?!\{%-? *\1|```).)*?\{%-? *end\1 *-?%\}"


def _between(opener: str, closer: str) -> str:
    """It stops at the next opener, which keeps the time linear, and at the end of code that only shows an opener."""
    return rf"{opener}(?:(?!{opener}|</(?:code|pre|script|style)>).)*?{closer}"


_CODE = re.compile(
    "|".join(
        [
            r"<\?(?:php|=).*?(?:\?>|\Z)",
            LIQUID_BLOCK,
            _between(r"<\?", r"\?>"),
            _between("<%", "%>"),
            _between(r"\{%", r"%\}"),
            _between(r"\{#", r"#\}"),
            _between(r"\{\{", r"\}\}+"),
            r"\$\{[^{}\n]*\}",
        ]
    ),
    re.DOTALL,
)
_LOGIC = re.compile(
    r"""
    \{[%\#] | <%(?![=-]) | <\?(?!=|php\s+(?:echo|print)\b)
    | \{\{[-~\s]* (?: [\#/^!<%] | (?:if|else|end|range|with|define|block)\b )
    """,
    re.VERBOSE,
)


def without_templates(text: str) -> str:
    """Of the same length, with each character of the code replaced by MASK."""
    return _CODE.sub(lambda code: MASK * len(code[0]), text)


def template_code(markup: str) -> Inline:
    """Code that prints a value stands for a word. No word may move across any other."""
    return Inline(Role.BREAK if _LOGIC.search(markup) else Role.WORD, markup)
