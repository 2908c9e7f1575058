"""The page at /: each model's translations of a few lines, with their attention, in the report's style."""

import asyncio
from collections.abc import Sequence

from fastapi import HTTPException

from nmt.report.maps import MAX_PLOT_PIECES, AttentionMap, map_of
from nmt.report.templating import TEMPLATES
from nmt.serving.batcher import Lane, Task
from nmt.serving.languages import codes_of, language_name
from nmt.serving.models import ServedModel, detect, likeliest_source, matching
from nmt.serving.requests import PageText
from nmt.serving.translate import read_lines
from nmt.text import normalize
from nmt.translation.results import FAULT_MESSAGES, Rendering

_HYPOTHESES = 3


def home(models: Sequence[ServedModel], needs_key: bool) -> str:
    sources = list(dict.fromkeys(codes_of(model.source)[0] for model in models))
    return TEMPLATES.get_template("serve.html").render(
        models=models, sources=sources, needs_key=needs_key, limit=PageText.most_chars, language=language_name
    )


async def cards(asked: PageText, models: Sequence[ServedModel], lane: Lane) -> str:
    text = "\n".join(line for each in asked.texts for line in each.splitlines() if normalize(line))
    if not text:
        raise HTTPException(400, "type a sentence first.")
    ranked = detect(models, text)
    source = asked.source
    if source == "auto":
        source = next(each["language"] for each in ranked if matching(models, each["language"], "auto"))
    if not (able := matching(models, source, "auto")):
        raise HTTPException(400, f"{source} is not supported.")
    shown = []
    for model in able:
        units = read_lines(text, model).units
        found = await lane.translate(Task(model, _HYPOTHESES, attention=True), units)
        shown.append((model, list(zip(units, found, strict=True))))
    seems = likeliest_source(ranked, able)["language"]
    return await asyncio.to_thread(
        TEMPLATES.get_template("cards.html").render,
        models=models,
        shown=shown,
        other_language=None if matching(able, seems, "auto") else seems,
        drawn=_drawn,
        language=language_name,
        fault_messages=FAULT_MESSAGES,
    )


def _drawn(rendering: Rendering) -> AttentionMap | None:
    found = map_of(rendering.attention)
    return found.by_words() if found and max(found.weights.shape) <= MAX_PLOT_PIECES else None
