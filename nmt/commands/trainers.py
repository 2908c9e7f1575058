"""Training several runs side by side, each in a process of its own, which is this module run as a program.

A trainer reads its options and the user's own attention classes from stdin, and writes any error to stdout.
Its stdin then stays open. The system closes it however the parent ends, so no trainer outlives its parent.
"""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path
from threading import Event, Thread

import cloudpickle

from nmt.commands.options import TrainFlags
from nmt.commands.process import OwnProcess
from nmt.commands.train import train
from nmt.errors import NmtError, as_flag, printable

logger = logging.getLogger(__name__)

_TRAINER = [sys.executable, "-P", "-m", "nmt.commands.trainers"]


def train_side_by_side(runs: Mapping[Path, TrainFlags], jobs: int) -> dict[Path, str]:
    """Train the runs, each with a log beside its folder, and give the cause for each that failed."""
    from nmt.model.registry import REGISTERED

    # A class from a cell or a script travels whole. One from a module is imported, by the caller's path.
    own = (sys.path, cloudpickle.dumps(REGISTERED)) if REGISTERED else None
    errors: dict[Path, str] = {}
    running: list[subprocess.Popen[bytes]] = []
    stopped = Event()

    def train_one(folder: Path) -> None:
        if stopped.is_set():
            return
        log = folder.with_name(f"{folder.name}.log")
        logger.info("training %s; its log is %s", folder, log)
        with (
            log.open("ab") as file,
            subprocess.Popen(
                _TRAINER, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=file
            ) as trainer,
        ):
            assert trainer.stdin and trainer.stdout
            running.append(trainer)
            if stopped.is_set():
                trainer.terminate()
            with suppress(BrokenPipeError):
                trainer.stdin.write(pickle.dumps((runs[folder], own)))
            cause = trainer.stdout.read().decode()
            trainer.wait()  # before its stdin is closed
        if trainer.returncode and not stopped.is_set():
            errors[folder] = cause or f"it ended with status {trainer.returncode}; see {log}"
            logger.warning("%s failed: %s", folder, errors[folder])

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(train_one, runs))
        finally:
            stopped.set()
            for trainer in list(running):
                trainer.terminate()  # it saves first
    return errors


def _end_with_parent() -> None:
    os.read(0, 1)
    # Saving first would keep the run locked against a restart. Its last checkpoint is whole at every instant.
    os._exit(1)


def _register(import_path: list[str], classes: bytes) -> None:
    from nmt.model.registry import register

    sys.path += import_path
    for (_, name), part in pickle.loads(classes).items():
        register(name)(part)


def _main() -> int:
    options, own = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        with OwnProcess() as process:
            if own:
                _register(*own)
            with redirect_stdout(sys.stderr):  # what a user's class prints is no error
                signal = train(options, process).signal
    except KeyboardInterrupt:  # before training began, so there is nothing to save
        return 130
    except NmtError as error:
        message = printable(error.worded(as_flag))
        print(f"error: {message}", file=sys.stderr)
        sys.stdout.buffer.write(message.encode("utf-8", "backslashreplace"))
        return 2
    return 128 + signal if signal else 0


if __name__ == "__main__":
    sys.exit(_main())
