import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from nmt.cli.info import describe, show
from nmt.cli.options import Device, Force, Json, Threads
from nmt.errors import NmtError, command_line
from nmt.files import DEFAULT_PREPARED

logger = logging.getLogger(__name__)


def train(
    configs: Annotated[
        list[str] | None,
        Option(
            "--config",
            metavar="NAME",
            help="A YAML file: a path, else in ./configs, else one of nmt's own. Default: that of --init-from.",
        ),
    ] = None,
    data: Annotated[Path, Option(metavar="DIR", help="The prepared corpus.")] = DEFAULT_PREPARED,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: runs/<config name>.")
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a config key. Repeatable.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Carry on from the last checkpoint, or start if there is none.")
    ] = False,
    init_from: Annotated[
        Path | None, Option(metavar="MODEL", help="Fine-tune: start from this model's weights.")
    ] = None,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run", help="Give the weights, the steps and an estimate of the time, and write nothing."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Train a model on a prepared corpus."""
    from nmt.config.loading import find_config, load_config
    from nmt.store import CONFIG_FILE, is_run, load_model

    if resume and force:
        raise NmtError("--resume carries a run on and --force replaces it. Give one of them.")
    *unused, config = configs or [""]
    if unused:
        logger.warning(
            "Only the last --config is used, and not %s. A config can extend another.", ", ".join(unused)
        )
    if config:
        settings, path = load_config(config, overrides or []), find_config(config)
        if out is None and is_run(path.parent):
            if not resume:
                raise NmtError(
                    f"{path} belongs to a run. Add --resume to carry that on, or name a new --out."
                )
            out = path.parent
        out = out or Path("runs", path.stem)
    elif init_from:
        settings = load_config(load_model(init_from).config, overrides or [])
        out = out or Path("runs", f"{init_from.resolve().name}-tuned")
    elif resume and out and is_run(out):
        settings = load_config(str(out / CONFIG_FILE), overrides or [])
    else:
        raise NmtError(
            "Name a config, as in --config luong_general.yaml, or a model to fine-tune with --init-from."
        )

    from nmt.backends.devices import tune_process
    from nmt.training.job import Job, estimate, train

    tune_process(threads, tf32=settings.training.precision != "float32")
    job, is_main = (
        Job(settings, data, out, device, resume, force, init_from, overrides or []),
        os.environ.get("RANK", "0") == "0",
    )
    if dry_run:
        show(estimate(job), as_json)
    elif signal := train(job):
        if is_main:
            print(f"Stopped and saved. To carry on:\n  {_resume_command()}", file=sys.stderr)
        raise typer.Exit(128 + signal)
    elif as_json and is_main:
        show(describe(out), as_json)


def _resume_command() -> str:
    arguments = [argument for argument in sys.argv[1:] if argument not in ("--force", "--resume")]
    command = command_line(["nmt", *arguments, "--resume"])
    ranks, here = os.environ.get("WORLD_SIZE", "1"), os.environ.get("LOCAL_WORLD_SIZE")
    if ranks == "1" or here is None:
        return command
    return (
        f"torchrun {f'--nproc-per-node {ranks}' if here == ranks else '<its options as before>'} -m {command}"
    )
