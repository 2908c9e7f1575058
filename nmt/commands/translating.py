"""What the commands that translate share: their translator, their search options and their warnings."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.commands.options import DECODING_FLAGS, Translating
from nmt.commands.process import Process
from nmt.commands.terms import read_memory, read_terms
from nmt.text import normalize
from nmt.text.languages import Direction
from nmt.translation.options import SearchOptions
from nmt.translation.results import FAULT_MESSAGES, Fault
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

_LINES_NAMED = 5


def load_translator(
    options: Translating,
    model: Path,
    process: Process,
    direction: Direction | None = None,
    in_parallel: bool = True,
) -> Translator:
    """In the `direction` given, or else in the one that the options choose."""
    src, tgt = direction or (options.src, options.tgt)
    workers = process.share_threads(options.threads, model)
    settings = options.model_dump(include={"ensemble", "device", "precision", "shortlist", "engine", "fast"})
    return Translator.load(model, src=src, tgt=tgt, workers=workers if in_parallel else 1, **settings)


def search_options(options: Translating, **more: Any) -> SearchOptions:
    """Checked before a model is loaded. The files wait for `with_terms`, since its languages choose their columns."""
    chosen = options.model_dump(include={*DECODING_FLAGS, "verbatim"})
    later: dict[str, Any] = {name: {} for name in ("glossary", "memory") if getattr(options, name)}
    return SearchOptions(**chosen, **more, **later)


def with_terms(search: SearchOptions, options: Translating, direction: Direction) -> SearchOptions:
    if options.glossary:
        search = replace(
            search, glossary=read_terms(options.glossary, direction, options.encoding, options.columns)
        )
    if options.memory:
        columns = None if options.glossary else options.columns
        search = replace(search, memory=read_memory(options.memory, direction, options.encoding, columns))
    if options.dictionary:
        words = read_terms(options.dictionary, direction, options.encoding, single_words=True)
        search = replace(search, dictionary=words)
    return search


def has_term(search: SearchOptions, texts: Iterable[str]) -> bool:
    terms = search.terms
    return terms is not None and any(terms.find(normalize(text)) for text in texts)


def warn_of_unused(glossary: Path, search: SearchOptions) -> None:
    source, target = next(iter((search.glossary or {}).items()))
    logger.warning("No term of %s is in the text. Its first is %r, to become %r.", glossary, source, target)


class FaultCounts:
    """The faults in one file's translations, in memory that does not grow with the file."""

    def __init__(self) -> None:
        self._counts: Counter[Fault] = Counter()
        self._lines: dict[Fault, list[int]] = defaultdict(list)

    def add(self, line: int, faults: Iterable[Fault]) -> None:
        for fault in faults:
            self._counts[fault] += 1
            lines = self._lines[fault]
            if len(lines) < _LINES_NAMED and line not in lines:
                lines.append(line)

    def warn(self, name: str) -> None:
        for fault in filter(self._counts.get, Fault):
            count, lines = self._counts[fault], self._lines[fault]
            place = ("lines " if len(lines) > 1 else "line ") + ", ".join(map(str, lines))
            if count > len(lines):
                place += f" ({count:,} times in all)"
            logger.warning("%s, %s: %s.", name, place, FAULT_MESSAGES[fault])
