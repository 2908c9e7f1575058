"""`nmt compare`: several configs, settings and seeds trained at one budget, and scored together."""

import logging
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from nmt.api import NMT
from nmt.config import load_config
from nmt.config.loading import BUDGET_KEYS, differences
from nmt.errors import NmtError
from nmt.evaluation.comparison import paired_p_value, resample
from nmt.evaluation.metrics import Scorer
from nmt.report.contents import History, Settings, stored_config
from nmt.store import is_run, load_model
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)


class Run(NamedTuple):
    folder: Path
    config: str
    overrides: list[str]


@dataclass
class System:
    name: str
    runs: list[Run]  # one for each seed
    errors: dict[Path, str] = field(default_factory=dict)

    @property
    def finished(self) -> list[Path]:
        return [run.folder for run in self.runs if run.folder not in self.errors]


def plan(
    configs: Sequence[str], overrides: Sequence[str], vary: Sequence[str], seeds: int, out: Path
) -> list[System]:
    """Every config with every combination of the varied values. Any mistake shows here, before training."""
    choices = []
    for option in vary:
        key, _, values = option.partition("=")
        if not values:
            raise NmtError(f"--vary {option}: write key=a,b, such as model.dropout=0.1,0.3.")
        choices.append([f"{key}={value.strip()}" for value in values.split(",")])
    systems, budgets = [], defaultdict(set)
    for config, chosen in product(configs, product(*choices)):
        sets = [*overrides, *chosen]
        training = load_config(config, sets).training
        budgets[chosen].add(tuple(getattr(training, key) for key in BUDGET_KEYS))
        name = "+".join([Path(config).stem, *(re.sub(r"^[^=]*\.|[^\w.=+-]", "", each) for each in chosen)])
        runs = [
            Run(
                out / (f"{name}+seed={seed}" if seed > training.seed else name),
                config,
                [*sets, f"training.seed={seed}"],
            )
            for seed in range(training.seed, training.seed + seeds)
        ]
        systems.append(System(name, runs))
    if any(len(found) > 1 for found in budgets.values()):
        raise NmtError("The configs' budgets differ. Give one, such as --set training.max_steps=2000.")
    if len({system.name.casefold() for system in systems}) < len(systems):
        raise NmtError("Two systems have the same name, and would share a run folder. Rename one config.")
    for run in (run for system in systems for run in system.runs if is_run(run.folder)):
        changes = differences(
            stored_config(run.folder) or load_config(run.config, run.overrides),
            load_config(run.config, run.overrides),
        )
        if other := [
            text for key, text in changes.items() if key.removeprefix("training.") not in BUDGET_KEYS
        ]:
            raise NmtError(
                f"{run.folder} was trained with other settings: {'; '.join(other)}. Name another --out."
            )
    return systems


def train_all(systems: Sequence[System], data: Path, device: str, jobs: int, threads: int) -> None:
    """Each run is a process of its own that resumes, with its log beside its folder."""
    stopped, running = Event(), set()

    def train(system: System, run: Run) -> None:
        log = run.folder.with_name(f"{run.folder.name}.log")
        log.parent.mkdir(parents=True, exist_ok=True)
        flags = {"config": run.config, "data": data, "out": run.folder, "device": device, "threads": threads}
        command = [
            *(f"--{flag}={value}" for flag, value in flags.items()),
            *(f"--set={each}" for each in run.overrides),
        ]
        if stopped.is_set():
            return
        logger.info("training %s; its log is %s", run.folder, log)
        with (
            log.open("ab") as file,
            subprocess.Popen([*NMT, "train", "--resume", *command], stderr=file) as process,
        ):
            running.add(process)
            if stopped.is_set():
                process.terminate()
        if process.returncode and not stopped.is_set():
            _, said, cause = log.read_text("utf-8", "replace")[-2000:].rpartition("error: ")
            system.errors[run.folder] = cause.strip() if said and process.returncode == 2 else f"see {log}"
            logger.warning("%s failed: %s", run.folder, system.errors[run.folder])

    # Seed by seed, so that an early stop leaves every system with as many.
    work = sorted(
        ((seed, system, run) for system in systems for seed, run in enumerate(system.runs)),
        key=lambda each: each[0],
    )
    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(lambda each: train(*each[1:]), work))
        finally:
            stopped.set()
            for process in list(running):
                process.terminate()  # a trainer saves first


def score_all(systems: Sequence[System], settings: Settings) -> dict[str, Any]:
    """What --json prints. p is against the first system that has scores, on the mean over seeds."""
    entries, baseline, signatures = [], None, {}
    for system in systems:
        entry: dict[str, Any] = {
            "name": system.name,
            "bleu": None,
            "seeds": [],
            "runs": list(map(str, system.finished)),
        }
        entries.append(entry | {"errors": list(system.errors.values())})
        chrf, resampled, speeds = [], [], []
        for folder in system.finished:
            model = load_model(folder)
            test, scorer = (
                settings.choice.for_model(folder, model),
                Scorer(model.direction.target, settings.tokenize),
            )
            assert test and test.source
            translator = Translator.load(model, device=settings.device, workers=settings.workers)
            texts = [each.text for each in translator.translate(test.source.lines, settings.search)]
            counts = scorer.statistics("bleu", texts, test.reference_lines)
            entry["seeds"].append(scorer.score("bleu", counts))
            chrf.append(scorer.chrf(texts, test.reference_lines))
            resampled.append(resample(scorer, "bleu", counts))
            speeds.append(History.read(folder).speed or 0)
            signatures = scorer.signatures()
        if seeds := entry["seeds"]:
            scored = fmean(seeds), np.mean(resampled, axis=0)
            entries[-1] |= {
                "bleu": scored[0],
                "spread": stdev(seeds) if seeds[1:] else None,
                "p_value": paired_p_value(*scored, *baseline) if baseline else None,
                "chrf": fmean(chrf),
                "weights": model.parameter_count,
                "target_tokens_per_second": fmean(speeds),
            }
            baseline = baseline or scored
    return {"systems": entries, "signatures": signatures}


def rows_of(result: dict[str, Any]) -> list[list[str]]:
    columns = {
        "bleu": ("BLEU", ".2f"),
        "spread": ("sd of seeds", ".2f"),
        "p_value": ("p", ".3f"),
        "chrf": ("chrF", ".2f"),
        "weights": ("weights", "d"),
        "target_tokens_per_second": ("tokens/s", ".0f"),
    }
    return [["system", "seeds", *(title for title, _ in columns.values())]] + [
        [
            entry["name"],
            str(len(entry["seeds"]) or "failed"),
            *(
                "" if entry.get(key) is None else format(entry[key], style)
                for key, (_, style) in columns.items()
            ),
        ]
        for entry in result["systems"]
    ]
