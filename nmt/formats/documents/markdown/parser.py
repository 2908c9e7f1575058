"""markdown-it, set up as GitHub's Markdown, and made to say where each inline token lies."""

from collections.abc import Callable, Iterator, Sequence

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from nmt.formats.documents.html.templates import MASK

# What is plain text to CommonMark, and markup to GitHub or to some site generator.
_FOREIGN = regex.compile(
    rf"""
      (?P<template> {MASK}+ )
    | (?P<math> \$`[^`]+`\$ | \$\$[^`$]+\$\$ | (?<!\d) \$ (?!\s) [^`$]+ (?<![\s\\]) \$ (?!\d) )
    | (?P<foreign_break>
          (?<=(?:\A|\n)\ *) (?: :::.* | :\ + | \[!\w+\][+-]? | \[TOC\] )  # containers, definitions, callouts
        | \A \[[\ xX]\] (?=\ *\n)                                        # a task's box, alone on its line
        | (?<=\A|\n) ===[+!]*\ ".*"                                       # MkDocs' tabs
        | \{{[\#:.][^{{}}\n]*\}}                                          # attributes, as in {{#id}}
      )
    | (?P<foreign_word> \[\[[^\[\]\n]+\]\] | \[[^\[\]\n]+\]\[[^\[\]\n]*\] )  # links to another file's pages or labels
    """,
    regex.VERBOSE,
)
CODE_SPAN = regex.compile(r"((?<!`)`++[^`]++`++)")

MAX_NESTING = 200  # a list takes two levels

_Rule = Callable[[StateInline, bool], bool]


def github_markdown() -> MarkdownIt:
    options = {"html": True, "tasklists": True, "alerts": True, "strikethrough_single_tilde": True}
    parser = MarkdownIt("js-default", options | {"maxNesting": MAX_NESTING})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # a file: link is a link too
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.use(dollarmath_plugin, allow_blank_lines=False)
    parser.disable("math_inline")  # it lets a formula end inside a code span
    parser.inline.ruler.push("foreign_markup", _foreign_markup)
    return parser


def located(tokens: Sequence[Token], offset: int) -> Iterator[tuple[Token, int, int]]:
    """Each inline token with its start and its end, where their source starts at `offset`."""
    start = offset
    for token in tokens:
        if "end" in token.meta:
            end = offset + token.meta["end"]
        else:  # plain text, a mark of emphasis, or a link's opening bracket
            end = start + len("[" if token.type == "link_open" else token.content or token.markup)
        if end > start:
            yield token, start, end
        start = end


def _foreign_markup(state: StateInline, silent: bool) -> bool:
    found = None if silent else _FOREIGN.match(state.src, state.pos, state.posMax)
    if found:
        state.push(str(found.lastgroup), "", 0)
        state.pos = found.end()
    return bool(found)


def _noting_the_end(rule: _Rule) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        count = len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count and state.tokens[-1].type != "text":
            if state.tokens[-1].markup == "autolink":  # its text is its address
                state.tokens[-3:] = [Token("autolink", "", 0)]
            state.tokens[-1].meta["end"] = state.pos
        return True

    return noting


def _reading_parser() -> MarkdownIt:
    parser = github_markdown().use(gfm_autolink_plugin).use(front_matter_plugin).use(admon_plugin)
    parser.core.ruler.disable("inline")  # the reader parses each block's text as it lies in the file
    parser.inline.add_terminator_char(MASK)
    rules = parser.inline.ruler
    for name, rule in zip(rules.get_active_rules(), rules.getRules(""), strict=True):
        rules.at(name, _noting_the_end(rule))
    return parser


PARSER = _reading_parser()
