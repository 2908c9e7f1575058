"""Word documents. Only the paragraphs that are translated, and the language that Word checks, change."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

import regex
from babel.core import get_global
from lxml import etree
from lxml.etree import _Element as Element

from nmt.errors import NmtError
from nmt.files.archives import binary_kind, damaged
from nmt.formats.documents.docx.kept import hidden_styles, kept_texts, name_of, value_of, word_name
from nmt.formats.documents.docx.paragraphs import Kept, Paragraph
from nmt.formats.documents.locales import text_direction
from nmt.formats.documents.units import Document, DocumentOptions, Inline, Left, Unit, has_words
from nmt.text.languages import Direction, base_language, locale_of

MAX_UNPACKED_BYTES = 256 << 20
MAX_XML_BYTES = 32 << 20  # parsed, it takes many times that

_TYPES = "[Content_Types].xml"
_READ_TYPE = regex.compile(
    r"(wordprocessingml|ms-word)\.(.*\.main|header|footer|footnotes|endnotes|styles)\+xml$"
)
_HAS_UNREAD = regex.compile(r"word/(?!theme|diagrams/drawing).*\.xml")
_UNREAD = regex.compile(rb'<\w+:comment\ |<\w+:docPr\ [^<>]*descr="[^"]|<a:t>[^<]*[A-Za-z\xc3-\xef]')
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_COMPLEX_SCRIPTS = ("hi", "mr", "ne", "bn", "gu", "pa", "ta", "te", "kn", "ml", "th")  # by their languages
# Word refuses properties that are out of order. For each that is added here: those that must come after it.
_AFTER_LANG = ("eastAsianLayout", "specVanish", "oMath", "rPrChange")
_FOLLOWERS = {
    "lang": _AFTER_LANG,
    "rtl": ("cs", "em", "lang", *_AFTER_LANG),
    "bidi": (
        "adjustRightInd", "snapToGrid", "spacing", "ind", "contextualSpacing", "mirrorIndents", "suppressOverlap",
        "jc", "textDirection", "textAlignment", "textboxTightWrap", "outlineLvl", "divId", "cnfStyle", "rPr",
        "sectPr", "pPrChange",
    ),
}  # fmt: skip


def read_docx(content: bytes, options: DocumentOptions) -> Document:
    files = _unpacked(content, options.name)
    names = _parts_to_read(files, options.name)
    # For each part, its units by their paragraphs' numbers.
    units: dict[str, dict[int, Unit]] = {}
    left = Counter({Left.UNREAD: _count_unread(files)})
    hidden: set[str] = set()
    for name in sorted(names, key=lambda name: "styles" not in name):
        root = _parsed(files[name], f"{options.name}/{name}")
        hidden |= hidden_styles(root)
        kept = kept_texts(root, hidden)
        texts = {
            (next(text.iterancestors("{*}p"), None), why)
            for text, why in kept.items()
            if has_words(text.text)
        }
        left.update(why for _, why in texts)
        _join_drop_caps(root)
        units[name] = dict(_units(root, kept))

    def write(translations: Sequence[Unit]) -> bytes:
        remaining = iter(translations)
        written = dict(files)
        for name, own_units in units.items():
            root = _parsed(files[name], name)
            before = etree.tostring(root)
            paragraphs, kept, drop_caps = _paragraphs(root), kept_texts(root, hidden), _join_drop_caps(root)
            for number, unit in own_units.items():
                _rewrite(paragraphs[number], unit, next(remaining), kept, options.direction)
            _part_drop_caps(drop_caps)
            _set_language(root, options.direction.target)
            if etree.tostring(root) != before:
                written[name] = etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True)
        return _packed(written)

    return Document([unit for own_units in units.values() for unit in own_units.values()], write, left)


def _not_word(name: str, reason: str) -> NmtError:
    return NmtError(f"{name} is not a .docx file: {reason}.", "Save it from Word as .docx, with no password.")


def _check_size(name: str, what: str, size: int, limit: int) -> None:
    if size > limit:
        cause = f"{name} unpacks to {size >> 20:,} MiB{what}, and the limit is {limit >> 20} MiB."
        raise NmtError(cause, "Split it up.")


def _unpacked(content: bytes, name: str) -> dict[str, bytes]:
    kind = binary_kind(content)
    if kind != "zip":
        raise _not_word(name, f"it holds {kind} data" if kind else "it is not a zip archive")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = archive.infolist()
            _check_size(name, "", sum(entry.file_size for entry in entries), MAX_UNPACKED_BYTES)
            methods = {entry.compress_type for entry in entries}
            if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise _not_word(name, "it is compressed in a way that Word does not read")
            # No more is unpacked than an entry says that it holds.
            return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise damaged(name, error) from None


def _packed(files: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _parts_to_read(files: dict[str, bytes], name: str) -> list[str]:
    listing = files.get(_TYPES, b"<Types/>")
    _check_size(name, " of XML", len(listing), MAX_XML_BYTES)
    types = {}
    for entry in _parsed(listing, f"{name}/{_TYPES}").iterfind("*"):
        types[entry.get("PartName", entry.get("Extension", "")).lower()] = entry.get("ContentType", "")
    parts = [
        part
        for part in files
        if _READ_TYPE.search(types.get(f"/{part}".lower()) or types.get(part.rpartition(".")[2].lower(), ""))
    ]
    if not parts:
        raise _not_word(name, "it has no part with Word's text")
    _check_size(name, " of XML", sum(len(files[part]) for part in parts), MAX_XML_BYTES)
    return parts


def _parsed(content: bytes, name: str) -> Element:
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        raise damaged(name, error) from None
    if root.getroottree().docinfo.doctype:
        raise NmtError(f"{name} has a DOCTYPE, which Word does not allow.", "Save it from Word again.")
    return root


def _paragraphs(root: Element) -> list[Element]:
    """Wherever they are: in the body, a table, a note or a text box."""
    return list(root.iter(word_name(root, "p")))


def _count_unread(files: dict[str, bytes]) -> int:
    """Comments, the descriptions of pictures, and the paragraphs of charts and diagrams."""
    return sum(len(_UNREAD.findall(content)) for name, content in files.items() if _HAS_UNREAD.match(name))


def _join_drop_caps(root: Element) -> list[tuple[Element, Element, int]]:
    """A drop cap is a paragraph of its own. Gives each one's text, the paragraph that has it now, and its length."""
    joined = []
    for paragraph in _paragraphs(root):
        if value_of(paragraph, "pPr/framePr", "dropCap") not in ("drop", "margin"):
            continue
        following = next(paragraph.itersiblings("{*}p"), None)
        letters = paragraph.findall(".//{*}t")
        rest = None if following is None else following.find(".//{*}t")
        if following is not None and rest is not None and len(letters) == 1 and letters[0].text:
            joined.append((letters[0], following, len(letters[0].text)))
            rest.text, letters[0].text = letters[0].text + (rest.text or ""), ""
    return joined


