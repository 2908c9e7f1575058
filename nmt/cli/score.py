import sys
from typing import Annotated

from typer import Option

from nmt.cli.options import Columns, Corpus, Device, Encoding, Ensemble, Model, Threads, tune_for_search
from nmt.progress import progress


def score(
    model: Model,
    corpus: Corpus,
    per_piece: Annotated[
        bool, Option("--per-piece", help="Divide by the target's length, as translate's scores are.")
    ] = False,
    ensemble: Ensemble = None,
    batch_size: Annotated[int, Option(min=1, metavar="N", help="The most pairs scored at once.")] = 256,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Print each pair's log-probability, one a line. No pair is dropped."""
    from nmt.corpus.sources import read_corpus
    from nmt.translation.scoring import score_pairs
    from nmt.translation.translator import Translator

    workers = tune_for_search(threads, model)
    translator = Translator.load(model, ensemble=ensemble or (), device=device, workers=workers)
    languages = translator.model.direction
    pairs = read_corpus(corpus, *languages, columns=columns, encoding=encoding, split="test")
    scored = score_pairs(translator, ((pair.source, pair.target) for pair in pairs), batch_size)
    with progress(scored, desc="scoring", unit=" pairs", show=not sys.stdout.isatty()) as bar:
        for log_prob, pieces in bar:
            print(f"{log_prob / pieces if per_piece else log_prob:.6f}")
