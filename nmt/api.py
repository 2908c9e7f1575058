"""The commands as functions, for notebooks and scripts.

Each runs its command in a process of its own. So its results are the command's, and the caller's threads, signals
and memory stay as they were.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from tempfile import TemporaryFile
from typing import Any

from nmt.errors import NmtError

NMT = [sys.executable, "-P", "-m", "nmt"]

PathName = str | os.PathLike[str]


class Result(dict[str, Any]):
    """What --json prints. A field is also an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def prepare(*corpora: PathName | Sequence[PathName], **flags: Any) -> Result:
    """`nmt prepare`, as in prepare("pairs.tsv", src="en", tgt="de", vocab_size=4000)."""
    return _run("prepare", corpora, flags)


def train(config: PathName | None = None, **flags: Any) -> Result:
    """`nmt train`, as in train("luong_general", set={"training.max_steps": 1000})."""
    return _run("train", (), {"config": config, **flags})


def evaluate(*models: PathName | Sequence[PathName], **flags: Any) -> Result:
    """`nmt evaluate`, as in evaluate("runs/luong_general", split="valid").systems[0].bleu."""
    return _run("evaluate", models, flags)


def compare(*configs: PathName | Sequence[PathName], **flags: Any) -> Result:
    """`nmt compare`, as in compare("luong_dot", "bahdanau", vary={"model.dropout": [0.1, 0.3]}, seeds=2)."""
    return _run("compare", configs, flags)


def _run(command: str, arguments: Iterable[Any], flags: Mapping[str, Any]) -> Result:
    words = [word for name, value in flags.items() for word in _flag(name, value)]
    words += ["--json", "--", *(str(each) for argument in arguments for each in _as_list(argument))]
    with TemporaryFile() as output:
        with subprocess.Popen(
            [*NMT, command, *words], stdout=output, stderr=subprocess.PIPE, encoding="utf-8"
        ) as process:
            assert process.stderr
            error = ""
            try:
                for line in process.stderr:
                    if error or line.startswith(("error: ", "Error: ")):
                        error += line
                    elif not line.startswith(("Usage: ", "Try '")):
                        sys.stderr.write(line)
            except KeyboardInterrupt:
                process.terminate()  # a trainer saves first
                process.communicate()
                raise
        if process.returncode:
            raise NmtError(
                error[len("error: ") :].strip() or f"nmt {command} ended with status {process.returncode}."
            )
        output.seek(0)
        return json.load(output, object_hook=Result)


def _flag(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else ["--no-ter"] if (name, value) == ("ter", False) else []
    if isinstance(value, Mapping):
        value = [
            f"{key}={','.join('null' if each is None else str(each) for each in _as_list(values))}"
            for key, values in value.items()
        ]
    elif name in ("columns", "repeat"):
        value = ",".join(map(str, _as_list(value)))
    return [f"{flag}={each}" for each in _as_list(value)]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
