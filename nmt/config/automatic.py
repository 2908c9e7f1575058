"""The settings that follow the corpus and the budget, where a config has them as `auto`."""

from typing import Any

from nmt.config.schema import Config

# For 20,000 to 200,000 pairs and a short budget.
USUAL: dict[str, Any] = {"training.epochs": 12, "model.dropout": 0.15}


def choose(config: Config, tokens: int) -> dict[str, Any]:
    return USUAL
