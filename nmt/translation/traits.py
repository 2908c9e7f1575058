"""What the text pipeline knows of a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmt.errors import NmtError
from nmt.search.vocabulary import checked_tables
from nmt.store.model import StoredModel
from nmt.text import SUFFIX_SPACE
from nmt.text.conventions import Conventions
from nmt.text.languages import Direction, has_cjk, width
from nmt.tokenizer import UNK, Tokenizer
from nmt.tokenizer.vocabulary import SYMBOLS

_CODE_SIGNS = "%{}<>\\$`"  # a program would take one that the model made up for a placeholder or a tag
_SURE_PARTNER = 4  # times as strong as the next


class Symbol(NamedTuple):
    """The pieces that stand for a protected span."""

    source: int
    target: int  # -1 if the model has no known answer to the source piece


@dataclass(frozen=True)
class Traits:
    tokenizer: Tokenizer
    direction: Direction
    source: Conventions
    target: Conventions
    longest_source: int  # in pieces
    length_ratio: float  # target pieces for each source piece
    knows_phrases: bool  # whether training showed it phrases alone, beside sentences
    symbols: list[Symbol]  # those that training has taught it
    stand_ins: list[Symbol]  # common words to use instead, where it was taught none
    reads_terms: bool  # whether training showed it terms among its source's pieces
    predictable: np.ndarray  # [V]: the target pieces that it can write
    calibration: dict[str, float]

    @classmethod
    def of(cls, models: Sequence[StoredModel], taught_symbols: Sequence[int]) -> "Traits":
        first, own = models[0], models[0].first
        trainings = [model.config.training for model in models]
        has_marks = bool(first.tokenizer.source.byte_ids)
        return cls(
            first.tokenizer,
            first.direction,
            *own.conventions,
            longest_source=min(model.longest_source for model in models),
            length_ratio=own.length_ratio,
            knows_phrases=all(each.made_pairs for each in trainings),
            symbols=list(map(Symbol, first.tokenizer.source.symbols, taught_symbols)),
            stand_ins=[] if taught_symbols else _stand_ins(first),
            reads_terms=has_marks and all(each.term_hints and each.made_pairs for each in trainings),
            predictable=np.any([model.first.predictable for model in models], axis=0),
            calibration=own.measured.calibration,
        )

    def symbols_for(self, text: str) -> list[Symbol]:
        """One for each of SYMBOLS. A stand-in is never a word of the sentence itself."""
        if self.symbols:
            return self.symbols
        present = set(self.tokenizer.source.encode(text))
        free = [symbol for symbol in self.stand_ins if symbol.source not in present]
        return (free + [Symbol(UNK, -1)] * len(SYMBOLS))[: len(SYMBOLS)]

    @cached_property
    def knows_suffix_space(self) -> bool:
        vocabulary = self.tokenizer.source
        return any(SUFFIX_SPACE in vocabulary.piece(piece) for piece in range(len(vocabulary)))

    @cached_property
    def piece_texts(self) -> list[str]:
        """Each target piece as text, which is empty if it has only a part of a character."""
        vocabulary = self.tokenizer.target
        return [vocabulary.spelling(piece).decode("utf-8", "ignore") for piece in range(len(vocabulary))]

    @cached_property
    def writable_pieces(self) -> dict[str, int]:
        """By their texts. Of a byte and a piece with the same text, the piece."""
        return {self.piece_texts[piece]: piece for piece in np.flatnonzero(self.predictable).tolist()}

    @cached_property
    def code_pieces(self) -> np.ndarray:
        """[V]: the target pieces with a sign that belongs to code."""
        signs = set(_CODE_SIGNS.encode())
        vocabulary = self.tokenizer.target
        marks = np.array(
            [not signs.isdisjoint(vocabulary.spelling(piece)) for piece in range(len(vocabulary))]
        )
        marks[UNK] = False  # it is spelled <unk>, and written as a word of the source
        return marks


def _stand_ins(model: StoredModel) -> list[Symbol]:
    """Whole words with one sure translation, by the shortlist's tables; then any others. The best come first."""
    tokenizer = model.tokenizer
    is_source_word, is_target_word = (
        np.array([_is_word(side.spelling(piece)) for piece in range(len(side))])
        for side in (tokenizer.source, tokenizer.target)
    )
    by_partner: dict[int, Symbol] = {}
    with suppress(NmtError):  # the model may have no shortlist
        _, partners, strengths = checked_tables(model.first.shortlist, tokenizer)
        sure = is_source_word & (is_target_word & model.first.predictable)[partners[:, 0]]
        sure &= strengths[:, 0] > _SURE_PARTNER * strengths[:, 1]
        for piece in sorted(np.flatnonzero(sure).tolist(), key=lambda piece: -strengths[piece, 0])[:50]:
            by_partner[partners[piece, 0]] = Symbol(piece, int(partners[piece, 0]))
    others = np.flatnonzero(is_source_word)[::-1][:50].tolist()
    return [*by_partner.values(), *(Symbol(piece, -1) for piece in others)]


def _is_word(spelling: bytes) -> bool:
    text = spelling.decode("utf-8", "ignore")
    return text.strip().isalpha() and width(text) > 4 and (text[0] == " " or has_cjk(text))
