"""HTML pages and fragments. Only their prose, their language and their charset change."""

import re
from collections.abc import Iterable

import webencodings

from nmt.formats.documents.html.prose import Prose
from nmt.formats.documents.html.splices import Splicer
from nmt.formats.documents.html.templates import MASK, without_templates
from nmt.formats.documents.html.tokens import HtmlToken, Kind, tokens_of
from nmt.formats.documents.locales import language_tag, text_direction
from nmt.formats.documents.units import Document, DocumentOptions
from nmt.text.languages import Direction

_DECLARED_WITHIN_BYTES = 1 << 16
_XML_DECLARATION = re.compile(r"""<\?xml[^>]*\sencoding\s*=\s*["']([\w:.-]+)""")
_CONTENT_TYPE = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
# The Encoding Standard reads the first as its superset. A label that could be read as ASCII cannot mean UTF-16.
_READ_AS = {"gbk": "gb18030", "utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "cp1252"}


def read_html(content: bytes, options: DocumentOptions) -> Document:
    text = options.decoded(content, _declared_encoding(content))
    prose = Prose(text, options.direction.source)
    landmarks: dict[str, HtmlToken] = {}  # what a whole page has, and a fragment lacks
    metas = []
    for token in tokens_of(without_templates(text)):
        element = prose.add_token(token)
        if token.kind == Kind.DOCTYPE:
            landmarks.setdefault("doctype", token)
        elif element and token.name == "meta":
            metas.append(token)
        elif element and token.name in ("html", "head", "body"):
            landmarks.setdefault(token.name, token)
        if element and not element.is_kept:
            _set_language(token, options.direction, prose.splicer)
    prose.add_units()
    for start, end in _charset_labels(text, metas):
        if text[start:end].lower() != "utf-8":
            prose.splicer.replace(start, end, "utf-8")
    if landmarks:
        is_declared = any(meta.value_of("charset") or _charset_label(meta) for meta in metas)
        _add_missing_tags(landmarks, is_declared, options.direction.target, prose.splicer)
    return prose.splicer.document()


def _declared_encoding(content: bytes) -> str:
    head = content[:_DECLARED_WITHIN_BYTES].decode("latin-1")
    metas = [token for token in tokens_of(without_templates(head)) if token.name == "meta"]
    for start, end in _charset_labels(head, metas):
        encoding = webencodings.lookup(head[start:end])
        if encoding and encoding.name != "replacement":
            return _READ_AS.get(encoding.name, encoding.codec_info.name)
    return "utf-8"


def _charset_labels(text: str, metas: Iterable[HtmlToken]) -> list[tuple[int, int]]:
    """Where each starts and ends."""
    declaration = _XML_DECLARATION.match(text)
    labels = [declaration.span(1)] if declaration else []
    labels += filter(None, map(_charset_label, metas))
    return labels


def _charset_label(meta: HtmlToken) -> tuple[int, int] | None:
    if meta.value_of("charset") and MASK not in meta.value_of("charset"):
        return meta.attributes["charset"].start, meta.attributes["charset"].end
    found = _CONTENT_TYPE.search(meta.value_of("content"))
    if found and meta.value_of("http-equiv").lower() == "content-type":
        offset = meta.attributes["content"].start
        return offset + found.start(1), offset + found.end(1)
    return None


def _set_language(tag: HtmlToken, direction: Direction, splicer: Splicer) -> None:
    """On the root, and on any other element that would overrule it."""
    if tag.name not in ("html", "body") and not (tag.value_of("lang") or tag.value_of("xml:lang")):
        return
    added = ""
    language = language_tag(direction.target)
    for name, value in {"lang": language, "xml:lang": language, "dir": text_direction(language)}.items():
        old = tag.attributes.get(name)
        if old is None:
            if tag.name == "html" and (name == "lang" or value == "rtl"):
                added += f' {name}="{value}"'
        elif old.value != "auto" and MASK not in old.value:
            splicer.replace(old.start, old.end, value if old.value or old.quote else f'="{value}"')
    if added:
        splicer.replace(tag.start + len("<html"), tag.start + len("<html"), added)


def _add_missing_tags(
    landmarks: dict[str, HtmlToken], is_declared: bool, language: str, splicer: Splicer
) -> None:
    first = next(iter(landmarks.values()))
    root = landmarks.get("html")
    if root:
        at = root.end
    else:  # its start tag is optional
        at = first.end if first.kind == Kind.DOCTYPE else first.start
        direction = ' dir="rtl"' if text_direction(language) == "rtl" else ""
        splicer.replace(at, at, f'<html lang="{language_tag(language)}"{direction}>')
    if not is_declared:
        at = landmarks["head"].end if "head" in landmarks else at
        splicer.replace(at, at, '<meta charset="utf-8"/>')
