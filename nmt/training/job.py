"""What a user has asked of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.config import Config


@dataclass(frozen=True)
class Job:
    config: Config
    data: Path
    out: Path
    device: str = "auto"
    resume: bool = False
    force: bool = False
    init_from: Path | None = None
    teachers: Sequence[Path] = ()
    overrides: Sequence[str] = ()  # the key=value settings that were put into `config`
    automatic: Sequence[str] = ()  # the keys of `config` that follow the corpus, the budget and the device
