"""Flags that several commands share."""

from typing import Annotated

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, help="CPU threads. Default: every core.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output folder, if nmt made it.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The input's encoding, where it is not UTF-8 and has no BOM."),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="A,B", help="The languages of a table's first columns, or the two header names to use."
    ),
]
