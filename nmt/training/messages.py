"""What a run says as it starts and ends."""

import logging
import math

from nmt.config import Config
from nmt.config.loading import flatten
from nmt.training.curriculum import Curriculum
from nmt.training.job import Job
from nmt.training.progress import Place, Progress
from nmt.training.run_folder import step_of
from nmt.training.update import Update

logger = logging.getLogger(__name__)


def nothing_left(job: Job, config: Config, progress: Progress) -> None:
    if progress.spent(config) < 1:
        reason, fix = "stopped early", "Raise validation.patience."
    elif Place(*progress.place).epochs_done >= (config.training.epochs or math.inf):
        reason, fix = "spent its budget", "A larger training.epochs extends it."
    else:
        reason, fix = "spent its budget", "A larger one extends it."
    logger.info(f"Nothing left to do: {job.out} {reason} at step {progress.step}. {fix}")


def introduce(job: Job, update: Update, curriculum: Curriculum, progress: Progress) -> None:
    if progress.step:
        logger.info("resuming %s from step %d", job.out, progress.step)
    where = f"{update.precision} on {update.ranks.device}"
    if update.ranks.count > 1:
        where += f" in {update.ranks.count} processes"
    logger.info(f"training {update.weight_count:,} weights on {curriculum.usable_pairs:,} pairs, {where}")
    logger.info("engine: %s", update.engine.description)
    show_chosen(job, update.config)
    if left_out := sum(len(each.pairs) for each in curriculum.offered) - curriculum.usable_pairs:
        logger.warning("%d pairs are longer than training.max_length and are left out", left_out)


def show_chosen(job: Job, config: Config) -> None:
    values = flatten(config.model_dump())
    if chosen := [f"{key}={values[key]}" for key in job.automatic if values[key]]:
        logger.info("chosen for this corpus, budget and device: %s", ", ".join(chosen))


def conclude(job: Job, config: Config, progress: Progress) -> None:
    if progress.out_of_patience(config):
        logger.info("stopping early: no gain in %d validations", progress.validations_since_best)
    summary = f"finished {job.out} after {progress.step} steps and {progress.seconds / 60:.1f} minutes"
    if not progress.best:
        logger.info(summary)
        return
    best, _ = progress.best[0]
    logger.info(f"{summary}; its best checkpoint is {best}")
    if step_of(best) == 0:
        logger.warning(
            "No checkpoint validated better than the model that the run began with, so the run stands for that "
            "model. A lower optimizer.learning_rate may do better."
        )
