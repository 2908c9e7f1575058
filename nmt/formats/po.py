"""gettext's PO files: their finished translations."""

import io
import re
from collections.abc import Iterator, Sequence

import polib

from nmt.errors import NmtError
from nmt.files.archives import InputFile
from nmt.files.structure import read_whole
from nmt.formats.pairs import Pair, ReadOptions
from nmt.formats.strings import with_markup
from nmt.formats.units import Document, DocumentOptions, Unit
from nmt.text.languages import best_matches

# polib would drop the last character of a string that is not closed, and change an escape that it does not know.
_WELL_FORMED = re.compile(r'\s*(#.*|(msg\w+(\[\d+\])?\s+)?"([^"\\]|\\[\\"ntrvbf])*"\s*)?')


class _Lines(str):
    """polib calls splitlines, which would also cut a string at U+2028."""

    def splitlines(self, keepends: object = False) -> list[str]:
        return re.split(r"\r\n?|\n", self)


def parse_po(text: str, name: str) -> polib.POFile:
    for number, line in enumerate(_Lines(text).splitlines(), 1):
        if not _WELL_FORMED.fullmatch(line):
            raise NmtError(
                rf"{name}, line {number}: expected a comment, or a string in double quotes with C escapes. Mend it."
            )
    try:
        return polib.pofile(_Lines(text + "\n"), encoding="utf-8")
    except OSError as error:
        place = f", {found[0]}" if (found := re.search(r"line \d+", str(error))) else ""
        raise NmtError(f"{name}{place}: this does not belong here in a PO file. Mend it.") from None


def read_catalogue(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    with file.open() as stream:
        catalogue = parse_po(read_whole(stream, file.name, request.encoding), file.name)
    language = catalogue.metadata.get("Language", "").partition("@")[0]
    sides = best_matches(language, [request.src, request.tgt]) if language else [1]
    if not sides:
        raise NmtError(f"{file.name} translates into '{language}'. Check --src and --tgt.")
    for entry in catalogue.translated_entries():
        forms = [entry.msgstr_plural[form] for form in sorted(entry.msgstr_plural)] or [entry.msgstr]
        # A language with one form uses it for the plural, and one with three or more has no single plural.
        sources = (
            [entry.msgid_plural or entry.msgid]
            if len(forms) == 1
            else [entry.msgid, entry.msgid_plural][: 2 if len(forms) == 2 else 1]
        )
        columns = (sources, forms) if sides[-1] else (forms, sources)
        for source, target in zip(*columns, strict=False):
            yield Pair(source, target, file.name, entry.linenum or 1)


def read_po(content: bytes, options: DocumentOptions) -> Document:
    catalogue = parse_po(read_whole(io.BytesIO(content), options.name, options.encoding), options.name)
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
    units = [Unit(with_markup([line]), entry.linenum or 1) for entry, _, lines in wanted for line in lines]

    def write(translations: Sequence[Unit]) -> bytes:
        rest = iter(translations)
        for entry, form, lines in wanted:
            translation = "\n".join(next(rest).written() for _ in lines)
            if form is None:
                entry.msgstr = translation
            else:
                entry.msgstr_plural[form] = translation
            if not entry.fuzzy:
                entry.flags.insert(0, "fuzzy")
        if "utf-8" not in catalogue.metadata.get("Content-Type", "").lower():
            catalogue.metadata["Content-Type"] = "text/plain; charset=UTF-8"
        return str(catalogue).encode()

    return Document(units, write)
