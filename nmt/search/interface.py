"""What search asks of a model."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor


class Sources(NamedTuple):
    ids: Tensor  # [S, B]
    lengths: Tensor  # [B], on the CPU
    own_pieces: Tensor | None = None  # [B, any]: each sentence's last columns, where a shortlist adds some


class Prediction(NamedTuple):
    logits: Tensor  # [R, C]; search may write over it
    attention: Tensor | None  # a_t, [R, S]
    positions: Tensor | None  # p_t of a local window, [R]


class Selection(NamedTuple):
    """The next step's rows. They are ordered by sentence, and a sentence may have fewer than N."""

    parents: np.ndarray  # [R]: the row of the last step that each one continues
    places: np.ndarray  # [R]: where each one lies in the flattened [B, N] grid
    width: int  # N
    kept: np.ndarray | None  # [B]: which of the last step's sentences go on; None for all


class Stepper(Protocol):
    """State is a value that only the stepper understands, so one stepper serves many threads."""

    def start(self, sources: Sources) -> Any:
        """The state of one empty hypothesis for each sentence."""

    def step(self, state: Any, previous: Tensor) -> tuple[Prediction, Any]:
        """`previous` is y_{t-1}, [R]."""

    def select(self, state: Any, selection: Selection) -> Any:
        """Widen, reorder and drop rows, and drop finished sentences."""
