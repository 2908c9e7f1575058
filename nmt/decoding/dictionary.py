"""The file of word translations that replaces a word-level model's unknown words."""

from pathlib import Path

from nmt.errors import NmtError
from nmt.text import normalize, read_lines


def read_dictionary(path: Path, encoding: str | None = None) -> dict[str, str]:
    """A source word, a tab and its translation on each line; or just two words. A word's first entry wins."""
    dictionary: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not normalize(line):
            continue
        cells = [_unquoted(normalize(cell)) for cell in line.strip().split("\t" if "\t" in line else None)]
        if len(cells) != 2 or not all(cells):
            raise NmtError(f"{path}, line {number}: expected a source word, a tab and its translation.")
        dictionary.setdefault(*cells)
    return dictionary


def _unquoted(cell: str) -> str:
    """A spreadsheet may save a cell in quotation marks."""
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell
