"""The output layer, for the columns that search may choose."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt.corpus.tokenizer import PAD
from nmt.fast.inference.attention import Grid
from nmt.fast.inference.products import FloatProducts
from nmt.fast.shortlist import Columns
from nmt.model.output import OutputLayer


class OwnColumns(NamedTuple):
    weight: Tensor  # [B, columns, features]
    bias: Tensor  # [B, 1, columns]

    def select(self, sentences: Tensor) -> "OwnColumns":
        return OwnColumns(*(part.index_select(0, sentences) for part in self))


class FastOutput:
    def __init__(self, layer: OutputLayer, columns: Columns, products: FloatProducts, bounded: bool) -> None:
        """`bounded` says that the features lie in [-1, 1]."""
        self.norm, self.weight = layer.norm, layer.weight
        self.projection = None
        if isinstance(layer.projection, nn.Linear):
            self.projection = products.make(layer.projection.weight, bounded=bounded)
        # In an ensemble, a column may be a piece that this model keeps in its shared class.
        self.row_of = layer.pieces[layer.classes]
        self.bias = layer.bias[self.row_of] - (layer.classes == 0) * layer.log_sharers()
        shared = torch.from_numpy(columns.shared).to(self.bias.device)
        self.shared = products.make(
            self.weight[self.row_of[shared]],
            self.bias[shared] + torch.from_numpy(columns.offsets).to(self.bias),
            bounded=bounded and self.projection is None and isinstance(self.norm, nn.Identity),
        )

    def own_columns(self, pieces: Tensor) -> OwnColumns:
        weight = self.weight.index_select(0, self.row_of[pieces.flatten()]).unflatten(0, pieces.shape)
        return OwnColumns(weight, self.bias[pieces].masked_fill_(pieces == PAD, -torch.inf)[:, None])

    def __call__(self, features: Tensor, own: OwnColumns | None, grid: Grid) -> Tensor:
        prepared = self.norm(self.projection(features) if self.projection else features)
        logits = self.shared(prepared)
        if own is None:
            return logits
        own_logits = torch.baddbmm(own.bias, grid.fill(prepared), own.weight.mT)
        return torch.cat([logits, grid.pick(own_logits)], dim=1)
