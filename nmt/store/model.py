"""A trained model as plain values: its weights, and a list of directions.

One network translates in several directions by taking another first input of the decoder for each target language.
Copying that input's embedding over BOS's gives an ordinary model of one direction, which is all that search sees.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from nmt.config import Config
from nmt.errors import NmtError
from nmt.text.conventions import Conventions
from nmt.text.languages import Direction, best_matches
from nmt.tokenizer import BOS, Tokenizer

Arrays = Mapping[str, np.ndarray]
EMBEDDINGS, PREDICTABLE = "target_embedding.weight", "output.predictable"


@dataclass(frozen=True)
class Measured:
    """What validation found of one direction. It is empty for weights that were never validated."""

    scores: dict[str, float] = field(default_factory=dict)  # valid_bleu and the like
    signatures: dict[str, str] = field(default_factory=dict)
    calibration: dict[str, float] = field(default_factory=dict)  # turns evidence into confidence


@dataclass(frozen=True)
class ModelDirection:
    languages: Direction
    start_token: int  # the decoder's first input
    pairs: dict[str, int]  # in train, valid and test
    longest_source: int  # in pieces, among the pairs trained on
    length_ratio: float  # target pieces for each source piece
    conventions: tuple[Conventions, Conventions]  # the source's and the target's
    read: np.ndarray  # marks the source pieces that it has met
    predictable: np.ndarray  # marks the target pieces that have a softmax class of their own
    shortlist: Arrays  # the tables behind the shortlist
    measured: Measured = Measured()


class Graphs(NamedTuple):
    """A network as serialised ONNX, with its weights inside."""

    encoder: bytes
    step: bytes
    parameter_count: int


@dataclass(frozen=True)
class StoredModel:
    config: Config
    tokenizer: Tokenizer
    weights: Arrays  # by the names of the network's state dict, with a tied tensor under its first alone
    directions: Sequence[ModelDirection]
    corpus_fingerprint: str = ""
    step: int = 0
    distilled: bool = False  # a student needs no beam
    graphs: Graphs | None = None  # of an ONNX export, in place of its weights
    folder: Path | None = None  # where it was loaded from

    @property
    def first(self) -> ModelDirection:
        """After `facing`, the only one."""
        return self.directions[0]

    @property
    def direction(self) -> Direction:
        return self.first.languages

    @property
    def language_pairs(self) -> list[Direction]:
        return [each.languages for each in self.directions]

    def narrowed(self, src: str | None, tgt: str | None) -> "StoredModel":
        """With only the directions that fit. A language that is not given fits all."""
        fitting = self.directions
        for side, code in enumerate((src, tgt)):
            if code:
                places = best_matches(code, [each.languages[side] for each in fitting])
                fitting = [fitting[place] for place in places]
        if not fitting:
            asked = f"{src or 'anything'} → {tgt or 'anything'}"
            raise NmtError(f"{self._what_it_translates}, not {asked}.", "Check `src` and `tgt`.")
        return replace(self, directions=fitting)

    def facing(self, src: str | None = None, tgt: str | None = None) -> "StoredModel":
        """The one direction that fits, as a model whose decoder starts from BOS and writes no other language."""
        model = self.narrowed(src, tgt)
        if len(model.directions) > 1:
            source, target = model.direction
            fix = f"Choose one, as in `src={source}` `tgt={target}`."
            raise NmtError(f"{model._what_it_translates}.", fix)
        own = model.first
        weights = {**self.weights, PREDICTABLE: own.predictable}
        if own.start_token != BOS:
            embeddings = weights[EMBEDDINGS] = weights[EMBEDDINGS].copy()
            embeddings[BOS] = embeddings[own.start_token]
        return replace(self, weights=weights, directions=[replace(own, start_token=BOS)])

    @property
    def _what_it_translates(self) -> str:
        return f"{self.folder or 'The model'} translates " + ", ".join(map(" → ".join, self.language_pairs))

    def with_measured(self, measured: Mapping[Direction, Measured]) -> "StoredModel":
        """Any direction that is not given has none."""
        directions = [
            replace(each, measured=measured.get(each.languages, Measured())) for each in self.directions
        ]
        return replace(self, directions=directions)

    @property
    def scores(self) -> dict[str, float]:
        """The means over the directions that were validated, and then each one's own."""
        validated = [each.measured.scores for each in self.directions if each.measured.scores]
        names = [name for scores in validated for name in scores]
        means = {name: fmean(scores[name] for scores in validated if name in scores) for name in names}
        return means | self.by_direction("scores")

    def by_direction(self, name: str) -> dict[str, Any]:
        """One field of `Measured`. With several directions, its keys are such as `valid_bleu.en-de`."""
        return {
            f"{key}.{each.languages.name}" if len(self.directions) > 1 else key: value
            for each in self.directions
            for key, value in getattr(each.measured, name).items()
        }

    @property
    def pairs(self) -> dict[str, int]:
        """In each split. Two opposite directions share theirs."""
        total: Counter[str] = Counter()
        for pairs in {frozenset(each.languages): each.pairs for each in self.directions}.values():
            total.update(pairs)
        return dict(total)

    @property
    def longest_source(self) -> int:
        """In pieces: what the model was trained for, and its attention can reach."""
        longest = max(self.first.longest_source, 1)
        return min(longest, self.config.model.reach or longest)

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
