"""Excel workbooks."""

import datetime
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO
from xml.parsers import expat

from nmt.errors import NmtError
from nmt.files.archives import InputFile, check_expansion, damaged
from nmt.files.lines import MAX_LINE_CHARS
from nmt.formats.corpora.headers import quoted
from nmt.formats.corpora.pairs import OtherLanguagesError, Pair, ReadOptions, text_too_long
from nmt.formats.corpora.table import (
    HEADER_WITHIN_ROWS,
    Row,
    filled,
    has_header,
    table_pairs,
    without_blank_rows,
)

logger = logging.getLogger(__name__)

_LAST_ROW = 2**20  # Excel's own
_COLUMNS = 500
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")


class _Converted(str):
    """The text of a cell that Excel stores as a date, a fraction or a truth value, not as it was typed."""


def read_xlsx(file: InputFile, request: ReadOptions, sheet_name: str | None = None) -> Iterator[Pair]:
    import openpyxl

    with file.open_seekable() as stream:
        with _reading(file.name):
            _check_parts(stream, file)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        for sheet in _choose_sheets(book.worksheets, sheet_name, file.name, request):
            name = f"{file.name}/{sheet.title}" if len(book.worksheets) > 1 else file.name
            warned = False
            for pair in table_pairs(_rows(sheet, name), name, request):
                if not warned and any(isinstance(side, _Converted) for side in pair[:2]):
                    warned = True
                    logger.warning(
                        "%s, row %d: a cell is stored as a number, date or truth value, and the row reads as "
                        "%s. To keep such cells as typed, format the columns as Text.",
                        *(name, pair.line, quoted(pair[:2])),
                    )
                yield pair._replace(source=str(pair.source), target=str(pair.target))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            yield
    except NmtError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a broken workbook
        raise damaged(name, error) from None


def _check_parts(stream: BinaryIO, file: InputFile) -> None:
    """Refuse what openpyxl would expand without bound: huge parts, and entities."""

    def refuse(*_: object) -> None:
        raise NmtError(f"{file.name} holds a DTD, which nmt does not load.", "Save it again from Excel.")

    def stop(*_: object) -> None:
        raise expat.ExpatError  # the root element has begun, so no DTD can follow

    archive = zipfile.ZipFile(stream) if stream.read(2) == b"PK" else None
    if not archive or not any(re.fullmatch(r"xl/workbook\d*\.xml", name) for name in archive.namelist()):
        raise NmtError(f"{file.name} is not an .xlsx workbook.", "Unpack it, or save it as .xlsx or as CSV.")
    check_expansion(file.name, sum(part.file_size for part in archive.infolist()), file.path.stat().st_size)
    for part in archive.infolist():
        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler, parser.StartElementHandler = refuse, stop
        with archive.open(part) as content, suppress(expat.ExpatError):
            parser.ParseFile(content)


def _choose_sheets(sheets: list[Any], wanted: str | None, name: str, request: ReadOptions) -> list[Any]:
    if wanted is not None:
        if named := [sheet for sheet in sheets if sheet.title == wanted]:
            return named
        raise NmtError(f"{name} has no sheet '{wanted}', only {quoted([sheet.title for sheet in sheets])}.")
    tops = {
        sheet: list(islice(without_blank_rows(_rows(sheet, name)), HEADER_WITHIN_ROWS)) for sheet in sheets
    }
    used = [sheet for sheet in sheets if tops[sheet]]
    visible = [sheet for sheet in used if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if any(filled(cells) > 1 for _, cells in tops[sheet])]
    chosen = [sheet for sheet in tables if has_header(tops[sheet], request)]
    if not chosen and len(tables) > 1:
        raise OtherLanguagesError(
            f"{name} has the sheets {quoted([sheet.title for sheet in tables])}, and none has a header that "
            f"names {request.src} and {request.tgt}.",
            f"Name the sheet, as in '{name}/{tables[0].title}'.",
        )
    chosen = chosen or tables or used[:1]
    if others := [sheet.title for sheet in used if sheet not in chosen]:
        example = f"{name}/{others[0]}"
        logger.warning("%s: left out the sheets %s. To read one, name it: %r.", name, quoted(others), example)
    return chosen


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a size that cuts rows off
    # One stray cell far away makes a million empty rows, or thousands of columns.
    rows = (row for row in enumerate(sheet.iter_rows(), 1) if row[1] or row[0] > _LAST_ROW)
    width = 2
    while True:
        with _reading(name):
            block = [
                (number, [_text(cell) for cell in cells[:_COLUMNS]]) for number, cells in islice(rows, 256)
            ]
        if not block:
            return
        if block[-1][0] > _LAST_ROW:
            raise NmtError(f"{name} has more than the {_LAST_ROW:,} rows of a sheet.", "Save it as CSV.")
        width = max(width, *(len(cells) for _, cells in block))
        for number, cells in block:
            if cells and max(map(len, cells)) > MAX_LINE_CHARS:
                raise text_too_long(name, number)
            yield number, cells + [""] * (width - len(cells))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # such as #N/A
        return ""
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return _Converted(str(value).upper())
    if isinstance(value, int | float):
        if "%" in cell.number_format:
            # In quotes or after a backslash the sign is only shown, and multiplies nothing.
            factor = 100 if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format) else 1
            return _Converted(f"{factor * value:.15g}%")
        is_as_shown = value % 1 == 0 and cell.number_format in ("General", "0", "@")
        return f"{value:.15g}" if is_as_shown else _Converted(f"{value:.15g}")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return _Converted(value)
