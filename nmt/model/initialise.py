"""Initial weights: a modern default, and each paper's own."""

from collections.abc import Callable

import torch
from torch import nn

from nmt.model.scores import Concat


def xavier(network: nn.Module) -> None:
    for name, parameter in network.named_parameters():
        if "embedding" in name or name == "output.weight":
            nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
        elif parameter.dim() == 2:
            nn.init.xavier_uniform_(parameter)
        elif "bias" in name:
            nn.init.zeros_(parameter)


def bahdanau(network: nn.Module) -> None:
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


def luong(network: nn.Module) -> None:
    for module in network.modules():
        if not isinstance(module, nn.LayerNorm):
            for parameter in module.parameters(recurse=False):
                nn.init.uniform_(parameter, -0.1, 0.1)


INITIALISERS: dict[str, Callable[[nn.Module], None]] = {
    "xavier": xavier,
    "bahdanau": bahdanau,
    "luong": luong,
}


def initialise(network: nn.Module, scheme: str) -> None:
    with torch.no_grad():
        INITIALISERS[scheme](network)
