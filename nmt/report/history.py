"""Reads a run's metrics, which a trainer may be writing at this moment."""

import json
import logging
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Any

from nmt.files import member
from nmt.store import METRICS_FILE

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class History:
    """The lines of a run's metrics.jsonl."""

    numbers: list[dict[str, float]]  # each line's finite numbers
    training_lines: list[dict[str, Any]]  # whole, and only those that have a loss

    @classmethod
    def read(cls, run: Path) -> "History":
        path = member(run, METRICS_FILE)
        lines = path.read_bytes().splitlines() if path.is_file() else []
        numbers, training_lines = [], []
        for number, line in enumerate(lines, 1):
            try:
                fields = json.loads(line)
                numbers.append({name: float(value) for name, value in fields.items() if _is_finite(value)})
            except (ValueError, AttributeError, OverflowError, RecursionError):
                if line.strip() and number < len(lines):  # the last may be half written
                    logger.warning("%s, line %d is damaged, and is left out of the curves.", path, number)
                continue
            if "loss" in numbers[-1]:
                training_lines.append(fields)
        return cls(numbers, training_lines)

    def curve(self, x: str, y: str) -> list[tuple[float, float]]:
        """Give a point for each line that has both fields."""
        return [(line[x], line[y]) for line in self.numbers if x in line and y in line]

    def latest(self, field: str) -> float | None:
        return next((line[field] for line in reversed(self.numbers) if field in line), None)

    def used(self, setting: str) -> set[str | None]:
        """Give every engine, or every precision, that the run trained with. None stands for one not recorded."""
        values = [line.get(setting) for line in self.training_lines]
        return {value if isinstance(value, str) else None for value in values} or {None}

    @property
    def speed(self) -> float | None:
        """The median of target tokens a second, which neither start-up nor a pause moves."""
        speeds = [speed for _, speed in self.curve("step", "target_tokens_per_second")]
        return median_high(speeds) if speeds else None


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
