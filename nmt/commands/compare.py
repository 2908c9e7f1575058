"""`nmt compare`: trains several configs, settings and seeds at one budget, and scores them together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, product
from pathlib import Path
from statistics import stdev
from typing import Any, NamedTuple

from nmt.batching import usable_cores
from nmt.commands.options import CompareFlags, TrainFlags
from nmt.commands.process import Process
from nmt.commands.report import write_report
from nmt.commands.trainers import train_side_by_side
from nmt.config import Config, load_config
from nmt.config.automatic import Chooser
from nmt.config.loading import BUDGET_KEYS, automatic_keys, differences, given_keys, with_values
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.evaluation.held_out import TestChoice
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.tables import as_table
from nmt.files.atomic import locked
from nmt.report.contents import Group, Settings, stored_config
from nmt.report.verdicts import SEED_CAVEAT, Lead
from nmt.store import is_run, load_model
from nmt.translation.options import SearchOptions

_LOCK_FILE = ".compare.lock"


class PlannedRun(NamedTuple):
    folder: Path
    config_name: str
    overrides: list[str]

    def config_for(self, corpus: PreparedCorpus, gpu_memory: int) -> Config:
        config = load_config(self.config_name, self.overrides)
        automatic = automatic_keys(self.config_name, self.overrides)
        return with_values(config, Chooser(config, automatic, corpus.size, gpu_memory).values())


@dataclass
class ComparedSystem:
    """One config with one choice of the varied values. Its figures are means over its finished runs."""

    name: str
    runs: list[str]
    errors: list[str]  # of the runs that failed
    seeds: list[float] = field(default_factory=list)  # each run's BLEU
    bleu: float | None = None
    spread: float | None = None
    p_value: float | None = None  # against the baseline, which is the first system that has scores
    chrf: float | None = None
    weights: int | None = None
    target_tokens_per_second: float | None = None
    steps: int | None = None
    engine: str | None = None  # None for a run that does not record it, as is the precision
    precision: str | None = None
    significant: bool | None = None  # whether its BLEU's gap to the baseline is
    differs_in: list[str] = field(default_factory=list)  # from the baseline: steps, engine or precision
    verdict: str = ""  # those two in words


@dataclass
class CompareResult:
    systems: list[ComparedSystem]
    failed: list[Path]
    signatures: dict[str, str] = field(default_factory=dict)
    lead: Lead | None = None
    notes: list[str] = field(default_factory=list)  # the sentences below the table

    def as_json(self) -> dict[str, Any]:
        lead = self.lead._asdict() | {"significant": self.lead.significant} if self.lead else None
        systems = list(map(asdict, self.systems))
        return {"systems": systems, "signatures": self.signatures, "lead": lead, "notes": self.notes}

    def check(self) -> None:
        """Raise an error if any run failed."""
        if self.failed:
            names = ", ".join(map(str, self.failed))
            raise NmtError(f"{names} failed.", "Fix that and run this again: the other runs are kept.")


def compare(options: CompareFlags, process: Process) -> CompareResult:
    """Check the whole plan, train the runs that are not yet finished, and score them all."""
    systems = plan(options)
    search = SearchOptions(beam=options.beam)
    corpus = PreparedCorpus.open(options.data)
    _check_one_budget((runs[0] for runs in systems.values()), corpus)
    if not corpus.manifest["pairs"][options.split]:
        cause = f"{options.data} has no {options.split} pairs to score on."
        raise NmtError(cause, "Try the other `split`, or prepare it with some.")
    tokenize = load_config(options.configs[0], options.set).validation.tokenize
    for direction in corpus.layout.directions:
        Scorer(direction.target, tokenize)  # a missing tokenizer shows before any training
    workers = process.share_threads(options.threads)

    from nmt.backends.devices import choose_device, gpu_bytes  # with torch, so only after the quick checks

    device = choose_device(options.device)
    for run in chain.from_iterable(systems.values()):
        _check_reusable(run, corpus, gpu_bytes(device))
    settings = Settings(
        TestChoice(split=options.split), search, tokenize, device=str(device), workers=workers
    )
    options.out.mkdir(parents=True, exist_ok=True)
    with locked(options.out / _LOCK_FILE) as held:
        if held is False:
            raise NmtError(
                f"another comparison is using {options.out}.", "Wait for it, or name another `out`."
            )
        for run in chain.from_iterable(systems.values()):
            _note_own_attention(run)
        errors = _train(systems, options, on_cpu=device.type == "cpu")
        return _score(systems, errors, settings, options.out / "report.html")


def plan(options: CompareFlags) -> dict[str, list[PlannedRun]]:
    """List each system's runs, one for each seed. A system is a config with one choice of the varied values."""
    systems: dict[str, list[PlannedRun]] = {}
    for config, varied in product(options.configs, product(*map(_choices, options.vary))):
        overrides = [*options.set, *varied]
        given = given_keys(overrides)
        if "training.max_minutes" in given and "training.epochs" not in given:
            overrides.append("training.epochs=null")  # every design gets all the minutes
        training = load_config(config, overrides).training
        name = "+".join([Path(config).stem, *map(_short_name, varied)])
        if name.casefold() in map(str.casefold, systems):
            raise NmtError(
                "Two systems have the same name, and would share a run folder.", "Rename one config."
            )
        systems[name] = []
        for seed in range(training.seed, training.seed + options.seeds):
            folder = name if seed == training.seed else f"{name}+seed={seed}"
            systems[name].append(
                PlannedRun(options.out / folder, config, [*overrides, f"training.seed={seed}"])
            )
    return systems


