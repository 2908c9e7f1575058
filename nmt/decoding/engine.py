"""One model or an ensemble, made ready for search: sentences as ids in, hypotheses as ids out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from nmt.checkpoint import StoredModel
from nmt.decoding.grammar import text_grammar
from nmt.decoding.options import SearchOptions
from nmt.decoding.steppers import Ensemble, ReferenceStepper
from nmt.errors import NmtError
from nmt.fast.inference.products import choose_products
from nmt.fast.inference.stepper import FastStepper, is_tuned
from nmt.fast.shortlist import Columns
from nmt.languages import base_language
from nmt.model.seq2seq import pad
from nmt.search.interface import Sources, Stepper
from nmt.search.loop import Found, Ranking, search
from nmt.search.rules import Rules
from nmt.search.strategies import Beam, Sampler, Strategy

PRECISIONS, ENGINES = ("float32", "int8"), ("fast", "reference")
_WORTH_A_WORKER = 16  # sentences
# Whatever the batch size, these bound a batch's memory.
_MOST_LOGITS, _MOST_ATTENDED = 1 << 25, 1 << 16


class Engine:
    def __init__(
        self,
        models: Sequence[StoredModel],
        precision: str = "float32",
        shortlist: bool = False,
        engine: str = "fast",
    ) -> None:
        _check(models, precision, engine)
        first = models[0]
        self.tokenizer, self.device = first.tokenizer, first.network.device
        self.attends = any(model.config.model.attends for model in models)
        self.longest_source = min(map(_longest_source, models))
        self.length_ratio = max(1, *(model.facts.length_ratio for model in models))

        predictable = np.any([model.network.output.predictable.cpu().numpy() for model in models], axis=0)
        self.columns = Columns(predictable, self.tokenizer, first.shortlist if shortlist else None)
        self.grammar = text_grammar(self.tokenizer, predictable)
        products = choose_products(precision, self.device)
        members: list[Stepper] = [
            FastStepper(model.network, self.columns, products)
            if engine == "fast" and is_tuned(model.network)
            else ReferenceStepper(model.network, self.columns)
            for model in models
        ]
        self.stepper = members[0] if len(members) == 1 else Ensemble(members)

    def batches(
        self, sentences: Sequence[list[int]], options: SearchOptions, workers: int
    ) -> Iterator[list[int]]:
        """The sentences' numbers in batches of like length. The longest go first, so workers end together."""
        order = sorted(range(len(sentences)), key=lambda number: -len(sentences[number]))
        most = min(options.batch_size, max(_WORTH_A_WORKER, math.ceil(len(order) / workers)))
        start = 0
        while start < len(order):
            rows = min(
                _MOST_LOGITS // len(self.columns.shared), _MOST_ATTENDED // len(sentences[order[start]])
            )
            size = max(1, min(most, rows // options.width))
            yield order[start : start + size]
            start += size

    def search(self, sentences: Sequence[list[int]], options: SearchOptions) -> list[list[Found]]:
        ids, lengths = pad(sentences)
        own = self.columns.own(ids.numpy().T)
        own_pieces = None if own is None else torch.from_numpy(own).to(self.device)
        limits = self._limits(lengths.numpy(), options)
        strategy: Strategy = Beam(options.beam)
        if options.sample:
            seeds = [[*divmod(options.seed, 1 << 32), *sentence] for sentence in sentences]
            strategy = Sampler(options.n_best, seeds, options.temperature, options.top_k, options.top_p)
        attention = options.attention or self.tokenizer.kind == "word"
        found = search(
            self.stepper,
            Sources(ids.to(self.device), lengths, own_pieces),
            self.columns.pieces(len(sentences), own),
            Rules(self.grammar, limits, options.min_length, options.no_repeat_ngram),
            strategy,
            Ranking(options.n_best, options.length_penalty, options.coverage_penalty, attention),
        )
        return [best or self._retry(ids, options) for ids, best in zip(sentences, found, strict=True)]

    def _limits(self, lengths: np.ndarray, options: SearchOptions) -> np.ndarray:
        if options.max_length:
            return np.full_like(lengths, options.max_length)
        return np.maximum(np.ceil(2 * self.length_ratio * lengths).astype(int) + 10, options.min_length)

    def _retry(self, sentence: list[int], options: SearchOptions) -> list[Found]:
        """Blocked n-grams can leave a hypothesis no way to end. A repetition is better than no translation."""
        if options.no_repeat_ngram:
            return self.search([sentence], replace(options, no_repeat_ngram=0))[0]
        if options.max_length:
            raise NmtError(f"no translation fits in --max-length {options.max_length}. Raise it.")
        raise NmtError("the model gives no translation any probability: its weights are not finite numbers.")


def _longest_source(model: StoredModel) -> int:
    attention, longest = model.config.model.attention, max(model.facts.longest_source, 1)
    return min(longest, attention.location_slots) if attention.score == "location" else longest


def _check(models: Sequence[StoredModel], precision: str, engine: str) -> None:
    for flag, value, valid in (("--precision", precision, PRECISIONS), ("--engine", engine, ENGINES)):
        if value not in valid:
            raise NmtError(f"{flag} {value}: use {' or '.join(valid)}.")
    if precision == "int8" and engine == "reference":
        raise NmtError("--engine reference computes in float32. Leave out --precision int8.")
    first = models[0]
    for other in models[1:]:
        pairs = [f"{m.tokenizer.source_language}-{m.tokenizer.target_language}" for m in (first, other)]
        if other.tokenizer.fingerprint != first.tokenizer.fingerprint:
            raise NmtError(
                f"{other.folder} has another tokenizer than {first.folder}, so they cannot form an ensemble. "
                "Train both on one prepared corpus, or prepare the second with --tokenizer-from."
            )
        if _languages(other) != _languages(first):
            raise NmtError(
                f"{first.folder} translates {pairs[0]} and {other.folder} {pairs[1]}, "
                "so they cannot form an ensemble."
            )


def _languages(model: StoredModel) -> tuple[str, str]:
    return base_language(model.tokenizer.source_language), base_language(model.tokenizer.target_language)
