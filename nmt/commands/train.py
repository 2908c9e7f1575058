"""`nmt train`."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from nmt.commands.options import TrainFlags
from nmt.commands.process import Process
from nmt.config import Config
from nmt.config.loading import automatic_keys, find_config, load_config
from nmt.errors import NmtError
from nmt.store import CONFIG_FILE, is_run, load_model
from nmt.training.job import Job

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    out: Path
    signal: int = 0  # the one that paused the run, if any did
    estimate: dict[str, float] | None = None  # of a dry run


def train(options: TrainFlags, process: Process) -> TrainResult:
    if options.resume and options.force:
        raise NmtError("A run cannot be both carried on and replaced.", "Give `resume` or `force`.")
    source, out = _config_and_folder(options)
    config = load_config(source, options.set)
    if os.environ.get("RANK", "0") == "0":  # before torch, whose import alone takes seconds
        logger.info("starting %s on %s", out, options.data)
    process.use_threads(options.threads, mixed_precision=config.training.precision != "float32")

    from nmt.training import estimate, run  # with torch, so only after the quick checks

    job = Job(
        config,
        options.data,
        out,
        options.device,
        options.resume,
        options.force,
        options.init_from,
        options.teacher,
        options.set,
        automatic_keys(source, options.set),
    )
    if options.dry_run:
        return TrainResult(out, estimate=estimate.estimate(job))
    return TrainResult(out, signal=run.train(job))


def _config_and_folder(options: TrainFlags) -> tuple[str | Config, Path]:
    """The config by its name, or as a model stored it."""
    out = options.out
    if options.config:
        *unused, name = options.config
        if unused:
            logger.warning(
                "Only the last config is used, and not %s. A config can extend another.", ", ".join(unused)
            )
        path = find_config(name)
        if out is None and is_run(path.parent):
            if not options.resume:
                raise NmtError(
                    f"{path} belongs to a run.", "Add `resume` to carry that on, or name a new `out`."
                )
            out = path.parent
        return name, out or Path("runs", path.stem)
    if options.init_from:
        config = load_model(options.init_from).config
        return config, out or Path("runs", f"{options.init_from.resolve().name}-tuned")
    if options.resume and out and is_run(out):
        return str(out / CONFIG_FILE), out
    raise NmtError(
        "There is nothing to train.",
        "Name a config, as in `config=luong_general.yaml`, or a model to fine-tune with `init_from`.",
    )
