"""Choosing, averaging, scoring and writing the weights of an export."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import torch

from nmt.checkpoint import (
    EXPORT_FORMAT,
    StoredModel,
    load_folder,
    load_model,
    save_model,
    set_weights,
    weights_of,
)
from nmt.corpus.model_paths import MODEL_FILE, RunIndex, checkpoint_folder, held_out_text, is_run
from nmt.decoding.engine import Engine
from nmt.decoding.scoring import score_pairs
from nmt.errors import NmtError
from nmt.export.card import Result, model_card
from nmt.files import check_replaceable
from nmt.metrics import Scorer
from nmt.text import normalize
from nmt.translator import SearchOptions, Translator

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"


def export_model(source: Path, out: Path, *, average: int, force: bool, device: torch.device) -> None:
    if source.resolve().is_relative_to(out.resolve()) and source.exists():
        raise NmtError(f"-o {out} would replace {source} itself. Name another folder.")
    check_replaceable(out, force=force, marker=MODEL_FILE, kind=EXPORT_FORMAT)
    if average > 1:
        model, steps = _averaged(source, average, device)
    else:
        model = load_model(source, device)
        steps = [model.facts.step]

    model, results = _scored(model, source)
    card = model_card(model, steps, results).encode("utf-8", "backslashreplace")

    def add_card(folder: Path) -> None:
        (folder / CARD_FILE).write_bytes(card)

    save_model(out, model, EXPORT_FORMAT, add_card)
    logger.info("Wrote %s, from step %s.", out, ", ".join(map(str, steps)))


def _averaged(run: Path, count: int, device: torch.device) -> tuple[StoredModel, list[int]]:
    if not is_run(run):
        raise NmtError(f"--average needs a run folder, and {run} is not one. Name the run, or leave it out.")
    index = RunIndex.read(run)
    names = (index.best or index.last)[:count]  # a run without validation has no best
    if len(names) < 2:
        raise NmtError(f"{run} has kept too few checkpoints to average ({len(names)}). Leave out --average.")
    if len(names) < count:
        logger.warning("%s has kept only %d checkpoints to average (training.keep_best).", run, len(names))
    model = load_folder(checkpoint_folder(run, names[0]), device)
    totals = {
        name: tensor.cpu().double()
        for name, tensor in weights_of(model.network).items()
        if tensor.is_floating_point()
    }
    steps = [model.facts.step]
    for name in names[1:]:
        other = load_folder(checkpoint_folder(run, name))
        weights = weights_of(other.network)
        for key, total in totals.items():
            total += weights[key]
        steps.append(other.facts.step)
    set_weights(
        model.network, weights_of(model.network) | {key: total / len(steps) for key, total in totals.items()}
    )
    # The checkpoints' scores are not those of their average.
    facts = model.facts.model_copy(update={"step": max(steps), "scores": {}, "signatures": {}})
    return replace(model, facts=facts), sorted(steps)


def _scored(model: StoredModel, source: Path) -> tuple[StoredModel, list[Result]]:
    """Score these very weights on the held-out text, with validation's BLEU tokenizer. Without it, nothing changes."""
    splits = {
        split: held_out_text(source, split, model.facts.corpus_fingerprint) for split in ("valid", "test")
    }
    if not any(splits.values()):
        return model, []
    try:
        scorer = Scorer(model.tokenizer.target_language, model.config.validation.tokenize)
    except NmtError as error:
        logger.warning("%s The export is not scored anew.", error)
        return model, []
    translator, options, results = Translator([model], quiet=True), SearchOptions(), []
    for split, pairs in splits.items():
        if pairs:
            texts = [each.text for each in translator.stream([pair[0] for pair in pairs], options)]
            references = [[pair[1] for pair in pairs]]
            bleu, chrf = scorer.bleu(texts, references), scorer.chrf(texts, references)
            logger.info("%s: BLEU %.2f, chrF %.2f", split, bleu, chrf)
            results.append(Result(split, len(pairs), options.beam, bleu, chrf))

    scores = {}
    if splits["valid"]:
        scores["valid_bleu"] = results[0].bleu
    if scored := list(
        score_pairs(Engine([model]), (pair for pair in splits["valid"] if all(map(normalize, pair))))
    ):
        loss = -sum(each.log_prob for each in scored) / sum(each.pieces for each in scored)
        scores["valid_perplexity"] = math.exp(min(loss, 80))
    facts = model.facts.model_copy(update={"scores": scores, "signatures": scorer.signatures()})
    return replace(model, facts=facts), results
