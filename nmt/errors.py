"""The one exception that users are meant to see, and the makings of messages."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class NmtError(Exception):
    """A fault in the user's input or set-up. The message names the cause, the place and the mend."""


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest valid one."""
    names = list(valid)
    nearest = get_close_matches(name, names, n=1, cutoff=0.4)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Valid names: {', '.join(names)}."


def printable(message: str) -> str:
    """A name or a key may hold control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], message)


def command_line(words: Sequence[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def is_lack_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(
        s in str(error) for s in ("out of memory", "allocate memory")
    )


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise NmtError(
            f'this needs nmt\'s {extra} extra ({error}). In a clone: pip install ".[{extra}]"'
        ) from None


@contextmanager
def explaining_lack_of_memory(message: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if is_lack_of_memory(error):
            raise NmtError(message) from None
        raise
