from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.cli.options import Device, Force, Model, Threads


def export(
    model: Model,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    average: Annotated[
        int, Option(min=1, metavar="N", help="Average the weights of a run's N best checkpoints.")
    ] = 1,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Write a small folder to hand on: weights, tokenizer, settings and a model card."""
    from nmt.backends.devices import tune_process
    from nmt.export import export_model

    tune_process(threads)
    export_model(model, output, average=average, force=force, device=device)
