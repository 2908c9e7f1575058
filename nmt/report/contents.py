"""What the report says: each run translated and scored, in groups that share their sentences."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from nmt.checkpoint import StoredModel, load_model
from nmt.corpus.model_paths import RunIndex, find_model_folder, is_run
from nmt.evaluation.comparison import Comparison, compare
from nmt.evaluation.held_out import Languages, TestChoice, direction, languages_of
from nmt.evaluation.systems import TestSet, Text, lengths_of, short_names
from nmt.metrics import Scorer
from nmt.progress import progress
from nmt.report.attention_map import AttentionMap
from nmt.report.looking import map_of
from nmt.report.runs import History, describe, stored_config
from nmt.translator import SearchOptions, Translator

logger = logging.getLogger(__name__)

_LONGEST_MAPPED = 400  # characters; a longer sentence's heat map would not be legible
_SAMPLE_LENGTHS = {"words": range(4, 31), "characters": range(6, 51)}


@dataclass(frozen=True)
class Settings:
    choice: TestChoice = field(default_factory=TestChoice)
    search: SearchOptions = field(default_factory=SearchOptions)
    tokenize: str | None = None
    lowercase: bool = False
    ter: bool | None = False
    samples: int = 8
    device: torch.device | str = "cpu"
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

    languages: Languages
    test: TestSet
    scorer: Scorer
    runs: list[Run] = field(default_factory=list)


@dataclass(frozen=True)
class ScoredGroup:
    languages: Languages
    runs: list[Run]
    comparison: Comparison
    samples: list[Sample]


def gather(paths: Sequence[Path], settings: Settings) -> tuple[list[Run], list[ScoredGroup]]:
    """One model is held at a time. A run that cannot be scored yet still has its curves."""
    runs: list[Run] = []
    groups: list[Group] = []
    for path in paths:  # a mistyped name shows before any work
        if not is_run(path):
            find_model_folder(path)
    for path, name in zip(paths, short_names(paths), strict=True):
        run = Run(len(runs), name, History.read(path))
        runs.append(run)
        if is_run(path) and RunIndex.read(path) == RunIndex():
            config = stored_config(path)
            run.description, run.note = describe(config.model) if config else "", "No checkpoint yet"
            continue
        model = load_model(path, settings.device)
        run.description = describe(model.config.model)
        run.weights = sum(parameter.numel() for parameter in model.network.parameters())
        if (test := settings.choice.for_model(path, model)) is None:
            logger.warning("%s %s", path, settings.choice.missing(model))
            run.note = "No sentences to score on"
            continue
        _group_for(groups, test, model, settings).runs.append(run)
        run.step, run.translations = model.facts.step, _translate(model, test, name, settings)
    return runs, [_score(group, settings) for group in groups]


def _group_for(groups: list[Group], test: TestSet, model: StoredModel, settings: Settings) -> Group:
    languages = languages_of(model)
    for group in groups:
        if group.test == test and direction(group.languages) == direction(languages):
            return group
    groups.append(Group(languages, test, Scorer(languages[1], settings.tokenize, settings.lowercase)))
    return groups[-1]


def _translate(
    model: StoredModel, test: TestSet, name: str, settings: Settings
) -> list[tuple[str, AttentionMap | None]]:
    assert test.source is not None
    lines, translator, done = test.source.lines, Translator([model], workers=settings.workers), {}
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
