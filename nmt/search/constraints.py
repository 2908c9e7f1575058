"""Decoding constraints: which piece may follow a hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from nmt.text import normalize
from nmt.tokenizer import BOS, EOS, PAD, UNK, Tokenizer

NEVER = 1 << 30

# The states between characters. The others lie inside a character that is being spelled in bytes.
START, BLANK, TEXT, SPACE = range(4)
_FORBIDDEN = -1
_MAY_BE_BLANK = ((0, 0xB0), (0x340, 0x620), (0x1150, 0x1810), (0x2000, 0x2070), (0x2800, 0x2801),
                 (0x3000, 0x3170), (0xFE00, 0x10000), (0xE0000, 0xE01F0))  # fmt: skip


class Automaton(NamedTuple):
    """A finite automaton over pieces. Every hypothesis starts in state 0."""

    following: np.ndarray  # [states, V]: the state after each piece
    cost: np.ndarray  # [states, V]: the fewest pieces, this one included, before the end; NEVER if forbidden

    @classmethod
    def of(cls, following: np.ndarray, symbols: Sequence[int] = ()) -> "Automaton":
        """From a table with -1 for what is forbidden. A state may end if EOS is not forbidden in it."""
        may_end = following[:, EOS] >= 0
        moves = np.delete(following, [EOS, *symbols], axis=1)  # most sentences may not end by way of a symbol
        neighbours = [np.flatnonzero(np.bincount(row[row >= 0])) for row in moves]
        to_end = np.append(np.where(may_end, 0, NEVER), NEVER)  # the last entry is what -1 reads
        for _ in following:
            to_end[:-1] = np.minimum(to_end[:-1], [to_end[row].min(initial=NEVER) + 1 for row in neighbours])
        cost = np.minimum(to_end + 1, NEVER).astype(np.int32)[following]
        cost[:, EOS] = np.where(may_end, 0, NEVER)
        return cls(following, cost)


class Active(NamedTuple):
    """The unfinished hypotheses, t pieces long."""

    sentence: np.ndarray  # [R]: its number in the batch
    place: np.ndarray  # [R]: in the flattened [B, N] grid
    log_prob: np.ndarray  # [R]
    state: np.ndarray  # [R]: in the automaton
    pieces: np.ndarray  # [R, t]
    rows: np.ndarray  # [R, t]: the row that predicted each piece, by which to find its attention

    @classmethod
    def first(cls, count: int, width: int) -> "Active":
        """One empty hypothesis for each sentence."""
        sentences, nothing = np.arange(count), np.zeros((count, 0), np.int32)
        return cls(sentences, sentences * width, np.zeros(count), np.zeros_like(sentences), nothing, nothing)

    def select(self, rows: np.ndarray) -> "Active":
        return Active(*[part.take(rows, axis=0) for part in self])

    def continued(
        self,
        parents: np.ndarray,
        places: np.ndarray,
        pieces: np.ndarray,
        log_probs: np.ndarray,
        automaton: Automaton,
    ) -> "Active":
        """The rows `parents`, each a piece longer."""
        return Active(
            self.sentence[parents],
            places,
            log_probs,
            automaton.following[self.state[parents], pieces],
            np.concatenate([self.pieces.take(parents, axis=0), pieces[:, None]], axis=1, dtype=np.int32),
            np.concatenate([self.rows.take(parents, axis=0), parents[:, None]], axis=1, dtype=np.int32),
        )


@dataclass(frozen=True)
class Constraints:
    automaton: Automaton
    limits: np.ndarray  # for each sentence, the most pieces before the end token
    min_length: int = 0
    no_repeat: int = 0  # no run of this many pieces may occur twice
    symbols: np.ndarray | None = None  # [B, any]: the pieces that each sentence must have once, then -1
    reserved: np.ndarray | None = None  # [V]: those that only such a sentence may have
    earlier: np.ndarray | None = None  # [B, any]: for each symbol, one that must come before it, or -1

    def allow(self, active: Active, rows: np.ndarray, pieces: np.ndarray) -> np.ndarray:
        """Whether each of `pieces`, [n, any] or [1, any], may follow its hypothesis in `rows` [n]."""
        length, states = active.pieces.shape[1], active.state[rows]
        room = self.limits[active.sentence[rows], None] - length
        if len(pieces) == 1:  # whole rows are copied several times faster than single entries
            fits = self.automaton.cost[states].take(pieces[0], axis=1) <= room
        else:
            fits = self.automaton.cost[states[:, None], pieces] <= room
        allowed = fits.copy() if self.reserved is None else fits & ~self.reserved[pieces]
        if self.symbols is not None and (marked := self._is_symbol[pieces]).any():
            row, column = np.broadcast_to(marked, allowed.shape).nonzero()
            is_own, is_due = self._turn_of(
                active, rows[row], np.broadcast_to(pieces, allowed.shape)[row, column]
            )
            allowed[row, column] = np.where(is_own, fits[row, column] & is_due, allowed[row, column])
        if length < self.min_length:
            allowed &= pieces != EOS
        if 0 < self.no_repeat <= length:
            runs = np.lib.stride_tricks.sliding_window_view(active.pieces[rows], self.no_repeat, axis=1)
            ending = runs[:, -1:, 1:]
            row, start = (runs[:, :, :-1] == ending).all(axis=2).nonzero()
            np.logical_and.at(
                allowed, row, np.broadcast_to(pieces, allowed.shape)[row] != runs[row, start, -1:]
            )
        return allowed

    @cached_property
    def _is_symbol(self) -> np.ndarray:
        """[V]: of any sentence."""
        assert self.symbols is not None
        marks = np.zeros(self.automaton.cost.shape[1], bool)
        marks[self.symbols[self.symbols >= 0]] = True
        return marks

    def _turn_of(self, active: Active, rows: np.ndarray, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each piece is a symbol of its row's sentence; and whether it is unwritten, and next in order."""
        assert self.symbols is not None
        sentences, written = active.sentence[rows], active.pieces[rows]
        matches = self.symbols[sentences] == pieces[:, None]
        is_due = (written != pieces[:, None]).all(axis=1)
        if self.earlier is not None:
            earlier = self.earlier[sentences, matches.argmax(axis=1)]
            is_due &= (earlier < 0) | (written == earlier[:, None]).any(axis=1)
        return matches.any(axis=1), is_due

    def unplaced(self, ended: Active) -> np.ndarray | int:
        """How many of its symbols each hypothesis lacks."""
        if self.symbols is None:
            return 0
        symbols = self.symbols[ended.sentence]
        is_written = (symbols[:, :, None] == ended.pieces[:, None]).any(axis=2)
        return ((symbols >= 0) & ~is_written).sum(axis=1)


