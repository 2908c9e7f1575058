"""Progress bars: on stderr, and only where it is a terminal."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(iterable: Iterable[Any] | None = None, *, show: bool = True, **options: Any) -> tqdm:
    visible = show and sys.stderr is not None and sys.stderr.isatty()
    return tqdm(iterable, file=sys.stderr, disable=not visible, dynamic_ncols=True, leave=False, **options)
