"""The page at /: each model's translations of one sentence, with their attention, in the report's style."""

import asyncio
from collections.abc import Sequence

from fastapi import HTTPException

from nmt.errors import NmtError
from nmt.report.maps import MAX_PLOT_PIECES, AttentionMap, map_of
from nmt.report.templating import TEMPLATES
from nmt.serving.batcher import Lane, Task
from nmt.serving.models import ServedModel, codes_of, detect, language_name, matching
from nmt.serving.requests import PageText
from nmt.text import normalize
from nmt.translation.results import Rendering
from nmt.translation.translator import unit_of

MOST_CHARS, HYPOTHESES = 400, 3


def home(models: Sequence[ServedModel], needs_key: bool) -> str:
    sources = {code: language_name(code) for model in models for code in codes_of(model.source)[:1]}
    return TEMPLATES.get_template("serve.html").render(sources=sources, needs_key=needs_key)


async def cards(asked: PageText, models: Sequence[ServedModel], lane: Lane) -> str:
    text = " ".join(asked.texts)
    if not normalize(text):
        raise NmtError("type a sentence first.")
    if len(text) > MOST_CHARS:
        raise HTTPException(413, f"attention is drawn for {MOST_CHARS} characters at most. Try a part of it.")
    source = str(detect(models, text)[0]["language"]) if asked.source == "auto" else asked.source
    shown = []
    for model in matching(models, source, "auto", None):
        (renderings,) = await lane.translate(Task(model, HYPOTHESES, attention=True), [unit_of(text)])
        shown.append((model, [(each, _drawn(each, model)) for each in renderings]))
    return await asyncio.to_thread(TEMPLATES.get_template("cards.html").render, shown=shown, text=text)


def _drawn(hypothesis: Rendering, model: ServedModel) -> AttentionMap | None:
    found = map_of(hypothesis.attention, model.translator.model)
    return found.by_words() if found and max(found.weights.shape) <= MAX_PLOT_PIECES else None
