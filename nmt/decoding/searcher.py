"""One model or an ensemble, made ready for search: sentences as ids in, hypotheses as ids out."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from nmt.backends import onnx_runtime
from nmt.batching import batches_by_length, chunks
from nmt.errors import NmtError
from nmt.search import Stepper
from nmt.search.beam import Beam, Finished, Ranking, Strategy, search
from nmt.search.constraints import Constraints, clean_text
from nmt.search.strategies import Sampler, force
from nmt.search.vocabulary import SHORTLIST_TABLES, OutputVocabulary
from nmt.store import StoredModel
from nmt.text import SUFFIX_SPACE, normalize
from nmt.tokenizer import EOS, UNK
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.options import SearchOptions
from nmt.translation.stand_ins import Symbol, stand_ins

PRECISIONS, ENGINES = ("float32", "int8"), ("fast", "reference")
FAST_MARGIN = 1.0  # in log p
_WORTH_A_WORKER = 16  # sentences
# Whatever the batch size, these bound a batch's memory.
_MOST_LOGITS, _MOST_ATTENDED = 1 << 25, 1 << 16
_SCORED_PAIRS, _SCORED_CHARS = 4096, 1 << 20
_LARGEST_LOSS = 80.0  # for each token; its exponential still fits a float32


class Scored(NamedTuple):
    log_prob: float  # natural log
    pieces: int  # of the target, with its end token


class Source(NamedTuple):
    ids: list[int]
    symbols: Sequence[int] = ()  # target pieces that its translation must have once each
    attention: bool = False  # whether its hypotheses need theirs


class Searcher:
    def __init__(
        self,
        models: Sequence[StoredModel],
        device: str = "cpu",
        precision: str = "float32",
        shortlist: bool = False,
        engine: str = "fast",
        workers: int = 1,
        fast: bool = False,
    ) -> None:
        """Weights are copied, so make a new one after training has changed them."""
        _check(models, precision, engine, workers)
        self.tokenizer = models[0].tokenizer
        self.model = replace(
            models[0], weights={"output.predictable": models[0].predictable}, graphs=None
        )  # for its facts
        self.attends = any(model.config.model.attends for model in models)
        self.longest_source = min(model.longest_source for model in models)
        self.length_ratio = max(1, *(model.facts.length_ratio for model in models))

        self.conventions, self.usual_ratio = models[0].conventions, models[0].facts.length_ratio
        self.knows_phrases = all(model.config.training.made_pairs for model in models)
        source = self.tokenizer.source
        self.knows_suffix_space = any(SUFFIX_SPACE in source.piece(piece) for piece in range(len(source)))
        self.reserved = self.tokenizer.target.symbols if self.knows_phrases else []
        self._stand_ins = [] if self.reserved else stand_ins(models[0])

        predictable = np.any([model.predictable for model in models], axis=0)
        is_onnx, self.margin = any(model.graphs for model in models), FAST_MARGIN if fast else math.inf
        if fast and not is_onnx:
            shortlist = shortlist or models[0].shortlist.keys() >= set(SHORTLIST_TABLES)
            precision = "fastest" if engine == "fast" else precision
        self.vocabulary = OutputVocabulary(
            predictable, self.tokenizer, models[0].shortlist if shortlist else None, self.reserved
        )
        self.automaton = clean_text(self.tokenizer, predictable, self.reserved)
        self._is_reserved = np.isin(np.arange(len(predictable)), self.reserved) if self.reserved else None
        self.stepper: Stepper
        if is_onnx:
            self.stepper = onnx_runtime.load_stepper(models, shortlist, device, precision, engine)
        else:
            from nmt.backends import pytorch

            self.stepper = pytorch.load_stepper(models, self.vocabulary, device, precision, engine)
        self.workers = workers if self.stepper.on_cpu else 1
        # For each process, since a forked child inherits a pool without its threads.
        self._pools: dict[int, ThreadPoolExecutor] = defaultdict(
            partial(ThreadPoolExecutor, self.workers, "nmt")
        )

    def symbols_for(self, text: str) -> list[Symbol]:
        """One for each of SYMBOLS. A stand-in is never a word of the sentence itself."""
        if self.reserved:
            return list(map(Symbol, self.tokenizer.source.symbols, self.reserved))
        present = set(self.tokenizer.source.encode(text))
        free = [symbol for symbol in self._stand_ins if symbol.source not in present]
        return (free + [Symbol(UNK, -1)] * len(SYMBOLS))[: len(SYMBOLS)]

    def search(
        self, sentences: Sequence[Source], options: SearchOptions
    ) -> Iterator[tuple[int, list[Finished]]]:
        """Each sentence's number and its n best, as their batches end."""

        def run(batch: list[int]) -> list[list[Finished]]:
            return self._search_batch([sentences[number] for number in batch], options)

        batches = self._batches([source.ids for source in sentences], options.batch_size, options.width)
        return zip(chain.from_iterable(batches), chain.from_iterable(self._map(run, batches)), strict=True)

    def _map(self, run: Callable[[list[int]], Any], batches: list[list[int]]) -> Iterator[Any]:
        return (self._pools[os.getpid()].map if min(self.workers, len(batches)) > 1 else map)(run, batches)

    def score(self, pairs: Iterable[tuple[str, str]], batch_size: int = 256) -> Iterator[Scored]:
        """The log-probability of each pair, in order. Long pairs are scored whole."""
        for chunk in chunks(pairs, _SCORED_PAIRS, lambda pair: sum(map(len, pair)), _SCORED_CHARS):
            sources, targets = (
                vocabulary.encode_batch([normalize(pair[side]) for pair in chunk])
                for side, vocabulary in enumerate((self.tokenizer.source, self.tokenizer.target))
            )
            # The encoder needs a word to read, so a blank source is one unknown piece.
            sources, targets = [ids or [UNK] for ids in sources], [[*ids, EOS] for ids in targets]
            totals, batches = np.zeros(len(chunk)), self._batches(sources, batch_size, 1)
            for batch, found in zip(
                batches, self._map(partial(self._force, sources, targets), batches), strict=True
            ):
                totals[batch] = found
            yield from map(Scored, totals.tolist(), map(len, targets))

    def _force(self, sources: list[list[int]], targets: list[list[int]], batch: list[int]) -> np.ndarray:
        return force(self.stepper, [sources[i] for i in batch], [targets[i] for i in batch], self.vocabulary)

    def perplexity(self, pairs: Iterable[tuple[str, str]]) -> float:
        """For each target piece; NaN if the model's predictions are not finite."""
        log_prob, pieces = np.sum(list(self.score(pairs)), axis=0)
        return math.exp(min(-log_prob / pieces, _LARGEST_LOSS)) if math.isfinite(log_prob) else math.nan

    def _batches(self, sentences: Sequence[list[int]], batch_size: int, width: int) -> list[list[int]]:
        share = max(_WORTH_A_WORKER, math.ceil(len(sentences) / self.workers))
        most = min(batch_size, share, _MOST_LOGITS // len(self.vocabulary.shared) // width)
        return list(batches_by_length([len(ids) for ids in sentences], most, _MOST_ATTENDED // width))

    def _search_batch(self, sources: Sequence[Source], options: SearchOptions) -> list[list[Finished]]:
        sentences = [source.ids for source in sources]
        limits = self.limits(np.array([len(ids) for ids in sentences]), options)
        symbols = np.array(list(zip_longest(*(source.symbols for source in sources), fillvalue=-1))).T
        constraints = Constraints(
            self.automaton,
            limits,
            options.min_length,
            options.no_repeat_ngram,
            symbols if symbols.size else None,
            self._is_reserved,
        )
        strategy: Strategy = Beam(options.beam, self.margin if options.n_best == 1 else math.inf)
        if options.sample:
            seeds = [[*divmod(options.seed, 1 << 32), *sentence] for sentence in sentences]
            strategy = Sampler(options.n_best, seeds, options.temperature, options.top_k, options.top_p)
        attention = [self.tokenizer.kind == "word" or source.attention for source in sources]
        ranking = Ranking(options.n_best, options.length_penalty, options.coverage_penalty, attention)
        found = search(self.stepper, sentences, self.vocabulary, constraints, strategy, ranking)
        return [best or self._retry(source, options) for source, best in zip(sources, found, strict=True)]

    def limits(self, lengths: np.ndarray, options: SearchOptions) -> np.ndarray:
        if options.max_length:
            return np.full_like(lengths, options.max_length)
        return np.maximum(np.ceil(2 * self.length_ratio * lengths).astype(int) + 10, options.min_length)

    def _retry(self, sentence: Source, options: SearchOptions) -> list[Finished]:
        """Blocked n-grams can leave a hypothesis no way to end. A repetition is better than no translation."""
        if options.no_repeat_ngram:
            return self._search_batch([sentence], replace(options, no_repeat_ngram=0))[0]
        if options.max_length:
            raise NmtError(f"no translation fits in --max-length {options.max_length}. Raise it.")
        raise NmtError("the model gives no translation any probability: its weights are not finite numbers.")


def _check(models: Sequence[StoredModel], precision: str, engine: str, workers: int) -> None:
    if not isinstance(workers, int) or workers < 1:
        raise NmtError(f"workers={workers!r}: use a whole number from 1.")
    for flag, value, valid in (("--precision", precision, PRECISIONS), ("--engine", engine, ENGINES)):
        if value not in valid:
            raise NmtError(f"{flag} {value}: use {' or '.join(valid)}.")
    if precision == "int8" and engine == "reference":
        raise NmtError("--engine reference computes in float32. Leave out --precision int8.")
    first = models[0]
    for other in models[1:]:
        pairs = ["-".join(m.direction) for m in (first, other)]
        if other.tokenizer.fingerprint != first.tokenizer.fingerprint:
            raise NmtError(
                f"{other.folder} has another tokenizer than {first.folder}, so they cannot form an ensemble. "
                "Train both on one prepared corpus, or prepare the second with --tokenizer-from."
            )
        if other.direction.label != first.direction.label:
            raise NmtError(
                f"{first.folder} translates {pairs[0]} and {other.folder} {pairs[1]}, "
                "so they cannot form an ensemble."
            )
