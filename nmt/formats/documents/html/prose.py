"""From HTML's tokens to units, in a page or in Markdown."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from html import escape, unescape
from html.entities import html5
from itertools import groupby

from nmt.formats.documents.html.elements import INLINE, READINGS, VOID, Element, OpenElements
from nmt.formats.documents.html.links import with_links_apart, without_nested_links
from nmt.formats.documents.html.splices import FOLD, Piece, Splicer
from nmt.formats.documents.html.templates import MASK, template_code
from nmt.formats.documents.html.tokens import Attribute, HtmlToken, Kind
from nmt.formats.documents.units import Inline, Left, Part, Role, Tag, Unit, has_words

BLOCK = Inline(Role.BREAK)  # stands for markup that no unit reaches across
_ROLES = {"br": Role.BREAK, "img": Role.WORD, "wbr": Role.MARK}
_READ_ATTRIBUTES = {
    "abbr", "alt", "aria-description", "aria-label", "aria-placeholder", "aria-roledescription", "aria-valuetext",
    "label", "placeholder", "summary", "title",
}  # fmt: skip
_READ_META = re.compile(r"(og:|twitter:)?(title|description|keywords|image:alt)", re.IGNORECASE)
_IN_TEXT = re.compile(rf"(?P<template>{MASK}+)|(?P<fold>\s\s+|[\t\f\r\n])|&#\w+;?|&[\w.-]+;|&\w+", re.ASCII)
_LONGEST_NUMBER = len("&#x0010FFFF;")


class Prose:
    """Takes a file's tokens in order, and hands its units to `splicer`."""

    def __init__(self, text: str, source_language: str) -> None:
        self.text = text
        self.splicer = Splicer(text)
        self.elements = OpenElements(source_language)
        self._pieces: list[Piece] = []
        self._kept: Piece | None = None  # what is not to be translated, as far as it has been read
        self._kept_element: Element | None = None  # the one whose tag begins it
        self._kept_has_words = False
        self._entities: dict[int, str] = {}  # how this file writes signs such as &nbsp;
        self._is_in_sentence = False  # whether the block has had words
        self._inline_customs: set[Element] = set()

    def add(self, piece: Piece, element: Element | None = None) -> None:
        """`element` is the one that a tag starts or ends."""
        if not (element or self.elements.current).is_kept:
            self._end_kept()
            self._pieces.append(piece)
            self._is_in_sentence = piece.part is not BLOCK and (self._is_in_sentence or has_words(piece.part))
        elif self._kept is None:
            self._kept, self._kept_element = piece, element
        else:
            self._kept = self._kept._replace(end=piece.end)
            self._kept_has_words |= has_words(piece.part)
            if element and element is self._kept_element:
                self._end_kept(is_word=element.name in INLINE or element in self._inline_customs)

    def add_token(self, token: HtmlToken) -> Element | None:
        """Gives the element that a start tag opens."""
        markup = self.text[token.start : token.end]
        if token.kind in (Kind.START_TAG, Kind.EMPTY_TAG):
            return self._add_start_tag(token, markup)
        if token.kind == Kind.END_TAG:
            element = self.elements.close(token.name)
            is_inline = token.name in INLINE or element in self._inline_customs
            self.add(
                Piece(token.start, token.end, Tag(token.name, True, markup) if is_inline else BLOCK), element
            )
        elif token.kind == Kind.COMMENT:
            self.add(Piece(token.start, token.end, Inline(Role.MARK, markup)))
        elif token.kind == Kind.TEXT and not self.elements.current.is_kept:
            for piece in self._text_pieces(token.text, token.start):
                self.add(piece)
        else:
            is_shown = token.kind == Kind.TEXT and self.elements.current.name not in ("script", "style")
            self._kept_has_words |= is_shown and has_words(token.text)
            self.add(Piece(token.start, token.end, BLOCK))
        return None

    def take(self) -> list[Piece]:
        """All that was added since the last time."""
        self._end_kept()
        pieces, self._pieces = self._pieces, []
        self._is_in_sentence = False
        return pieces

    def add_units(self) -> None:
        """One for each block among the pieces added."""
        for is_block, pieces in groupby(self.take(), lambda piece: piece.part is BLOCK):
            if not is_block:
                self.splicer.add(with_links_apart(_with_readings_last(list(pieces))), self._written)

    def _add_start_tag(self, token: HtmlToken, markup: str) -> Element:
        is_void = token.kind == Kind.EMPTY_TAG or token.name in VOID
        values = {name: attribute.value for name, attribute in token.attributes.items()}
        element = self.elements.open(token.name, values, is_void)
        if element.translates:
            for attribute in _read_attributes(token):
                pieces = list(self._text_pieces(attribute.value, attribute.start))
                self.splicer.add(pieces, partial(self._written_value, attribute))
        # Only a style sheet says whether <router-link> or <o:p> is a block. After words, it is taken for none.
        if self._is_in_sentence and ("-" in token.name or ":" in token.name):
            self._inline_customs.add(element)
        is_inline = token.name in INLINE or element in self._inline_customs
        part: Inline | Tag = BLOCK
        if token.name in _ROLES or (is_inline and is_void):
            part = Inline(_ROLES.get(token.name, Role.MARK), markup)
        elif is_inline:
            part = Tag(token.name, False, markup)
        self.add(Piece(token.start, token.end, part), None if is_void else element)
        return element

    def _end_kept(self, is_word: bool = False) -> None:
        if self._kept is None:
            return
        start, end, _ = self._kept
        part = Inline(Role.WORD, self.text[start:end]) if is_word else BLOCK
        if self._kept_element and self._kept_element.name in READINGS:
            part = Inline(Role.MARK, self.text[start:end])
        self._pieces.append(Piece(start, end, part))
        is_code = self._kept_element and self._kept_element.translates
        self.splicer.left[Left.CODE if is_code else Left.LOCKED] += self._kept_has_words
        self._kept, self._kept_has_words = None, False

    def _text_pieces(self, text: str, offset: int) -> Iterator[Piece]:
        done = 0
        for found in _IN_TEXT.finditer(text):
            start, end = offset + found.start(), offset + found.end()
            if done < found.start():
                yield Piece(offset + done, start, text[done : found.start()])
            markup = self.text[start:end]
            if found["template"]:
                yield Piece(start, end, template_code(markup))
            elif not found["fold"]:
                yield Piece(start, end, self._entity(markup))
            elif self.elements.depth_of(("pre", "textarea")):
                yield Piece(start, end, Inline(Role.BREAK, markup))
            else:
                yield Piece(start, end, FOLD)
            done = found.end()
        if done < len(text):
            yield Piece(offset + done, offset + len(text), text[done:])

    def _entity(self, markup: str) -> Part:
        if markup.startswith("&#"):
            is_known = len(markup) <= _LONGEST_NUMBER
        else:
            is_known = markup[1:] in html5 or not markup.endswith(";")
        if not is_known:  # XHTML may define its own
            return Inline(Role.WORD, markup)
        character = unescape(markup)
        if character in ("\n", "\r", "\t"):
            return Inline(Role.BREAK, markup)
        if len(character) == 1 and markup.endswith(";") and not (character.isascii() or character.isalnum()):
            self._entities[ord(character)] = markup
        return character

    def _escaped(self, text: str) -> str:
        no_template = re.sub(r"\{(?=[{%#])", "&#123;", escape(text, quote=False))
        return no_template.translate(self._entities)

    def _written(self, parts: Sequence[Part]) -> str:
        return Unit(tuple(without_nested_links(parts))).written(self._escaped)

    def _written_value(self, attribute: Attribute, parts: Sequence[Part]) -> str:
        quote = attribute.quote or '"'

        def escaped(text: str) -> str:
            text = self._escaped(text).replace(quote, escape(quote))
            may_be_in_cell = "|" not in attribute.value  # of a Markdown table, which a bar would end
            return text.replace("|", "&#124;") if may_be_in_cell else text

        value = Unit(tuple(parts)).written(escaped)
        return value if attribute.quote else f'"{value}"'


def _read_attributes(tag: HtmlToken) -> list[Attribute]:
    """Those whose values people read."""
    names = set(_READ_ATTRIBUTES)
    if tag.name == "input" and tag.value_of("type").lower() in ("button", "reset", "submit"):
        names.add("value")
    if tag.name == "meta" and _READ_META.fullmatch(tag.value_of("name") or tag.value_of("property")):
        names.add("content")
    return [attribute for name, attribute in tag.attributes.items() if name in names]


def _with_readings_last(pieces: list[Piece]) -> list[Piece]:
    """A <ruby>'s readings join its end tag, so that none can move out of it."""
    readings: dict[int, str] = {}
    for number, piece in enumerate(pieces):
        part = piece.part
        if (
            isinstance(part, Inline)
            and part.role == Role.MARK
            and part.markup.lower().startswith(("<rt", "<rp"))
        ):
            readings[number] = part.markup
        elif isinstance(part, Tag) and part.name == "ruby" and part.closes:
            pieces[number] = piece._replace(part=Tag("ruby", True, "".join(readings.values()) + part.markup))
            for reading in readings:
                pieces[reading] = pieces[reading]._replace(part="")
            readings = {}
    return pieces
