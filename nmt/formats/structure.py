"""Knowing a file that is more than lines of text, by its suffix or by a sure sign at its start."""

import re
from collections.abc import Sequence

_HEAD_LINES = 200
_STRING = r'"([^"\\\n]|\\.)*"'
_XML_PROLOG = r"(<\?xml[^>]*>\s*)?(<!(?!doctype html)[^>]*>\s*)*+"
# How files start that no list of sentences could be, by their format's usual suffix. The first match counts.
_STARTS = {
    "html": rf"{_XML_PROLOG}<(!doctype html|html)\b",
    "xliff": rf"{_XML_PROLOG}<(\w+:)?xliff\b",
    "ts": rf"{_XML_PROLOG}<TS\s+(version|language)=",
    "xml": r"<\?xml\b|<(tmx|resources|svg)\b[^<>]*>\s*<",
    "jsonl": rf"(\{{ *{_STRING} *:.*\}} *(\n|\Z)){{2}}",
    "json": rf'(\[\s*)*\{{\s*{_STRING}\s*:\s*(["\[{{]|-?\d|true|false|null)|(\[\s*)+{_STRING}\s*(,\s*"|\]\s*$)',
    "po": r'(#.*\n\s*)*+(msgctxt ".*\n)?msgid "',
    "vtt": r"WEBVTT\b",
    "srt": r"(\d+\s*\n)?\d+:\d\d:\d\d[,.]\d+ *-->",
    "ass": r"\[Script Info\]",
    "sub": r"\{\d+\}\{\d+\}.*\n\{\d+\}\{\d+\}",
    "lrc": r"(\[[a-z]+:.*\]\s*)*+\[\d\d:\d\d\.\d+\]",
    "rtf": r"\{\\rtf",
    "tex": r"(%.*\n\s*)*+\\documentclass[{\[]",
    "org": r"#\+title:",
    "man": r'(\.\\".*\n)*+\.(TH|Dd) ',
    "sh": r"#! ?/",
    "php": r"<\?php",
}
# Suffixes that may also be a language's code, as in test.ts, count only where the file's start bears them out.
_ALSO_LANGUAGES = ("ts", "sub", "lrc", "org", "man", "sh")
_WAYS = {
    "yaml yml toml ini cfg conf desktop properties strings ts resx resw": "Turn it into PO with translate-toolkit",
    "xml tmx tbx svg dita docbook plist stringsdict xaml rss sgm sgml": "Turn it into PO with po4a",
    "tex latex ltx adoc asciidoc man": "Turn it into PO with po4a",
    "rst org rtf epub": "Turn it into Markdown with pandoc",
    "ass ssa sub sbv ttml dfxp lrc": "Turn it into SRT with pysubs2 or a subtitle editor",
    "csv tsv xlsx xls ods jsonl ndjson": "Copy its column of text into a text file",
    "py js jsx mjs tsx vue c h cpp hpp java kt go rb php swift css scss sql ipynb sh": "Run xgettext on it",
    "doc odt pages": "Save it as .docx",
    "pdf pptx ppt odp": "Take its text out, as pdftotext does for a PDF",
}
# For each format that nmt cannot translate, how to make one that it can.
CONVERSIONS = {suffix: way for suffixes, way in _WAYS.items() for suffix in suffixes.split()}


def structure_of(lines: Sequence[str], suffix: str = "") -> str | None:
    """Give the usual suffix of the format that a file's name or first lines show. None stands for plain text."""
    if suffix == "txt":
        return None
    if suffix in ("md", "markdown", *CONVERSIONS) and suffix not in _ALSO_LANGUAGES:
        return suffix
    head = "\n".join(lines[:_HEAD_LINES]).lstrip()
    return next((kind for kind, start in _STARTS.items() if re.match(start, head, re.IGNORECASE)), None)
