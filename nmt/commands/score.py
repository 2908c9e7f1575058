"""`nmt score`."""

from collections.abc import Iterator

from nmt.commands.options import ScoreFlags
from nmt.commands.process import Process
from nmt.corpus.sources import read_corpus
from nmt.translation.scoring import score_pairs
from nmt.translation.translator import Translator


def score(options: ScoreFlags, process: Process) -> Iterator[float]:
    workers = process.share_threads(options.threads, options.model)
    settings = options.model_dump(include={"src", "tgt", "ensemble", "device"})
    translator = Translator.load(options.model, workers=workers, **settings)
    languages = translator.model.direction
    pairs = read_corpus(
        options.corpus, *languages, columns=options.columns, encoding=options.encoding, split="test"
    )
    texts = ((pair.source, pair.target) for pair in pairs)
    for log_prob, pieces in score_pairs(translator, texts, options.batch_size):
        yield log_prob / pieces if options.per_piece else log_prob
