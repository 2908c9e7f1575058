"""gettext's PO and POT files. Translations that exist are kept, and new ones are marked fuzzy."""

import re

import polib

from nmt.documents.passages import Document, Passage, with_edges
from nmt.formats.po import parse_po


def read_po(text: str, name: str) -> Document:
    catalogue = parse_po(text, name)
    stated = re.search(r"nplurals\s*=\s*([1-9])\b", catalogue.metadata.get("Plural-Forms", ""))

    wanted: list[
        tuple[polib.POEntry, int | None, list[str]]
    ] = []  # an entry, its plural form, and its source's lines
    for entry in catalogue:
        if entry.obsolete or not entry.msgid:
            continue
        if not entry.msgid_plural:
            wanted += [(entry, None, entry.msgid.split("\n"))] * (not entry.msgstr)
            continue
        forms = int(stated[1]) if stated else max(2, len(entry.msgstr_plural))
        if not any(entry.msgstr_plural.values()):
            entry.msgstr_plural = dict.fromkeys(range(forms), "")
        for form, translation in entry.msgstr_plural.items():
            source = entry.msgid if form == 0 and forms > 1 else entry.msgid_plural
            wanted += [(entry, form, source.split("\n"))] * (not translation)
    passages = []
    for entry, _, lines in wanted:
        for line in lines:
            passages.append(Passage(entry.linenum or 1))
            passages[-1].add_text(line)

    def write(translations: list[str]) -> str:
        rest = iter(translations)
        for entry, form, lines in wanted:
            translation = "\n".join(with_edges(line, next(rest)) for line in lines)
            if form is None:
                entry.msgstr = translation
            else:
                entry.msgstr_plural[form] = translation
            if not entry.fuzzy:
                entry.flags.insert(0, "fuzzy")
        if "utf-8" not in catalogue.metadata.get("Content-Type", "").lower():
            catalogue.metadata["Content-Type"] = "text/plain; charset=UTF-8"
        return str(catalogue)

    return Document(passages, write)
