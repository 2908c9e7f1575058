import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.cli.options import Columns, Corpus, Device, Encoding, Model, Threads
from nmt.errors import NmtError
from nmt.progress import progress


def align(
    model: Model,
    corpus: Corpus,
    reverse: Annotated[
        Path | None, Option(metavar="MODEL", help="A model of the other direction, to symmetrise with.")
    ] = None,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="People's links: print AER, precision and recall instead.")
    ] = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="posterior; attention, of the step that predicts a word; or attention-next, of the step "
            "that reads it.",
        ),
    ] = "posterior",
    symmetrize: Annotated[
        str | None,
        Option(metavar="RULE", help="With --reverse: path (default), mutual, intersect, union or grow."),
    ] = None,
    threshold: Annotated[float, Option(metavar="X", help="Drop links that weigh no more than X.")] = 0.0,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = "auto",
    threads: Threads = None,
    as_json: Annotated[bool, Option("--json", help="Print each pair's words and links as JSON.")] = False,
) -> None:
    """Link the words of each sentence pair, as i-j: source then target, counted from 0."""
    if symmetrize and not reverse:
        raise NmtError("--symmetrize needs a model of the other direction. Add --reverse MODEL.")
    if not 0 <= threshold < 1:
        raise NmtError(f"--threshold {threshold:g}: use a weight from 0 up to 1.")

    from nmt.alignment.aligner import Aligner
    from nmt.alignment.links import error_rate, read_gold
    from nmt.backends.devices import choose_device, tune_process
    from nmt.corpus.sources import read_corpus
    from nmt.formats.pairs import Pair
    from nmt.store import load_model

    tune_process(threads)
    place = choose_device(device)
    forward, backward = load_model(model), load_model(reverse) if reverse else None
    aligner = Aligner(forward, backward, method, symmetrize or "path", threshold, place)
    languages = forward.direction
    pairs: Iterable[Pair] = read_corpus(corpus, *languages, columns=columns, encoding=encoding, split="test")
    if gold:
        pairs = list(pairs)
        truth = read_gold(gold, pairs, encoding)
        aligned = progress(aligner.align(pairs), total=len(pairs), unit="pair")
        print(json.dumps(error_rate((links for _, links in aligned), truth)))
        return
    for pair, links in progress(aligner.align(pairs), unit="pair"):
        if as_json:
            words = {"source": pair.source.split(), "target": pair.target.split()}
            print(json.dumps({**words, "links": links}, ensure_ascii=False))
        else:
            print(" ".join(f"{source}-{target}" for source, target in links))
