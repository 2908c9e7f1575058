"""A model as a small folder to hand on: choosing, averaging and scoring its weights, and its model card."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from nmt.decoding.searcher import Searcher
from nmt.errors import NmtError, as_flag, import_extra
from nmt.evaluation.held_out import held_out_text
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import translate_and_score
from nmt.evaluation.systems import TestSet
from nmt.evaluation.tables import as_table
from nmt.files.atomic import check_replaceable
from nmt.store import (
    CARD_FILE,
    EXPORT_FORMAT,
    MODEL_FILE,
    ONNX_FORMAT,
    RunIndex,
    checkpoint_folder,
    is_onnx,
    is_run,
    load_folder,
    load_model,
    save_model,
)
from nmt.store.model import DIRECTED_FACTS, StoredModel, by_direction
from nmt.text import normalize
from nmt.tokenizer import EOS
from nmt.translation.options import SearchOptions
from nmt.translation.scoring import perplexity_of
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

_MOST_ONNX_WEIGHTS = 500_000_000


class SplitScores(NamedTuple):
    split: str
    pairs: int
    beam: int
    bleu: float
    chrf: float


def export_model(
    source: Path,
    out: Path,
    *,
    average: int,
    force: bool,
    device: str,
    as_onnx: bool = False,
    src: str | None = None,
    tgt: str | None = None,
) -> None:
    """All the directions that fit `src` and `tgt`. ONNX takes only one."""

    def check_out() -> None:
        check_replaceable(
            out, force=force, marker=MODEL_FILE, kind=ONNX_FORMAT if is_onnx(out) else EXPORT_FORMAT
        )

    if source.resolve().is_relative_to(out.resolve()) and source.exists():
        raise NmtError(f"{out} would replace {source} itself.", "Name another folder.", option="output")
    check_out()
    if out.suffix.lower() == ".onnx" and not as_onnx:
        logger.warning("%s will be a folder of safetensors, and not ONNX. For that, add --format onnx.", out)
    if average > 1:
        model, steps = _averaged(source, average)
    else:
        model = load_model(source)
        steps = [model.facts.step]
    model.check_not_onnx()
    model = model.narrowed(src, tgt)
    if as_onnx or len(model.directions) == 1:
        model = model.facing()
    if as_onnx:
        model = in_onnx(model)
        device = "cpu"

    model, results = _scored_in_each_direction(model, source, device)
    card = model_card(model, steps, results).encode("utf-8", "backslashreplace")

    def add_card(folder: Path) -> None:
        (folder / CARD_FILE).write_bytes(card)

    check_out()  # again, after the scoring
    save_model(out, model, ONNX_FORMAT if as_onnx else EXPORT_FORMAT, add_card)
    logger.info("Wrote %s, from step %s.", out, ", ".join(map(str, steps)))


def in_onnx(model: StoredModel) -> StoredModel:
    """The graphs must score random pairs as the plain model does, at other lengths and batch sizes than were traced."""
    from nmt.backends.onnx_graphs import trace

    import_extra("onnx", "onnx")
    if model.parameter_count > _MOST_ONNX_WEIGHTS:
        raise NmtError(f"ONNX holds 2 GB, or {_MOST_ONNX_WEIGHTS:,} weights.", "Leave out `format=onnx`.")
    exported = replace(model, weights={"output.predictable": model.predictable}, graphs=trace(model))
    random = np.random.default_rng(0)

    def sentences(pieces: int) -> list[list[int]]:
        return [random.integers(EOS + 1, pieces, length).tolist() for length in random.permutation(20) + 1]

    sources = sentences(len(model.tokenizer.source))
    targets = sentences(len(model.tokenizer.target))
    plain = Searcher([model], engine="reference").score(sources, targets, len(sources))
    traced = Searcher([exported]).score(sources, targets, len(sources))
    # Rounding may move a local or hard window by a word, in a pair or two.
    if np.isclose(plain, traced, rtol=1e-4, atol=1e-3).mean() < 0.9:
        raise NmtError("the ONNX graphs do not give the model's own scores, so nothing was written.")
    return exported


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
    steps = [each.facts.step for each in (model, *others)]
    weights = dict(model.weights)
    for key, first in weights.items():
        if first.dtype != bool:
            total = sum((other.weights[key] for other in others), first.astype(np.float64))
            weights[key] = (total / len(steps)).astype(first.dtype)
    # The checkpoints' scores are not those of their average.
    facts = model.facts.model_copy(update={"step": max(steps), "scores": {}, "signatures": {}})
    return replace(model, weights=weights, facts=facts), sorted(steps)


def _scored_in_each_direction(
    model: StoredModel, source: Path, device: str
) -> tuple[StoredModel, list[SplitScores]]:
    if not model.parts:
        return _scored(model, source, device)
    facts, results = {}, []
    for each in model.each_direction():
        scored, own = _scored(each, source, device)
        facts[each.direction] = scored.facts
        results += [result._replace(split=f"{result.split}, {each.direction.name}") for result in own]
    joined = {
        name: by_direction({direction: getattr(own, name) for direction, own in facts.items()})
        for name in DIRECTED_FACTS
    }
    return replace(model, facts=model.facts.model_copy(update=joined)), results


def _scored(model: StoredModel, source: Path, device: str) -> tuple[StoredModel, list[SplitScores]]:
    """Score these very weights on the held-out text, if there is any, with validation's BLEU tokenizer."""
    translator = Translator.load(model, device=device)
    splits = {split: held_out_text(source, model, split) for split in ("valid", "test")}
    if not any(splits.values()):
        return model, []
    try:
        scorer = Scorer(model.direction.target, model.config.validation.tokenize)
    except NmtError as error:
        logger.warning("%s The export is not scored anew.", error.worded(as_flag))
        return model, []
    options = SearchOptions()
    results, calibration = [], model.facts.calibration
    for split, pairs in splits.items():
        if pairs:
            output = translate_and_score(translator, TestSet.of_pairs(split, pairs), scorer, options, split)
            results.append(SplitScores(split, len(pairs), options.beam, output.bleu, output.chrf))
            logger.info("%s: BLEU %.2f, chrF %.2f", split, results[-1].bleu, results[-1].chrf)
            if split == "valid":
                calibration = output.calibration

    scores = {}
    if splits["valid"]:
        scores["valid_bleu"] = results[0].bleu
    if whole := [pair for pair in splits["valid"] if all(map(normalize, pair))]:
        scores["valid_perplexity"] = perplexity_of(translator, whole)
    measured = {"scores": scores, "signatures": scorer.signatures(), "calibration": calibration}
    facts = model.facts.model_copy(update=measured)
    return replace(model, facts=facts), results


