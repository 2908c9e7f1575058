"""The options of `nmt prepare`. This module imports nothing heavy, since `nmt --help` waits for it."""

from pathlib import Path

from nmt.files import DEFAULT_PREPARED
from nmt.options import CORPUS, FORCE, CorpusReading, Threads, argument, option, switch

_SIZE = "Pairs to hold out as the {} set; 0 for none. Default: 5%, at most 1,000."


class PrepareFlags(CorpusReading, Threads):
    corpora: list[str] = argument(
        "CORPUS...", f"{CORPUS} demo, multi30k and chren are built in.", min_length=1
    )
    src: str | None = option(None, "LANG", "The language to translate from, or several, with commas.")
    tgt: str | None = option(None, "LANG", "The language to translate into, or several, with commas.")
    both_directions: bool = switch("Train one model to translate both ways.")
    mono: list[str] = option(
        [], "FILE", "Text in the language that its suffix names, or LANG=FILE, to back-translate; repeatable."
    )
    out: Path = option(DEFAULT_PREPARED, "DIR", "The folder to write.")
    train_only: list[str] = option(
        [], "CORPUS", "More pairs, such as synthetic ones, that are never held out; repeatable."
    )
    valid: list[str] = option([], "CORPUS", "The validation set, which is never filtered; repeatable.")
    test: list[str] = option([], "CORPUS", "The test set, which is never filtered; repeatable.")
    valid_size: int | None = option(None, "N", _SIZE.format("validation"), ge=0)
    test_size: int | None = option(None, "N", _SIZE.format("test"), ge=0)
    repeat: str | None = option(None, "N,N", "How many times to use each corpus.")
    max_words: int = option(250, "N", "Drop pairs with a longer side; 0 for no limit.", ge=0)
    max_ratio: float = option(4.0, "X", "Drop pairs with one side over X times the other; 0 for no limit.")
    keep_duplicates: bool = switch("Keep every copy of a pair.")
    keep_noise: bool = switch("Keep copies, junk, and garbled, swapped, foreign or misaligned pairs.")
    ignore_health: bool = switch(
        "Go on even where the sides are surely swapped, the lines misaligned or the text garbled."
    )
    tokenizer: str = option("bpe", "KIND", "bpe, unigram, word or char.")
    vocab_size: int | None = option(
        None,
        "N",
        "The most pieces in a vocabulary. Default: 8,000 to 32,000, by the number of pairs.",
        le=1_000_000,
    )
    separate_vocab: bool = switch("One vocabulary for each language, not one for both.")
    tokenizer_from: Path | None = option(
        None, "MODEL", "Use this model's tokenizer, to fine-tune it; or a prepared folder's."
    )
    seed: int = option(1, "N", "Fixes the held-out sets and the tokenizer's sample.", ge=0)
    force: bool = FORCE
