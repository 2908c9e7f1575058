"""What a whole run would take, from timing a few of its steps. Nothing is written."""

import math
import time
from dataclasses import replace
from statistics import fmean

from nmt.backends.devices import peak_mebibytes
from nmt.corpus.prepared import PreparedCorpus
from nmt.training.job import Job
from nmt.training.messages import show_chosen
from nmt.training.origin import find_origin
from nmt.training.progress import Place
from nmt.training.ranks import Ranks, computing_on
from nmt.training.run import Run, set_up
from nmt.training.run_folder import RunFolder

TIMED_SECONDS, FEWEST_STEPS, MOST_STEPS = 3.0, 4, 100


def estimate(job: Job) -> dict[str, float]:
    corpus = PreparedCorpus.open(job.data)
    with computing_on(job.device) as device:
        origin = find_origin(replace(job, resume=False, teachers=()), corpus, RunFolder(job.out), device)
        show_chosen(job, origin.config)
        run = set_up(origin, corpus, Ranks(device))
        step_seconds = _time_a_step(run)
        memory = peak_mebibytes(device)
    curriculum, training = run.curriculum, run.config.training
    batches = len(curriculum.epochs(curriculum.phases[0]).epoch(0).plan)
    per_epoch = math.ceil(curriculum.mean_epoch * batches / training.accumulate)
    by_epochs = (training.epochs or math.inf) * per_epoch
    by_minutes = (training.max_minutes or math.inf) * 60 / step_seconds
    total = math.ceil(min(training.max_steps or math.inf, by_epochs, by_minutes))
    return {
        "weights": run.update.weight_count,
        "pairs": curriculum.usable_pairs,
        "steps": total,
        "epochs": round(total / per_epoch, 1),
        "minutes": round(total * step_seconds / 60, 1),
        "peak_memory_mib": memory,
    }


def _time_a_step(run: Run) -> float:
    """Each batch is timed the third time that it runs, by when a GPU has its graph."""
    steps = run.curriculum.epochs(run.curriculum.phases[0]).steps(Place(), run.packer)
    repeats = 3 if run.update.engine.pads else 1
    began = time.perf_counter()
    seconds: list[float] = []
    while len(seconds) < FEWEST_STEPS or (
        time.perf_counter() - began < TIMED_SECONDS and len(seconds) < MOST_STEPS
    ):
        work = next(steps)
        for _ in range(repeats):
            step_began = time.perf_counter()
            run.update(work, 0, 0.0, run.config.training.teacher_forcing)
            run.update.take_tally()  # waits for a GPU
        seconds.append(time.perf_counter() - step_began)
    return fmean(seconds[1:])  # the first makes the optimiser's state
