"""Initial weights: a modern default, and each paper's own."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from nmt.model.attention import AttentionOverAttention, Concat, General
from nmt.model.encoder import Encoder
from nmt.model.seq2seq import Seq2Seq


def modern(network: Seq2Seq, piece_counts: Tensor) -> None:
    for name, parameter in network.named_parameters():
        if "embedding" in name or name == "output.weight":
            nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
        elif parameter.dim() == 2:
            nn.init.xavier_uniform_(parameter)
        elif "bias" in name:
            nn.init.zeros_(parameter)
    # Large annotations saturate the attention within a few steps, and it then never learns where to look.
    # A Transformer scales its scores, and learns far more slowly from small annotations.
    if isinstance(network.encoder, Encoder) and isinstance(network.encoder.norm, nn.LayerNorm):
        nn.init.constant_(network.encoder.norm.weight, 0.3)
    for module in network.modules():
        if isinstance(module, General | AttentionOverAttention):
            module.W.weight.mul_(0.3)
        elif isinstance(module, Concat):  # where its tanh is linear, the weights cannot depend on the query
            module.W.weight.mul_(3)
            module.U.weight.mul_(3)
    # Start from the pieces' frequencies, which the embeddings would otherwise spend their first steps on.
    log_counts = (piece_counts + 1).log()
    network.output.bias.copy_(log_counts - log_counts.mean())


def bahdanau(network: Seq2Seq, piece_counts: Tensor) -> None:
    for name, parameter in network.named_parameters():
        if "weight_hh" in name:
            for gate in parameter.split(parameter.shape[1]):
                nn.init.orthogonal_(gate)
        elif parameter.dim() == 2:
            nn.init.normal_(parameter, std=0.01)
        elif "bias" in name:
            nn.init.zeros_(parameter)
    for module in network.modules():
        if isinstance(module, Concat):
            nn.init.normal_(module.W.weight, std=0.001)
            nn.init.normal_(module.U.weight, std=0.001)
            nn.init.zeros_(module.v.weight)


def luong(network: Seq2Seq, piece_counts: Tensor) -> None:
    for module in network.modules():
        if not isinstance(module, nn.LayerNorm):
            for parameter in module.parameters(recurse=False):
                nn.init.uniform_(parameter, -0.1, 0.1)


INITIALISERS: dict[str, Callable[[Seq2Seq, Tensor], None]] = {
    "modern": modern,
    "bahdanau": bahdanau,
    "luong": luong,
}


def initialise(network: Seq2Seq, piece_counts: Tensor) -> None:
    """`piece_counts` says how often each piece is a target."""
    with torch.no_grad():
        INITIALISERS[network.config.init](network, piece_counts)
