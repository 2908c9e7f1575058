"""The CPU's fast training engine: `nmt.model.loss.summed_loss`, with the same value and gradients."""

import torch
from torch import Tensor

from nmt.fast.decoders import decode
from nmt.fast.recurrence import encode
from nmt.fast.scores import SCORES, Location
from nmt.fast.tape import Embedded, Gradients, add_product, run
from nmt.fast.windows import WINDOWS, LocalMonotonic
from nmt.model import Seq2Seq
from nmt.model.decoders import BahdanauDecoder, Decoder, LuongDecoder
from nmt.model.dropout import DropoutRng
from nmt.model.encoder import Encoder
from nmt.model.loss import Softmax
from nmt.model.seq2seq import Batch, distinct

LOGITS_IN_CPU_BLOCK = 2_500_000
CLASSES_IN_CPU_TILE = 1280  # a product whose weights stay in the cache is a third faster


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


def summed_loss(
    network: Seq2Seq, batch: Batch, softmax: Softmax, smoothing: float, rng: DropoutRng
) -> Tensor:
    output, by_piece = network.output, rng.training and network.config.drop_embeddings_by == "piece"
    (source_ids, source_places), (previous_ids, previous_places) = (
        distinct(ids, table.num_embeddings) if by_piece else (ids, None)
        for ids, table in (
            (batch.source, network.source_embedding),
            (batch.previous, network.target_embedding),
        )
    )
    source_vectors, previous_vectors, weight, bias = run(
        Lookups(
            (network.source_embedding.weight, source_ids),
            (network.target_embedding.weight, previous_ids),
            (output.weight, softmax.pieces),
            (output.bias, softmax.pieces),
        )
    )
    source = Embedded(network.as_input(source_vectors, "source", rng), source_places)
    previous = Embedded(network.as_input(previous_vectors, "target", rng), previous_places)
    assert isinstance(network.encoder, Encoder) and isinstance(network.decoder, Decoder)
    encoded = encode(network.encoder, source, batch.source_lengths, rng)
    features = decode(network.decoder, previous, encoded, rng).flatten(0, 1)
    if len(softmax.positions) < len(features):
        features = features.index_select(0, softmax.positions)
    bias = bias - softmax.chances.to(bias.dtype).log()
    spread = softmax.spread(bias.dtype)
    prepared = output.prepare(features, rng)
    return run(CrossEntropy(prepared, weight, bias, softmax.answers, spread, smoothing))[0]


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


class CrossEntropy:
    """The output layer fused with its loss, which is most of training's arithmetic.

    With logits z = W x + b, smoothing eps and its spread u over the classes, one token has

        loss = logsumexp(z) - (1 - eps) z_y - eps u . z
        dz   = softmax(z) - (1 - eps) onehot(y) - eps u

    So a block of logits can turn into its own gradient in place while it is still in the cache, and the
    logits of the whole batch never exist at once. The term in u is the same for all tokens: it is added once.
    """

    def __init__(
        self, x: Tensor, weight: Tensor, bias: Tensor, answers: Tensor, spread: Tensor, smoothing: float
    ) -> None:
        self.inputs = [x, weight, bias]
        self.answers, self.spread, self.smoothing = answers[:, None], spread, smoothing
        device = x.device.type
        self.product_dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
        )

    def forward(self) -> tuple[Tensor, ...]:
        x, weight, bias = self.inputs
        exact, keep = weight.dtype, 1 - self.smoothing
        low_x, low_weight, low_bias = (tensor.to(self.product_dtype) for tensor in self.inputs)
        blocks = -(-len(x) * len(weight) // LOGITS_IN_CPU_BLOCK)
        tiles = -(-len(weight) // CLASSES_IN_CPU_TILE)

        # Start from the term in u.
        even = self.smoothing * self.spread
        x_sum, even_weight = x.sum(dim=0, dtype=exact), even @ weight
        loss = -(x_sum @ even_weight + len(x) * (even @ bias))
        d_x = (-even_weight).repeat(len(x), 1)
        d_weight, d_bias = torch.outer(even, -x_sum), -len(x) * even

        for rows, d_rows, answers in zip(*(t.chunk(blocks) for t in (low_x, d_x, self.answers)), strict=True):
            z = rows.new_empty(len(rows), len(weight))
            for w, b, tile in zip(
                low_weight.chunk(tiles), low_bias.chunk(tiles), z.chunk(tiles, 1), strict=True
            ):
                torch.addmm(b, rows, w.T, out=tile)
            z = z.to(exact)
            largest, right = z.amax(dim=1), z.gather(1, answers)
            p = torch.softmax(z, dim=1, out=z)
            # logsumexp(z) = z_k - log p_k for any k, and the largest p cannot underflow.
            loss += (largest - p.amax(dim=1).log_()).sum() - keep * right.sum()
            d_z = p.scatter_add_(1, answers, right.fill_(-keep))
            d_bias += d_z.sum(dim=0)
            d_z = d_z.to(self.product_dtype)
            add_product(d_rows, d_z, low_weight)
            add_product(d_weight, d_z.T, rows)
        self.unscaled = d_x, d_weight, d_bias
        return (loss,)

    def backward(self, d_outputs: tuple[Tensor, ...]) -> Gradients:
        return {t: d.mul_(d_outputs[0]) for t, d in zip(self.inputs, self.unscaled, strict=True)}
