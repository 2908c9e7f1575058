"""The commands as Python functions, for notebooks and scripts. A keyword is a flag, with _ for -."""

import json
import os
import signal
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar, get_origin

from nmt.commands.options import CompareFlags, EvaluateFlags, PlotFlags, TrainFlags
from nmt.commands.process import Process
from nmt.corpus.flags import PrepareFlags
from nmt.errors import NmtError
from nmt.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathName = str | os.PathLike[str]
Kind = TypeVar("Kind", bound=Options)


class Result(dict[str, Any]):
    """What --json prints. A field is also an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Scores(Result):
    """A result that a notebook shows as tables."""

    html = ""

    def _repr_html_(self) -> str:
        return self.html


def prepare(*corpora: PathName | Sequence[PathName], **flags: Any) -> Result:
    """`nmt prepare`, as in prepare("pairs.tsv", src="en", tgt="de", vocab_size=4000)."""
    from nmt.commands.prepare import prepare
    from nmt.corpus.summary import as_json

    with Process():
        return _result(as_json(prepare(_options(PrepareFlags, {"corpora": corpora, **flags}))))


def train(config: PathName | None = None, **flags: Any) -> Result:
    """`nmt train`, as in train("luong_general", set={"training.max_steps": 1000})."""
    from nmt.commands.describe import describe
    from nmt.commands.train import train

    with Process() as process:
        result = train(_options(TrainFlags, {"config": config, **flags}), process)
        if result.signal:  # the run is saved, so the signal may now have its usual effect
            signal.raise_signal(result.signal)
            raise NmtError(f"{result.out} was stopped and saved.", "Add `resume=True` to carry on.")
        return _result(result.estimate or describe(result.out))


def evaluate(*models: PathName | Sequence[PathName], **flags: Any) -> Result:
    """`nmt evaluate`, as in evaluate("runs/luong_general", split="valid").systems[0].bleu."""
    from nmt.commands.evaluate import evaluate
    from nmt.evaluation.comparison import as_json, notes_on, tables_of

    if flags.pop("no_ter", False):
        flags["ter"] = False
    with Process() as process:
        comparisons = evaluate(_options(EvaluateFlags, {"models": models, **flags}), process)
    scores = Scores(_result(as_json(comparisons)))
    scores.html = "".join(_html(tables_of(each), notes_on(each)) for each in comparisons)
    return scores


def compare(*configs: PathName | Sequence[PathName], **flags: Any) -> Result:
    """`nmt compare`, as in compare("luong_dot", "bahdanau", vary={"model.dropout": [0.1, 0.3]}, seeds=2)."""
    from nmt.commands.compare import compare, rows_of

    with Process() as process:
        result = compare(_options(CompareFlags, {"configs": configs, **flags}), process)
    result.check()
    scores = Scores(_result(result.as_json()))
    scores.html = _html([rows_of(result)], result.notes)
    return scores


def plot(models: PathName | Sequence[PathName], sentence: str, **flags: Any) -> "Figure":
    """`nmt plot`, as in plot(["runs/bahdanau", "runs/luong_general"], "A dog runs."). Only `output` writes a file."""
    from nmt.commands.plot import plot

    with Process() as process:
        options = _options(PlotFlags, {"models": models, "sentence": sentence, **flags})
        figure, _ = plot(options, process, saves="output" in flags)
    return figure


def _html(tables: Iterable[Sequence[Sequence[str]]], notes: Iterable[str]) -> str:
    lines = []
    for header, *rows in tables:
        lines += ["<table>", _html_row("th", header), *(_html_row("td", row) for row in rows), "</table>"]
    lines += [f"<div>{escape(note)}</div>" for note in notes]
    return "\n".join(lines)


def _html_row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _result(fields: Mapping[str, Any]) -> Result:
    return json.loads(json.dumps(fields), object_hook=Result)


def _options(kind: type[Kind], flags: Mapping[str, Any]) -> Kind:
    """Read keywords as the command line would read their text, so a Path or a device serves for a string."""
    values: dict[str, Any] = {}
    for name, value in flags.items():
        field = kind.model_fields.get(name)
        if name == "json":  # a result always is
            continue
        if field is None or value is None or field.annotation in (bool, bool | None):
            values[name] = value
        elif value is False:
            values[name] = None
        elif get_origin(field.annotation) is list:
            values[name] = _words(value)
        else:
            values[name] = ",".join(_words(value))
    return kind.checked(**values)


def _words(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={','.join(_words(values))}" for key, values in value.items()]
    if isinstance(value, list | tuple):
        return [word for each in value for word in _words(each)]
    return ["null" if value is None else str(value)]
