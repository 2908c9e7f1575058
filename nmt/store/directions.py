"""A model's directions as its folder holds them: entries in one file, arrays in another, and scores in model.json."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from nmt.store.model import Arrays, Measured, ModelDirection, StoredModel
from nmt.text.conventions import Conventions
from nmt.text.languages import Direction

T = TypeVar("T")
_MEASURED = [each.name for each in fields(Measured)]


class Entry(BaseModel, from_attributes=True, populate_by_name=True):
    languages: Direction = Field(alias="direction")
    start_token: int = Field(alias="start")
    pairs: dict[str, int]
    longest_source: int
    length_ratio: float
    conventions: tuple[Conventions, Conventions]


ENTRIES = TypeAdapter(list[Entry])


class Facts(BaseModel):
    """Of the whole model."""

    step: int
    corpus_fingerprint: str
    pairs: dict[str, int]
    longest_source: int  # this and the next are the first direction's
    length_ratio: float
    distilled: bool = False
    scores: dict[str, float] = {}
    signatures: dict[str, str] = {}
    calibration: dict[str, float] = {}


def facts_of(model: StoredModel) -> Facts:
    measured = {name: model.by_direction(name) for name in _MEASURED} | {"scores": model.scores}
    whole = {name: getattr(model, name) for name in ("step", "corpus_fingerprint", "pairs", "distilled")}
    own = {"longest_source": model.first.longest_source, "length_ratio": model.first.length_ratio}
    return Facts.model_validate(whole | own | measured)


def arrays_of(model: StoredModel) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for own in model.directions:
        arrays |= with_suffix(
            {**own.shortlist, "read": own.read, "predictable": own.predictable}, own.languages
        )
    return arrays


def with_suffix(arrays: Arrays, languages: Direction) -> dict[str, np.ndarray]:
    return {f"{name}.{languages.name}": array for name, array in arrays.items()}


def direction_from(entry: Entry, arrays: Arrays, facts: Facts) -> ModelDirection:
    shortlist = _of_direction(arrays, entry.languages)
    read, predictable = shortlist.pop("read"), shortlist.pop("predictable")
    measured: dict[str, Any] = {
        name: _of_direction(getattr(facts, name), entry.languages) for name in _MEASURED
    }
    return ModelDirection(
        **dict(entry), read=read, predictable=predictable, shortlist=shortlist, measured=Measured(**measured)
    )


def _of_direction(values: Mapping[str, T], languages: Direction) -> dict[str, T]:
    """Those whose keys have its suffix. Where no key has any, there is only one direction."""
    if not any("." in key for key in values):
        return dict(values)
    suffix = f".{languages.name}"
    return {key.removesuffix(suffix): value for key, value in values.items() if key.endswith(suffix)}
