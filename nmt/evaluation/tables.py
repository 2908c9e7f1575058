"""Writes a table for a terminal, a document or a spreadsheet, escaped so that every cell stays text."""

import csv
import io
import unicodedata
from collections.abc import Sequence

from nmt.text import as_cell

Rows = Sequence[Sequence[str]]

_MARKDOWN = str.maketrans({sign: f"\\{sign}" for sign in "\\`*_[]<>|&~$"})
_LATEX = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "[": "{[}",
    }
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
)


def as_table(rows: Rows, form: str = "text") -> str:
    """Write rows as text, markdown, csv or latex. The first row is the header, and the first column names."""
    write = {"text": _text, "markdown": _markdown, "csv": _csv, "latex": _latex}[form]
    return write([[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows])


def _text(rows: Rows) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("   ".join(padded).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    """Count the columns that a text takes in a terminal."""
    spacing = [char for char in text if not unicodedata.combining(char)]
    return sum(2 if unicodedata.east_asian_width(char) in ("W", "F") else 1 for char in spacing)


def _markdown(rows: Rows) -> str:
    head, *body = (" | ".join(cell.translate(_MARKDOWN) for cell in row) for row in rows)
    rule = "---" + " | --:" * (len(rows[0]) - 1)
    return "\n".join(f"| {line} |" for line in (head, rule, *body))


def _csv(rows: Rows) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in rows)
    return file.getvalue().rstrip("\n")


def _latex(rows: Rows) -> str:
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    columns = "l" + "r" * (len(rows[0]) - 1)
    return "\n".join([r"\begin{tabular}{" + columns + "}", head, r"\hline", *body, r"\end{tabular}"])
