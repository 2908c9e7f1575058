import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.cli.options import Device, Force, Model, Threads


class Format(StrEnum):
    safetensors = "safetensors"
    onnx = "onnx"


def export(
    model: Model,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    form: Annotated[Format, Option("--format", help="onnx runs without torch.")] = Format.safetensors,
    average: Annotated[
        int, Option(min=1, metavar="N", help="Average the weights of a run's N best checkpoints.")
    ] = 1,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Write a small folder to hand on: weights, tokenizer, settings and a model card."""
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # tracing warns of every packed sequence
    from nmt.backends.devices import tune_process
    from nmt.export import export_model

    tune_process(threads)
    export_model(model, output, as_onnx=form == Format.onnx, average=average, force=force, device=device)
