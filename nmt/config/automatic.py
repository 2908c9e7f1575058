"""The settings that follow the corpus, the budget and the device, where a config has them as `auto`.

They depend on no clock and on no design, so runs repeat and comparisons are fair.
docs/training.md has the measurements behind them.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from nmt.config.schema import DEFAULT_BATCH_TOKENS, Config, TrainingConfig


class Size(NamedTuple):
    width: int
    layers: int
    corpus: int  # the fewest target tokens that call for it
    training: int  # the target tokens that it must train on to beat the size before it
    dropout: float  # at least
    # For a CPU of two cores, and for a GPU a third as fast as an H100:
    batch: tuple[int, int]
    tokens_a_minute: tuple[int, int]
    gpu_gibibytes: int  # that it needs


SIZES = [
    Size(256, 1, 0, 0, 0.15, (1024, 4096), (480_000, 14_000_000), 0),
    Size(384, 1, 1_500_000, 18_000_000, 0.15, (1024, 4096), (250_000, 10_000_000), 0),
    Size(512, 2, 3_000_000, 18_000_000, 0.2, (2048, 8192), (90_000, 6_000_000), 3),
    Size(768, 3, 20_000_000, 120_000_000, 0.2, (4096, 8192), (30_000, 3_500_000), 7),
    Size(1024, 4, 100_000_000, 400_000_000, 0.2, (4096, 16384), (13_000, 1_900_000), 14),
]
USUAL_SIZE, WIDE = SIZES[:2]
USUAL_TOKENS, USUAL_EPOCHS, USUAL_RATE = 400_000, 12, 0.002  # Multi30k's target tokens, and what suits it
WIDTHS = ("model.embedding_size", "model.hidden_size")
USUAL: dict[str, Any] = {
    "training.epochs": USUAL_EPOCHS,
    "training.batch_tokens": DEFAULT_BATCH_TOKENS,
    "optimizer.learning_rate": USUAL_RATE,
    "model.dropout": USUAL_SIZE.dropout,
    "training.ema_decay": 0.0,
    **dict.fromkeys(WIDTHS, USUAL_SIZE.width),
    "model.layers": USUAL_SIZE.layers,
}

FEWEST_TOKENS = 1_400_000  # that a run trains on by default
USUAL_MINUTES = 12 * 60  # that a run with no budget of the user's is planned to take at most
MOST_EPOCHS = 48
MOST_DROPOUT = 0.3
EMA_DECAY = 0.995  # in mid-run, averaged weights back-translate about 5 BLEU better than the latest
FEWEST_UPDATES = 1000  # that a larger batch must leave
_BYTES_FOR_A_LOGIT = 90  # of a card's memory: padded, in several copies, and with as much again for the rest


class CorpusSize(NamedTuple):
    """In target tokens, over all directions."""

    real: int
    mono: int = 0  # in a round of back-translation
    vocabulary: int = 8000


class Chooser:
    def __init__(
        self, config: Config, automatic: Collection[str], corpus: CorpusSize, gpu_bytes: int
    ) -> None:
        """`gpu_bytes` is the card's memory, or 0 for a CPU."""
        self.config, self.automatic, self.corpus, self.gpu_bytes = config, automatic, corpus, gpu_bytes
        self.mono = corpus.mono if config.training.back_translation_rounds else 0
        self.tokens = corpus.real + self.mono
        # A size that the user has set was meant to go with the usual others.
        self.may_grow = all(key in automatic for key in WIDTHS) and not config.model.encoder.hidden_size
        self.suited = (
            [size for size in SIZES if size.corpus <= self.tokens] if self.may_grow else [USUAL_SIZE]
        )

    def values(self) -> dict[str, Any]:
        size = self._size()
        training = self._training(size)
        width = size.width if self.may_grow else self.config.model.hidden_size
        chosen = {
            "training.epochs": training.epochs,
            "training.batch_tokens": training.batch_tokens,
            "optimizer.learning_rate": self._rate(training, width),
            "model.dropout": self._dropout(size),
            "training.ema_decay": EMA_DECAY if self.mono else 0.0,
            **dict.fromkeys(WIDTHS, size.width),
            "model.layers": size.layers,
        }
        return {key: chosen[key] for key in self.automatic}

    def held_back(self) -> str | None:
        """Why the model is smaller than its corpus calls for, if it is."""
        best = self.suited[-1]
        if self._size().width >= best.width:
            return None
        wish = f"this corpus would suit a model of {best.layers} × {best.width}"
        if not self._fits_memory(best):
            return f"{wish}, but the card's memory holds it back."
        minutes = math.ceil(self._needed(best) / self._pace(best))
        return f"{wish}, but the budget holds it back: on this device it needs training.max_minutes={minutes} or more."

    def _size(self) -> Size:
        """The largest that the corpus calls for, and that the budget and the device can train well."""
        sizes = self.suited
        if self.may_grow and self.config.training.max_minutes and self.tokens >= USUAL_TOKENS:
            sizes = sorted({*sizes, WIDE})  # time beyond the usual passes is better spent on a wider model
        able = [
            size for size in sizes if self._fits_memory(size) and self._trained(size) >= self._needed(size)
        ]
        return able[-1]

    def _fits_memory(self, size: Size) -> bool:
        return not self.gpu_bytes or self.gpu_bytes >= size.gpu_gibibytes << 30

    def _needed(self, size: Size) -> int:
        return min(size.training, USUAL_EPOCHS * self.tokens)

    def _pace(self, size: Size) -> int:
        return size.tokens_a_minute[bool(self.gpu_bytes)]

    def _trained(self, size: Size) -> float:
        """About how many target tokens the run would train on."""
        training = self._training(size)
        minutes = training.max_minutes or (USUAL_MINUTES if self._has_no_budget else math.inf)
        # Not times `accumulate`, since that and the number of processes must be free to trade.
        by_steps = (training.max_steps or math.inf) * (training.batch_tokens or DEFAULT_BATCH_TOKENS)
        return min((training.epochs or math.inf) * self.tokens, by_steps, minutes * self._pace(size))

    @property
    def _has_no_budget(self) -> bool:
        training = self.config.training
        return "training.epochs" in self.automatic and not (training.max_steps or training.max_minutes)

    def _training(self, size: Size) -> TrainingConfig:
        """With the epochs and the batch that go with a size."""
        training = self.config.training
        if "training.epochs" in self.automatic:
            training = training.model_copy(update={"epochs": self._epochs(size)})
        if "training.batch_tokens" in self.automatic:
            training = training.model_copy(update={"batch_tokens": self._batch(size, training)})
        return training

    def _epochs(self, size: Size) -> int | None:
        if not self._has_no_budget:
            return None if self.config.training.max_steps else MOST_EPOCHS
        wanted = min(max(round(FEWEST_TOKENS / self.corpus.real), USUAL_EPOCHS), MOST_EPOCHS)
        affordable = USUAL_MINUTES * self._pace(size) // self.tokens
        return max(1, min(wanted, affordable))

    def _batch(self, size: Size, training: TrainingConfig) -> int:
        """The size's own, halved until it leaves enough updates and fits the card."""
        batch = size.batch[bool(self.gpu_bytes)]
        # Under a budget in steps, a larger batch makes more passes, which only a larger corpus can use.
        tokens = (training.epochs or USUAL_EPOCHS) * self.tokens
        tokens = min(tokens, int((training.max_minutes or USUAL_MINUTES) * self._pace(size)))
        most = tokens // FEWEST_UPDATES if (training.max_steps or FEWEST_UPDATES) >= FEWEST_UPDATES else 0
        if self.gpu_bytes:
            most = min(most, self.gpu_bytes // (_BYTES_FOR_A_LOGIT * self.corpus.vocabulary))
        while batch > max(most, DEFAULT_BATCH_TOKENS):
            batch //= 2
        return batch

    def _rate(self, training: TrainingConfig, width: int) -> float:
        """It rises with the square root of a batch that was chosen here, as far as the model's width bears."""
        growth = (training.batch_tokens or 0) / DEFAULT_BATCH_TOKENS
        if growth <= 1 or "training.batch_tokens" not in self.automatic:
            return USUAL_RATE
        return round(USUAL_RATE * min(math.sqrt(growth), 2, 2 * USUAL_SIZE.width / width), 4)

    def _dropout(self, size: Size) -> float:
        """A model overfits more with each pass, and sooner on a smaller corpus."""
        passes = self._trained(size) / self.tokens
        overfitting = passes / USUAL_EPOCHS * math.sqrt(USUAL_TOKENS / self.tokens)
        rate = USUAL_SIZE.dropout * (1 + math.log2(max(overfitting, 1)) / 2)
        return round(min(max(rate, size.dropout), MOST_DROPOUT), 2)
