"""Embedded tokens, whose products can be made once for each different piece."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F


class Embedded(NamedTuple):
    vectors: Tensor  # [T, B, E]; or with `places`, a row for each different piece
    places: Tensor | None = None  # [T, B]: each token's row. A batch has about three tokens for each piece

    def dense(self) -> Tensor:
        return self._spread(self.vectors)

    def linear(self, weight: Tensor, bias: Tensor) -> Tensor:
        return self._spread(F.linear(self.vectors, weight, bias))

    def _spread(self, rows: Tensor) -> Tensor:
        if self.places is None:
            return rows
        return rows.index_select(0, self.places.flatten()).unflatten(0, self.places.shape)
