"""What the report says: each system translated and scored, in groups that share their sentences."""

import json
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nmt.config import Config, load_config
from nmt.errors import NmtError, as_flag
from nmt.evaluation.comparison import Comparison
from nmt.evaluation.held_out import TestChoice
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import TestSet, Text, lengths_of, short_names
from nmt.files import member
from nmt.progress import progress
from nmt.report.maps import AttentionMap, map_of
from nmt.report.seeds import Lead, compare_means
from nmt.store import CONFIG_FILE, METRICS_FILE, RunIndex, StoredModel, is_run, load_model, model_folders
from nmt.text.languages import Direction
from nmt.translation.options import SearchOptions
from nmt.translation.results import Translation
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
class ReportedSystem:
    """A row of the report: one run, or the runs of one design that differ in their seed."""

    index: int  # gives its colour
    name: str
    histories: list[History]  # one for each seed
    description: str = ""
    note: str = ""  # why it has no scores
    weights: int | None = None
    steps: list[int] = field(default_factory=list)  # of the checkpoints that are scored
    translations: list[Text] = field(default_factory=list)  # one for each seed
    maps: list[AttentionMap | None] = field(default_factory=list)  # of the first seed's sentences

    def latest(self, name: str) -> float | None:
        return _mean([history.latest(name) for history in self.histories])

    @property
    def speed(self) -> float | None:
        return _mean([history.speed for history in self.histories])


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


class Output(NamedTuple):
    system: ReportedSystem
    text: str
    attention: AttentionMap | None
    chrf: float


class Sample(NamedTuple):
    rank: int
    line: int
    source: str
    reference: str
    outputs: list[Output]


class _Unscored(NamedTuple):
    languages: Direction
    test: TestSet
    scorer: Scorer
    systems: list[ReportedSystem]


class Group(NamedTuple):
    """Systems that translate the same sentences. Only these are compared with each other."""

    languages: Direction
    systems: list[ReportedSystem]
    comparison: Comparison  # of the means over seeds
    seeds: list[list[float]]  # each system's BLEU with each seed
    lead: Lead | None
    samples: list[Sample]


def gather(
    runs: Sequence[Path] | Mapping[str, Sequence[Path]], settings: Settings
) -> tuple[list[ReportedSystem], list[Group]]:
    """Each of `runs` is a system, or `runs` maps a system's name to its runs, one for each seed.

    One model is held at a time. A run that cannot be scored yet still has its curves.
    """
    if isinstance(runs, Mapping):
        named = list(runs.items())
    else:
        named = [(name, [run]) for name, run in zip(short_names(runs), runs, strict=True)]
    for path in (path for _, paths in named for path in paths if not is_run(path)):
        model_folders(path)  # a mistyped name shows before any work
    systems: list[ReportedSystem] = []
    groups: list[_Unscored] = []
    for name, paths in named:
        systems.append(ReportedSystem(len(systems), name, [History.read(path) for path in paths]))
        for path in paths:
            _add_run(systems[-1], path, groups, settings)
    return systems, [_score(group, settings) for group in groups]


def _add_run(system: ReportedSystem, path: Path, groups: list[_Unscored], settings: Settings) -> None:
    if is_run(path) and RunIndex.read(path) == RunIndex():
        if config := stored_config(path):
            system.description = config.model.description
        system.note = "No checkpoint yet"
        return
    model = load_model(path)
    system.description = model.config.model.description
    system.weights = model.parameter_count
    test = settings.choice.for_model(path, model)
    if test is None or test.source is None:
        logger.warning("%s", settings.choice.lacking(path, model).worded(as_flag))
        system.note = "No sentences to score on"
        return
    group = _group_for(groups, test, model.direction, settings)
    is_first = not system.translations
    if is_first:
        group.systems.append(system)
    elif system not in group.systems:
        raise NmtError(
            f"The runs of {system.name} were prepared with different sentences.", "Add `test=CORPUS`."
        )
    texts = []
    translations = _translate(model, test.source.lines, settings, attention=is_first)
    for translation in progress(translations, total=len(test.source.lines), desc=system.name, unit=" lines"):
        texts.append(translation.text)
        if is_first:
            system.maps.append(map_of(translation.hypotheses[0].attention))
    system.translations.append(Text(system.name, texts))
    system.steps.append(model.facts.step)


def _group_for(groups: list[_Unscored], test: TestSet, languages: Direction, settings: Settings) -> _Unscored:
    for group in groups:
        if group.test == test and group.languages.label == languages.label:
            return group
    scorer = Scorer(languages.target, settings.tokenize, settings.lowercase)
    groups.append(_Unscored(languages, test, scorer, []))
    return groups[-1]


def _translate(
    model: StoredModel, lines: Sequence[str], settings: Settings, attention: bool
) -> Iterator[Translation]:
    """Long lines get no attention. In each stream, blanks keep the places of the other's lines."""
    translator = Translator.load(model, device=settings.device, workers=settings.workers)
    short = [line if len(line) <= _LONGEST_MAPPED else "" for line in lines]
    long = [line if len(line) > _LONGEST_MAPPED else "" for line in lines]
    mapped = translator.stream(short, settings.search, attention=attention)
    for one, other in zip(mapped, translator.stream(long, settings.search), strict=True):
        yield other if other.source else one


def _score(group: _Unscored, settings: Settings) -> Group:
    assert group.test.source is not None
    translations = [system.translations for system in group.systems]
    comparison, seeds, lead = compare_means(translations, group.test, group.scorer, settings.ter)
    sources, references = group.test.source.lines, group.test.references[0].lines
    chrf = np.array([system.sentence_chrf for system in comparison.systems])
    samples = []
    for rank, i in choose_samples(chrf.mean(axis=0), sources, settings.samples):
        outputs = []
        for system, score in zip(group.systems, chrf[:, i], strict=True):
            pieces = system.maps[i]
            outputs.append(
                Output(system, system.translations[0].lines[i], pieces and pieces.by_words(), score)
            )
        samples.append(Sample(rank, i + 1, sources[i], references[i], outputs))
    return Group(group.languages, group.systems, comparison, seeds, lead, samples)


def choose_samples(scores: np.ndarray, sources: Sequence[str], count: int) -> list[tuple[int, int]]:
    """(rank, sentence), evenly from the best to the worst; of a length that draws well, if enough are."""
    ranking = list(enumerate(np.argsort(-scores, kind="stable").tolist(), 1))
    lengths, unit = lengths_of(sources)
    legible = [(rank, i) for rank, i in ranking if lengths[i] in _SAMPLE_LENGTHS[unit]]
    pool = legible if len(legible) >= count else ranking
    return [pool[round(place)] for place in np.linspace(0, len(pool) - 1, min(count, len(pool)))]
