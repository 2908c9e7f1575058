"""Attentional RNN translation. The names in `__all__` are the whole public Python API."""

from typing import TYPE_CHECKING, Any

from nmt.errors import NmtError

if TYPE_CHECKING:
    from nmt.translator import Hypothesis, SearchOptions, Translation, Translator

__all__ = ["Hypothesis", "NmtError", "SearchOptions", "Translation", "Translator"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `nmt --help` and `nmt prepare` never wait for torch.
    if name in __all__:
        import importlib

        return getattr(importlib.import_module("nmt.translator"), name)
    raise AttributeError(f"module 'nmt' has no attribute {name!r}")
