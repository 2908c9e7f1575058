"""gettext's PO files: their entries, as they are written.

polib and Babel know only some of gettext's escapes, and write a whole file anew.
"""

import gettext
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from nmt.errors import NmtError
from nmt.files.lines import decode_whole, encoding_for
from nmt.formats.edits import Lines, with_line_feeds

# Keys under which translators give their own names, or their script's direction.
NOT_TEXT = ("", "ltr", "translator-credits", "translator_credits", "Your names", "Your emails")
NOTE_START = "#. nmt: "
DRAFTS_FIELD = "X-nmt-Drafts"  # in the header: a checksum that shows whether anyone has edited a draft

_CHARSET = re.compile(rb'"Content-Type:[^"]*charset=\s*(?!CHARSET|(?i:utf|(us-)?ascii))(?P<name>[\w-]+)')
_ESCAPES = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))
_BYTE = r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]{1,2})"
_ESCAPE = re.compile(rf'(?P<bytes>(?:{_BYTE})+)|\\(?P<letter>[abfnrtv\\"\n])')
_STRING = re.compile(rf'"((?:[^"\\\n]++|\\[abfnrtv\\"\n]|{_BYTE})*+)"')
_TOKEN = re.compile(
    rf"""
    (?P<comment> \#.* )
    | (?P<keyword> msgctxt | msgid_plural | msgid | msgstr | domain ) (?: \s*\[\s* (?P<form>\d{{1,3}}) \s*\] )?
      (?: \s* {_STRING.pattern} )++
    | \S
    """,
    re.VERBOSE,
)
# The keywords that may come before each, where "msgstr[]" is any plural form and "" is an entry's start.
_MAY_FOLLOW = {
    "msgctxt": ("",),
    "msgid": ("", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid",),
    "msgstr[]": ("msgid_plural", "msgstr[]"),
}
_WRITTEN = {code: f"\\{code:03o}" for code in [*range(32), 127]}
_WRITTEN |= {ord(character): f"\\{letter}" for letter, character in _ESCAPES.items()}


@dataclass
class Entry:
    line: int = 1
    strings: dict[str, str] = field(default_factory=dict)  # its msgctxt, msgid and msgid_plural
    forms: list[str] = field(default_factory=list)  # its msgstr, or each msgstr[n]
    flags: list[str] = field(default_factory=list)
    flags_at: int = -1  # in the text: just after the "#,", or where such a line belongs
    note: tuple[int, int] | None = None  # the start and the end of nmt's own comment
    start: int = -1  # of the first msgstr
    end: int = -1

    @property
    def is_header(self) -> bool:
        return self.strings == {"msgid": ""}

    @property
    def is_draft(self) -> bool:
        """Whether nmt translated it, and nobody has accepted it yet."""
        return self.note is not None and "fuzzy" in self.flags


@dataclass(frozen=True)
class Catalogue:
    text: str  # with LF at each line's end
    line_end: str
    entries: list[Entry]  # but for the header and the obsolete ones
    header: Entry | None

    def stated(self, name: str) -> str:
        """A field of the header."""
        found = re.search(rf"(?im)^{name}:(.*)", self.header.forms[0]) if self.header else None
        return found[1].strip() if found else ""

    @property
    def drafts_checksum(self) -> str:
        return checksum_of(sorted(form for entry in self.entries if entry.is_draft for form in entry.forms))

    @property
    def has_edited_drafts(self) -> bool:
        return self.stated(DRAFTS_FIELD) not in ("", self.drafts_checksum)

    @property
    def language(self) -> str:
        return re.split("[@.]", self.stated("Language"))[0]  # as in sr@latin, or de_DE.UTF-8


def counts_by_form(rule: str) -> list[set[int]]:
    """The counts that each plural form serves, as far as msgfmt tries them. Nothing, if the rule is broken."""
    stated = re.match(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)", rule)
    if not stated:
        return []
    counts: list[set[int]] = [set() for _ in range(int(stated[1]))]
    try:
        form_of = gettext.c2py(stated[2])
        for count in range(1001):
            counts[form_of(count)].add(count)
    except (ValueError, ZeroDivisionError, IndexError):
        return []
    return counts


def parse_po(content: bytes, name: str, encoding: str | None) -> Catalogue:
    declared = _CHARSET.search(content)
    charset = declared["name"].decode() if declared else "UTF-8"
    text, line_end = with_line_feeds(decode_whole(content, name, encoding_for(name, encoding) or charset))
    entries = list(_entries(text, name, charset))
    header = next((entry for entry in entries if entry.is_header), None)
    return Catalogue(text, line_end, [entry for entry in entries if not entry.is_header], header)


def quoted(text: str) -> str:
    """As a PO file writes a string: a line for each of its lines."""
    lines = re.findall(".*\n|.+", text)
    if len(lines) != 1:
        lines.insert(0, "")
    return "\n".join(f'"{line.translate(_WRITTEN)}"' for line in lines)


def _entries(text: str, name: str, charset: str) -> Iterator[Entry]:
    entry = Entry()
    last = ""  # the entry's last keyword so far
    lines = Lines(text)

    def fault(cause: str) -> NmtError:
        return NmtError(f"{cause}.", "Fix it; msgfmt --check tells more.", file=name, line=line)

    for token in _TOKEN.finditer(text):
        line = lines.number_at(token.start())
        keyword = "msgstr[]" if token["form"] else token["keyword"]
        if last.startswith("msgstr") and keyword not in ("msgstr", "msgstr[]"):
            yield entry
            entry, last = Entry(), ""
        if token[0].startswith("#~") or keyword == "domain":
            if not last:  # the flags before an obsolete entry are its own
                entry = Entry()
        elif token[0].startswith("#,"):
            entry.flags += token[0][2:].replace(",", " ").split() or [""]
            entry.flags_at = token.start() + len("#,")
        elif token[0].startswith(NOTE_START):
            entry.note = token.span()
        elif token["comment"]:
            if token[0].startswith("#|") and entry.flags_at < 0:
                entry.flags_at = token.start()
        elif not keyword:
            raise fault("expected a comment, or a keyword and a string in double quotes with C's escapes")
        elif last not in _MAY_FOLLOW[keyword] or int(token["form"] or 0) != len(entry.forms):
            raise fault(f"{token['keyword']} does not belong here")
        else:
            try:
                _add(entry, token, line, charset)
            except (ValueError, LookupError):
                raise fault(f"the bytes that are written as escapes are not {charset}") from None
            last = keyword
    if last.startswith("msgstr"):
        yield entry
    elif last:
        raise fault("the entry has no msgstr")


def _add(entry: Entry, token: re.Match[str], line: int, charset: str) -> None:
    unescaped = partial(_unescaped, charset=charset)
    value = "".join(_ESCAPE.sub(unescaped, string) for string in _STRING.findall(token[0]))
    if entry.flags_at < 0:
        entry.flags_at = token.start()
    if token["keyword"] == "msgid":
        entry.line = line
    if token["keyword"] != "msgstr":
        entry.strings[token["keyword"]] = value
        return
    if not entry.forms:
        entry.start = token.start()
    entry.forms.append(value)
    entry.end = token.end()


def _unescaped(escape: re.Match[str], charset: str) -> str:
    if escape["letter"]:
        return _ESCAPES.get(escape["letter"], "")  # a backslash at a line's end joins it to the next
    numbers = escape["bytes"].split("\\")[1:]
    return bytes(int(each[1:], 16) if each[0] == "x" else int(each, 8) for each in numbers).decode(charset)


def checksum_of(drafts: list[str]) -> str:
    """Sum up nmt's drafts in a catalogue, so that a later edit to any of them shows."""
    return f"{zlib.crc32(ascii(drafts).encode()):08x}"
