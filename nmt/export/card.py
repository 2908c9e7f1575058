"""The model card, in Markdown. Whatever a user wrote stands inside a code block, where it is only text."""

import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

import yaml

from nmt.checkpoint import StoredModel


class Result(NamedTuple):
    split: str
    pairs: int
    beam: int
    bleu: float
    chrf: float


def model_card(model: StoredModel, steps: Sequence[int], results: Sequence[Result]) -> str:
    tokenizer, facts = model.tokenizer, model.facts
    summary = {
        "source_language": tokenizer.source_language,
        "target_language": tokenizer.target_language,
        "tokenizer": tokenizer.kind,
        "vocabulary": {
            "source": len(tokenizer.source),
            "target": len(tokenizer.target),
            "joint": tokenizer.joint,
        },
        "parameters": sum(parameter.numel() for parameter in model.network.parameters()),
        **({"averaged_steps": list(steps)} if len(steps) > 1 else {"step": steps[0]}),
    }
    sections = [
        "# Translation model",
        f"A recurrent translation model, exported by nmt {version('nmt')}. In this folder, run:",
        "    nmt translate . input.txt -o output.txt",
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


def _scores(model: StoredModel, results: Sequence[Result]) -> list[str]:
    facts = model.facts
    if results:
        rows = [f"| {r.split} | {r.pairs:,} | {r.beam} | {r.bleu:.2f} | {r.chrf:.2f} |" for r in results]
        table = "\n".join(["| split | pairs | beam | BLEU | chrF |", "|---|---:|---:|---:|---:|", *rows])
        return ["Measured with these weights, by sacreBLEU.", table, _block({"signatures": facts.signatures})]
    if facts.scores:
        scores = {name: round(value, 2) for name, value in facts.scores.items()}
        return ["As recorded with these weights.", _block(scores | {"signatures": facts.signatures})]
    return ["These weights were not scored."]


def _block(values: Mapping[str, object]) -> str:
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=1000)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml\n{text}{fence}"
