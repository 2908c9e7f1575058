"""`nmt align`."""

from collections.abc import Iterator

from nmt.alignment.aligner import Aligner
from nmt.alignment.links import Link, error_rate, read_gold
from nmt.backends.devices import choose_device
from nmt.bars import progress_bar
from nmt.commands.options import AlignFlags
from nmt.commands.process import Process
from nmt.corpus.sources import read_corpus
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.store import load_model


def align(options: AlignFlags, process: Process) -> Iterator[tuple[Pair, list[Link]]]:
    aligner, pairs = _aligner_and_pairs(options, process)
    yield from progress_bar(aligner.align(pairs), unit="pair")


def score_alignment(options: AlignFlags, process: Process) -> dict[str, float]:
    """AER, precision and recall against the gold links."""
    assert options.gold
    aligner, stream = _aligner_and_pairs(options, process)
    pairs = list(stream)
    gold = read_gold(options.gold, pairs, options.encoding)
    aligned = progress_bar(aligner.align(pairs), total=len(pairs), unit="pair")
    return error_rate((links for _, links in aligned), gold)


def _aligner_and_pairs(options: AlignFlags, process: Process) -> tuple[Aligner, Iterator[Pair]]:
    if options.symmetrize and not options.reverse:
        raise NmtError(
            "this needs a model of the other direction.", "Add `reverse=MODEL`.", option="symmetrize"
        )
    process.use_threads(options.threads)
    device = choose_device(options.device)
    model = load_model(options.model).facing(options.src, options.tgt)
    reverse = load_model(options.reverse).facing(*model.direction.opposite) if options.reverse else None
    aligner = Aligner(model, reverse, options.method, options.symmetrize or "path", options.threshold, device)
    pairs = read_corpus(
        options.corpus, *model.direction, columns=options.columns, encoding=options.encoding, split="test"
    )
    return aligner, pairs
