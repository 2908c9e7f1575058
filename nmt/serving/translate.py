"""The answer to /translate: texts taken apart into lines, translated by the model that each needs, and put together."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from nmt.formats.html import read_html
from nmt.formats.units import DocumentOptions, Unit
from nmt.serving.batcher import Lane, Task
from nmt.serving.models import ServedModel, detected_among, matching
from nmt.serving.requests import Translate
from nmt.translation.translator import unit_of


async def answer_to(asked: Translate, models: Sequence[ServedModel], lane: Lane) -> dict[str, Any]:
    able = matching(models, asked.source, asked.target, asked.model)
    detected, passages, writers = await lane.prepare(partial(_taken_apart, asked, models, able))
    chosen = [matching(able, each["language"], asked.target, None)[0] for each in detected] or able[:1] * len(
        passages
    )
    lines: dict[ServedModel, list[Unit]] = defaultdict(list)
    for model, own in zip(chosen, passages, strict=True):
        lines[model] += own
    found = {
        model: iter(await lane.translate(Task(model, min(1 + asked.alternatives, model.beam)), own))
        for model, own in lines.items()
    }

    ranked = []  # for each text: its translation, then its alternatives
    for model, own, write in zip(chosen, passages, writers, strict=True):
        hypotheses = [next(found[model]) for _ in own]
        ranks = range(max(map(len, hypotheses), default=1))
        ranked.append(
            [*dict.fromkeys(write([each[: k + 1][-1].unit for each in hypotheses]).decode() for k in ranks)]
        )
    answer: dict[str, list[Any]] = {"translatedText": [each[0] for each in ranked]}
    if asked.alternatives:
        answer["alternatives"] = [each[1:] for each in ranked]
    if asked.source == "auto":
        answer["detectedLanguage"] = detected
    return {key: values[0] for key, values in answer.items()} if isinstance(asked.q, str) else answer


def _taken_apart(
    asked: Translate, models: Sequence[ServedModel], able: Sequence[ServedModel]
) -> tuple[list[Any], list[Sequence[Unit]], list[Callable[[Sequence[Unit]], bytes]]]:
    """For each text: its language if that was asked for, its lines or passages, and what puts them together."""
    passages, writers = [], []
    for text in asked.texts:
        if asked.format == "html":
            document = read_html(
                text.encode(), DocumentOptions("q", able[0].translator.model.direction, "utf-8")
            )
            passages.append(document.units)
            writers.append(document.write)
        else:
            parts = re.split(r"(\r\n|\r|\n)", text)
            passages.append(list(map(unit_of, parts[::2])))
            writers.append(partial(_with_line_ends, [*parts[1::2], ""]))
    detected = [
        detected_among(
            models, able, " ".join(part for unit in own for part in unit.parts if isinstance(part, str))
        )
        for own in passages
        if asked.source == "auto"
    ]
    return detected, passages, writers


def _with_line_ends(ends: list[str], lines: Sequence[Unit]) -> bytes:
    return "".join(line.written() + end for line, end in zip(lines, ends, strict=True)).encode()
