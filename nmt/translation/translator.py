"""Text in, translations out: the public API."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from nmt.batching import chunks
from nmt.decoding.searcher import Searcher
from nmt.errors import NmtError
from nmt.files.lines import MAX_LINE_CHARS
from nmt.store import load_model
from nmt.translation.lines import Line
from nmt.translation.options import SearchOptions, with_changes
from nmt.translation.results import Translation

logger = logging.getLogger(__name__)

_CHUNK_LINES, _CHUNK_CHARS = 16_384, 1 << 20  # the most that is sorted by length, and so held, at once

PathName = str | os.PathLike[str]


class Translator:
    """A loaded model. Any number of threads may translate with it at once."""

    def __init__(self, searcher: Searcher, *, quiet: bool = False) -> None:
        """Not public: use `load`."""
        self._searcher, self._quiet = searcher, quiet

    @classmethod
    def load(
        cls,
        model: PathName,
        *,
        ensemble: Iterable[PathName] = (),
        device: str = "auto",
        precision: str = "float32",
        shortlist: bool = False,
        engine: str = "fast",
        workers: int = 1,
        fast: bool = False,
    ) -> "Translator":
        """Load a run, a checkpoint or an export, and any others to average it with.

        `workers` batches are searched at once, which pays after `torch.set_num_threads(1)`.
        """
        others = [ensemble] if isinstance(ensemble, str | os.PathLike) else ensemble
        models = [load_model(Path(path)) for path in (model, *others)]
        return cls(Searcher(models, str(device), precision, shortlist, engine, workers, fast))

    @property
    def source_language(self) -> str:
        return self._searcher.model.direction.source

    @property
    def target_language(self) -> str:
        return self._searcher.model.direction.target

    def translate(
        self, sentences: Iterable[str], options: SearchOptions | None = None, **changes: Any
    ) -> list[Translation]:
        """One translation for each sentence, in order. `changes` are fields of SearchOptions."""
        return list(self.stream(sentences, options, **changes))

    def stream(
        self, sentences: Iterable[str], options: SearchOptions | None = None, **changes: Any
    ) -> Iterator[Translation]:
        """As `translate`, in flat memory. It reads 32 batches ahead; with `batch_size=1`, nothing."""
        if isinstance(sentences, str | bytes):
            raise TypeError("give a list of sentences, not one string: translate([text])")
        options, rest = with_changes(options, changes), iter(sentences)
        ahead = 1 if options.batch_size == 1 else min(32 * options.batch_size, _CHUNK_LINES)
        blocks = iter(lambda: list(islice(rest, ahead)), [])
        return (each for chunk in translate_blocks(self, blocks, options, "sentence") for each in chunk)


def translate_blocks(
    translator: Translator,
    blocks: Iterable[Sequence[str]],
    options: SearchOptions,
    where: str,
    advance: Callable[[float], object] = lambda lines: None,
    numbers: Iterable[int] | None = None,
) -> Iterator[list[Translation]]:
    """Answer each block before reading the next. Messages name a line as `where` and its number."""
    searcher, numbers = translator._searcher, iter(count(1) if numbers is None else numbers)
    if options.coverage_penalty and not searcher.attends:
        raise NmtError("--coverage-penalty needs a model with attention. Leave it out.")
    if options.dictionary is not None and searcher.tokenizer.kind != "word":
        raise NmtError(
            "--dictionary is for word-level models, and this one spells every word. Try --glossary."
        )
    power = 2 if options.attention else 1  # attention grows with the square of a line
    for block in blocks:
        numbered = (_checked(line, where, number) for line, number in zip(block, numbers, strict=False))
        for chunk in chunks(numbered, _CHUNK_LINES, lambda entry: len(entry[0]) ** power, _CHUNK_CHARS):
            lines = [
                Line(text, f"{where} {number}", searcher, options, options._terms, translator._quiet)
                for text, number in chunk
            ]
            _search(lines, searcher, options, advance)
            if not translator._quiet:
                _warn_of_faults(lines, [number for _, number in chunk], where)
            yield [line.translation() for line in lines]


def _checked(line: str, where: str, number: int) -> tuple[str, int]:
    if not isinstance(line, str):
        raise TypeError(f"{where} {number} is {type(line).__name__}, not a string")
    if len(line) > MAX_LINE_CHARS:
        raise NmtError(
            f"{where} {number}: longer than the limit of {MAX_LINE_CHARS:,} characters. Split it up."
        )
    return line, number


def _search(
    lines: list[Line], searcher: Searcher, options: SearchOptions, advance: Callable[[float], object]
) -> None:
    """A segment that loses a number or a term is searched again, with symbols for them."""
    advance(sum(not line.segments for line in lines))
    waiting = [(line, segment) for line in lines for segment in line.segments]
    while waiting:
        again = []
        for number, found in searcher.search(
            [segment.source(line.needs_attention) for line, segment in waiting], options
        ):
            line, segment = waiting[number]
            if segment.restore(found):
                advance(1 / len(line.segments))
            else:
                segment.protect(everything=True)
                again.append((line, segment))
        waiting = again


def _warn_of_faults(lines: list[Line], numbers: list[int], where: str) -> None:
    faulty: dict[str, dict[int, None]] = defaultdict(dict)
    for line, number in zip(lines, numbers, strict=True):
        for segment in line.segments:
            if segment.fault:
                faulty[segment.fault][number] = None
    for fault, found in faulty.items():
        logger.warning(
            "%s%s %s: the translation %s.", where, "s" * (len(found) > 1), ", ".join(map(str, found)), fault
        )
