"""How to search."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from nmt.errors import NmtError

USUAL_BEAM = 5
CPU_BATCH, GPU_BATCH = 256, 2048


def _number(default: float | None, least: float, most: float, help: str = "") -> Any:
    return field(default=default, metadata={"range": (least, most), "help": help})


@dataclass(frozen=True, kw_only=True)
class DecodingOptions:
    """Lengths are in pieces. A field with a help text is a flag of every command that translates."""

    beam: int | None = _number(
        None,
        1,
        1000,
        f"Hypotheses kept for each sentence; 1 is greedy. Default: {USUAL_BEAM}, or 1 for a student.",
    )
    n_best: int = _number(1, 1, 1000)
    batch_size: int | None = _number(
        None, 1, 10**9, f"The most sentences searched at once. Default: {CPU_BATCH}, or {GPU_BATCH} on a GPU."
    )
    length_penalty: float = _number(1.0, 0, 10, "A score is log p / length^X; higher favours longer text.")
    coverage_penalty: float = _number(0.0, 0, 10, "The cost of source pieces that got little attention.")
    min_length: int = _number(1, 1, 10_000, "The fewest pieces in a translation.")
    max_length: int = _number(0, 0, 10_000, "The most pieces; 0 goes by the source's length.")
    no_repeat_ngram: int = _number(0, 0, 10_000, "Never write a run of N pieces twice; 0 is off.")
    sample: bool = field(default=False, metadata={"help": "Draw translations at random, with no beam."})
    temperature: float = _number(1.0, 0.001, 100, "With --sample: lower is safer.")
    top_k: int = _number(0, 0, 10**9, "With --sample: draw among the N likeliest pieces; 0 is off.")
    top_p: float = _number(1.0, 1e-6, 1, "With --sample: draw among the likeliest pieces that add up to X.")
    seed: int = _number(1, 0, 2**64 - 1, "With --sample: fixes the draws.")

    def __post_init__(self) -> None:
        self._check_ranges()
        if self.n_best > self.width:
            cause = f"{self.n_best} is more than the beam of {self.width}."
            raise NmtError(cause, f"Add `beam={self.n_best}`.", option="n_best")
        if 0 < self.max_length < self.min_length:
            cause = f"{self.min_length} is more than the limit of {self.max_length}."
            raise NmtError(cause, "Raise `max_length`.", option="min_length")
        for name, unused in (("temperature", 1), ("top_k", 0), ("top_p", 1)):
            if not self.sample and getattr(self, name) != unused:
                raise NmtError("this applies only to sampling.", "Add `sample`.", option=name)

    def _check_ranges(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if "range" not in option.metadata or value is option.default:
                continue
            least, most = option.metadata["range"]
            kind, noun = (Real, "a number") if option.type is float else (Integral, "a whole number")
            if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:
                raise NmtError(f"{value!r} is not {noun} from {least:,} to {most:,}.", option=option.name)

    @property
    def width(self) -> int:
        return self.n_best if self.sample else self.beam or USUAL_BEAM
