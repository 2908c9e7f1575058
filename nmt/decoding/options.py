"""How to search."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from nmt.errors import NmtError, did_you_mean

_WHOLE_NUMBERS = {
    "beam": (1, 1000),
    "n_best": (1, 1000),
    "batch_size": (1, 10**9),
    "min_length": (1, 10_000),
    "max_length": (0, 10_000),
    "no_repeat_ngram": (0, 10_000),
    "top_k": (0, 10**9),
    "seed": (0, 2**64 - 1),
}
_NUMBERS = {
    "length_penalty": (0, 10),
    "coverage_penalty": (0, 10),
    "temperature": (0.001, 100),
    "top_p": (1e-6, 1),
}


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Each field is also a flag of `nmt translate`. Lengths are in pieces."""

    beam: int = 5
    n_best: int = 1
    batch_size: int = 256  # the most sentences searched at once
    length_penalty: float = 1.0  # a score is log p / length ** length_penalty
    coverage_penalty: float = 0.0  # the cost of source pieces that got little attention
    min_length: int = 1
    max_length: int = 0  # 0: by the source's length
    no_repeat_ngram: int = 0  # no run of this many pieces occurs twice; 0: off
    sample: bool = False  # draw n_best translations at random, instead of searching a beam
    temperature: float = 1.0
    top_k: int = 0  # 0: off
    top_p: float = 1.0
    seed: int = 1
    dictionary: Mapping[str, str] | None = None  # for a word-level model's unknown words
    attention: bool = False

    def __post_init__(self) -> None:
        for kind, noun, ranges in (
            (Integral, "a whole number", _WHOLE_NUMBERS),
            (Real, "a number", _NUMBERS),
        ):
            for name, (least, most) in ranges.items():
                value: Any = getattr(self, name)
                if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
                    raise NmtError(f"{_flag(name)} {value!r}: use {noun} from {least:,} to {most:,}.")
        if self.n_best > self.beam and not self.sample:
            raise NmtError(
                f"--n-best {self.n_best} is more than --beam {self.beam}. Add --beam {self.n_best}."
            )
        if 0 < self.max_length < self.min_length:
            raise NmtError(f"--min-length {self.min_length} is more than --max-length {self.max_length}.")
        for name, unused in (("temperature", 1), ("top_k", 0), ("top_p", 1)):
            if not self.sample and getattr(self, name) != unused:
                raise NmtError(f"{_flag(name)} applies only to sampling. Add --sample.")
        if self.dictionary is not None and not isinstance(self.dictionary, Mapping):
            raise NmtError("dictionary: give a mapping from source words to target words.")

    @property
    def width(self) -> int:
        return self.n_best if self.sample else self.beam


def with_changes(options: SearchOptions | None, changes: Mapping[str, Any]) -> SearchOptions:
    if not isinstance(options, SearchOptions | None):
        raise TypeError(f"options must be a SearchOptions, not {type(options).__name__}")
    names = [field.name for field in fields(SearchOptions)]
    for name in changes.keys() - names:
        raise NmtError(f"'{name}' is not a search option. {did_you_mean(name, names)}")
    return replace(options or SearchOptions(), **changes)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
