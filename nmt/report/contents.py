"""Gathers what the report shows: translates and scores each system, and groups those that share a test set."""

import logging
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
from nmt.report.history import History
from nmt.report.maps import AttentionMap, map_of
from nmt.report.seeds import compare_means, lead_of, overlap
from nmt.report.verdicts import Lead, Training, unlike_training, verdict_on
from nmt.store import CONFIG_FILE, RunIndex, is_run, load_model, model_folders
from nmt.store.model import StoredModel
from nmt.text.languages import Direction
from nmt.translation.options import SearchOptions
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

_LONGEST_MAPPED = 400  # characters; a longer sentence's heat map would not be legible
_SAMPLE_LENGTHS = {"words": range(4, 31), "characters": range(6, 51)}


def stored_config(run: Path) -> Config | None:
    """Read a run's config.yaml. Give None if it is missing or damaged."""
    path = member(run, CONFIG_FILE)
    try:
        return load_config(str(path)) if path.is_file() else None
    except NmtError:
        return None


@dataclass(frozen=True)
class Settings:
    """How every system of a report is translated and scored."""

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
    histories: list[History]  # one for each seed, as are the next three
    seeds: list[int | None] = field(default_factory=list)
    outputs: list[ScoredOutput] = field(default_factory=list)
    scored_steps: list[int] = field(default_factory=list)  # a run's best checkpoint need not be its last
    model: StoredModel | None = None  # the first seed's, kept because a trainer may replace its checkpoint
    config: Config | None = None
    note: str = ""  # why it has no scores

    def latest(self, name: str) -> float | None:
        """Give the mean over the seeds of a metric's last value."""
        return _mean([history.latest(name) for history in self.histories])

    @property
    def training(self) -> Training:
        steps = self.latest("step")
        return Training(
            None if steps is None else round(steps), self._used("engine"), self._used("precision")
        )

    def _used(self, setting: str) -> str | None:
        used = {value for history in self.histories for value in history.used(setting)}
        if None in used:
            return None
        return "+".join(sorted(map(str, used)))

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
    bleu_by_seed: list[list[float]]  # [system][seed]
    samples: list[tuple[int, int]]  # each one's rank, and its place in the test set
    maps: list[dict[int, AttentionMap]]  # each system's, by that place

    @property
    def lead(self) -> Lead | None:
        return lead_of(self.comparison)

    @property
    def unlike_training(self) -> str:
        return unlike_training([system.training for system in self.systems])

    def verdict(self, place: int, metric: str) -> str:
        """Say how the system at this place stands against the first. Give "" for one that is alone."""
        if place == 0:
            return "baseline" if len(self.systems) > 1 else ""
        score, baseline = (self.comparison.systems[at].scores[metric] for at in (place, 0))
        verdict = verdict_on(score, baseline, metric)
        if metric == "bleu" and score.significant and overlap(self.bleu_by_seed[place], self.bleu_by_seed[0]):
            return f"{verdict}, but seeds overlap"
        return verdict

    def differs_in(self, place: int) -> list[str]:
        """Name which of steps, engine and precision set the system at this place apart from the first."""
        return self.systems[place].training.differs_from(self.systems[0].training)


def gather(
    runs: Sequence[Path] | Mapping[str, Sequence[Path]], settings: Settings
) -> tuple[list[ReportedSystem], list[Group]]:
    """Score the runs, and give all the systems and the groups of those that could be scored.

    Each of `runs` is a system, or `runs` maps a system's name to its runs, one for each seed.
    """
    if isinstance(runs, Mapping):
        named = list(runs.items())
    else:
        named = [(name, [run]) for name, run in zip(short_names(runs), runs, strict=True)]
    for _, paths in named:
        for path in paths:
            if not is_run(path):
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
                languages, sentences = system.model.direction.label, repr(system.outputs[0].test)
                groups[languages, sentences].append(system)
    return systems, [_compare(members, settings) for members in groups.values()]


def _directions(path: Path, choice: TestChoice) -> Sequence[Direction | None]:
    """List the directions to report, each as a system of its own. A run with no checkpoint gives [None]."""
    if is_run(path) and RunIndex.read(path) == RunIndex():
        return [None]
    return choice.directions_of(load_model(path))


def _add_run(system: ReportedSystem, path: Path, direction: Direction | None, settings: Settings) -> None:
    """Translate the test set with one of the system's runs, or note on the system why that cannot be done."""
    if direction is None:
        system.config = stored_config(path)
        system.seeds.append(system.config.training.seed if system.config else None)
        system.note = "No checkpoint yet"
        return
    model = load_model(path).facing(*direction)
    system.seeds.append(model.config.training.seed)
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
    system.scored_steps.append(model.step)


def _compare(systems: list[ReportedSystem], settings: Settings) -> Group:
    """Test systems that share a test set against each other, and choose and map their samples."""
    first, model = systems[0].outputs[0], systems[0].model
    assert model and first.test.source
    texts = [[output.text for output in system.outputs] for system in systems]
    comparison, bleu_by_seed = compare_means(texts, first.test, first.scorer, settings.ter)
    chrf = np.mean([system.sentence_chrf for system in comparison.systems], axis=0)
    samples = choose_samples(chrf, first.test.source.lines, settings.samples)
    places = [place for _, place in samples]
    maps = [_maps(system, places, settings) for system in systems]
    return Group(model.direction, systems, comparison, bleu_by_seed, samples, maps)


def _maps(system: ReportedSystem, places: Sequence[int], settings: Settings) -> dict[int, AttentionMap]:
    """Translate the samples again, with attention, which would be slow and large for a whole test set."""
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
    """Choose sentences evenly from the best score to the worst, and give each one's rank and place.

    Only those of a length that draws well are chosen, if there are enough of them.
    """
    ranking = list(enumerate(np.argsort(-scores, kind="stable").tolist(), 1))
    lengths, unit = lengths_of(sources)
    legible = [(rank, place) for rank, place in ranking if lengths[place] in _SAMPLE_LENGTHS[unit]]
    pool = legible if len(legible) >= count else ranking
    evenly_spaced = np.linspace(0, len(pool) - 1, min(count, len(pool)))
    return [pool[round(at)] for at in evenly_spaced]
