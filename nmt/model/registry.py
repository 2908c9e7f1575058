"""Scores and windows that a user's own script or notebook adds."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from nmt.config.schema import ATTENTION_NAMES, ModelConfig
from nmt.errors import NmtError
from nmt.model.attention import SCORES, WINDOWS, Attention, Score, Window
from nmt.model.dropout import EVAL
from nmt.model.state import Annotations

Part = TypeVar("Part", bound=type[Score] | type[Window])

_CLASSES: dict[str, dict[str, Any]] = {"score": SCORES, "window": WINDOWS}
REGISTERED: dict[tuple[str, str], type[Score] | type[Window]] = {}  # by the config's key and the name


def register(name: str) -> Callable[[Part], Part]:
    """Decorate a Score or a Window, so that a config can name it. Running the cell again replaces it."""
    if (
        not isinstance(name, str)
        or not re.fullmatch("[a-z][a-z0-9_]*", name)
        or name in ("null", "true", "false")
    ):
        raise NmtError(
            f"{name!r} cannot be a name.", 'Use a word in lower case, as in @nmt.register("cosine").'
        )

    def add(part: Part) -> Part:
        if not (isinstance(part, type) and issubclass(part, Score | Window)):
            raise NmtError(f"'{name}' is not a subclass of nmt.Score or nmt.Window.")
        key = "score" if issubclass(part, Score) else "window"
        if (key, name) not in REGISTERED:
            if name in ATTENTION_NAMES[key]:  # stored models would silently change
                raise NmtError(f"nmt has a {key} named '{name}'.", "Choose another name.")
            ATTENTION_NAMES[key].append(name)
        REGISTERED[key, name] = _CLASSES[key][name] = part
        return part

    return add


def fingerprint(config: ModelConfig) -> str | None:
    """Run a config's registered attention on fixed numbers, so that an edit to it shows. None if it has none."""
    names = {("score", config.attention.score), ("window", config.attention.window)}
    if not names & REGISTERED.keys():
        return None
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        attention = Attention(config)
        query, vectors = (
            torch.randn(2, config.hidden_size) / 8,
            torch.randn(2, 30, config.annotation_size) / 8,
        )
        annotations = Annotations(
            vectors, attention.score.keys(vectors), torch.tensor([30, 5]), vectors[:, 0]
        )
        context = attention(query, annotations, 3, EVAL).context
        return f"{(context * torch.randn_like(context)).sum():.5g}"
