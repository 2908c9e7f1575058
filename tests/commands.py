"""Running the real command line in a real process."""

import subprocess
import sys

NMT = [sys.executable, "-m", "nmt"]


def nmt(*args, cwd=None, stdin="", env=None, code=0):
    """Run nmt, check its exit code and that it showed no traceback, and return the finished process."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run([*NMT, *map(str, args)], cwd=cwd, input=data, env=env, capture_output=True)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
