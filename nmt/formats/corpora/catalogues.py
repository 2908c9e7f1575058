"""The finished translations of gettext's catalogues, as a corpus: PO files, compiled MO files, and folders of them."""

import logging
import struct
from collections.abc import Iterator
from pathlib import Path

from nmt.errors import NmtError
from nmt.files.archives import InputFile, damaged
from nmt.files.lines import read_document
from nmt.formats.corpora.headers import quoted
from nmt.formats.corpora.pairs import OtherLanguagesError, Pair, ReadOptions
from nmt.formats.po import NOT_TEXT, Catalogue, Entry, counts_by_form, parse_po
from nmt.text.languages import base_language, best_matches, is_known_language
from nmt.text.usage import Usage

logger = logging.getLogger(__name__)

MO_MAGIC = (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde")


def read_catalogue(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    catalogue = _parsed(file, request)
    sides = best_matches(catalogue.language, [request.src, request.tgt]) if catalogue.language else [1]
    if not sides:
        raise OtherLanguagesError(
            f"{file.name} translates into '{catalogue.language}'.", "Check `src` and `tgt`."
        )
    yield from _pairs(catalogue, file.name, request, into_target=bool(sides[-1]))


def read_catalogues(paths: list[Path], folder: str, request: ReadOptions) -> Iterator[Pair]:
    """Those in the right language, by their paths or else by their headers."""
    catalogues = {}
    languages = list(map(_language_of_path, paths))
    for place, path in enumerate(paths):
        if not languages[place]:
            catalogues[place] = _parsed(InputFile(path), request)
            languages[place] = catalogues[place].language or path.stem
    # Messages are written in English, so to translate into it, catalogues are read backwards.
    is_backwards = base_language(request.tgt) == "en" != base_language(request.src)
    language = request.src if is_backwards else request.tgt
    if not (places := best_matches(language, languages)):
        cause = f"{folder} has no catalogue in {language}, only in {quoted(sorted(set(languages)))}."
        raise OtherLanguagesError(cause, "Check `src` and `tgt`, or name the files.")
    if len(varieties := sorted({languages[place].lower().replace("-", "_") for place in places})) > 1:
        raise NmtError(f"{folder} has catalogues in {quoted(varieties)}.", "Name the folder of one.")
    chosen = {languages[place] for place in places}
    if kin := sorted(each for each in set(languages) - chosen if best_matches(language, [each])):
        logger.warning("%s: left out the catalogues in %s.", folder, quoted(kin))
    for place in places:
        catalogue = catalogues.get(place) or _parsed(InputFile(paths[place]), request)
        yield from _pairs(catalogue, str(paths[place]), request, into_target=not is_backwards)


def _language_of_path(path: Path) -> str:
    """As in de/LC_MESSAGES/tar.mo. A name alone says less than the header: tar is a language's code too."""
    folder = path.absolute().parent
    return (
        folder.parent.name if folder.name == "LC_MESSAGES" and is_known_language(folder.parent.name) else ""
    )


def _parsed(file: InputFile, request: ReadOptions) -> Catalogue:
    with file.open() as stream:
        content = read_document(stream, file.name)
    if content.startswith(MO_MAGIC):
        return _parse_mo(content, file.name)
    return parse_po(content, file.name, request.encoding)


def _parse_mo(content: bytes, name: str) -> Catalogue:
    """An entry's number stands for its line."""
    import polib

    try:
        compiled = polib.mofile(content)
    except (OSError, ValueError, struct.error) as error:
        raise damaged(name, error) from None
    if not content.endswith(b"\0") or not all(entry.msgstr or entry.msgstr_plural for entry in compiled):
        raise damaged(name, EOFError("its last strings are missing"))  # polib reads past the end
    entries = []
    for number, entry in enumerate(compiled, 1):
        strings = {"msgctxt": entry.msgctxt or "", "msgid": entry.msgid, "msgid_plural": entry.msgid_plural}
        entries.append(Entry(number, strings, list(entry.msgstr_plural.values()) or [entry.msgstr]))
    header = "".join(f"{name}: {compiled.metadata.get(name, '')}\n" for name in ("Language", "Plural-Forms"))
    return Catalogue("", "\n", entries, Entry(forms=[header]))


def _pairs(catalogue: Catalogue, name: str, request: ReadOptions, into_target: bool) -> Iterator[Pair]:
    counts = counts_by_form(catalogue.stated("Plural-Forms"))
    for_one = next((form for form, served in enumerate(counts) if 1 in served), 0)  # in Arabic, not the first
    for entry in catalogue.entries:
        singular = entry.strings["msgid"]
        if "fuzzy" in entry.flags or not all(entry.forms) or singular in NOT_TEXT:
            continue
        context, plural = entry.strings.get("msgctxt", ""), entry.strings.get("msgid_plural")
        # A language with one form uses it for the plural, and one with three or more has no single plural.
        for form, text in sorted(enumerate(entry.forms), key=lambda each: each[0] != for_one):
            is_singular = not plural or (form == for_one and len(entry.forms) > 1)
            if is_singular or len(entry.forms) < 3 or request.as_memory:
                message = plural if plural and not is_singular else singular
                source, target = (message, text) if into_target else (text, message)
                usage = Usage(context, form if plural and into_target else None)
                yield Pair(source, target, name, entry.line, usage)