def clean_text(tokenizer: Tokenizer, predictable: np.ndarray, symbols: Sequence[int] = ()) -> Automaton:
    """The piece sequences that spell whole UTF-8, with no control characters, single spaces, and not blank.

    `predictable` [V] says which pieces exist for search, so that it never enters a dead end. `symbols` count as text.
    """
    vocabulary, after_byte = tokenizer.target, _byte_table()
    following = np.full((len(after_byte), len(vocabulary)), _FORBIDDEN, np.int8)
    kinds: dict[tuple[bool, bool], list[int]] = {}
    for piece in np.flatnonzero(predictable).tolist():
        byte = vocabulary.byte_value(piece)
        if byte is not None and byte != ord(" "):
            following[:, piece] = after_byte[:, byte]
        elif piece > EOS or (piece == UNK and tokenizer.kind == "word"):  # a word model's UNK is replaced
            text = vocabulary.spelling(piece).decode()
            if text == " ":
                following[[START, TEXT], piece] = BLANK, SPACE
            else:
                kinds.setdefault((text.startswith(" "), bool(normalize(text))), []).append(piece)
    for (starts_word, visible), pieces in kinds.items():
        for state in (START, TEXT) if starts_word else (START, BLANK, TEXT, SPACE):
            following[state, pieces] = TEXT if visible or state in (TEXT, SPACE) else _FORBIDDEN
    following[: SPACE + 1, list(symbols)] = TEXT
    following[:, [PAD, BOS, EOS]] = _FORBIDDEN
    following[TEXT, EOS] = TEXT
    return Automaton.of(following, symbols)


@cache
def _byte_table() -> np.ndarray:
    """The state after each byte, [states, 256], on the ways to spell one visible character."""
    visible = np.ones(0x200000, bool)
    visible[[c for c in chain(*(range(*span) for span in _MAY_BE_BLANK)) if not normalize(chr(c))]] = False
    visible[0xD800:0xE000] = visible[0x110000:] = visible[0xFFFD] = False
    table = [np.full(256, _FORBIDDEN, np.int8) for _ in range(4)]
    known: dict[bytes, int] = {}

    def state_for(characters: np.ndarray) -> int:
        """`characters` says which of the code points that the bytes so far leave open are wanted."""
        if not characters.any():
            return _FORBIDDEN
        if len(characters) == 1:
            return TEXT
        key = characters.tobytes()
        if key not in known:
            row = np.full(256, _FORBIDDEN, np.int8)
            row[0x80:0xC0] = [state_for(part) for part in characters.reshape(64, -1)]
            known[key] = len(table)
            table.append(row)
        return known[key]

    first = np.full(256, _FORBIDDEN, np.int8)
    # (the first lead byte, how many there are, the code points under each, the least code point)
    for lead, leads, span, least in ((0, 128, 1, 0), (0xC0, 32, 64, 0x80), (0xE0, 16, 64**2, 0x800),
                                     (0xF0, 8, 64**3, 0x10000)):  # fmt: skip
        characters = visible[: leads * span].copy()
        characters[:least] = False  # these have a shorter form
        first[lead : lead + leads] = [state_for(part) for part in characters.reshape(leads, span)]
    table[:4] = [first] * 4
    return np.stack(table)
