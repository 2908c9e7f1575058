"""Attentional RNN translation. The names in `__all__` are the whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmt.errors import NmtError

if TYPE_CHECKING:
    from nmt.functions import compare, evaluate, plot, prepare, train
    from nmt.model.attention import Score, Window
    from nmt.model.registry import register
    from nmt.translation.options import SearchOptions
    from nmt.translation.results import Hypothesis, Translation
    from nmt.translation.translator import Translator

__all__ = [
    "Hypothesis",
    "NmtError",
    "Score",
    "SearchOptions",
    "Translation",
    "Translator",
    "Window",
    "compare",
    "evaluate",
    "plot",
    "prepare",
    "register",
    "train",
]

_HOMES = {
    "Hypothesis": "translation.results",
    "Translation": "translation.results",
    "SearchOptions": "translation.options",
    "Translator": "translation.translator",
    **dict.fromkeys(("prepare", "train", "evaluate", "compare", "plot"), "functions"),
    **dict.fromkeys(("Score", "Window"), "model.attention"),
    "register": "model.registry",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `nmt --help` waits for no library.
    if name in _HOMES:
        return getattr(import_module(f"nmt.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'nmt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
