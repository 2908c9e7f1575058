"""Which of a catalogue's translations are a person's, and so would be lost if it were written over."""

import re
from collections.abc import Callable, Iterator

from nmt.formats import xml
from nmt.formats.documents.units import DocumentOptions
from nmt.formats.po import checksum_of, parse_po

# Each translation, as a text that also says what it translates, and whether it is a draft that nmt wrote.
Translations = Iterator[tuple[str, bool]]

_DRAFTS_COMMENT = re.compile(r"<!-- nmt drafts ([0-9a-f]{8}) -->")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def _of_po(content: bytes, options: DocumentOptions) -> Translations:
    catalogue = parse_po(content, options.name, options.encoding)
    is_unedited = not catalogue.has_edited_drafts
    for entry in catalogue.entries:
        for form in filter(None, entry.forms):
            yield f"{entry.strings} {form}", entry.is_draft and is_unedited


def _of_xliff(content: bytes, options: DocumentOptions) -> Translations:
    text = options.decoded(content, xml.declared_encoding(content))
    is_unedited = not _is_edited(text, options.name)
    return ((target, is_draft and is_unedited) for target, is_draft in _xliff_targets(text, options.name))


def with_drafts_checksum(xliff: str, original: str, name: str) -> str:
    """End a translated XLIFF file with a comment that will show whether a draft has been edited by hand."""
    if _is_edited(original, name):  # its stale checksum stays, since those edits do
        return xliff
    bare = _DRAFTS_COMMENT.sub("", xliff)
    end = len(bare.rstrip())
    return f"{bare[:end]}<!-- nmt drafts {_checksum(bare, name)} -->{bare[end:]}"


def _is_edited(xliff: str, name: str) -> bool:
    stated = _DRAFTS_COMMENT.search(xliff)
    return stated is not None and stated[1] != _checksum(xliff, name)


def _checksum(xliff: str, name: str) -> str:
    return checksum_of([target for target, is_draft in _xliff_targets(xliff, name) if is_draft])


def _xliff_targets(xliff: str, name: str) -> Translations:
    for _, unit in xml.Parser(name, ["trans-unit", "segment"]).feed(xliff, is_last=True):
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