def _part_drop_caps(joined: Sequence[tuple[Element, Element, int]]) -> None:
    for letter, paragraph, length in joined:
        for rest in paragraph.findall(".//{*}t")[:1]:
            letter.text, rest.text = (rest.text or "")[:length], (rest.text or "")[length:]


def _units(root: Element, kept: Kept) -> Iterator[tuple[int, Unit]]:
    for number, element in enumerate(_paragraphs(root)):
        parts = Paragraph(element, kept).parts
        if any(map(has_words, parts)):
            # Plain codes, so that the parsed part need not be kept.
            plain = [part if isinstance(part, str) else Inline(part.role) for part in parts]
            yield number, Unit(tuple(plain), number + 1)


def _rewrite(element: Element, unit: Unit, translation: Unit, kept: Kept, direction: Direction) -> None:
    if translation.parts == unit.parts:
        return
    paragraph = Paragraph(element, kept)
    codes = dict(zip(unit.parts, paragraph.parts, strict=True))
    paragraph.rewrite([part if isinstance(part, str) else codes[part] for part in translation.parts])
    if text_direction(direction.source) != text_direction(direction.target):
        _set_switch(element, "pPr", "bidi", text_direction(direction.target) == "rtl")
        for text in list(element.iter(word_name(element, "t"))):
            _set_switch(text.getparent(), "rPr", "rtl", bool(_RIGHT_TO_LEFT.search(text.text or "")))


def _set_switch(owner: Element, properties: str, name: str, is_on: bool) -> None:
    _child(_child(owner, properties), name).set(word_name(owner, "val"), "1" if is_on else "0")


def _child(parent: Element, name: str) -> Element:
    """It is made if there is none: a property in its place among the others, and anything else in front."""
    child = parent.find(word_name(parent, name))
    if child is None:
        child = parent.makeelement(word_name(parent, name))
        followers = _FOLLOWERS.get(name)
        places = [at for at, each in enumerate(parent) if followers is None or name_of(each) in followers]
        parent.insert(min(places, default=len(parent)), child)
    return child


def _set_language(root: Element, language: str) -> None:
    """Word keeps three for each run, and takes the one that suits a character's script."""
    if name_of(root) == "styles":
        _child(_child(_child(_child(root, "docDefaults"), "rPrDefault"), "rPr"), "lang")
    base = base_language(language)
    attribute = "val"
    if base in ("zh", "ja", "ko"):
        attribute = "eastAsia"
    elif text_direction(language) == "rtl" or base in _COMPLEX_SCRIPTS:
        attribute = "bidi"
        _add_complex_script_properties(root)
    tag = _with_region(language)
    for element in root.iter(word_name(root, "lang")):
        element.set(word_name(root, attribute), tag)


def _add_complex_script_properties(root: Element) -> None:
    """Such scripts take their bold, italics and size from properties of their own (ECMA-376, 17.3.2.2)."""
    for usual in list(root.iter(*(word_name(root, name) for name in ("b", "i", "sz")))):
        if not any(each.tag == f"{usual.tag}Cs" for each in usual.itersiblings()):
            usual.addnext(usual.makeelement(f"{usual.tag}Cs", usual.attrib))


def _with_region(language: str) -> str:
    """As Word names its dictionaries: de-DE for de, and zh-TW for zh-Hant."""
    base, locale = base_language(language), locale_of(language)
    if locale and locale.territory:
        return f"{base}-{locale.territory}"
    likely = get_global("likely_subtags")
    full_name = likely.get(str(locale)) or likely.get(base)
    return f"{base}-{full_name.rpartition('_')[2]}" if full_name else base
