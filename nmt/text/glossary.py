"""Finding a glossary's terms in a text."""

import re
from collections.abc import Mapping

import regex

from nmt.text import normalize
from nmt.text.conventions import Conventions
from nmt.text.languages import UNSPACED_LETTER

_WORD_CHARACTER = regex.compile(rf"(?!{UNSPACED_LETTER})\w")
_WORD = regex.compile(r"\w+|\S")
_ALIKE = str.maketrans("’\u00a0\u202f\u3000", "'   ")


def occurrences(term: str, text: str) -> list[int]:
    """Where it stands as whole words."""
    starts = (match.start() for match in re.finditer(re.escape(term), text))
    return [start for start in starts if _is_edge(text, start) and _is_edge(text, start + len(term))]


def count_forms(term: str, text: str, conventions: Conventions) -> int:
    """How often it stands there with other endings on its words."""
    wanted, words = _WORD.findall(term), _WORD.findall(text)
    runs = (words[start : start + len(wanted)] for start in range(len(words) - len(wanted) + 1))
    return sum(all(map(conventions.is_form, run, wanted)) for run in runs)


def _is_edge(text: str, at: int) -> bool:
    return at == 0 or not (_WORD_CHARACTER.match(text, at - 1) and _WORD_CHARACTER.match(text, at))


class Glossary:
    """A term in lower case matches in any case; one with capitals as it is written, or in a line of capitals.

    Where every term starts with a capital, as in many spreadsheets, that capital says nothing, except in a term
    that is its own translation, which is a name.
    """

    def __init__(self, terms: Mapping[str, str]) -> None:
        self.terms: dict[str, str] = {}
        for source, target in terms.items():
            if (source := normalize(source)) and (target := normalize(target)):
                self.terms.setdefault(source.translate(_ALIKE), target)
        if not any(source[0].islower() for source in self.terms):
            for source, target in list(self.terms.items()):
                if source[1:].islower() and source != target:
                    self.terms.setdefault(source.lower(), target)
        self._in_capitals = {source.upper(): target for source, target in reversed(self.terms.items())}
        self._lengths = sorted({len(source) for source in self.terms}, reverse=True)

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Each term's start, end and translation. Where terms overlap, the longest wins."""
        text = text.translate(_ALIKE)
        edges = {at for at in range(len(text) + 1) if _is_edge(text, at)}
        in_capitals = self._in_capitals if text.isupper() else {}
        taken = [False] * len(text)
        found = []
        for length in self._lengths:
            for start in sorted(at for at in edges if at + length in edges):
                end = start + length
                written = text[start:end]
                target = (
                    self.terms.get(written) or self.terms.get(written.lower()) or in_capitals.get(written)
                )
                if target and not any(taken[start:end]):
                    taken[start:end] = [True] * length
                    found.append((start, end, target))
        return sorted(found)
