"""What the report says: each run translated and scored, in groups that share their sentences."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.config import Config, load_config
from nmt.errors import NmtError
from nmt.evaluation.comparison import Comparison, compare
from nmt.evaluation.held_out import TestChoice
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import TestSet, Text, lengths_of, short_names
from nmt.files import member
from nmt.progress import progress
from nmt.report.maps import AttentionMap, map_of
from nmt.store import CONFIG_FILE, METRICS_FILE, RunIndex, StoredModel, is_run, load_model, model_folders
from nmt.text.languages import Direction
from nmt.translation.options import SearchOptions
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

_LONGEST_MAPPED = 400  # characters; a longer sentence's heat map would not be legible
_SAMPLE_LENGTHS = {"words": range(4, 31), "characters": range(6, 51)}


@dataclass(frozen=True)
class History:
    """A run's metrics, which a trainer may be writing at this moment."""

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


@dataclass(frozen=True)
class Settings:
    choice: TestChoice = field(default_factory=TestChoice)
    search: SearchOptions = field(default_factory=SearchOptions)
    tokenize: str | None = None
    lowercase: bool = False
    ter: bool | None = False
    samples: int = 8
    device: str = "cpu"
    workers: int = 1


@dataclass
class Run:
    index: int
    name: str
    history: History
    description: str = ""
    note: str = ""  # why it has no scores
    weights: int | None = None
    step: int | None = None  # of the checkpoint that is scored
    translations: list[tuple[str, AttentionMap | None]] = field(default_factory=list)


class Output(NamedTuple):
    run: Run
    text: str
    attention: AttentionMap | None
    chrf: float


class Sample(NamedTuple):
    rank: int
    line: int
    source: str
    reference: str
    outputs: list[Output]


@dataclass
class Group:
    """Runs that translate the same sentences. Only these are compared with each other."""

    languages: Direction
    test: TestSet
    scorer: Scorer
    runs: list[Run] = field(default_factory=list)


@dataclass(frozen=True)
class ScoredGroup:
    languages: Direction
    runs: list[Run]
    comparison: Comparison
    samples: list[Sample]


def gather(paths: Sequence[Path], settings: Settings) -> tuple[list[Run], list[ScoredGroup]]:
    """One model is held at a time. A run that cannot be scored yet still has its curves."""
    runs: list[Run] = []
    groups: list[Group] = []
    for path in paths:  # a mistyped name shows before any work
        if not is_run(path):
            model_folders(path)
    for path, name in zip(paths, short_names(paths), strict=True):
        run = Run(len(runs), name, History.read(path))
        runs.append(run)
        if is_run(path) and RunIndex.read(path) == RunIndex():
            config = stored_config(path)
            run.description, run.note = config.model.description if config else "", "No checkpoint yet"
            continue
        model = load_model(path)
        run.description = model.config.model.description
        run.weights = model.parameter_count
        if (test := settings.choice.for_model(path, model)) is None:
            logger.warning("%s %s", path, settings.choice.missing(model))
            run.note = "No sentences to score on"
            continue
        _group_for(groups, test, model, settings).runs.append(run)
        run.step, run.translations = model.facts.step, _translate(model, test, name, settings)
    return runs, [_score(group, settings) for group in groups]


def _group_for(groups: list[Group], test: TestSet, model: StoredModel, settings: Settings) -> Group:
    languages = model.direction
    for group in groups:
        if group.test == test and group.languages.label == languages.label:
            return group
    groups.append(Group(languages, test, Scorer(languages[1], settings.tokenize, settings.lowercase)))
    return groups[-1]


def _translate(
    model: StoredModel, test: TestSet, name: str, settings: Settings
) -> list[tuple[str, AttentionMap | None]]:
    assert test.source is not None
    lines, translator, done = (
        test.source.lines,
        Translator.load(model, device=settings.device, workers=settings.workers),
        {},
    )
    with progress(total=len(lines), desc=name, unit=" lines") as bar:
        for mapped in (True, False):
            chosen = {i for i, line in enumerate(lines) if (len(line) <= _LONGEST_MAPPED) == mapped}
            # Blanks stand in for the others, so that a warning gives a sentence's true number.
            sentences = (line if i in chosen else "" for i, line in enumerate(lines))
            for i, translation in enumerate(translator.stream(sentences, settings.search, attention=mapped)):
                if i in chosen:
                    done[i] = translation.text, map_of(translation.hypotheses[0].attention, model)
                    bar.update()
    return [done[i] for i in range(len(lines))]


def _score(group: Group, settings: Settings) -> ScoredGroup:
    assert group.test.source is not None
    systems = [Text(run.name, [text for text, _ in run.translations]) for run in group.runs]
    comparison = compare(systems, group.test, group.scorer, settings.ter)
    sources, references = group.test.source.lines, group.test.references[0].lines
    chrf = np.array([system.sentence_chrf for system in comparison.systems])
    samples = []
    for rank, i in choose_samples(chrf.mean(axis=0), sources, settings.samples):
        outputs = []
        for run, score in zip(group.runs, chrf[:, i], strict=True):
            text, attention = run.translations[i]
            outputs.append(Output(run, text, attention and attention.by_words(), score))
        samples.append(Sample(rank, i + 1, sources[i], references[i], outputs))
    return ScoredGroup(group.languages, group.runs, comparison, samples)


def choose_samples(scores: np.ndarray, sources: Sequence[str], count: int) -> list[tuple[int, int]]:
    """(rank, sentence), evenly from the best to the worst; of a length that draws well, if enough are."""
    ranking = list(enumerate(np.argsort(-scores, kind="stable").tolist(), 1))
    lengths, unit = lengths_of(sources)
    legible = [(rank, i) for rank, i in ranking if lengths[i] in _SAMPLE_LENGTHS[unit]]
    pool = legible if len(legible) >= count else ranking
    return [pool[round(place)] for place in np.linspace(0, len(pool) - 1, min(count, len(pool)))]
