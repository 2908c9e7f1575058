"""A real `nmt serve` on a free port of loopback."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from commands import NMT

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def served(*args, command=NMT, env=None):
    """The process, with its `url` and what it has said so far as `log`."""
    words = [*command, "serve", *map(str, args), "--port", "0"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
    ) as process:
        try:
            process.log = ""
            while not (found := re.search(r"Serving at .*:(\d+)", process.log)):
                line = process.stdout.readline()
                assert line, process.log
                process.log += line
            process.url = f"http://127.0.0.1:{found[1]}/"
            yield process
        finally:
            process.kill()
