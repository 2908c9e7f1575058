"""A Transformer as CTranslate2's own files, which its Translator runs with no part of nmt."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from nmt.backends.weights import network_of
from nmt.errors import import_extra
from nmt.model.encoder import SelfAttentionLayer
from nmt.model.transformer import DecoderLayer, position_encoding
from nmt.store.model import StoredModel
from nmt.tokenizer import BOS, EOS, PAD, UNK, Vocabulary

POSITIONS = 1024  # CTranslate2 cuts a source to this length
NEVER = -1e4  # as a logit. It must be finite, and fit in float16


def unconstrained(model: StoredModel) -> StoredModel:
    """CTranslate2 knows nothing of nmt's constraints, so the bias must rule out what search never writes."""
    bias = np.where(model.first.predictable, model.weights["output.bias"], NEVER).astype(np.float32)
    bias[[PAD, BOS, *model.tokenizer.target.symbols]] = NEVER
    return replace(model, weights={**model.weights, "output.bias": bias})


def write(model: StoredModel, folder: Path) -> None:
    specs = import_extra("ctranslate2.specs", "ctranslate2")
    network: Any = network_of(model)
    encoder, decoder, config = network.encoder, network.decoder, model.config.model
    depths = (config.encoder_layers, config.layers)
    spec = specs.TransformerSpec.from_config(depths, config.encoder.self_attention_heads, pre_norm=True)

    positions = position_encoding(0, torch.empty(POSITIONS, 1, config.hidden_size))[:, 0].numpy()
    for side in (spec.encoder, spec.decoder):
        side.position_encodings.encodings = positions
        side.scale_embeddings = np.float32(config.embedding_scale)
    spec.encoder.embeddings[0].weight = network.source_embedding.weight.numpy()
    spec.decoder.embeddings.weight = network.target_embedding.weight.numpy()

    for theirs, ours in zip(spec.encoder.layer, encoder.layers, strict=True):
        _copy_encoder_layer(theirs, ours)
    _copy_norm(spec.encoder.layer_norm, encoder.norm)
    # One product makes every layer's keys and values of the source here, and one for each layer there.
    weights, biases = (part.chunk(config.layers) for part in decoder.source_key_value.parameters())
    for theirs, ours, weight, bias in zip(spec.decoder.layer, decoder.layers, weights, biases, strict=True):
        _copy_decoder_layer(theirs, ours)
        theirs.attention.linear[1].weight, theirs.attention.linear[1].bias = weight.numpy(), bias.numpy()
    if config.layer_norm:
        _copy_norm(spec.decoder.layer_norm, network.output.norm)
    else:
        del spec.decoder.layer_norm
    _copy_linear(spec.decoder.projection, network.output)

    source, target = _names(model.tokenizer.source), _names(model.tokenizer.target)
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    spec.config.unk_token, spec.config.bos_token, spec.config.eos_token = (
        target[UNK],
        target[BOS],
        target[EOS],
    )
    spec.config.decoder_start_token = target[BOS]
    spec.config.layer_norm_epsilon = encoder.norm.eps
    spec.validate()
    spec.optimize()  # stores a tied matrix once
    spec.save(str(folder))


def score(
    folder: Path, model: StoredModel, sources: list[list[int]], targets: list[list[int]]
) -> list[float]:
    """The log-probability that the written folder gives each target, with its end token."""
    translator = import_extra("ctranslate2", "ctranslate2").Translator(str(folder), compute_type="float32")
    source, target = _names(model.tokenizer.source), _names(model.tokenizer.target)
    results = translator.score_batch(
        [[source[piece] for piece in ids] for ids in sources],
        [[target[piece] for piece in ids] for ids in targets],
    )
    return [sum(result.log_probs) for result in results]


def _names(vocabulary: Vocabulary) -> list[str]:
    return list(map(vocabulary.piece, range(len(vocabulary))))


def _copy_encoder_layer(theirs: Any, ours: SelfAttentionLayer) -> None:
    _copy_norm(theirs.self_attention.layer_norm, ours.attention_norm)
    _copy_linear(theirs.self_attention.linear[0], ours.query_key_value)
    _copy_linear(theirs.self_attention.linear[1], ours.merge)
    _copy_feed_forward(theirs.ffn, ours.feed_forward)


def _copy_decoder_layer(theirs: Any, ours: DecoderLayer) -> None:
    _copy_norm(theirs.self_attention.layer_norm, ours.query_key_value[0])
    _copy_linear(theirs.self_attention.linear[0], ours.query_key_value[1])
    _copy_linear(theirs.self_attention.linear[1], ours.merge)
    _copy_norm(theirs.attention.layer_norm, ours.source_query[0])
    _copy_linear(theirs.attention.linear[0], ours.source_query[1])
    _copy_linear(theirs.attention.linear[2], ours.source_merge)
    _copy_feed_forward(theirs.ffn, ours.feed_forward)


def _copy_feed_forward(theirs: Any, ours: nn.Sequential) -> None:
    norm, inner, _, outer = ours
    _copy_norm(theirs.layer_norm, norm)
    _copy_linear(theirs.linear_0, inner)
    _copy_linear(theirs.linear_1, outer)


def _copy_norm(theirs: Any, ours: Any) -> None:
    theirs.gamma, theirs.beta = ours.weight.numpy(), ours.bias.numpy()


def _copy_linear(theirs: Any, ours: Any) -> None:
    theirs.weight, theirs.bias = ours.weight.numpy(), ours.bias.numpy()
