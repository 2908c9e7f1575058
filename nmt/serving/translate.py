"""Answers /translate: reads each text as a document, translates its units, and writes the document again."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

from fastapi import HTTPException

from nmt.formats.documents.html import read_html
from nmt.formats.documents.units import Document, DocumentOptions, Unit
from nmt.serving.batcher import Lane, Task
from nmt.serving.languages import fits
from nmt.serving.models import ServedModel, detect, likeliest_source, matching
from nmt.serving.requests import Translate
from nmt.translation.results import Rendering
from nmt.translation.translator import unit_of


async def answer_to(asked: Translate, models: Sequence[ServedModel], lane: Lane) -> dict[str, Any]:
    """Translate a request's texts. Each field of the answer is a list if `q` was one, and else a single value."""
    named = [model for model in models if asked.model in (None, model.name)]
    if not named:
        names = ", ".join(model.name for model in models)
        raise HTTPException(400, f"there is no such model. Use one of: {names}.")
    fields: dict[str, list[Any]] = {}  # each has a value for each text
    source = asked.source
    if source == "auto":  # one language for all the texts, since a short one says little by itself
        prose = _prose(await lane.prepare(partial(_documents, asked, named[0])))
        detected = likeliest_source(detect(models, prose), matching(named, "auto", asked.target))
        source = detected["language"]
        fields["detectedLanguage"] = [detected] * len(asked.texts)

    if able := matching(named, source, asked.target):
        translations, bests = await _translate(asked, able[0], lane)
        faults = list(map(_faults_of, bests))
        if any(faults):
            fields["faults"] = faults
        if asked.confidence:
            fields["confidence"] = list(map(_confidence_of, bests))
    elif fits(source, asked.target):  # it is in that language already
        translations = [[text] for text in asked.texts]
    else:
        served = ", ".join(dict.fromkeys(f"{model.source} to {model.target}" for model in named))
        raise HTTPException(400, f"{source} to {asked.target} is not supported. There is: {served}.")
    fields["translatedText"] = [ranked[0] for ranked in translations]
    if asked.alternatives:
        fields["alternatives"] = [ranked[1:] for ranked in translations]
    if isinstance(asked.q, str):
        return {key: values[0] for key, values in fields.items()}
    return fields


def _faults_of(renderings: Sequence[Rendering]) -> list[str]:
    return sorted({str(fault) for rendering in renderings for fault in rendering.faults})


def _confidence_of(renderings: Sequence[Rendering]) -> float:
    """Give a text the confidence of its least sure unit."""
    return round(min((rendering.confidence for rendering in renderings), default=1.0), 4)


async def _translate(
    asked: Translate, model: ServedModel, lane: Lane
) -> tuple[list[list[str]], list[list[Rendering]]]:
    """Give each text's translations from the best down, and the best rendering of each of its units."""
    documents = await lane.prepare(partial(_documents, asked, model))
    units = [unit for document in documents for unit in document.units]
    found = iter(await lane.translate(Task(model, 1 + asked.alternatives), units))
    translations, bests = [], []
    for document in documents:
        own = list(islice(found, len(document.units)))
        translations.append(_written(document, own))
        bests.append([renderings[0] for renderings in own])
    return translations, bests


def _written(document: Document, found: Sequence[list[Rendering]]) -> list[str]:
    """Write the document's distinct translations. The k-th takes each unit's k-th, or else its last."""
    texts = []
    for rank in range(max(map(len, found), default=1)):
        units = [renderings[min(rank, len(renderings) - 1)].unit for renderings in found]
        texts.append(document.write(units).decode())
    return list(dict.fromkeys(texts))


def _documents(asked: Translate, model: ServedModel) -> list[Document]:
    if asked.format == "text":
        return [read_lines(text, model) for text in asked.texts]
    options = DocumentOptions("q", model.translator.model.direction, "utf-8")
    return [read_html(text.encode(), options) for text in asked.texts]


def read_lines(text: str, model: ServedModel) -> Document:
    """Read plain text as a document in which each line is a unit, and keeps its own line end."""
    parts = re.split(r"(\r\n|\r|\n)", text)
    lines, ends = parts[::2], [*parts[1::2], ""]

    def write(units: Sequence[Unit]) -> bytes:
        return "".join(unit.written() + end for unit, end in zip(units, ends, strict=True)).encode()

    units = [unit_of(line, number, model.options.verbatim) for number, line in enumerate(lines, 1)]
    return Document(units, write)


def _prose(documents: Sequence[Document]) -> str:
    """Join the documents' text without its markup, to detect its language by."""
    parts = (part for document in documents for unit in document.units for part in unit.parts)
    return " ".join(part for part in parts if isinstance(part, str))
