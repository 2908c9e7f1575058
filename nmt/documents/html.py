"""HTML. The parser only finds where each token lies, so all but the text is written back as it was."""

import re
from functools import partial
from html import escape, unescape
from html.parser import HTMLParser
from typing import NamedTuple

import regex

from nmt.documents.passages import Document, Passage, broken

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


def read_html(text: str, name: str) -> Document:
    if endless := re.search(r"&#\d{100}", text):  # Python refuses to read a few thousand digits
        raise broken(name, text.count("\n", 0, endless.start()) + 1, "this is no character's number")
    tokens = _tokens(text, name)
    places: list[tuple[int, int, Passage]] = []
    passage = None
    for token, end in zip(tokens, [*(token.start for token in tokens[1:]), len(text)], strict=False):
        written = text[token.start : end]
        if token.kind != "text" and token.name not in _INLINE:
            passage = None
            continue
        if passage is None:
            places.append((token.start, end, passage := Passage(token.line, partial(escape, quote=False))))
        places[-1] = (places[-1][0], end, passage)
        if token.kind == "text":
            passage.add_text(re.sub(r"[ \t\r\n\f]+", " ", unescape(written)))
        elif token.kind == "kept":
            passage.add_code(written)
        else:
            passage.add_tag(written, token.name, closes=token.kind == "close", void=token.kind == "void")

    def write(translations: list[str]) -> str:
        parts, done = [], 0
        for (start, end, passage), translation in zip(places, translations, strict=True):
            if translation != passage.text.strip():
                before, after = (edge.search(text, start, end)[0] for edge in _EDGES)  # type: ignore[index]
                parts += [_in_utf8(text[done:start]), before, passage.restore(translation), after]
                done = end
        return "".join(parts) + _in_utf8(text[done:])

    return Document([passage for *_, passage in places], write)


def _in_utf8(markup: str) -> str:
    return _DECLARED.sub(r"\1utf-8", markup)


def _tokens(text: str, name: str) -> list[_Token]:
    """With each element that is not to be translated as one token, of the kind "kept"."""
    tokenizer = _Tokenizer(text)
    try:
        tokenizer.feed(text)
    except AssertionError:  # how html.parser refuses a faulty <![ section
        raise broken(name, tokenizer.getpos()[0], "this is not HTML") from None
    if re.match("<[!/?a-zA-Z]", tokenizer.rawdata) and not tokenizer.cdata_elem:  # type: ignore[attr-defined]
        raise broken(name, tokenizer.getpos()[0], "a tag or a comment is never closed")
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
        raise broken(name, tokens[-1].line, f"<{tokens[-1].name}> is never closed")
    return tokens
