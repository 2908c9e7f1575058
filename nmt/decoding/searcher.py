"""One model or an ensemble, made ready for search: sentences as ids in, hypotheses as ids out."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np

from nmt.backends import import_torch, onnx_runtime
from nmt.batching import batches_by_length
from nmt.decoding.options import CPU_BATCH, GPU_BATCH, USUAL_BEAM, DecodingOptions
from nmt.errors import NmtError
from nmt.search import Scores, Selection, Stepper
from nmt.search.beam import Beam, Strategy, search
from nmt.search.constraints import Constraints, clean_text
from nmt.search.greedy import greedy
from nmt.search.ranking import Finished, Ranking
from nmt.search.strategies import Sampling, force
from nmt.search.vocabulary import SHORTLIST_TABLES, OutputVocabulary
from nmt.store.model import StoredModel

PRECISIONS, ENGINES = ("float32", "int8"), ("fast", "reference")
FAST_MARGIN = 1.0  # in log p
_WORTH_A_WORKER = 16  # sentences
# Whatever the batch size, these bound a batch's memory.
_MOST_LOGITS, _MOST_ATTENDED = 1 << 25, 1 << 16
_GPU_ALLOWANCE = 3  # times as much

Chore = Callable[[], bool]  # does a little of some other work, and says whether there was any


class Query(NamedTuple):
    """A sentence to search, and what its hypotheses must have."""

    ids: list[int]
    symbols: Sequence[int] = ()  # target pieces to write once each
    ordered: Sequence[int] = ()  # those of them that must come in this order
    attention: bool = False
    limit: int = 0  # the most pieces, if fewer than the options allow
    guide: Sequence[int] = ()  # target pieces to follow, with a GAP where they are not known


class _WithChores:
    """A stepper that does chores while its GPU computes. A thread could not: search would queue for Python's lock."""

    def __init__(self, stepper: Stepper, chore: Chore) -> None:
        self.stepper, self.chore = stepper, chore
        self.on_cpu, self.start, self.is_busy = stepper.on_cpu, stepper.start, stepper.is_busy

    def step(self, state: Any, selection: Selection) -> tuple[Scores, Any]:
        stepped = self.stepper.step(state, selection)
        while self.is_busy() and self.chore():
            pass
        return stepped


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
        _check_options(precision, engine, workers)
        _check_ensemble(models)
        tokenizer = models[0].tokenizer
        self.attends = any(model.config.model.attends for model in models)
        self._length_ratio = max(1, *(model.first.length_ratio for model in models))
        self._is_student = all(model.distilled for model in models)
        self._margin = FAST_MARGIN if fast else math.inf

        # The symbols that training has taught, which only a query that names them may have.
        is_taught = all(model.config.training.made_pairs for model in models)
        self.symbols = tokenizer.target.symbols if is_taught else []
        predictable = np.any([model.first.predictable for model in models], axis=0)
        self._reserved = np.isin(np.arange(len(predictable)), self.symbols)
        self._automaton = clean_text(tokenizer, predictable, self.symbols)

        tables = models[0].first.shortlist
        is_onnx = any(model.graphs for model in models)
        if fast and not is_onnx:
            shortlist = shortlist or tables.keys() >= set(SHORTLIST_TABLES)
            precision = "fastest" if engine == "fast" else precision
        self._vocabulary = OutputVocabulary(
            predictable, tokenizer, tables if shortlist else None, self.symbols
        )
        self.stepper: Stepper
        if is_onnx:
            self.stepper = onnx_runtime.load_stepper(models, shortlist, device, precision, engine)
        else:
            import_torch()
            from nmt.backends import pytorch

            self.stepper = pytorch.load_stepper(models, self._vocabulary, device, precision, engine)

        self.workers = workers if self.stepper.on_cpu else 1
        # One for each process, since a forked child inherits a pool without its threads.
        new_pool = partial(ThreadPoolExecutor, self.workers, "nmt")
        self._pools: dict[int, ThreadPoolExecutor] = defaultdict(new_pool)

    def search(
        self,
        queries: Sequence[Query],
        options: DecodingOptions,
        forbidden: np.ndarray | None = None,
        meanwhile: Chore | None = None,
    ) -> Iterator[tuple[int, list[Finished]]]:
        """Each query's number and its n best, as their batches end. `forbidden` [V] marks pieces never to write."""
        options = replace(options, beam=self.beam(options))
        reserved = self._reserved if forbidden is None else self._reserved | forbidden
        stepper: Any = _WithChores(self.stepper, meanwhile) if meanwhile else self.stepper

        def run(batch: list[int]) -> list[list[Finished]]:
            return self._search_batch(stepper, [queries[number] for number in batch], options, reserved)

        batches = self._batches([query.ids for query in queries], self.batch_size(options), options.width)
        return zip(chain.from_iterable(batches), chain.from_iterable(self._map(run, batches)), strict=True)

    def score(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]], batch_size: int
    ) -> np.ndarray:
        """The log-probability of each target, which includes its end token."""

        def run(batch: list[int]) -> np.ndarray:
            return force(
                self.stepper, [sources[i] for i in batch], [targets[i] for i in batch], self._vocabulary
            )

        totals = np.zeros(len(sources))
        batches = self._batches(sources, batch_size, 1)
        for batch, found in zip(batches, self._map(run, batches), strict=True):
            totals[batch] = found
        return totals

    def beam(self, options: DecodingOptions) -> int:
        """Unless one was asked for, a student has none."""
        return options.beam or (1 if self._is_student and options.n_best == 1 else USUAL_BEAM)

    def batch_size(self, options: DecodingOptions) -> int:
        return options.batch_size or (CPU_BATCH if self.stepper.on_cpu else GPU_BATCH)

    def length_limit(self, source_length: int, options: DecodingOptions) -> int:
        usual = math.ceil(2 * self._length_ratio * source_length) + 10
        return options.max_length or max(usual, options.min_length)

    def _map(self, run: Callable[[list[int]], Any], batches: list[list[int]]) -> Iterator[Any]:
        if min(self.workers, len(batches)) > 1:
            return self._pools[os.getpid()].map(run, batches)
        return map(run, batches)

    def _batches(self, sentences: Sequence[list[int]], batch_size: int, width: int) -> list[list[int]]:
        share = max(_WORTH_A_WORKER, math.ceil(len(sentences) / self.workers))
        allowance = 1 if self.stepper.on_cpu else _GPU_ALLOWANCE
        most = min(batch_size, share, allowance * _MOST_LOGITS // len(self._vocabulary.shared) // width)
        return list(batches_by_length(list(map(len, sentences)), most, allowance * _MOST_ATTENDED // width))

    def _search_batch(
        self, stepper: Stepper, queries: Sequence[Query], options: DecodingOptions, reserved: np.ndarray
    ) -> list[list[Finished]]:
        sentences = [query.ids for query in queries]
        constraints = Constraints(
            self._automaton,
            np.array([query.limit or self.length_limit(len(query.ids), options) for query in queries]),
            options.min_length,
            options.no_repeat_ngram,
            symbols=_padded([query.symbols for query in queries]),
            reserved=reserved if reserved.any() else None,
            earlier=_padded([query.symbols and _earlier_symbols(query) for query in queries]),
        )
        attention = [query.attention for query in queries]
        ranking = Ranking(options.n_best, options.length_penalty, options.coverage_penalty, attention)
        guides = [query.guide for query in queries]
        if options.beam == 1 and not options.sample:
            found = greedy(stepper, sentences, self._vocabulary, constraints, ranking, guides)
        else:
            strategy = self._strategy(sentences, constraints.limits.max() + 1, options)
            found = search(stepper, sentences, self._vocabulary, constraints, strategy, ranking, guides)
        return [
            best or self._retry(query, options, reserved) for query, best in zip(queries, found, strict=True)
        ]

    def _strategy(self, sentences: Sequence[list[int]], steps: int, options: DecodingOptions) -> Strategy:
        if not options.sample:
            return Beam(options.width, self._margin if options.n_best == 1 else math.inf)
        seeds = [[*divmod(options.seed, 1 << 32), *sentence] for sentence in sentences]
        return Sampling(options.n_best, seeds, steps, options.temperature, options.top_k, options.top_p)

    def _retry(self, query: Query, options: DecodingOptions, reserved: np.ndarray) -> list[Finished]:
        """Blocked n-grams can leave a hypothesis no way to end. A repetition is better than no translation."""
        if options.no_repeat_ngram or query.limit:
            free = replace(options, no_repeat_ngram=0)
            return self._search_batch(self.stepper, [query._replace(limit=0)], free, reserved)[0]
        if options.max_length:
            raise NmtError(
                f"no translation fits in {options.max_length} pieces.", "Raise it.", option="max_length"
            )
        raise NmtError("the model gives no translation any probability: its weights are not finite numbers.")


def _padded(rows: Sequence[Sequence[int]]) -> np.ndarray | None:
    """Filled up with -1. None if every row is empty."""
    return np.array(list(zip_longest(*rows, fillvalue=-1))).T if any(rows) else None


def _earlier_symbols(query: Query) -> list[int]:
    before = {later: earlier for earlier, later in pairwise(query.ordered)}
    return [before.get(symbol, -1) for symbol in query.symbols]


def _check_options(precision: str, engine: str, workers: int) -> None:
    if not isinstance(workers, int) or workers < 1:
        raise NmtError(f"{workers!r} is not a whole number from 1.", option="workers")
    for option, value, valid in (("precision", precision, PRECISIONS), ("engine", engine, ENGINES)):
        if value not in valid:
            raise NmtError(f"{value} is not known.", f"Use {' or '.join(valid)}.", option=option)
    if precision == "int8" and engine == "reference":
        raise NmtError("the reference computes in float32.", "Leave out `precision=int8`.", option="engine")


def _check_ensemble(models: Sequence[StoredModel]) -> None:
    first, *others = models
    for other in others:
        if other.tokenizer.fingerprint != first.tokenizer.fingerprint:
            raise NmtError(
                f"{other.folder} has another tokenizer than {first.folder}, so they cannot form an ensemble.",
                "Train both on one prepared corpus, or prepare the second with `tokenizer_from`.",
            )
