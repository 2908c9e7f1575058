"""Flags that several commands share. Every command that translates takes the search flags:

`@with_search_flags` on `command(model, *, search: SearchFlags)` gives it `search.options()` and `search.load(model)`.
"""

import functools
import gc
import inspect
import math
import signal
import sys
from collections.abc import Callable
from dataclasses import Field, dataclass, fields, replace
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nmt.errors import as_flag
from nmt.translation.options import SearchOptions, read_dictionary, read_glossary

Model = Annotated[Path, Argument(metavar="MODEL", help="A run, one of its checkpoints, or an export.")]
Corpus = Annotated[
    str, Argument(metavar="CORPUS", help="A prefix, two files as A,B, or one file with both sides.")
]
Ensemble = Annotated[
    list[Path] | None, Option(metavar="MODEL", help="Another model to average with; repeatable.")
]
Test = Annotated[
    str | None, Option(metavar="CORPUS", help="The pairs to score on. Default: the model's own test split.")
]
Split = Annotated[str, Option(metavar="test|valid", help="Which of the model's own splits to score on.")]
Tokenize = Annotated[
    str | None,
    Option(metavar="NAME", help="BLEU's tokenizer: 13a, intl, zh, char, none... Default: by the language."),
]
Lowercase = Annotated[bool, Option("--lowercase", help="Ignore case in BLEU and chrF.")]
Ter = Annotated[
    bool | None,
    Option("--ter/--no-ter", help="Compute TER. Default: unless it would be slow.", show_default=False),
]
Beam = Annotated[int, Option(metavar="N", help="Hypotheses kept for each sentence; 1 is greedy.")]
Glossary = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of source terms and the translations that they must get."),
]
Verbatim = Annotated[bool, Option("--verbatim", help="Give each line to the model as it stands.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPU threads. Default: every core.")]
Force = Annotated[bool, Option("--force", help="Replace the output folder, if nmt made it.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The input's encoding, where it is not UTF-8 and has no BOM.")
]
Columns = Annotated[
    str | None,
    Option(metavar="A,B", help="The languages of a table's first columns, or the two header names to use."),
]

if TYPE_CHECKING:
    from nmt.translation.translator import Translator

_MOST_WORKERS = 8  # they take turns at Python's lock, so further cores go to each worker's products


@dataclass(frozen=True)
class SearchFlags:
    """Beside the fields of SearchOptions, which arrive as `values`."""

    values: dict[str, Any]
    dictionary: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="For a word-level model's unknown words: a source and a target word a line."
        ),
    ] = None
    glossary: Glossary = None
    ensemble: Ensemble = None
    fast: Annotated[
        bool, Option("--fast", help="The quickest settings for this machine and model, for a little BLEU.")
    ] = False
    precision: Annotated[str, Option(metavar="float32|int8", help="int8 is faster, on the CPU.")] = "float32"
    shortlist: Annotated[
        bool, Option("--shortlist", help="Score only the pieces likely for each sentence: faster.")
    ] = False
    engine: Annotated[
        str, Option(metavar="fast|reference", help="reference runs the plain model, slowly.")
    ] = "fast"
    device: Device = "auto"
    threads: Threads = None

    def options(self, encoding: str | None = None, **more: Any) -> SearchOptions:
        """Checked at once, without torch."""
        dictionary = read_dictionary(self.dictionary, encoding) if self.dictionary else None
        return SearchOptions(
            **self.values, **more, dictionary=dictionary, glossary={} if self.glossary else None
        )

    def load(self, model: Path, in_parallel: bool = True) -> "Translator":
        """This also tunes the process."""
        gc.disable()  # importing torch makes no garbage, and looking for some takes a quarter of its time
        from nmt.translation.translator import Translator

        workers = tune_for_search(self.threads, model)
        gc.freeze()
        gc.enable()
        return Translator.load(
            model,
            ensemble=self.ensemble or (),
            device=self.device,
            precision=self.precision,
            shortlist=self.shortlist,
            engine=self.engine,
            workers=workers if in_parallel else 1,
            fast=self.fast,
        )


def tune_for_search(threads: int | None, model: Path | None = None) -> int:
    """Gives the number of workers: a single-threaded one for each core beats shared products."""
    from nmt.batching import usable_cores
    from nmt.store import is_onnx

    if model and is_onnx(model):
        return threads or usable_cores()
    from nmt.backends.devices import default_threads, tune_process

    threads = threads or default_threads()
    each = math.ceil(threads / _MOST_WORKERS)
    tune_process(each)
    return threads // each


def with_search_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer a flag for each search option, in place of the command's parameter `search`."""
    options = [option for option in fields(SearchOptions) if option.metadata.get("help")]
    flags = list(inspect.signature(SearchFlags).parameters.values())[1:]
    own = [value for name, value in inspect.signature(command).parameters.items() if name != "search"]
    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own, *map(_flag, options), *flags)]

    @functools.wraps(command)
    def with_flags(**values: Any) -> None:
        chosen = {option.name: values.pop(option.name) for option in options}
        search = SearchFlags(chosen, **{flag.name: values.pop(flag.name) for flag in flags})
        command(search=search, **values)

    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def _flag(option: Field[Any]) -> Parameter:
    metavar = "N" if option.type is int else "X" if option.type is float else None
    kind = Annotated[option.type, Option(as_flag(option.name), metavar=metavar, help=option.metadata["help"])]  # type: ignore[name-defined]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default, annotation=kind)


def exit_on_sigterm() -> None:
    """As an exception, SIGTERM clears a half-written output away, as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def with_glossary(
    options: SearchOptions, path: Path | None, languages: tuple[str, str], encoding: str | None = None
) -> SearchOptions:
    """A glossary is read once the model's languages are known, since they choose its columns."""
    return replace(options, glossary=read_glossary(path, languages, encoding)) if path else options
