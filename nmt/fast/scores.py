"""Each score as a forward and backward pair, from a query q = W s, [B, 1, n], to e, [B, 1, W].

A span is a source-side tensor, [B, S, n], as each step sees it, and the gradient that the steps add to it.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from nmt.fast.tape import Gradients
from nmt.model import attention as plain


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


class Score:
    projection: Tensor | None = None  # W, if the query is not s itself
    keys: WholeSpan | None = None  # if the score reads something other than the annotations
    inputs: tuple[Tensor, ...] = ()
    reach: int | None = None  # how many source positions it can score

    def __init__(self, score: plain.Score, annotations: WholeSpan) -> None:
        self.annotations = annotations

    def forward(self, t: int, query: Tensor) -> Tensor:
        raise NotImplementedError

    def backward(self, t: int, query: Tensor, d_scores: Tensor) -> Tensor:
        raise NotImplementedError

    def gradients(self) -> Gradients:
        return {}


class Dot(Score):
    def forward(self, t: int, query: Tensor) -> Tensor:
        return torch.bmm(query, self.annotations.at(t).mT)

    def backward(self, t: int, query: Tensor, d_scores: Tensor) -> Tensor:
        self.annotations.add_outer(t, d_scores, query)
        return torch.bmm(d_scores, self.annotations.at(t))


class General(Dot):
    """s . W h = W^T s . h: projecting the query leaves one source tensor to read, and no work for each h."""

    def __init__(self, score: plain.General, annotations: WholeSpan) -> None:
        super().__init__(score, annotations)
        self.projection = score.W.weight.T


class Concat(Score):
    """e = v . tanh(q + k) = 2 v . u - sum(v), with u = sigmoid(2q + 2k), which costs a third of tanh.

    The softmax ignores the constant. Going back: dv = 2 sum(de u), and d(2q + 2k) = 2 v de u (1 - u).
    """

    keys: WholeSpan

    def __init__(self, score: plain.Concat, annotations: WholeSpan) -> None:
        super().__init__(score, annotations)
        self.projection = 2 * score.W.weight
        doubled_keys = F.linear(annotations.source, 2 * score.U.weight).to(self.projection.dtype)
        self.keys = type(annotations)(doubled_keys)
        self.v = 2 * score.v.weight[0]
        self.inputs = (doubled_keys, self.v)
        self.d_v = torch.zeros_like(self.v)
        self.u: dict[int, Tensor] = {}

    def forward(self, t: int, query: Tensor) -> Tensor:
        u = self.u[t] = (self.keys.at(t) + query).sigmoid_()
        return (u @ self.v)[:, None]

    def backward(self, t: int, query: Tensor, d_scores: Tensor) -> Tensor:
        u = self.u.pop(t)
        self.d_v.addmv_(u.flatten(0, 1).T, d_scores.flatten())
        d_sum = torch.ops.aten.sigmoid_backward(d_scores.mT, u, grad_input=u)  # still to be multiplied by v
        d_query = d_sum.sum(dim=1, keepdim=True).mul_(self.v)
        self.keys.add(t, d_sum)
        return d_query

    def gradients(self) -> Gradients:
        return {self.keys.source: self.keys.gradient().mul_(self.v), self.v: self.d_v}


class Location(Score):
    def __init__(self, score: plain.Location, annotations: WholeSpan) -> None:
        super().__init__(score, annotations)
        self.reach = score.W.out_features
        self.projection = F.pad(score.W.weight, (0, 0, 0, annotations.source.shape[1] - self.reach))

    def forward(self, t: int, query: Tensor) -> Tensor:
        return query

    def backward(self, t: int, query: Tensor, d_scores: Tensor) -> Tensor:
        return d_scores


SCORES: dict[type[plain.Score], type[Score]] = {
    plain.Dot: Dot,
    plain.General: General,
    plain.Concat: Concat,
    plain.Location: Location,
}
