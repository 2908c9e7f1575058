"""Renders the page at /, which shows each model's translations of a few lines with their attention."""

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

_SHOWN = 3  # translations of each line
_CANDIDATES = 2 * _SHOWN  # more are asked for, since different pieces can spell the same text


def home(models: Sequence[ServedModel], needs_key: bool) -> str:
    """Render the page with its empty form."""
    sources = list(dict.fromkeys(codes_of(model.source)[0] for model in models))
    return TEMPLATES.get_template("serve.html").render(
        models=models, sources=sources, needs_key=needs_key, limit=PageText.most_chars, language=language_name
    )


async def cards(asked: PageText, models: Sequence[ServedModel], lane: Lane) -> str:
    """Translate the text with every model that reads its language, and render a card for each."""
    lines = [line for each in asked.texts for line in each.splitlines()]
    text = "\n".join(line for line in lines if normalize(line))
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
        found = await lane.translate(Task(model, _CANDIDATES, attention=True), units)
        shown.append((model, list(zip(units, map(_best_distinct, found), strict=True))))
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


def _best_distinct(renderings: Sequence[Rendering]) -> list[Rendering]:
    """Keep the best few translations that read differently."""
    by_text: dict[str, Rendering] = {}
    for rendering in renderings:
        by_text.setdefault(normalize(rendering.unit.written()), rendering)
    return list(by_text.values())[:_SHOWN]


def _drawn(rendering: Rendering) -> AttentionMap | None:
    """Give a translation's heat map by words, or None if it has no attention or is too large to draw."""
    found = map_of(rendering.attention)
    return found.by_words() if found and max(found.weights.shape) <= MAX_PLOT_PIECES else None
