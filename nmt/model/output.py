"""The output layer: p(y_t) = softmax(W features + b), Bahdanau (4) and Luong (6)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmt.config import ModelConfig
from nmt.model.dropout import EVAL, DropoutRng
from nmt.model.encoder import resize
from nmt.tokenizer import EOS, PAD


class OutputLayer(nn.Module):
    """The softmax has C classes: one for each piece that can be predicted, and one that all others share.

    A joint vocabulary has many pieces that never occur in the target language. They share the class of PAD,
    which is never a target itself, so that they cost nothing and still have a probability.
    """

    predictable: Tensor  # [V] bool
    pieces: Tensor  # [C]: the piece of each class, ascending, so class 0 is the shared one
    classes: Tensor  # [V]: the class of each piece

    def __init__(self, config: ModelConfig, feature_size: int, vocabulary: int, tied: nn.Embedding | None):
        super().__init__()
        self.dropout = config.dropout
        size = feature_size if tied is None else config.embedding_size
        self.projection = resize(feature_size, size)
        self.norm = nn.LayerNorm(size) if config.layer_norm else nn.Identity()
        self.weight = nn.Parameter(torch.empty(vocabulary, size)) if tied is None else tied.weight
        self.bias = nn.Parameter(torch.zeros(vocabulary))
        self.register_buffer("predictable", torch.empty(vocabulary, dtype=torch.bool))
        self.register_buffer("pieces", None, persistent=False)
        self.register_buffer("classes", None, persistent=False)
        self.restrict(torch.ones(vocabulary, dtype=torch.bool))
        self.register_load_state_dict_post_hook(_renumber_classes)

    def restrict(self, predictable: Tensor) -> None:
        """Give each predictable piece a class of its own, and number the classes."""
        predictable = predictable.to("cpu", copy=True)
        predictable[[PAD, EOS]] = True
        self.predictable = predictable.to(self.bias.device)
        self.pieces = self.predictable.nonzero().squeeze(1)
        self.classes = (self.predictable.cumsum(0) - 1) * self.predictable

    def prepare(self, features: Tensor, rng: DropoutRng = EVAL) -> Tensor:
        """Project, normalise and drop out the features, before W multiplies them."""
        return rng.dropout("output", self.norm(self.projection(features)), self.dropout)

    def logits(self, prepared: Tensor, pieces: Tensor | None = None) -> Tensor:
        """W x + b for all classes, [..., C], or for the given pieces; never narrower than float32."""
        pieces = self.pieces if pieces is None else pieces
        logits = F.linear(prepared, self.weight.index_select(0, pieces), self.bias.index_select(0, pieces))
        return logits.to(torch.promote_types(logits.dtype, torch.float32))

    def log_probs(self, features: Tensor) -> Tensor:
        """log p for every piece, [..., V]."""
        by_class = self.logits(self.prepare(features)).log_softmax(dim=-1)
        by_class[..., 0] -= self.log_sharers()
        return by_class.index_select(-1, self.classes)

    def log_probs_of(self, features: Tensor, targets: Tensor) -> Tensor:
        """log p of one piece for each row of features."""
        classes = self.classes[targets]
        by_class = self.logits(self.prepare(features)).log_softmax(dim=-1)
        return by_class.gather(-1, classes[..., None]).squeeze(-1) - (classes == 0) * self.log_sharers()

    def log_sharers(self) -> Tensor:
        """The log of the number of pieces in the shared class."""
        return self.bias.new_full((), len(self.classes) - len(self.pieces) + 1).log()


def _renumber_classes(layer: OutputLayer, _: object) -> None:
    layer.restrict(layer.predictable)
