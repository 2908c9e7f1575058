"""What runs a network. A back end is imported when a model needs it, so nothing above imports torch."""

import gc
from importlib import import_module


def import_torch(freeze: bool = False) -> None:
    """Import torch with the collector off: it makes no garbage, and looking for some takes a quarter of its time.

    `freeze` hides all that now exists from later collections too, which only a process's owner may do.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        import_module("torch")
        if freeze:
            gc.freeze()
    finally:
        if was_enabled:
            gc.enable()
