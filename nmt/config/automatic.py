"""The settings that follow the corpus, the budget and the kind of device, where a config has them as `auto`.

They depend on nothing else, so they are the same for every design.
docs/small-corpora.md has the measurements behind them.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from nmt.config.schema import DEFAULT_BATCH_TOKENS, Config, TrainingConfig

USUAL_TOKENS, USUAL_EPOCHS, USUAL_DROPOUT = 400_000, 12, 0.15  # Multi30k's target tokens, and what suits it
USUAL_WIDTH, WIDE = 256, 384
USUAL_RATE = 0.002
WIDTHS = ("model.embedding_size", "model.hidden_size")
USUAL: dict[str, Any] = {
    "training.epochs": USUAL_EPOCHS,
    "training.batch_tokens": DEFAULT_BATCH_TOKENS,
    "optimizer.learning_rate": USUAL_RATE,
    "model.dropout": USUAL_DROPOUT,
    "training.ema_decay": 0.0,
    **dict.fromkeys(WIDTHS, USUAL_WIDTH),
}

FEWEST_TOKENS = 1_400_000  # that a run trains on by default
MOST_EPOCHS = 48
MOST_DROPOUT = 0.3
EMA_DECAY = 0.995  # in mid-run, averaged weights back-translate about 5 BLEU better than the latest
TOKENS_A_MINUTE = {USUAL_WIDTH: 480_000, WIDE: 250_000}  # on two cores
GPU_SPEED_UP = 30  # about a third of an H100's, since most cards are slower
GPU_BATCHES = (4096, 2048)
FEWEST_UPDATES = 1000  # that a larger batch must leave


class CorpusSize(NamedTuple):
    """In target tokens, over all directions."""

    real: int
    mono: int = 0  # in a round of back-translation


def choose(config: Config, automatic: Collection[str], size: CorpusSize, on_gpu: bool) -> dict[str, Any]:
    training = config.training
    if "training.epochs" in automatic:
        training = training.model_copy(update={"epochs": _epochs(training, size.real)})
    mono = size.mono if training.back_translation_rounds else 0
    tokens = size.real + mono
    speed_up = GPU_SPEED_UP if on_gpu else 1
    growth = 1.0  # of the batch
    if on_gpu and "training.batch_tokens" in automatic:
        batch = _gpu_batch(training, tokens)
        training = training.model_copy(update={"batch_tokens": batch})
        growth = batch / DEFAULT_BATCH_TOKENS
    # A size that the user has set was meant to go with the usual others.
    may_widen = all(key in automatic for key in WIDTHS) and not config.model.encoder.hidden_size
    width = _width(training, tokens, speed_up) if may_widen else USUAL_WIDTH
    chosen = {
        "training.epochs": training.epochs,
        "training.batch_tokens": training.batch_tokens,
        "optimizer.learning_rate": _rate(growth, width if may_widen else config.model.hidden_size),
        "model.dropout": _dropout(_passes(training, tokens, width, speed_up), tokens),
        "training.ema_decay": EMA_DECAY if mono else 0.0,
        **dict.fromkeys(WIDTHS, width),
    }
    return {key: chosen[key] for key in automatic}


def _gpu_batch(training: TrainingConfig, tokens: int) -> int:
    """The largest that leaves a run enough updates."""
    for batch in GPU_BATCHES:
        passes = _passes(
            training.model_copy(update={"batch_tokens": batch}), tokens, USUAL_WIDTH, GPU_SPEED_UP
        )
        # Under a budget in steps, a larger batch would make more passes, which only a larger corpus can use.
        if min(passes, training.epochs or USUAL_EPOCHS) * tokens / batch >= FEWEST_UPDATES:
            return batch
    return DEFAULT_BATCH_TOKENS


def _rate(growth: float, width: int) -> float:
    """It rises with the square root of the batch, as far as the model's width bears."""
    bearable = max(1, 2 * USUAL_WIDTH / width)
    return round(USUAL_RATE * min(math.sqrt(growth), 2, bearable), 4)


def _epochs(training: TrainingConfig, tokens: int) -> int | None:
    if training.max_steps:
        return None
    if training.max_minutes:
        return MOST_EPOCHS
    return min(max(round(FEWEST_TOKENS / tokens), USUAL_EPOCHS), MOST_EPOCHS)


def _width(training: TrainingConfig, tokens: int, speed_up: int) -> int:
    """Time beyond the usual passes is better spent on a wider model."""
    has_time = training.max_minutes and _passes(training, tokens, WIDE, speed_up) >= USUAL_EPOCHS
    return WIDE if has_time and tokens >= USUAL_TOKENS else USUAL_WIDTH


def _passes(training: TrainingConfig, tokens: int, width: int, speed_up: int) -> float:
    """About how many times the run will see its corpus."""
    # Not times `accumulate`, since that and the number of processes must be free to trade.
    batch = training.batch_tokens or DEFAULT_BATCH_TOKENS
    by_steps = (training.max_steps or math.inf) * batch / tokens
    by_minutes = (training.max_minutes or math.inf) * TOKENS_A_MINUTE[width] * speed_up / tokens
    return min(training.epochs or math.inf, by_steps, by_minutes)


def _dropout(passes: float, tokens: int) -> float:
    """A model overfits more with each pass, and sooner on a smaller corpus."""
    overfitting = passes / USUAL_EPOCHS * math.sqrt(USUAL_TOKENS / tokens)
    rate = USUAL_DROPOUT * (1 + math.log2(max(overfitting, 1)) / 2)
    return round(min(rate, MOST_DROPOUT), 2)
