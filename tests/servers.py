"""Real servers, each on a free port of loopback."""

import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

from commands import NMT

from nmt import Translator
from nmt.serving.app import make_server
from nmt.serving.models import ServedModel
from nmt.translation.options import SearchOptions


def served_model(name, model, **options):
    return ServedModel(name, Translator.load(model, device="cpu"), SearchOptions(**options))


@contextmanager
def serving(*models, api_key=None, port=0):
    """The address of a server in this process."""
    server = make_server(models, api_key, threads=2)
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def served(*args, command=NMT, env=None):
    """`nmt serve` as a process, with its `url` and what it has said so far as `log`."""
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


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)
