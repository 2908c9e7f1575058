"""The `nmt` command. Each command parses, imports what it needs, calls one function and prints."""

import io
import logging
import os
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from nmt.cli import (
    align,
    compare,
    evaluate,
    export,
    info,
    plot,
    prepare,
    report,
    score,
    serve,
    train,
    translate,
)
from nmt.errors import NmtError, as_flag, is_lack_of_memory, printable

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    prepare.prepare,
    train.train,
    translate.translate,
    evaluate.evaluate,
    compare.compare,
    score.score,
    export.export,
    serve.serve,
    align.align,
    plot.plot,
    report.report,
    info.configs,
    info.info,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"nmt {version('nmt')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From a parallel corpus to a trained, scored translation model: prepare, train, translate, evaluate."""


class _LogAboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        with suppress(OSError):  # Ctrl-C also ends a `| tee`, and the trainer must still reach its save
            tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)


def _set_up_streams() -> None:
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115  it was closed, as by >&-
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    logger = logging.getLogger("nmt")
    logger.addHandler(_LogAboveBars())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _describe(error: Exception) -> str:
    if isinstance(error, NmtError):
        return error.worded(as_flag)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, RuntimeError | MemoryError) and is_lack_of_memory(error):
        return "too little memory. Lower --batch-size or --beam where the command has them, or use another --device."
    return str(error)


def _check_folder() -> None:
    try:
        Path.cwd()
    except FileNotFoundError:
        raise NmtError("the current folder has been removed. Change to another.") from None


def main() -> None:
    _set_up_streams()
    try:
        try:
            _check_folder()
            app(prog_name="nmt")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again as it exits, which would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except ModuleNotFoundError as error:  # as in an install for ONNX alone
        print(
            f"error: this needs {error.name}, which is not installed. In a clone: pip install .",
            file=sys.stderr,
        )
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except (NmtError, OSError, RuntimeError, MemoryError) as error:
        is_bug = isinstance(error, RuntimeError) and not str(error).startswith("Symlink loop")  # pathlib's
        if is_bug and not is_lack_of_memory(error):
            raise
        print(f"error: {printable(_describe(error))}", file=sys.stderr)
        sys.exit(2)
