import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import Columns, Device, Encoding, Threads


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A run, one of its checkpoints, or an export.")],
    corpus: Annotated[
        str, Argument(metavar="CORPUS", help="A prefix, two files as A,B, or one file with both sides.")
    ],
    per_piece: Annotated[
        bool, Option("--per-piece", help="Divide by the target's length, as translate's scores are.")
    ] = False,
    ensemble: Annotated[
        list[Path] | None, Option(metavar="MODEL", help="Another model to average with; repeatable.")
    ] = None,
    batch_size: Annotated[int, Option(min=1, metavar="N", help="The most pairs scored at once.")] = 256,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Print each pair's log-probability, one a line. No pair is dropped."""
    from nmt.checkpoint import load_model
    from nmt.corpus.sources import read_corpus
    from nmt.decoding.engine import Engine
    from nmt.decoding.scoring import score_pairs
    from nmt.devices import choose_device, tune_process
    from nmt.progress import progress

    tune_process(threads)
    engine = Engine([load_model(path, choose_device(device)) for path in (model, *(ensemble or ()))])
    languages = engine.tokenizer.source_language, engine.tokenizer.target_language
    pairs = read_corpus(corpus, *languages, columns=columns, encoding=encoding, split="test")
    scored = score_pairs(engine, ((pair.source, pair.target) for pair in pairs), batch_size)
    with progress(scored, desc="scoring", unit=" pairs", show=not sys.stdout.isatty()) as bar:
        for log_prob, pieces in bar:
            print(f"{log_prob / pieces if per_piece else log_prob:.6f}")