def _check_one_budget(runs: Iterable[PlannedRun], corpus: PreparedCorpus) -> None:
    """Refuse configs whose budgets differ. Only `vary` may give systems different ones."""
    budgets = defaultdict(set)
    for run in runs:
        training = run.config_for(corpus, gpu_memory=0).training  # budgets that agree on a CPU do on a GPU
        *varied, _seed = run.overrides
        budgets[tuple(varied)].add(tuple(getattr(training, key) for key in BUDGET_KEYS))
    if any(len(found) > 1 for found in budgets.values()):
        raise NmtError(
            "The configs' budgets differ.", "Give them one, such as training.max_steps=2000, with `set`."
        )


def _choices(vary: str) -> list[str]:
    """Split key=a,b into key=a and key=b."""
    key, _, values = vary.partition("=")
    if not values:
        raise NmtError(
            f"{vary} has no values.", "Write key=a,b, such as model.dropout=0.1,0.3.", option="vary"
        )
    return [f"{key}={value.strip()}" for value in values.split(",")]


def _short_name(override: str) -> str:
    """Shorten model.dropout=0.1 to dropout=0.1, and drop what a file's name cannot hold."""
    key, _, value = override.partition("=")
    return re.sub(r"[^\w.=+-]", "", f"{key.rpartition('.')[2]}={value}")


def _check_reusable(run: PlannedRun, corpus: PreparedCorpus, gpu_memory: int) -> None:
    """Refuse a run that is already in the folder, unless it has the planned data and settings.

    A shorter one is not extended, since its learning rate has already followed the schedule of its own budget.
    """
    try:
        model = load_model(run.folder)
    except NmtError:
        return  # there is no whole checkpoint to reuse
    fix = "Name another `out`, or delete that run."
    if model.corpus_fingerprint != corpus.fingerprint:
        raise NmtError(f"{run.folder} was trained on other data than {corpus.folder} holds.", fix)
    # The best checkpoint may be older than the settings that the run was last resumed with.
    for stored in (model.config, stored_config(run.folder) or model.config):
        if changes := differences(stored, run.config_for(corpus, gpu_memory)):
            raise NmtError(
                f"{run.folder} was trained with other settings: {'; '.join(changes.values())}.", fix
            )


def _note_own_attention(run: PlannedRun) -> None:
    """Note beside a run what its registered attention computes, and refuse the run if that has changed."""
    from nmt.model.registry import fingerprint

    now = fingerprint(load_config(run.config_name, run.overrides).model)
    if now is None:
        return
    note = run.folder.with_name(f"{run.folder.name}.attention")
    if is_run(run.folder) and note.exists() and note.read_text("utf-8") != now:
        cause = f"{run.folder} was trained before its attention's code was changed."
        raise NmtError(cause, "Name another `out`, or delete that run.")
    note.write_text(now, "utf-8")


