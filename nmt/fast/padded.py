"""The loss of a padded batch, in steps that take no number from the host, so that a GPU can replay them.

The encoder is dense, since packing reads the lengths on the host. The softmax is exact, and over every position.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from nmt.fast.decoders import decode
from nmt.fast.recurrence import encode
from nmt.fast.tape import Embedded
from nmt.model import Seq2Seq
from nmt.model.decoders import Decoder
from nmt.model.dropout import DropoutRng
from nmt.model.encoder import Encoder
from nmt.model.seq2seq import Batch
from nmt.tokenizer import PAD

_IGNORED = -100  # by cross_entropy


def summed_loss(
    network: Seq2Seq, batch: Batch, smoothing: float, rng: DropoutRng, teacher_forcing: float, is_fast: bool
) -> Tensor:
    """`nmt.model.loss.summed_loss`. Unless it `is_fast`, the decoder is the plain one."""
    output, target = network.output, batch.target.flatten()
    features = _features(network, batch, rng, teacher_forcing, is_fast)
    logits = output.logits(output.prepare(features.flatten(0, 1), rng))
    answers = output.classes[target].masked_fill(target == PAD, _IGNORED)
    return F.cross_entropy(logits, answers, label_smoothing=smoothing, reduction="sum")


def _features(
    network: Seq2Seq, batch: Batch, rng: DropoutRng, teacher_forcing: float, is_fast: bool
) -> Tensor:
    encoder, decoder = network.encoder, network.decoder
    if not (isinstance(encoder, Encoder) and isinstance(decoder, Decoder)):  # a Transformer packs nothing
        return network.features(batch, rng, teacher_forcing)
    encoded = encode(encoder, Embedded(network.embed(batch.source, "source", rng)), batch.source_lengths, rng)
    if is_fast:
        return decode(decoder, Embedded(network.embed(batch.previous, "target", rng)), encoded, rng)
    steps = network.force(batch, rng, teacher_forcing, (decoder.annotate(encoded), decoder.start(encoded)))
    return torch.stack([step.features for step in steps])
