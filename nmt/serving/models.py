"""The served models: their languages, and which of them a request means."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from iso639 import Lang, is_language

from nmt.errors import NmtError
from nmt.formats.units import Unit
from nmt.search.vocabulary import checked_tables
from nmt.text import normalize
from nmt.text.languages import base_language, best_matches
from nmt.tokenizer import EOS
from nmt.translation.options import SearchOptions
from nmt.translation.results import Rendering
from nmt.translation.translator import Translator, translate_in_chunks

DETECTED_CHARS, CLEARLY = 1000, 9


class ServedModel:
    def __init__(self, name: str, translator: Translator, options: SearchOptions) -> None:
        self.name, self.translator, self.beam = name, translator, options.beam
        self.source, self.target = self.translator.model.direction
        self.config = self.translator.model.config.model
        self._options = cache(lambda n_best, attention: replace(options, n_best=n_best, attention=attention))
        self._evidence = self._evidence_of_pieces()
        self.translate(
            [Unit(("a",))], 1, False
        )  # options that do not suit the model show now, and not in each request

    def translate(self, units: Sequence[Unit], n_best: int, attention: bool) -> list[list[Rendering]]:
        options = self._options(min(n_best, self.beam), attention)  # a wider beam could change the best
        return [each for chunk in translate_in_chunks(self.translator, units, options) for each in chunk]

    def familiarity(self, text: str) -> float:
        """How many of the text's bytes lie in long pieces of the source language."""
        return float(self._evidence[self.translator.model.tokenizer.source.encode(normalize(text))].sum())

    def _evidence_of_pieces(self) -> np.ndarray:
        model, source = self.translator.model, self.translator.model.tokenizer.source
        lengths = np.array([len(source.spelling(piece).strip()) for piece in range(len(source))])
        # A joint vocabulary holds the target language too. The shortlist knows which pieces were read.
        is_read = ~model.predictable if model.tokenizer.joint else np.ones(len(source), bool)
        with suppress(NmtError):
            is_read |= checked_tables(model.shortlist, model.tokenizer)[2][:, 0] > 0
        is_read[: EOS + 1] = False
        return (lengths - 1).clip(min=0) * is_read


def detect(models: Sequence[ServedModel], text: str) -> list[dict[str, Any]]:
    """The models' source languages, the likeliest first. Confidences are shares of 100."""
    found: dict[str, float] = {}
    for model in models:
        code = codes_of(model.source)[0]
        found[code] = max(found.get(code, 0), model.familiarity(text[:DETECTED_CHARS]))
    total = sum(found.values()) or 1
    ranked = sorted(found, key=lambda code: -found[code])
    return [{"language": code, "confidence": round(100 * found[code] / total, 1)} for code in ranked]


def matching(models: Sequence[ServedModel], source: str, target: str, name: str | None) -> list[ServedModel]:
    """Those that fit a request, the closest and then the first served at the front. A language may be `auto`."""
    found = [model for model in models if name in (None, model.name)]
    if not found:
        raise NmtError(f"there is no such model. Use one of: {', '.join(model.name for model in models)}.")
    pairs = ", ".join(dict.fromkeys(f"{model.source} to {model.target}" for model in found))
    for side, code in (("source", source), ("target", target)):
        if code != "auto":
            found = [model for model in found if best_matches(code, [getattr(model, side)])]
    if not found:
        raise NmtError(f"{source} to {target} is not served. There is: {pairs}.")
    if source != "auto":  # pt-BR before pt, where that was asked for
        for side, code in (("target", target), ("source", source)):
            best = best_matches(code, [getattr(model, side) for model in found])
            found = [found[at] for at in sorted(range(len(found)), key=lambda at: at not in best)]
    return found


def detected_among(models: Sequence[ServedModel], able: Sequence[ServedModel], text: str) -> dict[str, Any]:
    """The likeliest language that the `able` models read, unless the text is clearly in another."""
    ranked, read = detect(models, text), {codes_of(model.source)[0] for model in able}
    best = next(each for each in ranked if each["language"] in read)
    if ranked[0]["confidence"] > CLEARLY * best["confidence"]:
        raise NmtError(
            f"the text seems to be {ranked[0]['language']}, and no model takes that to this target."
        )
    return best


def codes_of(language: str) -> list[str]:
    """What clients may call it."""
    base = base_language(language)
    varieties = [code for code in ("zh-Hans", "zh-Hant") if best_matches(code, [language])][:1]
    region = [language.replace("_", "-")] if language[2:3] in ("-", "_") else []
    return list(dict.fromkeys([base, *(varieties or region)]))


def language_name(code: str) -> str:
    base = base_language(code)
    return code if not is_language(base) else Lang(base).name + (f" ({code})" if code != base else "")


def languages(models: Sequence[ServedModel]) -> list[dict[str, str | list[str]]]:
    targets: dict[str, set[str]] = {
        code: set() for model in models for side in (model.source, model.target) for code in codes_of(side)
    }
    for model in models:
        for code in codes_of(model.source):
            targets[code].update(codes_of(model.target))
    return [
        {"code": code, "name": language_name(code), "targets": sorted(to)} for code, to in targets.items()
    ]