def _train(systems: dict[str, list[PlannedRun]], options: CompareFlags, on_cpu: bool) -> dict[Path, str]:
    """Train or resume every run, and give the cause for each that failed."""
    # Seed by seed, so that an early stop leaves every system with as many.
    runs = list(chain.from_iterable(zip(*systems.values(), strict=True)))
    cores = options.threads or usable_cores()
    jobs = min(options.jobs or (cores if on_cpu else 1), len(runs))
    shared = TrainFlags(data=options.data, device=options.device, threads=max(1, cores // jobs), resume=True)
    trainings = {
        run.folder: shared.model_copy(
            update={"config": [run.config_name], "set": run.overrides, "out": run.folder}
        )
        for run in runs
    }
    return train_side_by_side(trainings, jobs)


def _score(
    systems: dict[str, list[PlannedRun]], errors: dict[Path, str], settings: Settings, page: Path
) -> CompareResult:
    """Write the report of the finished runs, and take the result's figures from it."""
    finished, unscored = {}, {}
    for name, runs in systems.items():
        folders = [run.folder for run in runs if run.folder not in errors]
        if folders:
            finished[name] = folders
        causes = [errors[run.folder] for run in runs if run.folder in errors]
        unscored[name] = ComparedSystem(name, list(map(str, folders)), causes)
    if not finished:
        return CompareResult(list(unscored.values()), sorted(errors))

    groups = write_report(finished, settings, "Comparison", page)  # one for each direction
    scored = defaultdict(list)
    for group in groups:
        for place, system in enumerate(group.systems):
            scored[system.design].append(_with_scores(unscored[system.design], group, place))
    rows = []
    for name, row in unscored.items():
        rows += scored[name] or [row]
    lead = groups[0].lead if len(groups) == 1 else None
    return CompareResult(rows, sorted(errors), groups[0].comparison.signatures, lead, _notes(groups))


def _with_scores(row: ComparedSystem, group: Group, place: int) -> ComparedSystem:
    """Fill in a row from the system at this place of the report's group."""
    system, scores = group.systems[place], group.comparison.systems[place].scores
    bleu, seeds = scores["bleu"], group.bleu_by_seed[place]
    verdict = group.verdict(place, "bleu")
    if differs_in := group.differs_in(place):
        verdict += f"; differs in {', '.join(differs_in)}"
    return replace(
        row,
        name=system.name,
        seeds=seeds,
        bleu=bleu.value,
        spread=stdev(seeds) if len(seeds) > 1 else None,
        p_value=bleu.p_value,
        chrf=scores["chrf"].value,
        weights=system.weights,
        target_tokens_per_second=system.speed,
        **system.training._asdict(),
        significant=None if bleu.p_value is None else bleu.significant,
        differs_in=differs_in,
        verdict=verdict,
    )


def _notes(groups: Sequence[Group]) -> list[str]:
    """Say which system leads in each direction, and what may make a gap mislead."""
    notes = []
    for lead in filter(None, (group.lead for group in groups)):
        notes.append(f"{lead.winner} has the best BLEU. Its lead over {lead.runner_up} is {lead.verdict}.")
    if notes:
        notes.append(SEED_CAVEAT)
    if unlike := groups[0].unlike_training:  # every direction has the same runs
        notes.append(unlike)
    return notes


_COLUMNS = {  # a field of ComparedSystem, its title and its format
    "bleu": ("BLEU", ".2f"),
    "spread": ("sd of seeds", ".2f"),
    "p_value": ("p", ".3f"),
    "chrf": ("chrF", ".2f"),
    "weights": ("weights", "d"),
    "target_tokens_per_second": ("tokens/s", ".0f"),
    "steps": ("steps", "d"),
    "engine": ("engine", "s"),
    "precision": ("precision", "s"),
    "verdict": ("BLEU against the baseline", "s"),
}
_OF_TRAINING = {"weights", "tokens/s", "steps", "engine", "precision"}


def rows_of(result: CompareResult) -> list[list[str]]:
    """Give the table as rows of text, the header first."""
    rows = [["system", "seeds", *(title for title, _ in _COLUMNS.values())]]
    for system in result.systems:
        row = [system.name, str(len(system.seeds) or "failed")]
        for name, (_, style) in _COLUMNS.items():
            value = getattr(system, name)
            row.append("" if value is None else format(value, style))
        rows.append(row)
    return rows


def table_of(result: CompareResult, form: str) -> str:
    """Write the table in a format. A terminal is narrow, and gets the scores and the training as two."""
    rows = rows_of(result)
    if form != "text":
        return as_table(rows, form)
    names, *columns = zip(*rows, strict=True)
    scores = [column for column in columns if column[0] not in _OF_TRAINING]
    training = [column for column in columns if column[0] in _OF_TRAINING]
    return "\n\n".join(as_table(list(zip(names, *part, strict=True))) for part in (scores, training))
