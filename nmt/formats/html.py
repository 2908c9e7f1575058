"""HTML. The parser only finds where each token lies, so all but the text is written back as it was."""

import io
import re
from collections.abc import Sequence
from functools import partial
from html import escape, unescape
from html.parser import HTMLParser
from typing import NamedTuple

import regex

from nmt.files.structure import read_whole
from nmt.formats.units import Document, DocumentOptions, Inline, Part, Role, Tag, Unit, paired

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_CODE = {"code", "kbd", "samp", "var", "tt", "math", "svg"}  # each stands for a word
_NOT_PROSE = _CODE | {"script", "style", "pre", "textarea", "xmp"}
_INLINE = _CODE | {
    "a", "abbr", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i", "img", "ins", "mark", "q",
    "s", "small", "span", "strike", "strong", "sub", "sup", "time", "u", "wbr",
}  # fmt: skip
_ENDED_BY = {  # the elements whose end tag may be left out
    **dict.fromkeys(("td", "th"), ("td", "th", "tr")),
    **dict.fromkeys(("dt", "dd"), ("dt", "dd")),
    **{name: (name,) for name in ("li", "tr", "option", "html", "body")},
    "p": ("p", "div", "ul", "ol", "dl", "table", "pre", "h1", "h2", "h3", "h4"),
}
_DECLARED = re.compile(
    r"""(<meta\b[^<>]*charset\s*=\s*["']?|<\?xml[^<>]*encoding\s*=\s*["'])(?!utf-8)[\w-]+""", re.IGNORECASE
)
_SPACES = r"(?:\s|&(?:nbsp|ensp|emsp|thinsp|#160|#x[aA]0);)*"
_EDGES = regex.compile(_SPACES), regex.compile("(?r)" + _SPACES)


class _Token(NamedTuple):
    line: int
    start: int
    kind: str  # text, open, close, void, or other
    name: str
    is_kept: bool  # whether the element that it opens is not to be translated


class _Tokenizer(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self.tokens: list[_Token] = []

    def note(self, kind: str, name: str = "", is_kept: bool = False) -> None:
        line, column = self.getpos()
        self.tokens.append(_Token(line, self.line_starts[line - 1] + column, kind, name, is_kept))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {key: (value or "").lower().split() for key, value in attrs}
        is_kept = (
            tag in _NOT_PROSE or values.get("translate") == ["no"] or "notranslate" in values.get("class", ())
        )
        self.note("void" if tag in _VOID else "open", tag, is_kept)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self.note("void", tag)

    def handle_endtag(self, tag: str) -> None:
        self.note("close", tag)

    def handle_data(self, data: str) -> None:
        self.note("text")

    def handle_comment(self, data: str) -> None:
        self.note("void", "wbr")  # like it, a comment may stand inside a sentence

    def parse_pi(self, i: int) -> int:
        self.note("other")
        end = self.rawdata.find("?>", i)  # PHP may hold a bare >
        return end + 2 if end >= 0 else super().parse_pi(i)

    def handle_decl(self, data: str) -> None:
        self.note("other")

    handle_pi = unknown_decl = handle_decl


def read_html(content: bytes, options: DocumentOptions) -> Document:
    text = read_whole(io.BytesIO(content), options.name, options.encoding)
    if endless := re.search(r"&#\d{100}", text):  # Python refuses to read a few thousand digits
        raise options.broken(text.count("\n", 0, endless.start()) + 1, "this is no character's number")
    tokens = _tokens(text, options)
    places: list[tuple[int, int, int, list[Part | Tag]]] = []
    parts: list[Part | Tag] | None = None
    for token, end in zip(tokens, [*(token.start for token in tokens[1:]), len(text)], strict=False):
        written = text[token.start : end]
        if token.kind != "text" and token.name not in _INLINE:
            parts = None
            continue
        if parts is None:
            parts = []
            places.append((token.start, end, token.line, parts))
        places[-1] = (places[-1][0], end, *places[-1][2:])
        if token.kind == "text":
            parts.append(re.sub(r"[ \t\r\n\f]+", " ", unescape(written)))
        elif token.kind in ("kept", "void"):
            parts.append(Inline(Role.WORD, written))
        else:
            parts.append(Tag(token.name, token.kind == "close", written))
    units = [
        Unit(paired(parts, lambda tag: Inline(Role.BREAK, tag.markup)), line) for *_, line, parts in places
    ]

    def write(translations: Sequence[Unit]) -> bytes:
        written, done = [], 0
        for (start, end, *_), unit, translation in zip(places, units, translations, strict=True):
            if translation.parts != unit.parts:
                before, after = (edge.search(text, start, end)[0] for edge in _EDGES)  # type: ignore[index]
                written += [
                    _in_utf8(text[done:start]),
                    before,
                    translation.written(partial(escape, quote=False)).strip(),
                    after,
                ]
                done = end
        return ("".join(written) + _in_utf8(text[done:])).encode()

    return Document(units, write)


def _in_utf8(markup: str) -> str:
    return _DECLARED.sub(r"\1utf-8", markup)


def _tokens(text: str, options: DocumentOptions) -> list[_Token]:
    """With each element that is not to be translated as one token, of the kind "kept"."""
    tokenizer = _Tokenizer(text)
    try:
        tokenizer.feed(text)
    except AssertionError:  # how html.parser refuses a faulty <![ section
        raise options.broken(tokenizer.getpos()[0], "this is not HTML") from None
    if re.match("<[!/?a-zA-Z]", tokenizer.rawdata) and not tokenizer.cdata_elem:  # type: ignore[attr-defined]
        raise options.broken(tokenizer.getpos()[0], "a tag or a comment is never closed")
    tokenizer.close()
    tokens: list[_Token] = []
    around: list[str] = []  # the open elements
    kept = None  # the place among them of one that is not to be translated
    for token in tokenizer.tokens:
        while token.kind == "open" and around and token.name in _ENDED_BY.get(around[-1], ()):
            around.pop()
        if token.kind == "close" and token.name in around:
            while around.pop() != token.name:
                pass
        depth = len(around)
        if kept is not None and depth <= kept:
            kept, is_its_end = None, depth == kept and token.kind == "close"
            if is_its_end:
                continue
        if kept is None:
            kept = depth if token.kind == "open" and token.is_kept else None
            tokens.append(token if kept is None else token._replace(kind="kept"))
        if token.kind == "open":
            around.append(token.name)
    if kept is not None and tokens[-1].name not in _ENDED_BY:
        raise options.broken(tokens[-1].line, f"<{tokens[-1].name}> is never closed")
    return tokens
