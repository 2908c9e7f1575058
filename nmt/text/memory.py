"""A translation memory: finished translations, looked up by their source or by one like it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from nmt.text import normalize
from nmt.text.concordance import Concordance
from nmt.text.languages import UNSPACED_LETTER, Direction
from nmt.text.placeholders import has_tags_of, untagged
from nmt.text.sentences import sentences_of
from nmt.text.usage import Usage

logger = logging.getLogger(__name__)

# A word with only punctuation around it, which is sure to be no number and no part of a placeholder.
_PLAIN_WORD = regex.compile(
    rf"{UNSPACED_LETTER}+|(?<![^\s(\p{{Quotation_Mark}}])\p{{L}}[\p{{L}}\p{{M}}]*+(?![^\s).,:;!?…\p{{Quotation_Mark}}])"
)
_MOST_ALIKE = 8
_ANY_USAGE = Usage()


class Entry(NamedTuple):
    source: str
    target: str
    origin: str = "the memory"
    line: int = 0
    usage: Usage = Usage()
    date: str = ""  # digits, from the year down to the second
    memory: int = 0  # its place among the memories that the user gave


class Choice(NamedTuple):
    entry: Entry
    is_doubtful: bool  # whether it was made for another context, or has a rival that nothing ranks below it


class Memory(Mapping[str, str]):
    """From a normalised source to its translation as it was written."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries: dict[str, list[Entry]] = {}
        for entry in entries:
            if (source := normalize(entry.source)) and normalize(entry.target):
                earlier = self._entries.pop(source, [])  # so that it counts as later, too
                earlier.append(Entry(source, entry.target.strip(), *entry[2:]))
                self._entries[source] = earlier
        self._indices: dict[Direction, Concordance] = {}  # each made when first needed
        self._by_words: dict[int, list[str]] = {}
        for source in reversed(self._entries):
            alike = self._by_words.setdefault(_words_key(source), [])
            if len(alike) < _MOST_ALIKE:
                alike.append(source)
        self._reported: set[tuple[str, int]] = set()

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "Memory":
        return cls(Entry(source, target, line=row) for row, (source, target) in enumerate(pairs, 1))

    def __getitem__(self, source: str) -> str:
        return _ranked(self._entries[source], _ANY_USAGE)[0].target

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def choose(self, source: str, usage: Usage, fits: Callable[[Entry], object]) -> Choice | None:
        """The best of a source's entries that fit."""
        entries = self._entries.get(source, [])
        if usage.form is not None:
            twins = self._entries.get(normalize(usage.twin), []) if usage.twin else []
            entries = [each for each in twins if each.usage.form == usage.form] + [
                each for each in entries if each.usage.form in (None, usage.form)
            ]
        if not entries:
            return None
        ranked = _ranked(entries, usage)
        for place, best in enumerate(ranked):
            if fits(best):
                rivals = (each for each in ranked[place + 1 :] if _are_rivals(best, each, usage))
                return Choice(best, _is_for_other_use(best, usage) or any(map(fits, rivals)))
            self._report(best)
        return None

    def _report(self, unfit: Entry) -> None:
        if (unfit.origin, unfit.line) not in self._reported:
            self._reported.add((unfit.origin, unfit.line))
            message = "%s, line %d: not used, since its placeholders or tags do not fit its source: %r."
            logger.warning(message, unfit.origin, unfit.line, unfit.target[:80])

    def alike(self, source: str) -> list[str]:
        """The latest sources that may differ from it only in their numbers, code, tags, case and closing mark."""
        return self._by_words.get(_words_key(source), [])

    def concordance(self, direction: Direction) -> Concordance:
        if direction not in self._indices:
            self._indices[direction] = self._index_sentences(direction)
        return self._indices[direction]

    def _index_sentences(self, direction: Direction) -> Concordance:
        """A model reads a sentence at a time, so a paragraph is cut up if both sides have as many."""
        sources: list[str] = []
        targets: list[str] = []
        for tagged, entries in self._entries.items():
            target = normalize(_ranked(entries, _ANY_USAGE)[0].target)
            if "<" in tagged and not has_tags_of(target, tagged):
                continue
            source, target = untagged(tagged), untagged(target)
            sentences = sentences_of(source, direction.source)
            translations = sentences_of(target, direction.target) if len(sentences) > 1 else [target]
            is_aligned = len(sentences) == len(translations)
            sources += sentences if is_aligned else [source]
            targets += translations if is_aligned else [target]
        return Concordance(sources, targets)


def _ranked(entries: Sequence[Entry], usage: Usage) -> Sequence[Entry]:
    """By context and plural form, then by date, then by order. One with no date is as new as any before it."""
    if len(entries) == 1:
        return entries
    newest = accumulate((entry.date for entry in entries), max)
    keys = [
        (_aptness(entry, usage), entry.date or so_far, place)
        for place, (entry, so_far) in enumerate(zip(entries, newest, strict=True))
    ]
    return [entries[place] for *_, place in sorted(keys, reverse=True)]


def _aptness(entry: Entry, usage: Usage) -> tuple[bool, ...]:
    own = entry.usage
    return own.context == usage.context, not own.context, usage.form is not None and own.form == usage.form


def _are_rivals(best: Entry, other: Entry, usage: Usage) -> bool:
    if _aptness(best, usage) != _aptness(other, usage) or normalize(best.target) == normalize(other.target):
        return False
    is_superseded = best.memory != other.memory or (best.date and other.date and best.date != other.date)
    are_other_forms = len({best.usage.form, other.usage.form} - {None}) > 1
    return best.usage.context != other.usage.context or are_other_forms or not is_superseded


def _is_for_other_use(entry: Entry, usage: Usage) -> bool:
    """One plural cannot be right for all the forms of a language that has several."""
    is_other_context = bool(usage.context) and entry.usage.context not in ("", usage.context)
    return is_other_context or (entry.usage.form is None and (usage.form or 0) > 1)


def _words_key(source: str) -> int:
    return hash(tuple(_PLAIN_WORD.findall(untagged(source).casefold())))
