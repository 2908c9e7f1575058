"""A model for ONNX Runtime or CTranslate2. Each must score random pairs as the plain model does."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path

import numpy as np

from nmt.decoding.searcher import Searcher
from nmt.errors import NmtError, import_extra
from nmt.store.model import PREDICTABLE, StoredModel
from nmt.tokenizer import EOS

_MOST_ONNX_WEIGHTS = 500_000_000
_NOT_FOR_TRANSLATING = ("torch", "matplotlib", "onnx")

Sentences = list[list[int]]


def in_onnx(model: StoredModel) -> StoredModel:
    import_extra("onnx", "onnx")
    from nmt.backends.onnx_graphs import trace

    if model.parameter_count > _MOST_ONNX_WEIGHTS:
        raise NmtError(f"ONNX holds 2 GB, or {_MOST_ONNX_WEIGHTS:,} weights.", "Leave out `format=onnx`.")
    exported = replace(model, weights={PREDICTABLE: model.first.predictable}, graphs=trace(model))
    sources, targets = _random_pairs(model, range(EOS + 1, len(model.tokenizer.target)))
    _check_scores(model, sources, targets, _scores(Searcher([exported]), sources, targets), "ONNX")
    return exported


def requirements_without_torch() -> str:
    """What nmt needs to translate with an ONNX export and to serve it, as a requirements file."""
    lines = ["# Install these, and then nmt itself with pip's --no-deps, which leaves torch out."]
    for entry in requires("nmt") or []:
        requirement, _, marker = entry.partition(";")
        name = re.split(r"[^\w-]", requirement)[0]
        if name not in _NOT_FOR_TRANSLATING and (not marker or re.search("onnx|serve", marker)):
            lines.append(requirement.strip())
    return "".join(f"{line}\n" for line in lines)


def check_fits_ctranslate2(model: StoredModel) -> None:
    if model.config.model.decoder != "transformer":
        raise NmtError("CTranslate2 runs Transformers, and this model is an RNN.", "Use `format=onnx`.")
    if model.tokenizer.kind == "word":
        raise NmtError("CTranslate2 has nothing to split text into this model's words.", "Use `format=onnx`.")
    import_extra("ctranslate2", "ctranslate2")


def write_ctranslate2(model: StoredModel, folder: Path) -> None:
    from nmt.backends import ctranslate2_folder

    model = ctranslate2_folder.unconstrained(model)
    ctranslate2_folder.write(model, folder)
    written = np.flatnonzero(model.weights["output.bias"] > ctranslate2_folder.NEVER)
    sources, targets = _random_pairs(model, written[written > EOS].tolist())
    _check_scores(
        model, sources, targets, ctranslate2_folder.score(folder, model, sources, targets), "CTranslate2"
    )


def _random_pairs(model: StoredModel, target_pieces: Sequence[int]) -> tuple[Sentences, Sentences]:
    """Of other lengths, and in a larger batch, than ONNX was traced with."""
    random = np.random.default_rng(0)

    def sentences(pieces: Sequence[int]) -> Sentences:
        return [random.choice(pieces, length).tolist() for length in random.permutation(20) + 1]

    return sentences(range(EOS + 1, len(model.tokenizer.source))), sentences(target_pieces)


def _check_scores(
    model: StoredModel, sources: Sentences, targets: Sentences, found: np.ndarray | list[float], runtime: str
) -> None:
    plain = _scores(Searcher([model], engine="reference"), sources, targets)
    # Rounding may move a local or hard window by a word, in a pair or two.
    if np.isclose(plain, found, rtol=1e-4, atol=1e-3).mean() < 0.9:
        raise NmtError(f"{runtime} does not give the model's own scores, so nothing was written.")


def _scores(searcher: Searcher, sources: Sentences, targets: Sentences) -> np.ndarray:
    return searcher.score(sources, [[*ids, EOS] for ids in targets], len(sources))
