"""What the report reads from a run folder, which a trainer may be writing at this moment."""

import json
import logging
import math
from dataclasses import dataclass
from pathlib import Path

from nmt.config import Config, ModelConfig, load_config
from nmt.corpus.model_paths import CONFIG_FILE, METRICS_FILE
from nmt.errors import NmtError
from nmt.files import member

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class History:
    records: list[dict[str, float]]

    @classmethod
    def read(cls, run: Path) -> "History":
        path = member(run, METRICS_FILE)
        lines = path.read_bytes().splitlines() if path.is_file() else []
        records = []
        for number, line in enumerate(lines, 1):
            try:
                fields = json.loads(line).items()
                records.append({name: float(value) for name, value in fields if _is_finite(value)})
            except (ValueError, AttributeError, OverflowError, RecursionError):
                if line.strip() and number < len(lines):  # the last may be half written
                    logger.warning("%s, line %d is damaged, and is left out of the curves.", path, number)
        return cls(records)

    def curve(self, x: str, y: str) -> list[tuple[float, float]]:
        return [(record[x], record[y]) for record in self.records if x in record and y in record]

    def latest(self, field: str) -> float | None:
        return next((record[field] for record in reversed(self.records) if field in record), None)

    @property
    def speed(self) -> float | None:
        """Target tokens a second while training: the median, which neither start-up nor a pause moves."""
        speeds = sorted(speed for _, speed in self.curve("step", "target_tokens_per_second"))
        return speeds[len(speeds) // 2] if speeds else None


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def stored_config(run: Path) -> Config | None:
    """For a run with no checkpoint to take it from."""
    path = member(run, CONFIG_FILE)
    try:
        return load_config(str(path)) if path.is_file() else None
    except NmtError:
        return None


def describe(model: ModelConfig) -> str:
    attention, window = "no attention", model.attention.window
    if model.attends:
        reach = f" (D = {model.attention.half_width})" if window.startswith("local") else ""
        attention = f"{model.attention.score}, {window.replace('_', '-')}{reach}"
    return f"{model.decoder.title()} · {attention} · {model.cell.upper()} {model.layers}×{model.hidden_size}"
