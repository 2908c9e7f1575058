"""The settings that follow the corpus and the budget, where a config has them as `auto`.

They depend on nothing else, so they are the same for every design and on every machine.
docs/small-corpora.md has the measurements behind them.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from nmt.config.schema import DEFAULT_BATCH_TOKENS, TrainingConfig

USUAL_TOKENS, USUAL_EPOCHS, USUAL_DROPOUT = 400_000, 12, 0.15  # Multi30k's target tokens, and what suits it
USUAL: dict[str, Any] = {"training.epochs": USUAL_EPOCHS, "model.dropout": USUAL_DROPOUT}

FEWEST_TOKENS = 1_400_000  # that a run trains on by default
MOST_EPOCHS = 48
MOST_DROPOUT = 0.3
TOKENS_A_MINUTE = 480_000  # on two cores


class CorpusSize(NamedTuple):
    """In target tokens, over all directions."""

    real: int
    mono: int = 0  # in a round of back-translation


def choose(training: TrainingConfig, automatic: Collection[str], size: CorpusSize) -> dict[str, Any]:
    if "training.epochs" in automatic:
        training = training.model_copy(update={"epochs": _epochs(training, size.real)})
    tokens = size.real + size.mono if training.back_translation_rounds else size.real
    chosen = {
        "training.epochs": training.epochs,
        "model.dropout": _dropout(_passes(training, tokens), tokens),
    }
    return {key: chosen[key] for key in automatic}


def _epochs(training: TrainingConfig, tokens: int) -> int | None:
    if training.max_steps:
        return None
    if training.max_minutes:
        return MOST_EPOCHS
    return min(max(round(FEWEST_TOKENS / tokens), USUAL_EPOCHS), MOST_EPOCHS)


def _passes(training: TrainingConfig, tokens: int) -> float:
    """About how many times the run will see its corpus."""
    # Not times `accumulate`, since that and the number of processes must be free to trade.
    batch = training.batch_tokens or DEFAULT_BATCH_TOKENS
    by_steps = (training.max_steps or math.inf) * batch / tokens
    by_minutes = (training.max_minutes or math.inf) * TOKENS_A_MINUTE / tokens
    return min(training.epochs or math.inf, by_steps, by_minutes)


def _dropout(passes: float, tokens: int) -> float:
    """A model overfits more with each pass, and sooner on a smaller corpus."""
    overfitting = passes / USUAL_EPOCHS * math.sqrt(USUAL_TOKENS / tokens)
    rate = USUAL_DROPOUT * (1 + math.log2(max(overfitting, 1)) / 2)
    return round(min(rate, MOST_DROPOUT), 2)
