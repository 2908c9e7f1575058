"""Which of a catalogue's translations are a person's, and so would be lost if it were written over."""

import re
from collections.abc import Callable, Iterator

from nmt.formats import xml
from nmt.formats.documents.units import DocumentOptions
from nmt.formats.po import DRAFTS_FIELD, parse_po

# Each translation, as a text that also says what it translates, and whether it is a draft that nmt wrote.
Translations = Iterator[tuple[str, bool]]

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def _of_po(content: bytes, options: DocumentOptions) -> Translations:
    catalogue = parse_po(content, options.name, options.encoding)
    is_unedited = catalogue.stated(DRAFTS_FIELD) in ("", catalogue.drafts_checksum)
    for entry in catalogue.entries:
        for form in filter(None, entry.forms):
            yield f"{entry.strings} {form}", entry.is_draft and is_unedited


def _of_xliff(content: bytes, options: DocumentOptions) -> Translations:
    parser = xml.Parser(options.name, ["trans-unit", "segment"])
    for _, unit in parser.feed(options.decoded(content, xml.declared_encoding(content)), is_last=True):
        for target in unit.findall("target"):
            is_noted = unit.find("note[@from='nmt']") is not None and unit.get("approved") != "yes"
            is_draft_1 = is_noted and target.get("state") == "needs-review-translation"
            is_draft_2 = unit.get("state") == "translated" and unit.get("subState", "").startswith("nmt:")
            if text := "".join(target.itertext()).strip():
                yield f"{unit.get('id')} {text}", is_draft_1 or is_draft_2


def _of_json(content: bytes, options: DocumentOptions) -> Translations:
    """JSON has no place to say who wrote a message."""
    text = options.decoded(content)
    for string in _JSON_STRING.finditer(text):
        is_key = text[string.end() : string.end() + 100].lstrip().startswith(":")
        if not is_key and string[0] != '""':
            yield string[0], False


UNMARKED = ("json", "arb")
CATALOGUES: dict[str, Callable[[bytes, DocumentOptions], Translations]] = {
    **dict.fromkeys(("po", "pot"), _of_po),
    **dict.fromkeys(("xliff", "xlf", "sdlxliff"), _of_xliff),
    **dict.fromkeys(UNMARKED, _of_json),
}
