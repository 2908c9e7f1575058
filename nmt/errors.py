"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class NmtError(Exception):
    """A fault in the user's input or set-up. The message names the cause, the place and the mend."""


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest valid one."""
    names = list(valid)
    nearest = get_close_matches(name, names, n=1, cutoff=0.4)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Valid names: {', '.join(names)}."
