"""Knowing a file that is more than lines of text, by its suffix or by a sure sign at its start."""

import re
from collections.abc import Sequence

_HEAD_LINES = 200
_STRING = r'"([^"\\\n]|\\.)*"'
_XML_PROLOG = r"(<\?xml[^>]*>\s*)?(<!(?!doctype html)[^>]*>\s*)*+"
# How files start that no list of sentences could be. A kind of XML or JSON comes before the general one.
_STARTS = {
    "html": rf"{_XML_PROLOG}<(!doctype html|html)\b",
    "xliff": rf"{_XML_PROLOG}<(\w+:)?xliff\b",
    "Qt Linguist": rf"{_XML_PROLOG}<TS\s+(version|language)=",
    "XML": r"<\?xml\b|<(tmx|resources|svg)\b[^<>]*>\s*<",
    "JSON Lines": rf"(\{{ *{_STRING} *:.*\}} *(\n|\Z)){{2}}",
    "JSON": rf'(\[\s*)*\{{\s*{_STRING}\s*:\s*(["\[{{]|-?\d|true|false|null)|(\[\s*)+{_STRING}\s*(,\s*"|\]\s*$)',
    "po": r'(#.*\n\s*)*+(msgctxt ".*\n)?msgid "',
    "vtt": r"WEBVTT\b",
    "srt": r"(\d+\s*\n)?\d+:\d\d:\d\d[,.]\d+ *-->",
    "SubStation Alpha": r"\[Script Info\]",
    "MicroDVD": r"\{\d+\}\{\d+\}.*\n\{\d+\}\{\d+\}",
    "timed text": r"(\[[a-z]+:.*\]\s*)*+\[\d\d:\d\d\.\d+\]",
    "RTF": r"\{\\rtf",
    "LaTeX": r"(%.*\n\s*)*+\\documentclass[{\[]",
    "Org": r"#\+title:",
    "roff": r'(\.\\".*\n)*+\.(TH|Dd) ',
    "source code": r"#! ?/|<\?php",
}

# A suffix that is also a language's code, such as pl, ts, cs, sh, lua or lrc, is left to the content.
_SUFFIXES = {
    "md": "md markdown",
    "YAML": "yaml yml",
    "TOML": "toml",
    "INI": "ini cfg conf desktop",
    "Java properties": "properties",
    "Apple strings": "strings",
    "ResX": "resx resw",
    "XML": "xml tmx tbx svg dita docbook plist stringsdict xaml rss sgm sgml",
    "LaTeX": "tex latex ltx",
    "AsciiDoc": "adoc asciidoc",
    "reStructuredText": "rst",
    "RTF": "rtf",
    "EPUB": "epub",
    "SubStation Alpha": "ass ssa",
    "timed text": "sbv ttml dfxp",
    "CSV": "csv",
    "TSV": "tsv",
    "spreadsheet": "xlsx xls ods",
    "JSON Lines": "jsonl ndjson",
    "source code": "py js jsx mjs tsx vue c h cpp hpp java kt go rb php swift css scss sql ipynb",
    "word processor": "doc odt pages",
    "presentation": "pptx ppt odp",
    "PDF": "pdf",
}
_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def structure_of(lines: Sequence[str], suffix: str = "") -> str | None:
    """Name the format that a file's suffix or its first lines show. None stands for plain text."""
    if suffix == "txt":
        return None
    head = "\n".join(lines[:_HEAD_LINES]).lstrip()
    shown = next((kind for kind, start in _STARTS.items() if re.match(start, head, re.IGNORECASE)), None)
    return _BY_SUFFIX.get(suffix, shown)
