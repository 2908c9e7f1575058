"""Progress bars: on stderr, and only where it is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


def progress_bar(iterable: Iterable[Any] | None = None, *, show: bool = True, **options: Any) -> tqdm:
    visible = show and sys.stderr is not None and sys.stderr.isatty()
    return tqdm(iterable, file=sys.stderr, disable=not visible, dynamic_ncols=True, leave=False, **options)


@contextmanager
def stages(count: int) -> Iterator[Callable[[str], None]]:
    """A bar for work whose length is not known. Gives a function to call with each stage's name as it begins."""
    done = iter(range(count))
    with progress_bar(total=count, bar_format="{desc} |{bar}| {elapsed}") as bar:

        def begin(name: str) -> None:
            bar.n = next(done)
            bar.set_description_str(name)

        yield begin
