"""Each command calls one function of `nmt.commands` and prints its result. Its docstring is its help.

The imports wait until a command is chosen, so that none pays for another's libraries.
"""

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nmt.commands.options import (
    AlignFlags,
    CompareFlags,
    ConfigsFlags,
    EvaluateFlags,
    ExportFlags,
    InfoFlags,
    PlotFlags,
    ReportFlags,
    ScoreFlags,
    ServeFlags,
    TrainFlags,
    TranslateFlags,
)
from nmt.corpus.flags import PrepareFlags
from nmt.errors import NmtError, as_flag, command_line, printable

if TYPE_CHECKING:
    from nmt.commands.process import OwnProcess

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def prepare(options: PrepareFlags, _: "OwnProcess", as_json: Json = False) -> None:
    """Clean and split a parallel corpus, learn its tokenizer, and encode it for training."""
    from nmt.commands.prepare import prepare
    from nmt.corpus import summary

    corpus = prepare(options)
    print(json.dumps(summary.as_json(corpus)) if as_json else summary.as_text(corpus, options.tokenizer_from))


def train(options: TrainFlags, process: "OwnProcess", as_json: Json = False) -> None:
    """Train a model on a prepared corpus."""
    from nmt.commands.describe import describe
    from nmt.commands.train import train

    result = train(options, process)
    is_main = os.environ.get("RANK", "0") == "0"
    if result.estimate:
        _show(result.estimate, as_json)
    elif result.signal:
        if is_main:
            print(f"Stopped and saved. To carry on:\n  {_resume_command()}", file=sys.stderr)
        raise typer.Exit(128 + result.signal)
    elif as_json and is_main:
        _show(describe(result.out), as_json)


def _resume_command() -> str:
    arguments = [argument for argument in sys.argv[1:] if argument not in ("--force", "--resume")]
    command = command_line(["nmt", *arguments, "--resume"])
    ranks, ranks_here = os.environ.get("WORLD_SIZE", "1"), os.environ.get("LOCAL_WORLD_SIZE")
    if ranks == "1" or ranks_here is None:
        return command
    launch = f"--nproc-per-node {ranks}" if ranks_here == ranks else "<its options as before>"
    return f"torchrun {launch} -m {command}"


def translate(options: TranslateFlags, process: "OwnProcess") -> None:
    """Translate files or stdin: a line out for each line in, or a document in its own format."""
    from nmt.commands.translate import translate

    refusals = translate(options, process, sys.stdout.buffer)
    for error in refusals:
        print_error(error)
    if refusals:
        raise typer.Exit(2)


def evaluate(options: EvaluateFlags, process: "OwnProcess", as_json: Json = False) -> None:
    """Score models or their outputs by BLEU, chrF, chrF++ and TER, and test each against the first."""
    from nmt.commands.evaluate import evaluate
    from nmt.evaluation import comparison

    result = evaluate(options, process)
    print(json.dumps(comparison.as_json(result)) if as_json else "\n\n".join(map(comparison.as_text, result)))


def compare(options: CompareFlags, process: "OwnProcess", as_json: Json = False) -> None:
    """Train several configs at one budget, and compare them in a table and a report. Run it again to resume."""
    from nmt.commands.compare import compare, table_of

    result = compare(options, process)
    print(json.dumps(result.as_json()) if as_json else table_of(result, options.format))
    if result.notes and not as_json:
        # The other formats are for pasting, and hold the table alone.
        stream = sys.stdout if options.format == "text" else sys.stderr
        print("", *map(printable, result.notes), sep="\n", file=stream)
    result.check()


def score(options: ScoreFlags, process: "OwnProcess") -> None:
    """Print each pair's log-probability, one a line. No pair is dropped."""
    from nmt.bars import progress_bar
    from nmt.commands.score import score

    with progress_bar(
        score(options, process), desc="scoring", unit=" pairs", show=not sys.stdout.isatty()
    ) as bar:
        for value in bar:
            print(f"{value:.6f}")


def export(options: ExportFlags, process: "OwnProcess") -> None:
    """Write a small folder to hand on: weights, tokenizer, settings and a model card."""
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # tracing warns of every packed sequence
    from nmt.commands.export import export

    export(options, process)


def serve(options: ServeFlags, process: "OwnProcess") -> None:
    """Translate over HTTP, in LibreTranslate's protocol, with a page that shows attention."""
    from nmt.commands.serve import serve

    serve(options, process)


def align(options: AlignFlags, process: "OwnProcess", as_json: Json = False) -> None:
    """Link the words of each sentence pair, as i-j: source then target, counted from 0."""
    from nmt.commands.align import align, score_alignment

    if options.gold:
        print(json.dumps(score_alignment(options, process)))
        return
    for pair, links in align(options, process):
        if as_json:
            words = {"source": pair.source.split(), "target": pair.target.split()}
            print(json.dumps({**words, "links": links}, ensure_ascii=False))
        else:
            print(" ".join(f"{source}-{target}" for source, target in links))


def plot(options: PlotFlags, process: "OwnProcess") -> None:
    """Draw a sentence's attention as a heat map, and print its translation."""
    from nmt.commands.plot import plot

    _, translations = plot(options, process)
    print("\n".join(translations))


def report(options: ReportFlags, process: "OwnProcess") -> None:
    """Compare runs on one HTML page: scores, learning curves, and translations with their attention."""
    from nmt.commands.report import report

    report(options, process)


def configs(options: ConfigsFlags, _: "OwnProcess") -> None:
    """List the shipped configs, or print one as it resolves."""
    from nmt.commands.configs import resolved, shipped_configs

    if options.name:
        _show(resolved(options.name), as_json=False)
        return
    for name, about in shipped_configs().items():
        print(f"{name:24}{about}")


def info(options: InfoFlags, _: "OwnProcess", as_json: Json = False) -> None:
    """Say what a stored folder is."""
    from nmt.commands.describe import describe

    _show(describe(options.path), as_json)


COMMANDS = (
    prepare,
    train,
    translate,
    evaluate,
    compare,
    score,
    export,
    serve,
    align,
    plot,
    report,
    configs,
    info,
)


def _show(facts: Mapping[str, Any], as_json: bool) -> None:
    import yaml

    print(
        json.dumps(facts) if as_json else yaml.safe_dump(facts, sort_keys=False, allow_unicode=True).rstrip()
    )


def print_error(error: NmtError) -> None:
    print(f"error: {printable(error.worded(as_flag))}", file=sys.stderr)
