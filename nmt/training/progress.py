"""How far a run has come. Every checkpoint stores this."""

from dataclasses import dataclass, field

from nmt.config import Config
from nmt.training.data import Place
from nmt.training.schedule import budget_spent


@dataclass
class Progress:
    step: int = 0
    place: tuple[int, int, int] = tuple(Place())  # type: ignore[assignment]
    seconds: float = 0.0  # on the clock, validation included
    target_tokens: int = 0
    # Checkpoints by name with their merits, the best first.
    best: list[tuple[str, tuple[float, float]]] = field(default_factory=list)
    validations_since_best: int = 0
    # Since the last line of metrics.jsonl:
    recent_loss: float = 0.0
    recent_tokens: float = 0.0
    recent_seconds: float = 0.0  # in steps alone

    def spent(self, config: Config) -> float:
        return budget_spent(config.training, self.step, Place(*self.place).epochs_done, self.seconds)

    def out_of_patience(self, config: Config) -> bool:
        patience = config.validation.patience
        return patience is not None and self.validations_since_best >= patience

    def rank(self, name: str, merit: tuple[float, float], keep: int) -> None:
        improved = not self.best or merit > self.best[0][1]
        self.validations_since_best = 0 if improved else self.validations_since_best + 1
        self.best = sorted([*self.best, (name, merit)], key=lambda entry: entry[1], reverse=True)[:keep]
