import json
import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nmt.cli.options import Columns, Encoding, Force, Json, Threads, exit_on_sigterm
from nmt.errors import NmtError
from nmt.files import DEFAULT_PREPARED

logger = logging.getLogger(__name__)

_SIZE_HELP = "Pairs to hold out as the {} set; 0 for none. Default: 5%, at most 1,000."


def prepare(
    corpora: Annotated[
        list[str],
        Argument(
            metavar="CORPUS...",
            help="A prefix (train for train.en and train.de), two files as A,B, one file with both sides, "
            "or a built-in name: demo, multi30k.",
        ),
    ],
    src: Annotated[str | None, Option(metavar="LANG", help="The language to translate from.")] = None,
    tgt: Annotated[str | None, Option(metavar="LANG", help="The language to translate into.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = DEFAULT_PREPARED,
    train_only: Annotated[
        list[str] | None,
        Option(
            metavar="CORPUS", help="More pairs, such as synthetic ones, that are never held out; repeatable."
        ),
    ] = None,
    valid: Annotated[str | None, Option(metavar="CORPUS", help="The validation set; never filtered.")] = None,
    test: Annotated[str | None, Option(metavar="CORPUS", help="The test set; never filtered.")] = None,
    valid_size: Annotated[
        int | None, Option(min=0, metavar="N", help=_SIZE_HELP.format("validation"))
    ] = None,
    test_size: Annotated[int | None, Option(min=0, metavar="N", help=_SIZE_HELP.format("test"))] = None,
    repeat: Annotated[str | None, Option(metavar="N,N", help="How many times to use each corpus.")] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    max_words: Annotated[
        int, Option(min=0, metavar="N", help="Drop pairs with a longer side; 0 for no limit.")
    ] = 250,
    max_ratio: Annotated[
        float, Option(metavar="X", help="Drop pairs with one side over X times the other; 0 for no limit.")
    ] = 4.0,
    keep_duplicates: Annotated[bool, Option("--keep-duplicates", help="Keep every copy of a pair.")] = False,
    tokenizer: Annotated[
        str | None, Option(metavar="KIND", help="bpe (default), unigram, word or char.")
    ] = None,
    vocab_size: Annotated[
        int | None, Option(max=1_000_000, metavar="N", help="The most pieces in a vocabulary. Default: 8000.")
    ] = None,
    separate_vocab: Annotated[
        bool, Option("--separate-vocab", help="One vocabulary for each language, not one for both.")
    ] = False,
    tokenizer_from: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Use this model's tokenizer, to fine-tune it; or a prepared folder's."),
    ] = None,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="Fixes the held-out sets and the tokenizer's sample.")
    ] = 1,
    threads: Threads = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Clean and split a parallel corpus, learn its tokenizer, and encode it for training."""
    from nmt.corpus import summary
    from nmt.corpus.cleaning import Limits
    from nmt.corpus.options import PrepareOptions
    from nmt.corpus.pipeline import prepare_corpus

    if not (max_ratio == 0 or 1 <= max_ratio <= 1e6):
        raise NmtError(f"--max-ratio {max_ratio:g} is not from 1 to 1,000,000. Use 0 for no limit.")
    chosen: dict[str, Any] = {"tokenizer": tokenizer, "vocab_size": vocab_size}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if tokenizer_from and (chosen or separate_vocab):
        logger.warning("--tokenizer, --vocab-size and --separate-vocab are ignored with --tokenizer-from.")
    request = PrepareOptions(
        corpora=corpora,
        out=out,
        src=src,
        tgt=tgt,
        train_only=train_only or [],
        valid=valid,
        test=test,
        valid_size=valid_size,
        test_size=test_size,
        repeat=repeat,
        columns=columns,
        encoding=encoding,
        limits=Limits(max_words, max_ratio),
        keep_duplicates=keep_duplicates,
        joint=not separate_vocab,
        tokenizer_from=tokenizer_from,
        seed=seed,
        threads=threads,
        force=force,
        **chosen,
    )
    exit_on_sigterm()
    corpus = prepare_corpus(request)
    print(json.dumps(summary.as_json(corpus)) if as_json else summary.as_text(corpus, tokenizer_from))
