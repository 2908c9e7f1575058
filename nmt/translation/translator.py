"""Text in, translations out: the public API."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from nmt.batching import chunks
from nmt.decoding.searcher import Searcher
from nmt.errors import NmtError
from nmt.files.lines import MAX_LINE_CHARS
from nmt.formats.documents.strings import may_hold_markup, with_markup
from nmt.formats.documents.units import Unit
from nmt.store import load_model
from nmt.store.model import StoredModel
from nmt.text import as_one_line, normalize, without_controls
from nmt.translation.options import SearchOptions, with_changes
from nmt.translation.pipeline import translate_units
from nmt.translation.results import Hypothesis, Rendering, Translation
from nmt.translation.traits import Traits

_CHUNK_UNITS, _CHUNK_CHARS = 16_384, 1 << 20  # the most that is sorted by length, and so held, at once

PathName = str | os.PathLike[str]
Advance = Callable[[float], object]  # is told how many more lines or units are done, for a progress bar


@dataclass(frozen=True, eq=False)
class Translator:
    """A loaded model. Any number of threads may translate with it at once. Make one with `load`."""

    model: StoredModel  # the first of an ensemble, without its weights
    searcher: Searcher
    traits: Traits

    @classmethod
    def load(
        cls,
        model: PathName | StoredModel,
        *,
        src: str | None = None,
        tgt: str | None = None,
        ensemble: Iterable[PathName | StoredModel] = (),
        device: str = "auto",
        precision: str = "float32",
        shortlist: bool = False,
        engine: str = "fast",
        workers: int = 1,
        fast: bool = False,
    ) -> "Translator":
        """Load a run, a checkpoint or an export, and any others to average it with.

        `src` and `tgt` choose among a model's directions.
        `workers` batches are searched at once, which pays after `torch.set_num_threads(1)`.
        """
        others = [ensemble] if isinstance(ensemble, str | os.PathLike) else ensemble
        first, *rest = (
            each if isinstance(each, StoredModel) else load_model(Path(each)) for each in (model, *others)
        )
        first = first.facing(src, tgt)
        models = [first, *(each.facing(*first.direction) for each in rest)]
        searcher = Searcher(models, str(device), precision, shortlist, engine, workers, fast)
        return cls(replace(first, weights={}, graphs=None), searcher, Traits.of(models, searcher.symbols))

    def __repr__(self) -> str:
        return f"<Translator {self.model.direction.label}>"

    @property
    def source_language(self) -> str:
        return self.model.direction.source

    @property
    def target_language(self) -> str:
        return self.model.direction.target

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
        batch_size = self.searcher.batch_size(options)
        ahead = 1 if batch_size == 1 else min(32 * batch_size, _CHUNK_UNITS)
        blocks = iter(lambda: list(islice(rest, ahead)), [])
        return (each for chunk in translate_lines(self, blocks, options) for each in chunk)


def translate_lines(
    translator: Translator,
    blocks: Iterable[Sequence[str]],
    options: SearchOptions,
    advance: Advance = lambda count: None,
) -> Iterator[list[Translation]]:
    """Plain lines, in chunks. Each block is answered before the next is read."""
    done = 0
    for block in blocks:
        units = (unit_of(line, number, options.verbatim) for number, line in enumerate(block, done + 1))
        lines = iter(block)
        for chunk in translate_in_chunks(translator, units, options, advance):
            yield [Translation(next(lines), list(map(_hypothesis, renderings))) for renderings in chunk]
        done += len(block)


def translate_in_chunks(
    translator: Translator,
    units: Iterable[Unit],
    options: SearchOptions,
    advance: Advance = lambda count: None,
) -> Iterator[list[list[Rendering]]]:
    """Each unit's best translations, for as many units at a time as fit in bounded memory."""
    if options.coverage_penalty and not translator.searcher.attends:
        raise NmtError("this needs a model with attention.", "Leave it out.", option="coverage_penalty")
    if options.dictionary is not None and translator.model.tokenizer.kind != "word":
        cause = "this is for word-level models, and this one spells every word."
        raise NmtError(cause, "Try `glossary`.", option="dictionary")
    power = 2 if options.attention else 1  # attention grows with the square of a line
    for chunk in chunks(units, _CHUNK_UNITS, lambda unit: _checked_length(unit) ** power, _CHUNK_CHARS):
        yield translate_units(chunk, translator.searcher, translator.traits, options, advance)


def unit_of(line: str, number: int = 1, verbatim: bool = False) -> Unit:
    """A line keeps its indentation, and stays one line."""
    if not isinstance(line, str):
        raise TypeError(f"sentence {number} is {type(line).__name__}, not a string")
    if verbatim or len(line) > MAX_LINE_CHARS:
        return Unit((line,), number)
    if not normalize(line):
        return Unit((), number)
    if line.isprintable() and not may_hold_markup(line):
        return Unit((line.rstrip(),), number, line.rstrip())
    line = as_one_line(line.strip("\r\n")).rstrip()
    parts = with_markup([line])
    parts = tuple(without_controls(part) if isinstance(part, str) else part for part in parts)
    return Unit(parts, number, original=line)


def _checked_length(unit: Unit) -> int:
    length = unit.length
    if length > MAX_LINE_CHARS:
        raise NmtError(
            f"longer than the limit of {MAX_LINE_CHARS:,} characters.", "Split it up.", line=unit.line
        )
    return length


def _hypothesis(each: Rendering) -> Hypothesis:
    return Hypothesis(
        each.unit.written(),
        each.score,
        each.attention,
        each.listed_faults,
        each.confidence,
        each.match.percent,
        each.evidence,
        each.outcome,
        each.kept,
        each.match[1:3],
    )
