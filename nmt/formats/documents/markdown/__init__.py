"""Markdown: CommonMark with GitHub's extensions. The parser finds the prose, and all else stays as written."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import yaml
from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from nmt.formats.documents.html.links import MARKDOWN_LINK, with_links_apart
from nmt.formats.documents.html.prose import BLOCK, Prose
from nmt.formats.documents.html.splices import FOLD, Piece
from nmt.formats.documents.html.templates import LIQUID_BLOCK, template_code, without_templates
from nmt.formats.documents.html.tokens import tokens_of
from nmt.formats.documents.markdown.anchors import with_new_anchors
from nmt.formats.documents.markdown.parser import CODE_SPAN, MAX_NESTING, PARSER, located
from nmt.formats.documents.markdown.writer import Setting
from nmt.formats.documents.units import (
    Document,
    DocumentOptions,
    Inline,
    Left,
    Part,
    Role,
    Tag,
    Unit,
    has_words,
)

# Blocks of code that only a site generator knows: Hugo's front matter, Jekyll's listings and Docusaurus' imports.
_IMPORT = r"""import [^\r\n]* from ["'][^\s"']+["'];?(?![^\r\n])"""
_FOREIGN_BLOCK = re.compile(rf"\A\+\+\+\s.*?[\r\n]\+\+\+|(?<![^\r\n])(?:{LIQUID_BLOCK}|{_IMPORT})", re.DOTALL)
# Front matter starts with a key. Any other text follows a rule.
_LEADING_RULE = re.compile(
    r"""\A---(?=-*[ \t]*[\r\n])(?!-*\s*(#.*\s*)*+([\w"'.$@-]+( [\w-]+)?[ \t]*:\s|[{%]))"""
)
_READ_KEYS = ("title", "subtitle", "description", "summary")  # of the front matter
_TITLE = re.compile(r"""\s(?P<quoted>(["'])(?P<text>(?:\\.|(?!\2)[^\\\r\n])*+)\2)\s*\)\Z""")
_ROLES = {"hardbreak": Role.BREAK, "foreign_break": Role.BREAK, "footnote_ref": Role.MARK}


def read_markdown(content: bytes, options: DocumentOptions) -> Document:
    text = options.decoded(content)
    document = _Reader(text, options).read()

    def write(translations: Sequence[Unit]) -> bytes:
        return with_new_anchors(document.write(translations).decode(), text).encode()

    return Document(document.units, write, document.left)


class _Reader:
    def __init__(self, text: str, options: DocumentOptions) -> None:
        self.text, self.options = text, options
        # What the parser is shown. Each character is where it is in `text`.
        self.shown = _FOREIGN_BLOCK.sub(lambda block: re.sub(r"[^\r\n]", " ", block[0]), text)
        self.shown = self.shown.replace("\0", "\ufffd")
        self.shown = _LEADING_RULE.sub("***", self.shown)
        self.prose = Prose(text, options.direction.source)
        self.splicer = self.prose.splicer
        self.line_starts = [*self.splicer.lines.starts, len(text)]
        self.env: dict[str, Any] = {"references": {}}

    def read(self) -> Document:
        cell_end = 0
        for before, token in pairwise([Token("", "", 0), *PARSER.parse(self.shown, self.env)]):
            if token.map and token.level >= MAX_NESTING - 1:  # the parser would skip all the rest
                raise self.options.broken(token.map[0] + 1, "lists or quotes nest deeper than nmt can read")
            if not token.map or not token.content:
                continue
            first_line, end_line = token.map
            if before.type == "admonition_title_open":
                self.splicer.left[Left.NOT_TEXT] += 1
            elif token.type in ("fence", "code_block"):
                self.splicer.left[Left.CODE] += has_words(token.content)
            elif token.type == "front_matter":
                self._add_front_matter(self.line_starts[1], self.line_starts[end_line - 1])
            elif token.type == "html_block":
                start, content = self._in_place(token.content.removesuffix("\n"), end_line)
                for each in tokens_of(without_templates(content), start):
                    self.prose.add_token(each)
                self.prose.add_units()
            elif before.type in ("th_open", "td_open"):
                content = token.content.replace("|", r"\|")
                start = self.shown.index(content, max(cell_end, self.line_starts[first_line]))
                cell_end = start + len(content)
                self._add_inline(start, content, before)
            elif token.type == "inline":
                self._add_inline(*self._in_place(token.content, end_line), before)
        return self.splicer.document()

    def _in_place(self, content: str, end_line: int) -> tuple[int, str]:
        """Where a block's text starts, and the text with spaces for the quote marks and indents of its lines."""
        lines = [line.lstrip(" \t") for line in content.split("\n")]
        starts = []
        for number, line in enumerate(lines, end_line - len(lines)):
            written = self.shown[self.line_starts[number] : self.line_starts[number + 1]].rstrip("\r\n")
            starts.append(self.line_starts[number] + written.rindex(line))
        widths = [after - start for start, after in pairwise(starts)]
        padded = [(line + "\n").ljust(width) for line, width in zip(lines, widths, strict=False)]
        return starts[0], "".join(padded) + lines[-1]

    def _add_inline(self, offset: int, content: str, block: Token) -> None:
        stretches = CODE_SPAN.split(content)
        stretches[::2] = map(without_templates, stretches[::2])
        content = "".join(stretches)
        tokens = PARSER.inline.parse(content, PARSER, self.env, [])
        is_heading = block.type == "heading_open" and block.markup.startswith("#")
        setting = Setting(self.env["references"], _spellings(tokens), is_heading, block.tag in ("th", "td"))

        self.prose.elements.open("#block", {})  # an element that is left open ends with it
        for token, piece in self._pieces(tokens, offset, setting):
            if token.type == "html_inline" and token.content[1] not in "!?":
                for tag in tokens_of(token.content, piece.start):
                    self.prose.add_token(tag)
            else:
                self.prose.add(piece)
        self.prose.elements.close("#block")
        pieces = [self._as_break(*each[:2]) if each.part is BLOCK else each for each in self.prose.take()]
        self.splicer.add(with_links_apart(pieces), setting.written)

    def _pieces(
        self, tokens: Sequence[Token], offset: int, setting: Setting
    ) -> Iterator[tuple[Token, Piece]]:
        label_start = offset
        for token, start, end in located(tokens, offset):
            markup = self.text[start:end]
            part: Part | Tag = Inline(_ROLES.get(token.type, Role.WORD), markup)
            if token.type in ("text", "text_special"):
                part = token.content
            elif token.type == "softbreak":
                part = FOLD
            elif token.type == "template":
                part = template_code(markup)
            elif token.type == "html_inline":
                part = Inline(Role.BREAK, markup)
            elif token.type == "link_open":
                part = Tag(MARKDOWN_LINK, False, markup)
                label_start = end
            elif token.type == "link_close":
                part = Tag(MARKDOWN_LINK, True, self._link_end(label_start, start, end, setting))
            elif token.type == "image" and not self.prose.elements.current.is_kept:
                self._add_description(token, start, end, setting)
            elif token.nesting:
                part = Tag(markup, token.nesting < 0, markup)
            yield token, Piece(start, end, part)

    def _link_end(self, label_start: int, start: int, end: int, setting: Setting) -> str:
        """What follows a link's text. Its title is a unit, and a text that is also its label is given as that."""
        markup = self.text[start:end]
        title = _TITLE.search(markup)
        if title and without_templates(title[0]) == title[0] and not self.prose.elements.current.is_kept:
            first, last = title.span("quoted")
            piece = Piece(start + first, start + last, unescapeAll(title["text"]))
            self.splicer.add([piece], setting.written_title)
        return f"][{self.text[label_start:start]}]" if markup in ("]", "][]") else markup

    def _add_description(self, image: Token, start: int, end: int, setting: Setting) -> None:
        text_start = start + len("![")
        text_end = text_start + len(image.content)
        pieces = [piece for _, piece in self._pieces(image.children or [], text_start, setting)]
        closing = Piece(text_end, end, Inline(Role.BREAK, self._link_end(text_start, text_end, end, setting)))
        self.splicer.add([self._as_break(start, text_start), *pieces, closing], setting.written)

    def _as_break(self, start: int, end: int) -> Piece:
        return Piece(start, end, Inline(Role.BREAK, self.text[start:end]))

    def _add_front_matter(self, start: int, end: int) -> None:
        try:
            settings = yaml.compose(self.text[start:end], yaml.SafeLoader)
        except (yaml.YAMLError, RecursionError):
            self.splicer.left[Left.NOT_TEXT] += 1
            return
        for key, value in settings.value if isinstance(settings, yaml.MappingNode) else ():
            first, last = start + value.start_mark.index, start + value.end_mark.index
            is_string = isinstance(value, yaml.ScalarNode) and value.tag.endswith(":str")
            is_plain = self.text[first] not in "&!|>"  # no anchor, tag or block
            if key.value in _READ_KEYS and is_string and is_plain:
                self.splicer.add([Piece(first, last, value.value)], _as_yaml)
            elif is_string and " " in value.value:
                self.splicer.left[Left.NOT_TEXT] += 1


def _as_yaml(parts: Sequence[Part]) -> str:
    return json.dumps("".join(map(str, parts)), ensure_ascii=False)


def _spellings(tokens: Sequence[Token]) -> dict[str, str]:
    bare = [token.content for token in tokens if token.type == "text" or token.markup == token.content]
    spellings = {sign: sign for sign in "".join(bare)}
    for token in tokens:
        sign = token.content
        # A sentence's own punctuation is escaped only for where it stands.
        if token.type == "text_special" and len(sign) == 1 and not sign.isalnum() and sign not in " .,!#-":
            spellings[sign] = token.markup
    return spellings
