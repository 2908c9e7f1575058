"""What runs a network. A back end is imported when a model needs it, so nothing above imports torch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and little garbage, where looking for some takes a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def import_torch(freeze: bool = False) -> None:
    """`freeze` hides all that then exists from later collections, which only a process's owner may do."""
    with collector_paused():
        import_module("torch")
        if freeze:
            gc.freeze()
