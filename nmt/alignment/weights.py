"""Decoding along a given translation, to see which source piece each target piece came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.batching import batches_by_length
from nmt.fast.inference.kernels import FloatKernels, Linear
from nmt.model import Seq2Seq
from nmt.model.decoders import BahdanauDecoder
from nmt.model.dropout import EVAL
from nmt.model.seq2seq import Batch, Ids
from nmt.model.state import Annotations, DecoderState, Step
from nmt.model.transformer import TransformerDecoder
from nmt.tokenizer import PAD

# The methods:
# posterior: a_tj p(y_t | h_j), normalised over j
# attention: a_t, of the step that predicts y_t
# attention-next: a_{t+1}, of the step that reads y_t

MAX_PIECES = 1024  # on either side of a pair
CANDIDATES = 64  # the posterior weighs this many source positions for each y_t: those with the most attention
_BATCH_PIECES = 4096
_LOGITS_AT_ONCE = 1 << 22


class Forced(NamedTuple):
    weights: np.ndarray  # [T, S], with no row for the end token
    positions: np.ndarray | None  # p_t of a local window, [T]


def attention_along(
    network: Seq2Seq, sources: Sequence[Ids], targets: Sequence[Ids], method: str
) -> list[Forced]:
    """Weigh each pair's source pieces for each target piece. The network must attend, and no side be empty."""
    results = {}
    sizes = [max(len(source), len(target) + 1) for source, target in zip(sources, targets, strict=True)]
    for members in batches_by_length(sizes, len(sizes), _BATCH_PIECES):
        batch = Batch.of([sources[i] for i in members], [targets[i] for i in members])
        weights, positions = _force_batch(network, batch.to(network.device), method)
        for column, i in enumerate(members):
            rows = slice(len(targets[i]))
            results[i] = Forced(
                weights[rows, column, : len(sources[i])].copy(),
                None if positions is None else positions[rows, column],
            )
    return [results[i] for i in range(len(sources))]


@torch.inference_mode()
def _force_batch(network: Seq2Seq, batch: Batch, method: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Weights [T, B, S] and p_t [T, B]."""
    annotations, state = start = network.start(batch.source, batch.source_lengths)
    output = network.output
    # The posterior takes an output layer for each pair of positions, and that product is nearly all its time.
    logits_of = FloatKernels().make(output.weight[output.pieces], output.bias[output.pieces])
    weights, positions = [], []
    for t, step in enumerate(network.force(batch, start=start)):
        assert step.attended is not None
        if method != "posterior":
            weights.append(step.attended.weights)
        elif t + 1 < len(batch.previous):
            # The end token, and the padding after it, need no link.
            unfinished = batch.target[t + 1, :, None] != PAD
            prior = _prior(network, state, step, annotations) * unfinished
            embedded = network.embed(batch.previous[t], "target", EVAL)
            weights.append(
                _posterior(network, logits_of, prior, batch.target[t], embedded, state, step, annotations)
            )
        if step.attended.position is not None:
            positions.append(step.attended.position)
        state = step.state
    first = int(method == "attention-next")
    return (
        torch.stack(weights[first:]).cpu().numpy(),
        torch.stack(positions[first:]).cpu().numpy() if positions else None,
    )


def _prior(network: Seq2Seq, before: DecoderState, step: Step, annotations: Annotations) -> Tensor:
    """a_t; but for hard attention the softmax that it samples from: one word leaves nothing to weigh."""
    decoder = network.decoder
    assert step.attended is not None
    if network.config.attention.window != "hard":
        return step.attended.weights
    assert decoder.attention is not None
    query = (before if isinstance(decoder, BahdanauDecoder) else step.state).layers[-1][0]
    scores = decoder.attention.score(query[:, None], annotations.keys, annotations.padding)
    return scores.masked_fill(annotations.padding, -torch.inf)[:, 0].softmax(dim=1)


def _posterior(
    network: Seq2Seq,
    logits_of: Linear,
    prior: Tensor,
    target: Tensor,
    embedded: Tensor,
    before: DecoderState,
    step: Step,
    annotations: Annotations,
) -> Tensor:
    """p(j | y_t) ∝ a_tj p(y_t | c_t = h_j), [B, S]. A position with no weight costs nothing."""
    if prior.shape[1] > CANDIDATES:
        kept = prior.topk(CANDIDATES, dim=1)
        prior = torch.zeros_like(prior).scatter(1, kept.indices, kept.values)
    decoder, output, log_joint = network.decoder, network.output, prior.log()
    for cells in prior.nonzero().split(max(1, _LOGITS_AT_ONCE // len(output.pieces))):
        rows, columns = cells.unbind(dim=1)
        context = annotations.vectors[rows, columns]
        if isinstance(decoder, TransformerDecoder):  # every layer reads h_j alone
            alone = Annotations(
                context[:, None], annotations.keys[rows, columns, None], torch.ones_like(rows), context
            )
            features = decoder.step(embedded[rows], before.select(rows), alone, EVAL).features
        elif isinstance(decoder, BahdanauDecoder):  # here s_t itself depends on the context
            inputs = torch.cat([embedded[rows], context], dim=1)
            hidden = decoder.recur(inputs, before.select(rows).layers, EVAL)[-1][0]
            features = decoder.read_out(hidden, embedded[rows], context)
        else:
            features = decoder.read_out(step.state.layers[-1][0][rows], context)
        log_probs = logits_of(output.prepare(features)).log_softmax(dim=1)
        log_joint[rows, columns] += log_probs.gather(1, output.classes[target[rows], None]).squeeze(1)
    return log_joint.softmax(dim=1).nan_to_num(0.0)  # a row with no candidate stays empty
