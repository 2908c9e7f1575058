"""Text in, translations out: the public API."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from nmt.checkpoint import StoredModel, load_model
from nmt.decoding.engine import Engine
from nmt.decoding.options import SearchOptions, with_changes
from nmt.decoding.results import Attention, Hypothesis, Translation
from nmt.decoding.splitting import Part, split_line
from nmt.decoding.writing import join, write
from nmt.devices import choose_device
from nmt.errors import NmtError
from nmt.text import MAX_LINE_CHARS, normalize

__all__ = ["Attention", "Hypothesis", "SearchOptions", "Translation", "Translator"]

logger = logging.getLogger(__name__)

MAX_ATTENTION_PIECES = 2000
_CHUNK_LINES, _CHUNK_CHARS = 16_384, 1 << 20  # the most that is sorted by length, and so held, at once

PathName = str | os.PathLike[str]


class Translator:
    """A loaded model. Any number of threads may translate with it at once."""

    def __init__(
        self,
        models: Sequence[StoredModel],
        *,
        precision: str = "float32",
        shortlist: bool = False,
        engine: str = "fast",
        workers: int = 1,
        quiet: bool = False,
    ) -> None:
        """Not public: use `load`. Weights are copied, so make a new one after training has changed them."""
        if not isinstance(workers, int) or workers < 1:
            raise NmtError(f"workers={workers!r}: use a whole number from 1.")
        self._engine = Engine(models, precision, shortlist, engine)
        self._workers = workers if self._engine.device.type == "cpu" else 1
        self._pool = ThreadPoolExecutor(self._workers, "nmt") if self._workers > 1 else None
        self._quiet = quiet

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
        place = choose_device("cpu" if device == "auto" and precision == "int8" else str(device))
        models = [load_model(Path(path), place) for path in (model, *others)]
        return cls(models, precision=precision, shortlist=shortlist, engine=engine, workers=workers)

    @property
    def source_language(self) -> str:
        return self._engine.tokenizer.source_language

    @property
    def target_language(self) -> str:
        return self._engine.tokenizer.target_language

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
        return (each for chunk in self._chunks(blocks, options, "sentence") for each in chunk)

    def _chunks(
        self,
        blocks: Iterable[Sequence[str]],
        options: SearchOptions,
        where: str,
        advance: Callable[[float], object] = lambda lines: None,
    ) -> Iterator[list[Translation]]:
        """Answer each block before reading the next. Messages name a line as `where` and its number."""
        if options.coverage_penalty and not self._engine.attends:
            raise NmtError("--coverage-penalty needs a model with attention. Leave it out.")
        if options.dictionary is not None and self._engine.tokenizer.kind != "word":
            raise NmtError(
                "--dictionary is for word-level models, and this one spells every word. Leave it out."
            )
        number = 0
        for block in blocks:
            lines, characters = [], 0
            for place, line in enumerate(block, 1):
                number += 1
                if not isinstance(line, str):
                    raise TypeError(f"{where} {number} is {type(line).__name__}, not a string")
                if len(line) > MAX_LINE_CHARS:
                    raise NmtError(
                        f"{where} {number}: longer than the limit of {MAX_LINE_CHARS:,} characters. Split it up."
                    )
                lines.append(line)
                characters += len(line)
                if place == len(block) or len(lines) == _CHUNK_LINES or characters >= _CHUNK_CHARS:
                    parts = self._parts(lines, where, number + 1 - len(lines), options)
                    yield self._translate(lines, parts, options, advance)
                    lines, characters = [], 0

    def _parts(self, lines: list[str], where: str, first: int, options: SearchOptions) -> list[list[Part]]:
        texts = [normalize(line) for line in lines]
        encoded = zip(texts, self._engine.tokenizer.source.encode_batch(texts), strict=True)
        return [
            self._split(text, ids, f"{where} {number}", options) if text else []
            for number, (text, ids) in enumerate(encoded, first)
        ]

    def _split(self, text: str, ids: list[int], where: str, options: SearchOptions) -> list[Part]:
        vocabulary, longest = self._engine.tokenizer.source, self._engine.longest_source
        if options.attention and len(ids) > MAX_ATTENTION_PIECES:
            raise NmtError(
                f"{where}: {len(ids):,} pieces, and attention is given for at most {MAX_ATTENTION_PIECES:,}. "
                "Split it up."
            )
        if len(ids) <= longest:
            return [Part(text, ids)]
        parts = split_line(text, vocabulary, longest)
        if not self._quiet:
            message = "%s is longer than the model was trained for (%d pieces, over %d): split into %d parts."
            logger.warning(message, where, len(ids), longest, len(parts))
        return parts

    def _translate(
        self,
        lines: list[str],
        split: list[list[Part]],
        options: SearchOptions,
        advance: Callable[[float], object],
    ) -> list[Translation]:
        parts = [part for line in split for part in line]
        shares = [1 / len(line) for line in split for _ in line]
        advance(split.count([]))

        def run(batch: list[int]) -> list[list[Hypothesis]]:
            found = self._engine.search([parts[number].ids for number in batch], options)
            return [
                [write(each, parts[number], self._engine.tokenizer, options) for each in best]
                for number, best in zip(batch, found, strict=True)
            ]

        batches = list(self._engine.batches([part.ids for part in parts], options, self._workers))
        done: dict[int, list[Hypothesis]] = {}
        results = self._pool.map(run, batches) if self._pool and len(batches) > 1 else map(run, batches)
        for batch, hypotheses in zip(batches, results, strict=True):
            done.update(zip(batch, hypotheses, strict=True))
            advance(sum(shares[number] for number in batch))

        in_order = (done[number] for number in range(len(parts)))
        return [
            Translation(line, self._joined(own, list(islice(in_order, len(own))), options))
            for line, own in zip(lines, split, strict=True)
        ]

    def _joined(
        self, parts: list[Part], translated: list[list[Hypothesis]], options: SearchOptions
    ) -> list[Hypothesis]:
        if parts:
            return join(parts, translated, self.target_language)
        return [
            Hypothesis("", 0.0, Attention([], [], []) if options.attention and self._engine.attends else None)
        ]
