"""Text in, translations out: the public API."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from nmt.batching import chunks
from nmt.errors import NmtError
from nmt.files.lines import MAX_LINE_CHARS
from nmt.store import load_model
from nmt.translation.options import SearchOptions, with_changes
from nmt.translation.results import Translation
from nmt.translation.searcher import Searcher
from nmt.translation.segments import Line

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
    ) -> "Translator":
        """Load a run, a checkpoint or an export, and any others to average it with.

        `workers` batches are searched at once, which pays after `torch.set_num_threads(1)`.
        """
        others = [ensemble] if isinstance(ensemble, str | os.PathLike) else ensemble
        models = [load_model(Path(path)) for path in (model, *others)]
        return cls(Searcher(models, str(device), precision, shortlist, engine, workers))

    @property
    def source_language(self) -> str:
        return self._searcher.tokenizer.source_language

    @property
    def target_language(self) -> str:
        return self._searcher.tokenizer.target_language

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
) -> Iterator[list[Translation]]:
    """Answer each block before reading the next. Messages name a line as `where` and its number."""
    searcher, numbers = translator._searcher, count(1)
    if options.coverage_penalty and not searcher.attends:
        raise NmtError("--coverage-penalty needs a model with attention. Leave it out.")
    if options.dictionary is not None and searcher.tokenizer.kind != "word":
        raise NmtError("--dictionary is for word-level models, and this one spells every word. Leave it out.")
    for block in blocks:
        named = (_checked(line, f"{where} {next(numbers)}") for line in block)
        for chunk in chunks(named, _CHUNK_LINES, lambda entry: len(entry[0]), _CHUNK_CHARS):
            lines = [Line(text, name, searcher, options, translator._quiet) for text, name in chunk]
            segments = [segment for line in lines for segment in line.segments]
            shares = [1 / len(line.segments) for line in lines for _ in line.segments]
            advance(sum(not line.segments for line in lines))
            found = {}
            for number, best in searcher.search([segment.ids for segment in segments], options):
                found[number] = best
                advance(shares[number])
            in_order = (found[number] for number in range(len(segments)))
            yield [line.restore(list(islice(in_order, len(line.segments)))) for line in lines]


def _checked(line: str, name: str) -> tuple[str, str]:
    if not isinstance(line, str):
        raise TypeError(f"{name} is {type(line).__name__}, not a string")
    if len(line) > MAX_LINE_CHARS:
        raise NmtError(f"{name}: longer than the limit of {MAX_LINE_CHARS:,} characters. Split it up.")
    return line, name
