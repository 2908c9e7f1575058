"""Splitting lines into cells, and telling whether a tab-separated file quotes them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from nmt.corpus.formats.table import Row
from nmt.corpus.pairs import text_too_long
from nmt.errors import NmtError
from nmt.text import MAX_LINE_CHARS

Lines = Iterator[tuple[int, str]]

_CR = "\ud800"  # csv ends a row at a lone CR, so a character that no decoded text holds stands in for it
_OPEN = re.compile(r'"(?:[^"]|"")*+')
_CLOSED = re.compile(r'"(?:[^"]|"")*+"')
_ENOUGH_SIGNS = 200


def bare_rows(lines: Lines, separator: str) -> Iterator[Row]:
    return ((number, line.split(separator)) for number, line in lines)


def quoted_rows(lines: Lines, separator: str, name: str) -> Iterator[Row]:
    for number, line in lines:
        if '"' not in line:
            yield number, line.split(separator)
            continue
        typed_by_hand = f'{separator} "' in line and f'{separator} ""' not in line
        reader = csv.reader(
            _from(line, lines), delimiter=separator, strict=True, skipinitialspace=typed_by_hand
        )
        try:
            cells = [cell.replace(_CR, "\r") for cell in next(reader)]
        except csv.Error:
            raise NmtError(
                f"{name}, line {number}: a cell opens with a double quote and does not end with one. "
                'Close it, and write each quote inside it twice, as in "She said ""no""."'
            ) from None
        if reader.line_num > 1 and max(map(len, cells)) > MAX_LINE_CHARS:
            raise text_too_long(name, number)
        yield number, cells


def _from(line: str, lines: Lines) -> Iterator[str]:
    yield line.replace("\r", _CR) + "\n"
    for _, following in lines:
        yield following.replace("\r", _CR) + "\n"


def uses_quoting(lines: Lines, sample: list[str]) -> bool:
    """Whether the double quotes of a tab-separated file wrap its cells or belong to its sentences."""
    signs: Counter[str] = Counter()
    widths = Counter(line.count("\t") + 1 for line in sample if "\t" in line and '"' not in line)
    width = max(widths, key=widths.__getitem__, default=2)
    is_open = is_torn = False
    for _, line in lines:
        if '"' not in line and not is_open:
            if "\t" in line:
                signs["unwrapped"] += 1
                signs["unwrapped comma"] += "," in line
            continue
        cells = line.split("\t")
        # A quote that spans whole rows is speech. One that wraps a tab or a line break tears the rows.
        is_torn = (is_torn and is_open) or (len(cells) != width and bool(line))
        for cell in cells:
            if is_open:
                is_open = bool(_OPEN.fullmatch('"' + cell))
                if not is_open:
                    signs["quoted" if is_torn and _CLOSED.fullmatch('"' + cell) else "bare"] += 1
            elif _OPEN.fullmatch(cell):
                is_open = True
            else:
                signs[_sign(cell)] += 1
        if abs(signs["quoted"] - signs["bare"]) >= _ENOUGH_SIGNS:
            break
    signs["bare"] += is_open
    if signs["quoted"] or signs["bare"]:
        return signs["quoted"] > signs["bare"]
    # Only whole cells are in quotes. R wraps all text, and Excel the cells that hold a comma.
    if signs["wrapped"]:
        return signs["unwrapped"] + signs["unwrapped comma"] == 0
    return signs["wrapped comma"] > 0 and signs["unwrapped comma"] == 0


def _sign(cell: str) -> str:
    if _CLOSED.fullmatch(cell):
        if '"' in cell[1:-1] or cell == '""':
            return "quoted"
        return "wrapped comma" if "," in cell else "wrapped"
    if '"' in cell:
        return "bare"
    if "," in cell:
        return "unwrapped comma"
    return "unwrapped" if any(map(str.isalpha, cell)) else "number"
