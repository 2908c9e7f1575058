"""Where a sequence says again what it has said."""

from collections.abc import Hashable, Sequence


def repeats(items: Sequence[Hashable], length: int = 1) -> dict[int, int]:
    """Each place whose run of `length` items has occurred before, with how far back it last did."""
    latest: dict[Hashable, int] = {}
    found = {}
    for place, run in enumerate(zip(*(items[start:] for start in range(length)), strict=False)):
        if run in latest:
            found[place] = place - latest[run]
        latest[run] = place
    return found
