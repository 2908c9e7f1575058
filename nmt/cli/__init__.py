"""The `nmt` command. It parses, calls one function of `nmt.commands`, and prints."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from nmt.cli.commands import COMMANDS, print_error
from nmt.cli.flags import with_flags
from nmt.errors import NmtError, as_user_errors

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in COMMANDS:
    app.command()(with_flags(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"nmt {version('nmt')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From a parallel corpus to a trained, scored translation model: prepare, train, translate, evaluate."""


def _set_up_streams() -> None:
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115  it was closed, as by >&-
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def main() -> None:
    _set_up_streams()
    try:
        with as_user_errors():
            try:
                app(prog_name="nmt")
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again as it exits, which would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except NmtError as error:
        print_error(error)
        sys.exit(2)
