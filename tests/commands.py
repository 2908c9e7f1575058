"""Running the real command line, in a process of its own.

Importing torch takes longer than most commands, so one process imports it and is forked for each command.
"""

import gc
import multiprocessing
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

NMT = [sys.executable, "-m", "nmt"]

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "pytest",
        "torch._dynamo",  # torch's optimizers import it when they are first made
        *("loky", "sacrebleu", "babel", "iso639"),  # nmt imports these only once a command needs them
        "nmt.cli",
        "nmt.backends.pytorch",
        "nmt.commands.evaluate",
        "nmt.commands.export",
        "nmt.commands.prepare",
        "nmt.commands.translate",
        "nmt.training.run",
    ]
)


def nmt(*args, cwd=None, stdin="", env=None, code=0, fresh=False, without=()):
    """Run nmt, check its exit code and that it showed no traceback, and return the finished process.

    `fresh` starts a new interpreter. So does `env`, since libraries read the environment as they are imported.
    `without` names modules that a forked command cannot import.
    """
    words = [str(arg) for arg in args]
    data = stdin.encode() if isinstance(stdin, str) else stdin
    if fresh or env is not None:
        done = subprocess.run([*NMT, *words], cwd=cwd, input=data, env=env, capture_output=True)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    else:
        with Forked(*words, cwd=cwd, stdin=data, without=without) as process:
            process.wait()
            done = subprocess.CompletedProcess(words, process.returncode, process.stdout, process.stderr)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Forked:
    """A command that runs beside the test, which may signal it. Leaving the `with` block kills it."""

    def __init__(self, *args, cwd=None, stdin=b"", without=()):
        self._folder = TemporaryDirectory()
        self._streams = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        for path in self._streams:
            path.touch()
        reader, writer = _FORKS.Pipe(duplex=False)
        words = [str(arg) for arg in args]
        self._process = _FORKS.Process(
            target=_run, args=(words, cwd, dict(os.environ), reader, self._streams, without)
        )
        self._process.start()
        self.pid = self._process.pid
        reader.close()
        with writer, suppress(BrokenPipeError), open(writer.fileno(), "wb", closefd=False) as pipe:
            pipe.write(stdin)

    @property
    def stdout(self):
        """What it has written so far."""
        return self._streams[0].read_bytes().decode()

    @property
    def stderr(self):
        return self._streams[1].read_bytes().decode()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        self._folder.cleanup()


def _run(words, cwd, environment, stdin, streams, without):
    from nmt.cli import main

    gc.freeze()  # or the first collection copies every page of the parent
    os.environ.clear()
    os.environ.update(environment)
    if cwd:
        os.chdir(cwd)
    os.dup2(stdin.fileno(), 0)
    for number, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.modules.update(dict.fromkeys(without))
    sys.argv = ["nmt", *words]
    main()