def model_card(model: StoredModel, steps: Sequence[int], results: Sequence[SplitScores]) -> str:
    """In Markdown. Whatever a user wrote stands inside a code block, where it is only text."""
    tokenizer, facts = model.tokenizer, model.facts
    languages = {"source_language": model.direction.source, "target_language": model.direction.target}
    choice = " --src LANG --tgt LANG" if model.parts else ""
    summary = {
        **({"directions": [each.name for each in model.directions]} if model.parts else languages),
        "tokenizer": tokenizer.kind,
        "vocabulary": {
            "source": len(tokenizer.source),
            "target": len(tokenizer.target),
            "joint": tokenizer.joint,
        },
        "parameters": model.parameter_count,
        **({"averaged_steps": list(steps)} if len(steps) > 1 else {"step": steps[0]}),
    }
    sections = [
        "# Translation model",
        f"A translation model, exported by nmt {version('nmt')}. In this folder, run:",
        f"    nmt translate . input.txt -o output.txt{choice}",
        _block(summary),
        "## Data",
        _block({"pairs": facts.pairs, "corpus_fingerprint": facts.corpus_fingerprint}),
        "## Scores",
        *_scores(model, results),
        "## Limits",
        "The model translates a sentence at a time, and knows only the subjects and styles of its corpus. "
        f"Its longest training source had {facts.longest_source} pieces; longer lines are split.",
        "## Config",
        _block(model.config.model_dump()),
    ]
    return "\n\n".join(sections) + "\n"


def _scores(model: StoredModel, results: Sequence[SplitScores]) -> list[str]:
    facts = model.facts
    if results:
        rows = [[r.split, f"{r.pairs:,}", str(r.beam), f"{r.bleu:.2f}", f"{r.chrf:.2f}"] for r in results]
        table = as_table([["split", "pairs", "beam", "BLEU", "chrF"], *rows], "markdown")
        return ["Measured with these weights, by sacreBLEU.", table, _block({"signatures": facts.signatures})]
    if facts.scores:
        scores = {name: round(value, 2) for name, value in facts.scores.items()}
        return ["As recorded with these weights.", _block(scores | {"signatures": facts.signatures})]
    return ["These weights were not scored."]


def _block(values: Mapping[str, object]) -> str:
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=1000)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml\n{text}{fence}"
