"""Common words that stand for protected spans, in a model that never learned the reserved symbols."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nmt.errors import NmtError
from nmt.search.vocabulary import checked_tables
from nmt.store import StoredModel
from nmt.text.languages import has_cjk, width

_SURE_PARTNER = 4  # times as strong as the next


class Symbol(NamedTuple):
    source: int
    target: int  # -1 if the model has no known answer to the source piece


def stand_ins(model: StoredModel) -> list[Symbol]:
    """Whole words with one sure translation, by the shortlist's tables; then any others. The best come first."""
    tokenizer = model.tokenizer
    is_source_word, is_target_word = (
        np.array([_is_word(side.spelling(piece)) for piece in range(len(side))])
        for side in (tokenizer.source, tokenizer.target)
    )
    found = []
    with suppress(NmtError):
        _, partners, strengths = checked_tables(model.shortlist, tokenizer)
        sure = is_source_word & (is_target_word & model.predictable)[partners[:, 0]]
        sure &= strengths[:, 0] > _SURE_PARTNER * strengths[:, 1]
        best = sorted(np.flatnonzero(sure).tolist(), key=lambda piece: -strengths[piece, 0])
        found = list(
            {partners[piece, 0]: Symbol(piece, int(partners[piece, 0])) for piece in best[:50]}.values()
        )
    others = np.flatnonzero(is_source_word)[::-1][:50].tolist()
    return found + [Symbol(piece, -1) for piece in others]


def _is_word(spelling: bytes) -> bool:
    text = spelling.decode("utf-8", "ignore")
    return text.strip().isalpha() and width(text) > 4 and (text[0] == " " or has_cjk(text))
