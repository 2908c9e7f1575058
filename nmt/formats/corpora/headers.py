"""Which of a table's column names, or a record's keys, stand for the source and the target."""

import re
from collections.abc import Sequence

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import OtherLanguagesError, ReadOptions
from nmt.text import normalize
from nmt.text.languages import base_language, best_matches, is_known_language

Places = tuple[int, int]

_ROLES = (
    {"source", "src", "original", "input", "front", "1", "quelle", "ausgangstext", "原文", "源语言"},
    {"target", "tgt", "trg", "translation", "translated", "reference", "ref", "output", "back", "2"}
    | {"ziel", "zieltext", "übersetzung", "译文", "譯文", "翻译", "目标语言", "訳文"},
)
_ANY_ROLE = _ROLES[0] | _ROLES[1]
_FILLERS = re.compile(r"(text|sentence|sent|string|segment|phrase|word|term|column|col|句子|文本)s?")
_VARIETIES = {"simplified", "traditional", "brazilian", "american", "british"}
_NOT_TEXT = {"id", "no", "nr", "len", "url", "pos", "tag", "tags", "note", "lang", "code", "date", "type"}
_OTHER_NAMES = re.compile(
    r"lang|language|question|answer|meaning|definition|foreign|native|spalte|field|[a-z]|\d"
)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", normalize(name))
    return [word for word in re.split(r"[\s_\-/:()（）\[\]]+", spaced.lower()) if word]


def _telling_words(name: str) -> list[str]:
    return [word for word in _words(name) if not _FILLERS.fullmatch(word)]


def is_column_name(name: str) -> bool:
    """Whether it has only such words as head columns, as `lang1`, `Text A` and `Meaning` have."""
    words = _telling_words(name)
    has_word = any(len(word) > 1 for word in _words(name))
    return has_word and all(word in _ANY_ROLE or _OTHER_NAMES.fullmatch(word) for word in words)


def language_label(name: str, request: ReadOptions) -> str:
    """The language that a name such as `en`, `text_en` or `Source (English, UK)` gives, or ""."""
    if _words(name) in (_words(request.src), _words(request.tgt)):
        return "-".join(_words(name))
    # Brackets may hold a region by any name. Elsewhere a region is short, or this would be a sentence.
    outside, _, inside = name.replace("（", "(").partition("(")
    words = [word for word in _telling_words(outside) if word not in _ANY_ROLE]
    words.sort(key=lambda word: word in _VARIETIES)
    bracketed = _telling_words(inside.replace(",", " "))
    if not words:
        words, bracketed = bracketed, []
    regions = words[1:]
    if not words or not all(re.fullmatch("[a-z]{2,4}|419", word) or word in _VARIETIES for word in regions):
        return ""
    is_short_phrase = regions and len(words[0]) <= 3 and " " in outside.strip()  # such as "it is"
    if is_short_phrase or _NOT_TEXT.intersection(regions):
        return ""
    asked = (base_language(request.src), base_language(request.tgt))
    is_language = base_language(words[0]) in asked or is_known_language("-".join(words))
    if words[0] in asked or (is_language and words[0] not in _NOT_TEXT):
        return "-".join(words + bracketed)
    return ""


def _role_places(names: Sequence[str], side: int) -> list[int]:
    return [
        place
        for place, name in enumerate(names)
        if len(words := _telling_words(name)) == 1 and words[0] in _ROLES[side] and not name.strip().isdigit()
    ]


def by_language(names: Sequence[str], request: ReadOptions) -> tuple[list[int], list[int]]:
    labels = [language_label(name, request) for name in names]
    sources, targets = best_matches(request.src, labels), best_matches(request.tgt, labels)
    if sources == targets:  # one language twice, as in the pair "English", "Englisch"
        return [], []
    return _preferring_text(sources, names, labels), _preferring_text(targets, names, labels)


def _preferring_text(places: list[int], names: Sequence[str], labels: Sequence[str]) -> list[int]:
    """`id` and `no` are language codes, but beside `Indonesian` or `Norwegian` they number the rows."""
    if not places or names[places[0]].strip().lower() not in _NOT_TEXT:
        return places
    others = [
        "" if name.strip().lower() in _NOT_TEXT else label for name, label in zip(names, labels, strict=True)
    ]
    return best_matches(labels[places[0]], others) or places


