"""Search over any model that can start and step. It knows nothing of networks or of text.

    B  sentences still searched    N  places for each sentence's hypotheses    R  active hypotheses, a row each
    C  columns: the pieces that a sentence may choose among                    S  source positions

Bookkeeping is in NumPy; what is as wide as C stays with the back end, behind `Scores`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from nmt.tokenizer import BOS


class Rewards(NamedTuple):
    """What is added to one logit of each row, before the softmax."""

    columns: np.ndarray  # [R]
    amounts: np.ndarray  # [R]


class Selection(NamedTuple):
    """The next step's rows. They are ordered by sentence, and a sentence may have fewer than N."""

    parents: np.ndarray  # [R]: the row of the last step that each one continues
    places: np.ndarray  # [R]: where each one lies in the flattened [B, N] grid
    width: int  # N
    kept: np.ndarray | None  # [B]: which of the last step's sentences go on; None for all
    sentences: int  # B
    previous: np.ndarray  # [R]: y_{t-1}
    so_far: np.ndarray  # [R]: the log-probability up to it
    rewards: Rewards | None = None

    @classmethod
    def first(cls, sentences: int) -> "Selection":
        rows = np.arange(sentences)
        return cls(rows, rows, 1, None, sentences, np.full(sentences, BOS), np.zeros(sentences))


class Choices(NamedTuple):
    """Up to N continuations for each sentence, all [B, N]."""

    rows: np.ndarray
    columns: np.ndarray
    log_probs: np.ndarray  # of the whole hypothesis; -inf where a place stays empty


class Scores(Protocol):
    """One step's log-probabilities, [R, C], left on the model's device."""

    def top_k(self, k: int) -> Choices:
        """Each sentence's k best continuations. k is N, but at the first step."""

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest column, and that piece's log-probability."""

    def forbid(self, rows: np.ndarray, forbidden: np.ndarray) -> None:
        """Give -inf to what is `forbidden`, [len(rows), C]."""

    def sample(
        self, rows: np.ndarray, draws: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> np.ndarray:
        """For each of `rows`, the column at which the cumulative probability reaches its draw."""

    def gather(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...

    def attention(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """a_t [R, S] and a local window's p_t [R], where the model has them."""


def best_in_rows(log_probs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    columns = log_probs.argmax(axis=1)
    return columns, log_probs[np.arange(len(columns)), columns]


class Stepper(Protocol):
    """State is a value that only the stepper understands, so one stepper serves many threads."""

    on_cpu: bool

    def start(self, sources: Sequence[Sequence[int]], own_pieces: np.ndarray | None) -> Any:
        """One empty hypothesis for each sentence. `own_pieces` [B, any] are the columns that a shortlist adds."""

    def step(self, state: Any, selection: Selection) -> tuple[Scores, Any]:
        """Widen, reorder and drop rows, and then score their next piece."""

    def is_busy(self) -> bool:
        """Whether the device is still at work on the last step, so that reading its scores would wait."""
