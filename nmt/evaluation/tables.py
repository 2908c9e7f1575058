"""A table for a terminal, a document or a spreadsheet. Whatever a cell holds stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence

from nmt.text import as_cell

FORMS = ("text", "markdown", "csv", "latex")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {sign: f"${sign}$" for sign in "<>|"} | {"[": "{[}"}


def as_table(rows: Sequence[Sequence[str]], form: str = "text") -> str:
    """The first row is the header."""
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    if form == "csv":
        file = io.StringIO()
        csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in rows)
        return file.getvalue().rstrip("\n")
    if form == "markdown":
        head, *body = (
            " | ".join(re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", cell) for cell in row) for row in rows
        )
        return "\n".join(f"| {line} |" for line in (head, "---" + " | --:" * (len(rows[0]) - 1), *body))
    if form == "latex":
        head, *body = (
            " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows
        )
        return "\n".join(
            [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", head, r"\hline", *body, r"\end{tabular}"]
        )
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (widths[i] - _width(cell)) for i, cell in enumerate(row)] for row in rows)
    return "\n".join("   ".join(row).rstrip() for row in padded)


def _width(text: str) -> int:
    """In a terminal's columns."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
