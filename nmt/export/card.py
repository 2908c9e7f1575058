"""An export's model card."""

import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

import yaml

from nmt.evaluation.tables import as_table
from nmt.store import REQUIREMENTS_FILE, TOKENIZER_FOLDER
from nmt.store.model import StoredModel


class SplitScores(NamedTuple):
    split: str
    pairs: int
    beam: int
    bleu: float
    chrf: float


def model_card(model: StoredModel, steps: Sequence[int], results: Sequence[SplitScores], format: str) -> str:
    """In Markdown. Whatever a user wrote stands inside a code block, where it is only text."""
    tokenizer = model.tokenizer
    summary = {
        "directions": [each.name for each in model.language_pairs],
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
        f"A translation model, exported by nmt {version('nmt')}.",
        *_usage(model, format),
        _block(summary),
        "## Data",
        _block({"pairs": model.pairs, "corpus_fingerprint": model.corpus_fingerprint}),
        "## Scores",
        *_scores(model, results),
        "## Limits",
        "The model translates a sentence at a time, and knows only the subjects and styles of its corpus. "
        f"Its longest training source had {model.first.longest_source} pieces; nmt splits longer lines.",
        "## Config",
        _block(model.config.model_dump()),
    ]
    return "\n\n".join(sections) + "\n"


def _usage(model: StoredModel, format: str) -> list[str]:
    choice = " --src LANG --tgt LANG" if len(model.directions) > 1 else ""
    usage = ["In this folder, run:", f"    nmt translate . input.txt -o output.txt{choice}"]
    if format == "onnx":
        usage.append(f"To run without torch, nmt needs only the packages of `{REQUIREMENTS_FILE}`.")
    if format == "ctranslate2":
        usage = [
            f"Load this folder with `ctranslate2.Translator`, and give it the pieces of the SentencePiece model in "
            f"`{TOKENIZER_FOLDER}`, with no end token. The scores below are nmt's, with its handling of real text."
        ]
    if model.distilled:
        usage.append("It was distilled from a teacher and needs no beam, so nmt searches it greedily.")
    return usage


def _scores(model: StoredModel, results: Sequence[SplitScores]) -> list[str]:
    signatures = {"signatures": model.by_direction("signatures")}
    if results:
        rows = [[r.split, f"{r.pairs:,}", str(r.beam), f"{r.bleu:.2f}", f"{r.chrf:.2f}"] for r in results]
        table = as_table([["split", "pairs", "beam", "BLEU", "chrF"], *rows], "markdown")
        return ["Measured with these weights, by sacreBLEU.", table, _block(signatures)]
    if model.scores:
        scores = {name: round(value, 2) for name, value in model.scores.items()}
        return ["As recorded with these weights.", _block(scores | signatures)]
    return ["These weights were not scored."]


def _block(values: Mapping[str, object]) -> str:
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=1000)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml\n{text}{fence}"
