"""Filling in the empty translations of a PO file or a template. All else stays as it was written."""

import logging
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import regex
from babel.messages.plurals import get_plural

from nmt.formats.documents.locales import check_language, language_tag
from nmt.formats.documents.po.accelerators import (
    Accelerator,
    marks_in_use,
    with_accelerator,
    without_accelerator,
)
from nmt.formats.documents.po.directives import Syntax, syntax_of
from nmt.formats.documents.units import Document, DocumentOptions, Left, Note, Part, Unit
from nmt.formats.documents.wrapping import shared_out
from nmt.formats.edits import Edit, edited
from nmt.formats.po import (
    DRAFTS_FIELD,
    NOT_TEXT,
    NOTE_START,
    Catalogue,
    Entry,
    counts_by_form,
    parse_po,
    quoted,
)
from nmt.text.languages import best_matches, is_unspaced, locale_of
from nmt.text.placeholders import fits, has_tags_of
from nmt.text.tokens import find_tokens
from nmt.text.usage import Usage

logger = logging.getLogger(__name__)

_FULL_LINE = 40  # characters
_SOFT_BREAK = regex.compile(
    r"""
    \n (?: (?<=[\p{L}\d,)"'”]\ ?\n) (?=\ *\p{Ll})  # inside a sentence, as the small letter after it shows,
         | (?<=[^:\n]{55}\ \p{Ll}+,?\ ?\n) (?=\ *[\w%"'“(]) )  # or the full line before it
    (?! [\w\ -]{0,20}: | .*(?:\t|[^\s.?!]\ \ +\S) )  # but not before a label, or a row with columns
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True)
class _Message:
    """A msgid or a msgid_plural, as the unit to translate and what was taken off it."""

    source: str
    unit: Unit
    syntax: Syntax
    accelerator: Accelerator | None
    wrapped: Sequence[tuple[list[int], list[str]]]  # for each line of the unit, its rows' lengths and breaks


def read_po(content: bytes, options: DocumentOptions) -> Document:
    catalogue = parse_po(content, options.name, options.encoding)
    if not catalogue.text.strip():
        raise options.broken(1, "the file is empty")
    fields = _declared(catalogue, options)
    numbers = _numbers_by_form(fields["Plural-Forms"], catalogue, options)
    marks = marks_in_use(entry.strings["msgid"] for entry in catalogue.entries)
    wanted: list[tuple[Entry, list[str | _Message]]] = []
    left: Counter[Left] = Counter()
    for entry in catalogue.entries:
        if options.redo_fuzzy and "fuzzy" in entry.flags:
            entry = replace(entry, forms=[""])
        if all(entry.forms) or entry.strings["msgid"] in NOT_TEXT:
            left[Left.FINISHED if all(entry.forms) else Left.NOT_TEXT] += 1
        else:
            wanted.append((entry, _forms(entry, numbers, marks)))
    messages = {id(form): form for _, forms in wanted for form in forms if isinstance(form, _Message)}

    def write(translations: Sequence[Unit]) -> bytes:
        texts = dict(zip(messages, map(_written, messages.values(), translations), strict=True))
        notes = dict(zip(messages, (translation.note for translation in translations), strict=True))
        edits = _header_edits(catalogue, fields)
        for entry, forms in wanted:
            filled = [form if isinstance(form, str) else texts[id(form)] for form in forms]
            if all(filled):
                own = [note for form in forms if (note := notes.get(id(form)))]
                edits += _note_edits(entry, own) + _entry_edits(entry, filled)
            else:
                logger.warning(
                    "%s, line %d: left empty, as no valid translation was found.", options.name, entry.line
                )
        text = edited(catalogue.text, edits)
        # A stale checksum stays as long as the edits that it shows do.
        keeps_edits = catalogue.has_edited_drafts and not options.redo_fuzzy
        if any(notes.values()) and not keeps_edits:
            written = parse_po(text.encode(), options.name, "utf-8")
            text = edited(text, _header_edits(written, {DRAFTS_FIELD: written.drafts_checksum}))
        return text.replace("\n", catalogue.line_end).encode()

    return Document([message.unit for message in messages.values()], write, left)


def _declared(catalogue: Catalogue, options: DocumentOptions) -> dict[str, str]:
    """The fields that the header must have."""
    source, target = options.direction
    language, rule = catalogue.stated("Language"), catalogue.stated("Plural-Forms")
    is_empty = not any(any(entry.forms) for entry in catalogue.entries)
    names_source = best_matches(source, [catalogue.language]) and not best_matches(
        target, [catalogue.language]
    )
    if is_empty and names_source:
        language = rule = ""  # some tools give a template its source's language
    elif language:
        check_language(catalogue.language, "target", options)
    if not rule or "INTEGER" in rule:
        rule = get_plural(locale_of(target) or "en").plural_forms
    content_type = catalogue.stated("Content-Type")
    return {
        "Language": language or language_tag(target).replace("-", "_"),
        "Content-Type": content_type if "utf-8" in content_type.lower() else "text/plain; charset=UTF-8",
        "Plural-Forms": rule,
    }


def _numbers_by_form(rule: str, catalogue: Catalogue, options: DocumentOptions) -> list[set[int]]:
    if not any("msgid_plural" in entry.strings for entry in catalogue.entries):
        return []
    if numbers := counts_by_form(rule):
        return numbers
    line = catalogue.header.line if catalogue.header else 1
    raise options.broken(line, "the header's Plural-Forms is not a rule that gettext can use")


def _forms(entry: Entry, numbers: Sequence[set[int]], marks: Container[str]) -> list[str | _Message]:
    """For each form, the translation that it has or the message that it needs."""
    syntax = syntax_of(entry.flags)
    usage = Usage(entry.strings.get("msgctxt", ""))
    singular = _message(entry.strings["msgid"], entry.line, syntax, marks)
    if "msgid_plural" not in entry.strings:
        return [_used_as(singular, usage)]
    plural = _message(entry.strings["msgid_plural"], entry.line, syntax, marks)
    forms: list[str | _Message] = []
    for form, counts in enumerate(numbers):
        is_singular = 1 in counts and len(numbers) > 1 and _may_serve(singular, plural, counts)
        message, twin = (singular, plural) if is_singular else (plural, singular)
        existing = entry.forms[form] if form < len(entry.forms) else ""
        own = usage._replace(form=form, twin=twin.source)
        forms.append(existing or _used_as(message, own, plural.source, serves_one_count=len(counts) == 1))
    return [*forms, *filter(None, entry.forms[len(numbers) :])]


def _used_as(message: _Message, usage: Usage, plural: str = "", serves_one_count: bool = False) -> _Message:
    """A form may take the arguments of its `plural`. One that serves a single count need not write it."""
    syntax, sources = message.syntax, {message.source, plural} - {""}

    def adopted(translation: str) -> str:
        if not any(map(syntax.directives, sources)):
            is_sound = not syntax.directives(translation) and any(fits(translation, each) for each in sources)
        else:
            is_sound = has_tags_of(translation, message.source) and (
                any(syntax.fits(translation, each) for each in sources)
                or (serves_one_count and syntax.takes_part_of(translation, plural))
            )
        return translation if is_sound else ""

    return replace(message, unit=replace(message.unit, adopted=adopted, usage=usage))


def _may_serve(singular: _Message, plural: _Message, counts: set[int]) -> bool:
    """Russian's first form also serves 21, so "One file" will not do for it, though "%d file" will."""
    if not singular.syntax.takes_part_of(singular.source, plural.source):
        return False
    return counts == {1} or _placeholders(singular.source) == _placeholders(plural.source)


def _placeholders(text: str) -> list[str]:
    """Even those that no flag names."""
    return [text[token.start : token.end] for token in find_tokens(text)]


def _message(source: str, line: int, syntax: Syntax, marks: Container[str]) -> _Message:
    text, accelerator = without_accelerator(source.strip("\n"), marks)
    lines, wrapped = [], []
    for rows, breaks in _paragraphs(text):
        lines.append(("" if is_unspaced(rows) else " ").join(rows))
        wrapped.append(([len(row) for row in rows], breaks))
    unit = Unit(syntax.parts("\n".join(lines)), line, original=source)
    return _Message(source, unit, syntax, accelerator, wrapped)


def _paragraphs(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """The rows of each stretch that is one line but for its wrapping, and the breaks between them."""
    soft = {found.start() for found in _SOFT_BREAK.finditer(text)}
    hard = [found.start() for found in re.finditer("\n", text) if found.start() not in soft]
    for start, end in zip([-1, *hard], [*hard, len(text)], strict=True):
        paragraph = text[start + 1 : end]
        rows = re.split(" ?\n *", paragraph)
        if len(rows[0]) >= _FULL_LINE or paragraph.rstrip().endswith((".", "?", "!")):
            yield rows, re.findall(" ?\n *", paragraph)
        else:  # a list
            yield from (([row], []) for row in paragraph.split("\n"))


def _written(message: _Message, translation: Unit) -> str:
    """Nothing, if it would not be a valid format string."""
    if translation.original:
        return translation.original
    if str(translation) == str(message.unit):
        return message.source
    if message.accelerator:
        translation = with_accelerator(translation, message.accelerator)
    if any(breaks for _, breaks in message.wrapped):
        translation = _wrapped(translation, message)
    text = (message.syntax.written(message.unit, translation) or "").strip("\n")
    return message.source.replace(message.source.strip("\n"), text, 1) if text.strip() else ""


def _wrapped(translation: Unit, message: _Message) -> Unit:
    lines: list[list[Part]] = [[]]
    for part in translation.parts:
        first, *others = part.split("\n") if isinstance(part, str) else [part]
        lines[-1].append(first)
        lines += [[other] for other in others]
    if len(lines) != len(message.wrapped):  # a tag holds a line break
        return translation
    parts: list[Part] = []
    for line, (lengths, breaks) in zip(lines, message.wrapped, strict=True):
        shares = shared_out(Unit(tuple(line)), lengths, cuts_pairs=True)
        for before, share in zip(["\n", *breaks], shares, strict=False):
            parts += [before, *share.parts]
    return Unit(tuple(parts[1:]))


def _note_edits(entry: Entry, notes: Sequence[Note]) -> list[Edit]:
    """A comment that editors show beside the entry. It takes the place of an earlier one."""
    if not notes:
        return []
    comment = f"{NOTE_START}{min(notes, key=lambda note: note.confidence)}"
    if entry.note:
        return [Edit(*entry.note, comment)]
    start = entry.flags_at - len("#,") if entry.flags else entry.flags_at
    return [Edit(start, start, f"{comment}\n")]


def _entry_edits(entry: Entry, forms: Sequence[str]) -> list[Edit]:
    if "msgid_plural" in entry.strings:
        text = "\n".join(f"msgstr[{number}] {quoted(form)}" for number, form in enumerate(forms))
    else:
        text = f"msgstr {quoted(forms[0])}"
    edits = [Edit(entry.start, entry.end, text)]
    if "fuzzy" not in entry.flags:
        edits.append(Edit(entry.flags_at, entry.flags_at, " fuzzy," if entry.flags else "#, fuzzy\n"))
    return edits


def _header_edits(catalogue: Catalogue, fields: dict[str, str]) -> list[Edit]:
    header = catalogue.header
    text = header.forms[0] if header else ""
    for name, value in fields.items():
        if catalogue.stated(name) == value:
            continue
        text, count = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}", text)
        if not count:
            text = f"{text.rstrip()}\n{name}: {value}\n".lstrip()
    if not header:
        return [Edit(0, 0, f'msgid ""\nmsgstr {quoted(text)}\n\n')]
    return [] if text == header.forms[0] else [Edit(header.start, header.end, f"msgstr {quoted(text)}")]