def candidates(names: Sequence[str], request: ReadOptions) -> tuple[list[int], list[int]]:
    """The columns that could be each side: by language where they name one, else as source and target."""
    sources, targets = by_language(names, request)
    if sources and targets:
        return sources, targets
    originals, translations = _role_places(names, 0), _role_places(names, 1)
    if originals and translations:
        if column_languages(request) == (1, 0):
            originals, translations = translations, originals
        # In "English, Translation, Source" or "text, translation, source", the last may say where a row is from.
        plain = [place for place, name in enumerate(names) if _words(name) in (["text"], ["sentence"])]
        return list(dict.fromkeys(sources + plain + originals)), list(dict.fromkeys(targets + translations))
    if len({base_language(language_label(name, request)) for name in names} - {""}) > 1:
        return sources, targets
    other = originals or translations  # as in "English", "Translation"
    return sources or other, targets or (other if sources else [])


def column_languages(request: ReadOptions) -> Places | None:
    """Where `columns` names the two languages: the places of the source and the target in it."""
    sources, targets = by_language(request.columns or (), request)
    return (sources[0], targets[0]) if sources and targets else None


def column_numbers(request: ReadOptions) -> Places | None:
    """Where `columns` counts columns from 1: their places."""
    if request.columns and all(re.fullmatch("[1-9][0-9]{0,4}", name) for name in request.columns):
        return int(request.columns[0]) - 1, int(request.columns[1]) - 1
    return None


def _named_by_user(names: Sequence[str], request: ReadOptions) -> tuple[list[int], list[int]]:
    def places(wanted: str) -> list[int]:
        exact = [place for place, name in enumerate(names) if name == wanted]
        return exact or [place for place, name in enumerate(names) if _words(name) == _words(wanted)]

    assert request.columns
    first, second = column_languages(request) or (0, 1)
    return places(request.columns[first]), places(request.columns[second])


def choose_columns(names: Sequence[str], request: ReadOptions, where: str) -> Places | None:
    """The places of the two sides, if `names` is a header that has both."""
    sources: list[int] = []
    targets: list[int] = []
    if request.columns:
        sources, targets = _named_by_user(names, request)
    if not (sources and targets) and (not request.columns or column_languages(request)):
        sources, targets = candidates(names, request)
    if not (sources and targets) or sources == targets:
        return None
    if len(sources) > 1 or len(targets) > 1:
        rivals = [names[place] for place in (sources if len(sources) > 1 else targets)]
        raise NmtError(
            f"{where}: {quoted(rivals)} could each be the same side.",
            f"Name the two to use, as in `columns='{names[sources[0]]},{names[targets[0]]}'`.",
        )
    return sources[0], targets[0]


def language_columns(names: Sequence[str]) -> Places | None:
    """The columns that give each row's languages, such as `sourceLang` and `targetLang`."""
    stems = []
    for name in names:
        stem = re.fullmatch(r"([a-z]+?) ?(?:lang|language|locale)(?: code)?", " ".join(_words(name)))
        stems.append(stem[1] if stem else "")
    sources, targets = _role_places(stems, 0), _role_places(stems, 1)
    return (sources[0], targets[0]) if sources and targets else None


def has_roles(names: Sequence[str], places: Places) -> Places | None:
    """`places` in the order original, translation, if the names there say which is which."""
    for first, second in (places, places[::-1]):
        if first in _role_places(names, 0) and second in _role_places(names, 1):
            return first, second
    return None


def no_such_columns(names: Sequence[str], request: ReadOptions, where: str, more: str = "") -> NmtError:
    asked = request.columns if request.columns and not column_languages(request) else None
    first, second = asked or (request.src, request.tgt)
    return OtherLanguagesError(
        f"{where}: found {quoted(names)}, and cannot tell which are '{first}' and '{second}'.",
        f"Check `src` and `tgt`, or give the two names to use as `columns=SOURCE,TARGET`. {more}",
    )


def quoted(names: Sequence[str]) -> str:
    shown = [repr(name[:40]) for name in names if name]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "") or "no names"
