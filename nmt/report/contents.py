"""What the report says: each system translated and scored, in groups that share their sentences."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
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
from nmt.evaluation.outputs import ScoredOutput, translate_and_score
from nmt.evaluation.systems import lengths_of, short_names
from nmt.files import member
from nmt.report.maps import AttentionMap, map_of
from nmt.report.seeds import Lead, compare_means
from nmt.store import CONFIG_FILE, METRICS_FILE, RunIndex, is_run, load_model, model_folders
from nmt.store.model import StoredModel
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
class ReportedSystem:
    """A row of the report: one run, or the runs of one design that differ in their seed."""

    index: int  # gives its colour
    name: str
    design: str  # the name without a direction
    histories: list[History]  # one for each seed, as are `outputs` and `steps`
    outputs: list[ScoredOutput] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)  # of the checkpoints that are scored
    model: StoredModel | None = None  # the first seed's, kept because a trainer may replace its checkpoint
    config: Config | None = None
    note: str = ""  # why it has no scores

    def latest(self, name: str) -> float | None:
        return _mean([history.latest(name) for history in self.histories])

    @property
    def speed(self) -> float | None:
        return _mean([history.speed for history in self.histories])

    @property
    def weights(self) -> int | None:
        return self.model.parameter_count if self.model else None


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


class Group(NamedTuple):
    """Systems that translate the same sentences. Only these are compared with each other."""

    languages: Direction
    systems: list[ReportedSystem]
    comparison: Comparison  # of the means over seeds
    seeds: list[list[float]]  # each system's BLEU with each seed
    lead: Lead | None
    samples: list[tuple[int, int]]  # each one's rank, and its place in the test set
    maps: list[dict[int, AttentionMap]]  # each system's, by that place


def gather(
    runs: Sequence[Path] | Mapping[str, Sequence[Path]], settings: Settings
) -> tuple[list[ReportedSystem], list[Group]]:
    """Each of `runs` is a system, or `runs` maps a system's name to its runs, one for each seed."""
    if isinstance(runs, Mapping):
        named = list(runs.items())
    else:
        named = [(name, [run]) for name, run in zip(short_names(runs), runs, strict=True)]
    for path in (path for _, paths in named for path in paths if not is_run(path)):
        model_folders(path)  # a mistyped name shows before any work
    systems: list[ReportedSystem] = []
    groups = defaultdict(list)
    for name, paths in named:
        directions = _directions(paths[0], settings.choice)
        for direction in directions:
            label = f"{name} ({direction.name})" if direction and len(directions) > 1 else name
            system = ReportedSystem(len(systems), label, name, [History.read(path) for path in paths])
            systems.append(system)
            for path in paths:
                _add_run(system, path, direction, settings)
            if system.model and system.outputs:
                groups[system.model.direction.label, repr(system.outputs[0].test)].append(system)
    return systems, [_compare(members, settings) for members in groups.values()]


def _directions(path: Path, choice: TestChoice) -> Sequence[Direction | None]:
    """Each is reported as a system of its own. A run with no checkpoint has None."""
    if is_run(path) and RunIndex.read(path) == RunIndex():
        return [None]
    return choice.directions_of(load_model(path))


def _add_run(system: ReportedSystem, path: Path, direction: Direction | None, settings: Settings) -> None:
    """A run that cannot be scored yet still has its curves."""
    if direction is None:
        system.config = stored_config(path)
        system.note = "No checkpoint yet"
        return
    model = load_model(path).facing(*direction)
    system.model = system.model or model
    system.config = system.model.config
    test = settings.choice.for_model(path, model)
    if test is None:
        logger.warning("%s", settings.choice.lacking(path, model).worded(as_flag))
        system.note = "No sentences to score on"
        return
    if system.outputs and system.outputs[0].test != test:
        raise NmtError(f"The runs of {system.name} have different test sentences.", "Add `test=CORPUS`.")
    translator = Translator.load(model, device=settings.device, workers=settings.workers)
    scorer = Scorer(model.direction.target, settings.tokenize, settings.lowercase)
    system.outputs.append(translate_and_score(translator, test, scorer, settings.search, system.name))
    system.steps.append(model.step)


def _compare(systems: list[ReportedSystem], settings: Settings) -> Group:
    first, model = systems[0].outputs[0], systems[0].model
    assert model and first.test.source
    texts = [[output.text for output in system.outputs] for system in systems]
    comparison, seeds, lead = compare_means(texts, first.test, first.scorer, settings.ter)
    chrf = np.mean([system.sentence_chrf for system in comparison.systems], axis=0)
    samples = choose_samples(chrf, first.test.source.lines, settings.samples)
    maps = [_maps(system, [place for _, place in samples], settings) for system in systems]
    return Group(model.direction, systems, comparison, seeds, lead, samples, maps)


def _maps(system: ReportedSystem, places: Sequence[int], settings: Settings) -> dict[int, AttentionMap]:
    """Only the samples are searched with attention, which is slow and large for a whole test set."""
    assert system.model
    scored = system.outputs[0].translations
    places = [place for place in places if len(scored[place].source) <= _LONGEST_MAPPED]
    translator = Translator.load(system.model, device=settings.device)
    again = translator.translate([scored[place].source for place in places], settings.search, attention=True)
    maps = {}
    for place, translation in zip(places, again, strict=True):
        pieces = map_of(translation.hypotheses[0].attention)
        if pieces and translation.text == scored[place].text:  # another batch could round a tie the other way
            maps[place] = pieces.by_words()
    return maps


def choose_samples(scores: np.ndarray, sources: Sequence[str], count: int) -> list[tuple[int, int]]:
    """(rank, sentence), evenly from the best to the worst; of a length that draws well, if enough are."""
    ranking = list(enumerate(np.argsort(-scores, kind="stable").tolist(), 1))
    lengths, unit = lengths_of(sources)
    legible = [(rank, i) for rank, i in ranking if lengths[i] in _SAMPLE_LENGTHS[unit]]
    pool = legible if len(legible) >= count else ranking
    return [pool[round(place)] for place in np.linspace(0, len(pool) - 1, min(count, len(pool)))]
