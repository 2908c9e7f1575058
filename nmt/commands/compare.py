"""`nmt compare`: several configs, settings and seeds trained at one budget, and scored together."""

import re
from collections import defaultdict
from collections.abc import Iterable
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
from nmt.files.atomic import locked
from nmt.report.contents import Settings, stored_config
from nmt.report.seeds import Lead
from nmt.store import load_model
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
    p_value: float | None = None  # against the first system that has scores
    chrf: float | None = None
    weights: int | None = None
    target_tokens_per_second: float | None = None


@dataclass
class CompareResult:
    systems: list[ComparedSystem]
    failed: list[Path]
    signatures: dict[str, str] = field(default_factory=dict)
    lead: Lead | None = None

    def as_json(self) -> dict[str, Any]:
        lead = self.lead._asdict() if self.lead else None
        return {"systems": list(map(asdict, self.systems)), "signatures": self.signatures, "lead": lead}

    def check(self) -> None:
        if self.failed:
            names = ", ".join(map(str, self.failed))
            raise NmtError(f"{names} failed.", "Fix that and run this again: the other runs are kept.")


def compare(options: CompareFlags, process: Process) -> CompareResult:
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
        errors = _train(systems, options, on_cpu=device.type == "cpu")
        return _score(systems, errors, settings, options.out / "report.html")


def plan(options: CompareFlags) -> dict[str, list[PlannedRun]]:
    """Each system's runs, one for each seed. A system is a config with one combination of the varied values."""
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
    """Among the runs that have the same varied values."""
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
    key, _, values = vary.partition("=")
    if not values:
        raise NmtError(
            f"{vary} has no values.", "Write key=a,b, such as model.dropout=0.1,0.3.", option="vary"
        )
    return [f"{key}={value.strip()}" for value in values.split(",")]


def _short_name(override: str) -> str:
    """model.dropout=0.1 gives dropout=0.1, with nothing that a file's name cannot hold."""
    key, _, value = override.partition("=")
    return re.sub(r"[^\w.=+-]", "", f"{key.rpartition('.')[2]}={value}")


def _check_reusable(run: PlannedRun, corpus: PreparedCorpus, gpu_memory: int) -> None:
    """A run from before is carried on only if it is the very run that was asked for.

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


def _train(systems: dict[str, list[PlannedRun]], options: CompareFlags, on_cpu: bool) -> dict[Path, str]:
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
    """The figures are those of the report, which this writes."""
    finished, rows = {}, {}
    for name, runs in systems.items():
        folders = [run.folder for run in runs if run.folder not in errors]
        if folders:
            finished[name] = folders
        causes = [errors[run.folder] for run in runs if run.folder in errors]
        rows[name] = ComparedSystem(name, list(map(str, folders)), causes)
    result = CompareResult(list(rows.values()), sorted(errors))
    if not finished:
        return result
    groups = write_report(finished, settings, "Comparison", page)  # one for each direction
    result.signatures = groups[0].comparison.signatures
    result.lead = groups[0].lead if len(groups) == 1 else None
    scored_rows = defaultdict(list)
    for group in groups:
        for system, scored, seeds in zip(group.systems, group.comparison.systems, group.seeds, strict=True):
            row = replace(rows[system.design], name=system.name)
            scored_rows[system.design].append(row)
            row.seeds = seeds
            row.bleu = scored.scores["bleu"].value
            row.spread = stdev(seeds) if len(seeds) > 1 else None
            row.p_value = scored.scores["bleu"].p_value
            row.chrf = scored.scores["chrf"].value
            row.weights = system.weights
            row.target_tokens_per_second = system.speed
    result.systems = [each for name, row in rows.items() for each in scored_rows.get(name, [row])]
    return result


_COLUMNS = {
    "bleu": ("BLEU", ".2f"),
    "spread": ("sd of seeds", ".2f"),
    "p_value": ("p", ".3f"),
    "chrf": ("chrF", ".2f"),
    "weights": ("weights", "d"),
    "target_tokens_per_second": ("tokens/s", ".0f"),
}


def rows_of(result: CompareResult) -> list[list[str]]:
    rows = [["system", "seeds", *(title for title, _ in _COLUMNS.values())]]
    for system in result.systems:
        row = [system.name, str(len(system.seeds) or "failed")]
        for name, (_, style) in _COLUMNS.items():
            value = getattr(system, name)
            row.append("" if value is None else format(value, style))
        rows.append(row)
    return rows
