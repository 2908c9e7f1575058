"""The one exception that users are meant to see, and the makings of messages."""

import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

_OPTION = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


class NmtError(Exception):
    """A fault in the user's input or set-up, as data that each front end words for itself.

    `cause` says what is wrong and where, and names no option. `option` is the one at fault, by its name in Python.
    `fix` says what to do, and writes an option in backticks: "Add `force`." or "Add `beam=10`."
    `file` and `line` go in front of the cause. Code that knows only the line leaves the file to its caller.
    """

    def __init__(
        self, cause: str, fix: str = "", *, option: str | None = None, file: str = "", line: int = 0
    ) -> None:
        super().__init__(cause)
        self.fix, self.option, self.file, self.line = fix, option, file, line

    @property
    def cause(self) -> str:
        line = f"line {self.line}" if self.line else ""
        place = ", ".join(filter(None, [self.file, line]))
        return f"{place}: {self.args[0]}" if place else self.args[0]

    def worded(self, spell: Callable[[str, str], str]) -> str:
        """The whole message. `spell` writes an option from its name and its value, which may be empty."""
        subject = f"{spell(self.option, '')}: " if self.option else ""
        fix = _OPTION.sub(lambda option: spell(option[1], option[2] or ""), self.fix)
        return f"{subject}{self.cause} {fix}".rstrip()

    def __str__(self) -> str:
        return self.worded(as_keyword)


def as_keyword(option: str, value: str = "") -> str:
    return f"{option}={value}" if value else f"`{option}`"


def as_flag(option: str, value: str = "") -> str:
    return f"--{option.replace('_', '-')} {value}".rstrip()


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
    return isinstance(error, MemoryError) or "out of memory" in str(error) or "allocate memory" in str(error)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        cause = f"this needs nmt's {extra} extra ({error})."
        raise NmtError(cause, f'In a clone: pip install ".[{extra}]"') from None


@contextmanager
def explaining_lack_of_memory(message: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if is_lack_of_memory(error):
            raise NmtError(message) from None
        raise


@contextmanager
def as_user_errors(file: str = "") -> Iterator[None]:
    """What the system refuses is the user's to fix too. Any other exception is a bug, and keeps its traceback.

    `file` is the one being worked on, for the errors that know none.
    """
    try:
        yield
    except BrokenPipeError:
        raise
    except NmtError as error:
        if error.line and not error.file:
            error.file = file
        raise
    except OSError as error:
        raise NmtError(error.strerror or str(error), file=str(error.filename or file)) from None
    except ModuleNotFoundError as error:  # as in an install for ONNX alone
        raise NmtError(
            f"this needs {error.name}, which is not installed.", "In a clone: pip install ."
        ) from None
    except (RuntimeError, MemoryError) as error:
        if is_lack_of_memory(error):
            fix = "Lower `batch_size` or `beam` where the command has them, or use another `device`."
            raise NmtError("too little memory.", fix, file=file) from None
        if str(error).startswith("Symlink loop"):  # pathlib's
            raise NmtError(str(error)) from None
        raise
