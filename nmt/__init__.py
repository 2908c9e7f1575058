"""Attentional RNN translation. The names in `__all__` are the whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmt.errors import NmtError

if TYPE_CHECKING:
    from nmt.functions import compare, evaluate, prepare, train
    from nmt.translation.options import SearchOptions
    from nmt.translation.results import Hypothesis, Translation
    from nmt.translation.translator import Translator

__all__ = [
    "Hypothesis",
    "NmtError",
    "SearchOptions",
    "Translation",
    "Translator",
    "compare",
    "evaluate",
    "prepare",
    "train",
]

_HOMES = {
    "Hypothesis": "translation.results",
    "Translation": "translation.results",
    "SearchOptions": "translation.options",
    "Translator": "translation.translator",
    **dict.fromkeys(("prepare", "train", "evaluate", "compare"), "functions"),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `nmt --help` waits for no library.
    if name in _HOMES:
        return getattr(import_module(f"nmt.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'nmt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
