"""The flags of every command that translates.

@with_search_flags
def command(model: Path, *, search: SearchFlags) -> None:
    options = search.options()
    search.load(model).translate(sentences, options)
"""

import functools
import gc
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nmt.cli.options import Device, Threads
from nmt.decoding.options import SearchOptions

if TYPE_CHECKING:
    from nmt.translator import Translator

_DEFAULT = SearchOptions()
_MOST_WORKERS = 8  # they take turns at Python's lock, so further cores go to each worker's products


def _number(help: str, metavar: str = "N") -> Any:
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True)
class SearchFlags:
    beam: Annotated[int, _number("Hypotheses kept for each sentence; 1 is greedy.")] = _DEFAULT.beam
    batch_size: Annotated[int, _number("The most sentences searched at once.")] = _DEFAULT.batch_size
    length_penalty: Annotated[
        float, _number("A score is log p / length^X; higher favours longer text.", "X")
    ] = _DEFAULT.length_penalty
    coverage_penalty: Annotated[
        float, _number("The cost of source pieces that got little attention.", "X")
    ] = _DEFAULT.coverage_penalty
    min_length: Annotated[int, _number("The fewest pieces in a translation.")] = _DEFAULT.min_length
    max_length: Annotated[int, _number("The most pieces; 0 goes by the source's length.")] = (
        _DEFAULT.max_length
    )
    no_repeat_ngram: Annotated[int, _number("Never write a run of N pieces twice; 0 is off.")] = (
        _DEFAULT.no_repeat_ngram
    )
    sample: Annotated[bool, Option("--sample", help="Draw translations at random, with no beam.")] = False
    temperature: Annotated[float, _number("With --sample: lower is safer.", "X")] = _DEFAULT.temperature
    top_k: Annotated[int, _number("With --sample: draw among the N likeliest pieces; 0 is off.")] = (
        _DEFAULT.top_k
    )
    top_p: Annotated[
        float, _number("With --sample: draw among the likeliest pieces that add up to X.", "X")
    ] = _DEFAULT.top_p
    seed: Annotated[int, _number("With --sample: fixes the draws.")] = _DEFAULT.seed
    dictionary: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="For a word-level model's unknown words: a source and a target word a line."
        ),
    ] = None
    ensemble: Annotated[
        list[Path] | None, Option(metavar="MODEL", help="Another model to average with; repeatable.")
    ] = None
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
        from nmt.decoding.dictionary import read_dictionary

        names = {field.name for field in fields(self)} & {field.name for field in fields(SearchOptions)}
        values = {name: getattr(self, name) for name in names} | more
        values["dictionary"] = read_dictionary(self.dictionary, encoding) if self.dictionary else None
        return SearchOptions(**values)

    def load(self, model: Path) -> "Translator":
        """This also tunes the process."""
        gc.disable()  # importing torch makes no garbage, and looking for some takes a quarter of its time
        from nmt.translator import Translator

        gc.freeze()
        gc.enable()
        workers = tune_for_search(self.threads)
        return Translator.load(
            model,
            ensemble=self.ensemble or (),
            device=self.device,
            precision=self.precision,
            shortlist=self.shortlist,
            engine=self.engine,
            workers=workers,
        )


def tune_for_search(threads: int | None) -> int:
    """Gives the number of workers: a single-threaded one for each core beats shared products."""
    from nmt.devices import tune_process

    threads = threads or _default_threads()
    each = math.ceil(threads / _MOST_WORKERS)
    tune_process(each)
    return threads // each


@functools.cache  # asked before the first model's loading changes it
def _default_threads() -> int:
    import torch

    return torch.get_num_threads()


def with_search_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer a flag for each field of SearchFlags, in place of the command's parameter `search`."""
    flags = inspect.signature(SearchFlags).parameters
    own = [value for name, value in inspect.signature(command).parameters.items() if name != "search"]
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *flags.values())]

    @functools.wraps(command)
    def with_flags(**values: Any) -> None:
        search = SearchFlags(**{name: values.pop(name) for name in flags})
        command(search=search, **values)

    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags
