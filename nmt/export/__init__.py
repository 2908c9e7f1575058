"""A model as a small folder to hand on: choosing, averaging and scoring its weights."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from nmt.corpus.of_model import held_out_text
from nmt.errors import NmtError, as_flag
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import translate_and_score
from nmt.evaluation.systems import TestSet
from nmt.export.card import SplitScores, model_card
from nmt.export.runtimes import check_fits_ctranslate2, in_onnx, requirements_without_torch, write_ctranslate2
from nmt.files import stored_kind
from nmt.files.atomic import check_replaceable
from nmt.store import (
    CARD_FILE,
    CTRANSLATE2_FORMAT,
    EXPORT_FORMAT,
    MODEL_FILE,
    ONNX_FORMAT,
    REQUIREMENTS_FILE,
    RunIndex,
    checkpoint_folder,
    is_run,
    load_folder,
    load_model,
    save_model,
)
from nmt.store.model import Measured, StoredModel
from nmt.text import normalize
from nmt.translation.options import SearchOptions
from nmt.translation.scoring import perplexity_of
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

FORMATS = {"safetensors": EXPORT_FORMAT, "onnx": ONNX_FORMAT, "ctranslate2": CTRANSLATE2_FORMAT}


def export_model(
    source: Path,
    out: Path,
    *,
    average: int,
    force: bool,
    device: str,
    format: str = "safetensors",
    src: str | None = None,
    tgt: str | None = None,
) -> None:
    """All the directions that fit `src` and `tgt`. Another runtime takes only one."""

    def check_out() -> None:
        kind = stored_kind(out / MODEL_FILE)
        known = kind if kind and kind in FORMATS.values() else EXPORT_FORMAT
        check_replaceable(out, force=force, marker=MODEL_FILE, kind=known)

    if source.resolve().is_relative_to(out.resolve()) and source.exists():
        raise NmtError(f"{out} would replace {source} itself.", "Name another folder.", option="output")
    check_out()
    if out.suffix.lower() == ".onnx" and format == "safetensors":
        logger.warning("%s will be a folder of safetensors, and not ONNX. For that, add --format onnx.", out)
    if average > 1:
        model, steps = _averaged(source, average)
    else:
        model = load_model(source)
        steps = [model.step]
    model.check_not_onnx()
    model = _with_hashed_words(model.narrowed(src, tgt))
    if format != "safetensors" or len(model.directions) == 1:
        model = model.facing()
    if model.distilled and format != "ctranslate2":
        model = _halved(model)
    if format == "onnx":
        model = in_onnx(model)
        device = "cpu"
    elif format == "ctranslate2":
        check_fits_ctranslate2(model)

    model, results = _scored_in_each_direction(model, source, device)
    card = model_card(model, steps, results, format).encode("utf-8", "backslashreplace")

    def add_files(folder: Path) -> None:
        (folder / CARD_FILE).write_bytes(card)
        if format == "onnx":
            (folder / REQUIREMENTS_FILE).write_bytes(requirements_without_torch().encode())
        if format == "ctranslate2":
            write_ctranslate2(model, folder)

    check_out()  # again, after the scoring
    save_model(out, model, FORMATS[format], add_files)
    logger.info("Wrote %s, from step %s.", out, ", ".join(map(str, steps)))


def _with_hashed_words(model: StoredModel) -> StoredModel:
    directions = []
    for direction in model.directions:
        source, target = direction.conventions
        directions.append(replace(direction, conventions=(source.hashed(), target.hashed())))
    return replace(model, directions=directions)


def _halved(model: StoredModel) -> StoredModel:
    """A student is made to be small, so it is stored in float16. It still computes in float32."""
    weights = {
        name: array if array.dtype == bool else array.astype(np.float16)
        for name, array in model.weights.items()
    }
    return replace(model, weights=weights)


def _averaged(run: Path, count: int) -> tuple[StoredModel, list[int]]:
    if not is_run(run):
        raise NmtError(
            f"this needs a run folder, and {run} is not one.",
            "Name the run, or leave it out.",
            option="average",
        )
    index = RunIndex.read(run)
    names = (index.best or index.last)[:count]  # a run without validation has no best
    if len(names) < 2:
        raise NmtError(
            f"{run} has kept too few checkpoints to average ({len(names)}).", "Leave out `average`."
        )
    if len(names) < count:
        logger.warning("%s has kept only %d checkpoints to average (training.keep_best).", run, len(names))
    model, *others = (load_folder(checkpoint_folder(run, name)) for name in names)
    steps = [each.step for each in (model, *others)]
    weights = dict(model.weights)
    for key, first in weights.items():
        if first.dtype != bool:
            total = sum((other.weights[key] for other in others), first.astype(np.float64))
            weights[key] = (total / len(steps)).astype(first.dtype)
    # The checkpoints' scores are not those of their average.
    unscored = {each.languages: Measured(calibration=each.measured.calibration) for each in model.directions}
    return replace(model.with_measured(unscored), weights=weights, step=max(steps)), sorted(steps)


def _scored_in_each_direction(
    model: StoredModel, source: Path, device: str
) -> tuple[StoredModel, list[SplitScores]]:
    measured, results = {}, []
    for languages in model.language_pairs:
        measured[languages], own = _scored(model.facing(*languages), source, device)
        name = f", {languages.name}" if len(model.directions) > 1 else ""
        results += [result._replace(split=result.split + name) for result in own]
    return model.with_measured(measured), results


def _scored(model: StoredModel, source: Path, device: str) -> tuple[Measured, list[SplitScores]]:
    """Score these very weights on the held-out text, if there is any, with validation's BLEU tokenizer."""
    translator = Translator.load(model, device=device)
    splits = {split: held_out_text(source, model, split) for split in ("valid", "test")}
    if not any(splits.values()):
        return model.first.measured, []
    try:
        scorer = Scorer(model.direction.target, model.config.validation.tokenize)
    except NmtError as error:
        logger.warning("%s The export is not scored anew.", error.worded(as_flag))
        return model.first.measured, []
    options = SearchOptions()
    results, calibration = [], model.first.measured.calibration
    for split, pairs in splits.items():
        if pairs:
            output = translate_and_score(translator, TestSet.of_pairs(split, pairs), scorer, options, split)
            results.append(
                SplitScores(split, len(pairs), translator.searcher.beam(options), output.bleu, output.chrf)
            )
            logger.info("%s: BLEU %.2f, chrF %.2f", split, results[-1].bleu, results[-1].chrf)
            if split == "valid":
                calibration = output.calibration

    scores = {}
    if splits["valid"]:
        scores["valid_bleu"] = results[0].bleu
    if whole := [pair for pair in splits["valid"] if all(map(normalize, pair))]:
        scores["valid_perplexity"] = perplexity_of(translator, whole)
    return Measured(scores, scorer.signatures(), calibration), results
