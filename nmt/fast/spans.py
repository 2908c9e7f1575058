"""A source-side tensor, [B, S, n], as each step sees it, and the gradient that the steps add to it."""

import torch
from torch import Tensor


class WholeSpan:
    """Every step sees the whole source."""

    def __init__(self, source: Tensor) -> None:
        self.source = source
        self._total: Tensor | None = None
        self._weights: list[Tensor] = []
        self._vectors: list[Tensor] = []

    def look(self, t: int, rows: Tensor | None) -> None:
        """Say which rows step t sees."""

    def at(self, t: int) -> Tensor:
        return self.source

    def add(self, t: int, gradient: Tensor) -> None:
        """`gradient` is [B, W, n], and may be overwritten."""
        self._total = gradient if self._total is None else self._total.add_(gradient)

    def add_outer(self, t: int, weights: Tensor, vector: Tensor) -> None:
        """Add weights [B, 1, W] times vector [B, 1, n]. All steps' are made in one product at the end."""
        self._weights.append(weights)
        self._vectors.append(vector)

    def gradient(self) -> Tensor:
        if self._total is not None:
            return self._total
        return torch.cat(self._weights, dim=1).mT @ torch.cat(self._vectors, dim=1)


class GatheredSpan(WholeSpan):
    """Each step sees a copy of its window alone, so its cost does not depend on the source's length."""

    def __init__(self, source: Tensor) -> None:
        super().__init__(source)
        self._flat = source.detach().flatten(0, 1)
        self._sum = torch.zeros_like(self._flat)
        self._seen: dict[int, tuple[Tensor, Tensor]] = {}

    def look(self, t: int, rows: Tensor | None) -> None:
        assert rows is not None
        self._seen[t] = rows, self._flat.index_select(0, rows).unflatten(0, (len(self.source), -1))

    def at(self, t: int) -> Tensor:
        return self._seen[t][1]

    def add(self, t: int, gradient: Tensor) -> None:
        self._sum.index_add_(0, self._seen[t][0], gradient.flatten(0, 1))

    def add_outer(self, t: int, weights: Tensor, vector: Tensor) -> None:
        self.add(t, weights.mT * vector)

    def gradient(self) -> Tensor:
        return self._sum.view_as(self.source)
