"""The sheet in which a translator reviews translations. Its header makes it a corpus, too."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from nmt.errors import NmtError
from nmt.files.atomic import atomic_file, check_writable
from nmt.formats.corpora.sheet import COLUMNS, checksum_of
from nmt.formats.documents.units import Note
from nmt.formats.edits import NOT_IN_XML
from nmt.text import as_cell, normalize
from nmt.text.languages import Direction
from nmt.text.usage import Usage

_MOST_ROWS, _MOST_CHARS = 2**20 - 1, 32_767  # of a workbook's sheet, and of a cell
_WIDTHS = {"A": 60, "B": 60, "C": 12, "E": 20, "F": 20, "I": 20, "K": 50, "L": 50}
_OWN_HEADER = re.compile(rb"(?i)[,;\t] *\"?confidence\W+match\W+faults\W")

Row = Sequence[str | float | None]


def is_sheet(path: Path) -> bool:
    """Whether it is any workbook, or a table with a review's header, however that was saved."""
    with path.open("rb") as file:
        head = file.read(2000).replace(b"\0", b"")
    return path.suffix.lower() == ".xlsx" or bool(_OWN_HEADER.search(head))


class Review:
    def __init__(self, path: Path) -> None:
        self.path, self._is_workbook = path, path.suffix.lower() == ".xlsx"
        if path.suffix.lower() not in (".xlsx", ".csv"):
            raise NmtError(f"{path} is not named as .xlsx or .csv.", option="review")
        self._check_new()
        check_writable(path)
        self._rows: dict[tuple[str, str, int | None], tuple[float, Row]] = {}

    def add(self, source: str, target: str, note: Note, file: str, line: int, usage: Usage) -> None:
        """A source gets one row for each context and plural form."""
        if not any(map(str.isalpha, source)):
            return
        facts = round(note.confidence, 2), note.match or None, ", ".join(note.faults), file, line
        for_reviewer = "", usage.context, usage.form, *note.matched, checksum_of(target)
        row = source.strip(), target.strip(), *facts, *for_reviewer
        self._rows.setdefault((normalize(source), usage.context, usage.form), (note.confidence, row))

    def write(self, direction: Direction) -> None:
        header = (*direction, *COLUMNS)
        rows = [header, *(row for _, row in sorted(self._rows.values(), key=lambda each: each[0]))]
        content = self._as_xlsx(rows) if self._is_workbook else _as_csv(rows)
        self._check_new()
        with atomic_file(self.path) as file:
            file.write(content)

    def _check_new(self) -> None:
        if self.path.exists():
            cause = f"{self.path} exists, and may hold corrections."
            raise NmtError(cause, "Name a new file, or delete that one.", option="review")

    def _as_xlsx(self, rows: Sequence[Row]) -> bytes:
        import openpyxl
        from openpyxl.styles import Alignment

        if len(rows) > _MOST_ROWS or any(len(str(value)) > _MOST_CHARS for row in rows for value in row):
            raise NmtError("the text is too long for a workbook.", "Name a .csv file.", option="review")
        book = openpyxl.Workbook()
        sheet = book.active
        sheet.freeze_panes = "A2"
        for column, width in _WIDTHS.items():
            sheet.column_dimensions[column].width = width
        wrapped = Alignment(wrap_text=True, vertical="top")
        for number, row in enumerate(rows, 1):
            for place, value in enumerate(row, 1):
                cell = sheet.cell(
                    number, place, NOT_IN_XML.sub(_escaped, value) if isinstance(value, str) else value
                )
                cell.alignment = wrapped
                if isinstance(value, str):  # never a formula, nor a date once it has been corrected
                    cell.data_type, cell.number_format = "s", "@"
        content = io.BytesIO()
        book.save(content)
        return content.getvalue()


def _escaped(control: re.Match[str]) -> str:
    return f"_x{ord(control[0]):04X}_"


def _as_csv(rows: Sequence[Row]) -> bytes:
    """With a byte order mark, by which Excel knows UTF-8."""
    text = io.StringIO()
    cells = ([as_cell(value) if isinstance(value, str) else value for value in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")
