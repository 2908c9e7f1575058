"""Each score as a forward and backward pair, from a query q = W s, [B, 1, n], to e, [B, 1, W]."""

import torch
from torch import Tensor
from torch.nn import functional as F

from nmt.fast.spans import WholeSpan
from nmt.fast.tape import Gradients
from nmt.model import scores as plain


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
