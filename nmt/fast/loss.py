"""The fast training engine: `nmt.model.loss.summed_loss`, with the same value and gradients."""

import torch
from torch import Tensor

from nmt.fast.cross_entropy import CrossEntropy
from nmt.fast.decoders import decode
from nmt.fast.embedded import Embedded
from nmt.fast.recurrence import encode
from nmt.fast.scores import SCORES, Location
from nmt.fast.tape import Gradients, run
from nmt.fast.windows import WINDOWS, LocalMonotonic
from nmt.model import Seq2Seq
from nmt.model.decoders import BahdanauDecoder, LuongDecoder
from nmt.model.loss import Softmax
from nmt.model.noise import Noise
from nmt.model.seq2seq import Batch


def unsupported(network: Seq2Seq) -> str | None:
    """Why this engine cannot train the network, if it cannot."""
    attention, names = network.decoder.attention, network.config.attention
    if type(network.decoder) not in (BahdanauDecoder, LuongDecoder):
        return f"the {network.config.decoder} decoder has no hand-written loop"
    if attention is None:
        return None
    score, window = SCORES.get(type(attention.score)), WINDOWS.get(type(attention.window))
    if score is None or window is None or (score is Location and issubclass(window, LocalMonotonic)):
        return f"the {names.score} score with the {names.window} window has no hand-written backward pass"
    return None


def summed_loss(network: Seq2Seq, batch: Batch, softmax: Softmax, smoothing: float, noise: Noise) -> Tensor:
    output, by_piece = network.output, noise.active and network.config.drop_embeddings_by == "piece"
    (source_ids, source_places), (previous_ids, previous_places) = (
        ids.unique(return_inverse=True) if by_piece else (ids, None) for ids in (batch.source, batch.previous)
    )
    source_vectors, previous_vectors, weight, bias = run(
        Lookups(
            (network.source_embedding.weight, source_ids),
            (network.target_embedding.weight, previous_ids),
            (output.weight, softmax.pieces),
            (output.bias, softmax.pieces),
        )
    )
    source = Embedded(network.as_input(source_vectors, "source", noise), source_places)
    previous = Embedded(network.as_input(previous_vectors, "target", noise), previous_places)
    encoded = encode(network.encoder, source, batch.source_lengths, noise)
    features = decode(network.decoder, previous, encoded, noise).flatten(0, 1)
    if len(softmax.positions) < len(features):
        features = features.index_select(0, softmax.positions)
    bias = bias - softmax.chances.to(bias.dtype).log()
    spread = softmax.spread(bias.dtype)
    return run(
        CrossEntropy(output.prepare(features, noise), weight, bias, softmax.answers, spread, smoothing)
    )[0]


class Lookups:
    """Rows of tables. A table that is tied gets one gradient to add into, not one for each of its uses."""

    def __init__(self, *lookups: tuple[Tensor, Tensor]) -> None:
        self.lookups = lookups
        self.inputs = [table for table, _ in lookups]

    def forward(self) -> tuple[Tensor, ...]:
        return tuple(
            table.index_select(0, ids.flatten()).unflatten(0, ids.shape) for table, ids in self.lookups
        )

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients:
        gradients = {table: torch.zeros_like(table) for table in dict.fromkeys(self.inputs)}
        for (table, ids), d_rows in zip(self.lookups, d_outputs, strict=True):
            gradients[table].index_add_(0, ids.flatten(), d_rows.flatten(0, ids.dim() - 1))
        return gradients
