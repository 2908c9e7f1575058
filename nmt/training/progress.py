"""How far a run has come, and which of its checkpoints are the best."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nmt.config import Config
from nmt.training.optimizer import budget_spent


class Place(NamedTuple):
    epoch: int = 0
    batch: int = 0  # the next one
    batches: int = 1  # in this epoch

    @property
    def epochs_done(self) -> float:
        return self.epoch + self.batch / self.batches


@dataclass
class Progress:
    """Every checkpoint stores this, as plain values."""

    step: int = 0
    place: tuple[int, int, int] = (0, 0, 1)  # a Place
    seconds: float = 0.0  # on the clock, validation included
    target_tokens: int = 0
    # Checkpoints by name with their merits, the best first.
    best: list[tuple[str, tuple[float, ...]]] = field(default_factory=list)
    validations_since_best: int = 0
    phase: int = 0  # of back-translation
    # Since the last line of metrics.jsonl:
    recent_loss: float = 0.0
    recent_tokens: float = 0.0
    recent_seconds: float = 0.0  # in steps alone

    def spent(self, config: Config) -> float:
        return budget_spent(config.training, self.step, Place(*self.place).epochs_done, self.seconds)

    def advance(self, place: Place, target_tokens: int) -> None:
        self.step += 1
        self.place = (*place,)
        self.target_tokens += target_tokens

    def is_over(self, config: Config) -> bool:
        return self.spent(config) >= 1 or self.out_of_patience(config)

    def out_of_patience(self, config: Config) -> bool:
        patience = config.validation.patience
        return patience is not None and self.validations_since_best >= patience

    def rank(self, name: str, merit: tuple[float, ...], keep: int) -> None:
        improved = not self.best or merit > self.best[0][1]
        self.validations_since_best = 0 if improved else self.validations_since_best + 1
        self.best = sorted([*self.best, (name, merit)], key=lambda entry: entry[1], reverse=True)[:keep]
