"""Files that are more than lines of text."""

import csv
import io
import re
from collections.abc import Sequence

from nmt.errors import NmtError
from nmt.files.lines import decode

MAX_DOCUMENT_BYTES = 64 << 20

_HEAD_LINES, _HEAD_COLUMNS = 200, 500
_STRING = r'"([^"\\\n]|\\.)*"'
_XML_PROLOG = r"(<\?xml[^>]*>\s*)?(<!(?!doctype html)[^>]*>\s*)*+"
# How files start that no corpus could be.
_STARTS = {
    "html": rf"{_XML_PROLOG}<(!doctype html|html)\b",
    "vtt": r"WEBVTT\b",
    "srt": r"(\d+\s*\n)?\d+:\d\d:\d\d[,.]\d+ *-->",
    "po": r'(#.*\n\s*)*+(msgctxt ".*\n)?msgid "',
    "XML": r"<\?xml\b|<(tmx|xliff|resources|svg)\b[^<>]*>\s*<",
    "JSON": rf'(\[\s*)*\{{\s*{_STRING}\s*:\s*(["\[{{]|-?\d|true|false|null)|(\[\s*)+{_STRING}\s*(,\s*"|\]\s*$)',
}

# A suffix that is also a language's code, such as pl, ts, cs, sh, lua or lrc, is left to the content.
_SUFFIXES = {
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
_COMMENTS = r"(?:[ \t]*(?:[#;!%].*|//.*|/\*(?s:.*?)\*/)?\n)*+"
_KEY = r"[A-Za-z_][\w.-]*"
# What only such a file has at its start (\A), or at the start of any line (^).
_SIGNS = {
    "xliff": rf"(?i)\A{_XML_PROLOG}<(\w+:)?xliff\b",
    "Qt Linguist": rf"(?i)\A{_XML_PROLOG}<TS\b",
    "JSON Lines": r'\A\{ *".*\n\{ *"',
    "RTF": r"\A\{\\rtf",
    "SubStation Alpha": r"\A\[Script Info\]|^Dialogue: [^,\n]*,\d:\d\d:",
    "MicroDVD": r"\A\{\d+\}\{\d+\}",
    "timed text": r"\A(\[[a-z]+:.*\]\s*)*+\[\d\d:\d\d\.\d+\]|\A\d+:\d\d:\d\d\.\d+,\d+:\d\d:",
    "LaTeX": r"^\\(documentclass|usepackage|begin|(sub)*section\*?|chapter)[{\[]",
    "reStructuredText": r"^\.\. ([\w-]+::|_[\w -]+:)",
    "AsciiDoc": r"\A= \w.*\n(\n|:[\w-]+:)",
    "Org": r"(?i)^#\+(title:|begin_)",
    "roff": r'\A(\.\\".*\n)*+\.(TH|Dd) ',
    "html": r"\A<(div|p|ul|ol|table|section|article|body|head|main|nav|form)\b[^<>]*>\s*\n\s*<",
    "XML": r"\A<[\w:-]+[^<>]*>\n\s*<\w",
    "source code": rf"""(?x)\A(\#!\ ?/|<\?php|{_COMMENTS}(
        (package|using|use|import)\ [\w.:*]+; | import\ .*\ from\ ["'] | from\ [\w.]+\ import\ \w+(,|$)
        | (def|class)\ \w+\(.*\):$ | \((defun|require|provide|setq)\  ))
        | ^\#include\ [<"] | ^\w.*[\w)=]\ \{{\n[ \t]+\S.*[;,]$""",
    "md": r"\A#{1,2} \w.*\n\n(?![\w.-]+ ?[=:]|\[\w)|^```\w*\n|^\|( ?:?---+:? ?\|)+$",
    "Apple strings": rf"\A{_COMMENTS}{_STRING} *= *{_STRING};",
    "TOML": rf'\A{_COMMENTS}\[\[?{_KEY}\]\]?\n{_COMMENTS}{_KEY} = ["\[]',
    "INI": rf"\A{_COMMENTS}\[[^\[\]\n]+\]\n{_COMMENTS}{_KEY} *=",
    "Java properties": rf"\A({_COMMENTS}{_KEY}\w *=.*(\n|\Z)){{2}}|\A{_COMMENTS}[a-z]\w*\.[\w.]+=",
    "YAML": rf"\A{_COMMENTS}(---\n{_COMMENTS}{_KEY}:\s|[a-z][\w-]*:\n{_COMMENTS} +(- )?{_KEY}:\s)",
}


def structure_of(lines: Sequence[str]) -> str | None:
    """What a file's first lines show it to be beyond doubt, if not plain text."""
    head = "\n".join(lines[:_HEAD_LINES]).lstrip()
    return next((kind for kind, start in _STARTS.items() if re.match(start, head, re.IGNORECASE)), None)


def likely_structure(lines: Sequence[str], suffix: str) -> str | None:
    """As `structure_of`, but it knows many more formats, and goes by the suffix and by weaker signs too."""
    named, shown = _BY_SUFFIX.get(suffix), structure_of(lines)
    if named and named != "XML":  # the first lines may show which kind of XML
        return named
    if not lines:
        return None
    if shown not in (None, "XML", "JSON"):
        return shown
    rows = [line[:_HEAD_COLUMNS].rstrip() for line in lines[:_HEAD_LINES]]
    head = "\n".join(rows).lstrip()
    signed = next((kind for kind, sign in _SIGNS.items() if re.search(sign, head, re.MULTILINE)), None)
    if signed in ("xliff", "Qt Linguist", "JSON Lines"):  # kinds of XML and of JSON
        return signed
    return named or shown or signed or _kind_of_rows([row for row in rows if row])


def _kind_of_rows(rows: Sequence[str]) -> str | None:
    """Where no line alone tells, but all of them have one shape."""
    if len(rows) < 2:
        return None
    keys = [re.match(r"([a-z][\w.-]*): [^\sa-z]", row) for row in rows if not row.startswith("#")]
    if len({key[1] for key in keys if key}) == len(keys) > 1:  # in a dialogue, the names come again
        return "YAML"
    for kind, separator in (("CSV", ","), ("CSV", ";"), ("TSV", "\t")):
        name = r'"?[A-Za-z_]\w*( \w+)?"?'
        has_header = re.fullmatch(rf"{name}({separator}{name})+", rows[0], re.ASCII)
        if has_header:
            header, *records = csv.reader(rows[:10], delimiter=separator)
            if records and len(records[0]) == len(header):
                return kind
    return "CSV" if all(re.match(r'[\w-]*\d,["A-Za-z]', row) for row in rows) else None


def read_whole(content: bytes, name: str, encoding: str | None) -> str:
    """A document's text: by its BOM, else as `encoding`, else as UTF-8."""
    if len(content) > MAX_DOCUMENT_BYTES:
        limit = MAX_DOCUMENT_BYTES >> 20
        raise NmtError(f"{name} is over the limit of {limit} MiB for a document.", "Split it up.")
    return "".join(decode(io.BytesIO(content), name, encoding))
