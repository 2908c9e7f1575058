"""`nmt prepare`."""

import logging

from nmt.corpus.flags import PrepareFlags
from nmt.corpus.options import PrepareOptions
from nmt.corpus.pipeline import prepare_corpus
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError

logger = logging.getLogger(__name__)

_TOKENIZER_OPTIONS = {"tokenizer", "vocab_size", "separate_vocab"}


def prepare(options: PrepareFlags) -> PreparedCorpus:
    if options.max_ratio != 0 and not 1 <= options.max_ratio <= 1e6:
        cause = f"{options.max_ratio:g} is not from 1 to 1,000,000."
        raise NmtError(cause, "Use 0 for no limit.", option="max_ratio")
    if options.tokenizer_from and options.model_dump(include=_TOKENIZER_OPTIONS, exclude_defaults=True):
        logger.warning("The tokenizer is borrowed, so the options for a new one are ignored.")
    return prepare_corpus(PrepareOptions(**options.model_dump()))
