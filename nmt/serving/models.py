"""Holds the served models, detects a text's language, and finds the models that a request means."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TypedDict

import numpy as np
import regex

from nmt.formats.documents.units import Unit
from nmt.serving.languages import canonical, codes_of, fits
from nmt.text import normalize
from nmt.tokenizer import EOS, Vocabulary
from nmt.translation.options import SearchOptions
from nmt.translation.results import Rendering
from nmt.translation.translator import Advance, Translator, translate_in_chunks

_DETECTED_CHARS = 1000
_SURE, _AHEAD = 60, 25  # a text is clearly in a language with this confidence, and this lead over another


class ServedModel:
    """A loaded model, with its name and the search options that the server was started with."""

    def __init__(self, name: str, translator: Translator, options: SearchOptions) -> None:
        self.name, self.translator, self.options = name, translator, options
        model = translator.model
        self.source, self.target = model.direction
        self.lexicons = [
            Lexicon(self.source, model.tokenizer.source, model.first.read),
            Lexicon(self.target, model.tokenizer.target, model.first.predictable),
        ]
        # Each is made once, since options compile their glossary.
        self._options = cache(lambda n_best, attention: replace(options, n_best=n_best, attention=attention))
        self.translate([Unit(("a",))], 1, False)  # unsuitable options show now, and not in each request

    def translate(
        self, units: Sequence[Unit], n_best: int, attention: bool, advance: Advance = float
    ) -> list[list[Rendering]]:
        """Give up to `n_best` translations of each unit. `advance` is called as it goes, and may raise to stop it."""
        beam = self.translator.searcher.beam(self.options)
        n_best = min(n_best, beam)  # a wider beam could change the best
        options = self._options(n_best, attention)
        chunks = translate_in_chunks(self.translator, units, options, advance)
        return [renderings for chunk in chunks for renderings in chunk]


class Lexicon:
    """Recognises a language by the pieces that a model met in it during training."""

    def __init__(self, language: str, vocabulary: Vocabulary, is_met: np.ndarray) -> None:
        self.code, self._vocabulary = codes_of(language)[0], vocabulary
        lengths = np.array([len(vocabulary.spelling(piece).strip()) for piece in range(len(vocabulary))])
        self._joins = (lengths - 1).clip(min=0) * is_met  # a piece of n bytes joins n - 1 pairs of them
        self._joins[: EOS + 1] = 0  # the special tokens

    def confidence(self, text: str) -> float:
        """Rate from 0 to 100 how well the known pieces cover a text.

        A text in this language splits into long known pieces, and any other into short or unknown ones. So this
        is the percentage of the pairs of neighbouring bytes in its words that lie within one known piece.
        """
        words = " ".join(regex.findall(r"[\p{L}\p{M}]+", normalize(text)))
        neighbours = sum(len(word.encode()) - 1 for word in words.split())
        joined = self._joins[self._vocabulary.encode(words)].sum()
        return round(100 * float(joined) / max(neighbours, 1), 1)


class Detection(TypedDict):
    language: str
    confidence: float


def detect(models: Sequence[ServedModel], text: str) -> list[Detection]:
    """Rank the languages that the models read or write by how well they fit the text."""
    found: dict[str, float] = {}
    for model in models:
        for lexicon in model.lexicons:
            confidence = lexicon.confidence(text[:_DETECTED_CHARS])
            found[lexicon.code] = max(found.get(lexicon.code, 0), confidence)
    ranked = sorted(found, key=lambda code: -found[code])
    return [Detection(language=code, confidence=found[code]) for code in ranked]


def likeliest_source(ranked: Sequence[Detection], able: Sequence[ServedModel]) -> Detection:
    """Choose the likeliest language that an `able` model reads, unless the text is clearly in another."""
    best = ranked[0]["confidence"]
    for detection in ranked:
        is_close = best < _SURE or best - detection["confidence"] < _AHEAD
        if is_close and matching(able, detection["language"], "auto"):
            return detection
    return ranked[0]


def matching(models: Sequence[ServedModel], source: str, target: str) -> list[ServedModel]:
    """List the models that fit two languages, exact matches first. `auto` fits any language."""

    def is_able(model: ServedModel) -> bool:
        reads = source == "auto" or fits(source, model.source)
        return reads and (target == "auto" or fits(target, model.target))

    def distance(model: ServedModel) -> tuple[bool, bool]:
        return canonical(source) != canonical(model.source), canonical(target) != canonical(model.target)

    return sorted(filter(is_able, models), key=distance)
