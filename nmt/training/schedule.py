"""What changes as the budget is spent: the learning rate and the teacher-forcing ratio."""

import math

from nmt.config import Config
from nmt.config.schema import TrainingConfig

DEFAULT_LEARNING_RATES = {"adamw": 0.001, "adam": 0.001, "sgd": 1.0, "adadelta": 1.0}
LONGEST_WARMUP = 0.25  # of the budget, so that a short run still reaches the full rate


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
