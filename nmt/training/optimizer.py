"""The optimiser, and what changes as the budget is spent: the learning rate and the teacher-forcing ratio."""

import math
from typing import Any

import torch

from nmt.config import Config
from nmt.config.schema import OptimizerConfig, TrainingConfig
from nmt.model import Seq2Seq

DEFAULT_LEARNING_RATES = {"adamw": 0.001, "adam": 0.001, "sgd": 1.0, "adadelta": 1.0}
LONGEST_WARMUP = 0.25  # of the budget, so that a short run still reaches the full rate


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
    embeddings, attention, matrices, vectors = [], [], [], []
    for name, parameter in network.named_parameters():
        if parameter.dim() == 1:  # biases and norms
            vectors.append(parameter)
        elif name.endswith("embedding.weight") or name == "output.weight":
            embeddings.append(parameter)
        elif name.startswith("decoder.attention."):
            attention.append(parameter)
        else:
            matrices.append(parameter)
    decay = config.weight_decay
    groups = [
        {"params": embeddings, "rate_factor": config.embedding_rate_factor, "weight_decay": decay},
        {"params": attention, "rate_factor": config.attention_rate_factor, "weight_decay": decay},
        {"params": matrices, "rate_factor": 1.0, "weight_decay": decay},
        {"params": vectors, "rate_factor": 1.0, "weight_decay": 0.0},
    ]
    return [group for group in groups if group["params"]]


def budget_spent(config: TrainingConfig, steps: int, epochs: float, seconds: float) -> float:
    """The share of whichever budget is nearest its end; 1 or more when training is over."""
    budgets = ((steps, config.max_steps), (epochs, config.epochs), (seconds / 60, config.max_minutes))
    return max(used / limit for used, limit in budgets if limit)


def learning_rate(config: Config, steps: int, spent: float) -> float:
    """For the step that follows `steps` others."""
    schedule = config.schedule
    warmup = max(1, schedule.warmup_steps)
    rising = min(1.0, max((steps + 1) / warmup, spent / LONGEST_WARMUP))
    decayed = (spent - schedule.decay_start) / (1 - schedule.decay_start)
    if schedule.decay == "inverse_sqrt":
        falling = min(1.0, math.sqrt(warmup / (steps + 1)))
    elif schedule.decay == "none" or decayed < -1e-9:
        falling = 1.0
    elif schedule.decay == "linear":
        falling = 1 - decayed
    elif schedule.decay == "cosine":
        falling = (1 + math.cos(math.pi * decayed)) / 2
    else:
        falling = 0.5 ** (1 + math.floor(decayed * schedule.halvings + 1e-6))
    peak = config.optimizer.learning_rate or DEFAULT_LEARNING_RATES[config.optimizer.name]
    return peak * rising * falling


def teacher_forcing(config: TrainingConfig, spent: float) -> float:
    final = config.teacher_forcing if config.teacher_forcing_final is None else config.teacher_forcing_final
    return config.teacher_forcing + (final - config.teacher_forcing) * spent
