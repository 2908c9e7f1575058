"""A trained model as plain values, and the choice among its directions.

One network translates in several directions by taking another first input of the decoder for each target language.
Copying that input's embedding over BOS's gives an ordinary model of one direction, which is all that search sees.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel

from nmt.config import Config
from nmt.errors import NmtError
from nmt.text.conventions import Conventions
from nmt.text.languages import Direction, best_matches
from nmt.text.learning import guess_conventions, with_guessed_signs
from nmt.tokenizer import BOS, Tokenizer

T = TypeVar("T")
Arrays = Mapping[str, np.ndarray]
EMBEDDINGS, PREDICTABLE = "target_embedding.weight", "output.predictable"
DIRECTED_FACTS = ("scores", "signatures", "calibration")  # with several directions, their keys have a suffix


class ModelFacts(BaseModel):
    """What a model knows of its own making."""

    step: int
    corpus_fingerprint: str
    pairs: dict[str, int]  # in train, valid and test
    longest_source: int  # in pieces, among the pairs trained on
    length_ratio: float  # target pieces for each source piece
    distilled: bool = False  # a student needs no beam
    scores: dict[str, float] = {}  # valid_bleu and valid_perplexity, if these weights were validated
    signatures: dict[str, str] = {}
    calibration: dict[str, float] = {}  # the weights that turn evidence into confidence, from validation


class DirectionPart(BaseModel):
    """What one direction of a model has of its own, but for its arrays."""

    direction: Direction
    start: int  # the decoder's first input
    pairs: dict[str, int]
    longest_source: int
    length_ratio: float
    conventions: tuple[Conventions, Conventions]


class Graphs(NamedTuple):
    """A network as serialised ONNX, with its weights inside."""

    encoder: bytes
    step: bytes
    parameter_count: int


@dataclass(frozen=True)
class StoredModel:
    config: Config
    weights: Arrays  # by the names of the network's state dict, with a tied tensor under its first alone
    tokenizer: Tokenizer
    direction: Direction
    facts: ModelFacts
    shortlist: Arrays  # the tables behind the shortlist
    folder: Path | None = None  # where it was loaded from
    stored_conventions: tuple[Conventions, Conventions] | None = None
    graphs: Graphs | None = None  # of an ONNX export, whose `weights` are `predictable` alone
    # Of a model that was trained in several directions. Its `shortlist` then has each one's tables and
    # predictable pieces, under names such as `common.en-de`, and only `each_direction` can translate.
    parts: Sequence[DirectionPart] = ()
    is_part: bool = False  # whether it is one direction of such a model

    @property
    def directions(self) -> list[Direction]:
        return [part.direction for part in self.parts] or [self.direction]

    def narrowed(self, src: str | None, tgt: str | None) -> "StoredModel":
        """With only the directions that fit. A language that is not given fits all."""
        fitting = self.directions
        for side, code in enumerate((src, tgt)):
            if code:
                fitting = [fitting[place] for place in best_matches(code, [each[side] for each in fitting])]
        if not fitting:
            asked = f"{src or 'anything'} → {tgt or 'anything'}"
            raise NmtError(f"{self._what_it_translates}, not {asked}.", "Check `src` and `tgt`.")
        return replace(
            self, direction=fitting[0], parts=[each for each in self.parts if each.direction in fitting]
        )

    def facing(self, src: str | None = None, tgt: str | None = None) -> "StoredModel":
        """The one direction that fits, as a model of its own."""
        model = self.narrowed(src, tgt)
        if len(model.parts) > 1:
            source, target = model.direction
            raise NmtError(
                f"{model._what_it_translates}.", f"Choose one, as in `src={source}` `tgt={target}`."
            )
        return model.each_direction()[0]

    def each_direction(self) -> list["StoredModel"]:
        return list(map(self._model_of, self.parts)) or [self]

    def _model_of(self, part: DirectionPart) -> "StoredModel":
        shortlist = _of_direction(self.shortlist, part.direction)
        try:
            weights = with_start(self.weights, part.start, shortlist.pop("predictable"))
        except LookupError:
            raise NmtError(f"{self.folder}: the weights do not fit the model's directions.") from None
        own = part.model_dump(include={"pairs", "longest_source", "length_ratio"})
        for name in DIRECTED_FACTS:
            own[name] = _of_direction(getattr(self.facts, name), part.direction)
        return replace(
            self,
            weights=weights,
            direction=part.direction,
            facts=self.facts.model_copy(update=own),
            shortlist=shortlist,
            stored_conventions=part.conventions,
            parts=(),
            is_part=True,
        )

    @classmethod
    def joining(
        cls, models: Sequence["StoredModel"], starts: Sequence[int], facts: ModelFacts
    ) -> "StoredModel":
        """One model whose `each_direction` gives these. Its weights are the first's."""
        parts, arrays = [], {}
        for model, start in zip(models, starts, strict=True):
            own = model.facts.model_dump(include={"pairs", "longest_source", "length_ratio"})
            parts.append(
                DirectionPart(direction=model.direction, start=start, conventions=model.conventions, **own)
            )
            for name, array in {**model.shortlist, "predictable": model.predictable}.items():
                arrays[f"{name}.{model.direction.name}"] = array
        return replace(
            models[0], facts=facts, shortlist=arrays, stored_conventions=None, parts=parts, is_part=False
        )

    @property
    def _what_it_translates(self) -> str:
        return f"{self.folder or 'The model'} translates " + ", ".join(map(" → ".join, self.directions))

    @property
    def predictable(self) -> np.ndarray:
        """[V]: the target pieces that have a softmax class of their own."""
        marks = self.weights.get(PREDICTABLE)
        if marks is None or marks.shape != (len(self.tokenizer.target),):
            raise NmtError(f"{self.folder}: the weights do not fit the model's tokenizer.")
        return marks

    @property
    def longest_source(self) -> int:
        """In pieces: what the model was trained for, and its attention can reach."""
        longest = max(self.facts.longest_source, 1)
        return min(longest, self.config.model.reach or longest)

    @cached_property
    def conventions(self) -> tuple[Conventions, Conventions]:
        """The source's and the target's. What the model did not store is guessed from its vocabulary."""
        stored = self.stored_conventions
        if stored and stored[0].signs is not None:
            return stored
        sources, targets = (
            [side.spelling(piece).decode("utf-8", "ignore") for piece in range(len(side))]
            for side in (self.tokenizer.source, self.tokenizer.target)
        )
        common = self.shortlist.get("common", np.zeros(0, int)).ravel()[:20].tolist()
        commonest = [targets[piece] for piece in common if piece in range(len(targets))]
        targets = list(compress(targets, self.predictable))
        source, target = stored or (
            guess_conventions(sources, commonest, self.direction.source),
            guess_conventions(targets, commonest, self.direction.target),
        )
        return with_guessed_signs(source, sources), with_guessed_signs(target, targets)

    def check_not_onnx(self) -> None:
        if self.graphs:
            raise NmtError(
                f"{self.folder} is an ONNX export, which can only translate and score.",
                "Name its run, or an export in safetensors.",
            )

    @property
    def parameter_count(self) -> int:
        if self.graphs:
            return self.graphs.parameter_count
        return sum(array.size for array in self.weights.values() if array.dtype != bool)


def with_start(weights: Arrays, start: int, predictable: np.ndarray) -> Arrays:
    """The weights of a model that writes the language that `start` asks for, and no other."""
    embeddings = weights[EMBEDDINGS].copy()
    embeddings[BOS] = embeddings[start]
    return {**weights, EMBEDDINGS: embeddings, PREDICTABLE: predictable}


def by_direction(values: Mapping[Direction, Mapping[str, T]]) -> dict[str, T]:
    """Scores or signatures under keys such as `valid_bleu.en-de`."""
    return {
        f"{key}.{direction.name}": value for direction, own in values.items() for key, value in own.items()
    }


def _of_direction(values: Mapping[str, T], direction: Direction) -> dict[str, T]:
    suffix = f".{direction.name}"
    own = {key.removesuffix(suffix): value for key, value in values.items() if key.endswith(suffix)}
    return own if any("." in key for key in values) else dict(values)
