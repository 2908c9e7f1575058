"""The optimiser, and which weights learn at which rate."""

from typing import Any

import torch

from nmt.config.schema import OptimizerConfig
from nmt.model import Seq2Seq


def build_optimizer(network: Seq2Seq, config: OptimizerConfig) -> torch.optim.Optimizer:
    groups = _parameter_groups(network, config)
    fused = network.device.type != "mps"
    if config.name == "adadelta":
        return torch.optim.Adadelta(groups, rho=config.rho, eps=config.epsilon or 1e-6)
    if config.name == "sgd":
        # Fused SGD leaves its momentum buffer unset if the very first update is skipped.
        return torch.optim.SGD(groups, momentum=config.momentum, fused=fused and not config.momentum)
    adam = torch.optim.AdamW if config.name == "adamw" else torch.optim.Adam
    return adam(groups, betas=(config.beta1, config.beta2), eps=config.epsilon or 1e-8, fused=fused)


def _parameter_groups(network: Seq2Seq, config: OptimizerConfig) -> list[dict[str, Any]]:
    """A checkpoint stores the optimiser's state by position, so this order is part of its format."""
    embeddings, attention, matrices, vectors = groups = [
        {"params": [], "rate_factor": factor, "weight_decay": decay}
        for factor, decay in (
            (config.embedding_rate_factor, config.weight_decay),
            (config.attention_rate_factor, config.weight_decay),
            (1.0, config.weight_decay),
            (1.0, 0.0),  # biases and norms
        )
    ]
    for name, parameter in network.named_parameters():
        group: Any = matrices
        if parameter.dim() == 1:
            group = vectors
        elif name.endswith("embedding.weight") or name == "output.weight":
            group = embeddings
        elif name.startswith("decoder.attention."):
            group = attention
        group["params"].append(parameter)
    return [group for group in groups if group["params"]]
