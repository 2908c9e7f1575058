"""TSV, CSV and their kin, Anki's exports among them: finding the separator, and whether cells are quoted."""

import csv
import html
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from nmt.errors import NmtError
from nmt.files.archives import InputFile
from nmt.files.lines import MAX_LINE_CHARS, lines_of
from nmt.formats.corpora.pairs import SAMPLE_ROWS, Pair, ReadOptions, text_too_long
from nmt.formats.corpora.table import Row, has_header, table_pairs, without_blank_rows

_TRIPLE_BAR = " ||| "
_SEPARATORS = ("\t", _TRIPLE_BAR, ";", ",", "|")
_NAMED_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
_CSV_CELL = re.compile(r'(?<![^,;\n])"(?:[^"]|"")*+"(?![^,;\n])')
# Excel's first line, and the settings above an Anki export.
_SETTING = re.compile(
    r'"?(sep)=(.)"?[,;\t]*|#(separator|html|tags|columns|notetype|deck|if matches|\w+ column):(.*)',
    re.IGNORECASE,
)

NumberedLines = Iterator[tuple[int, str]]

_CR = "\ud800"  # csv ends a row at a lone CR, so a character that no decoded text holds stands in for it
_OPEN = re.compile(r'"(?:[^"]|"")*+')
_CLOSED = re.compile(r'"(?:[^"]|"")*+"')
_ENOUGH_SIGNS = 200


def read_delimited(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    def every_line() -> Iterator[str]:
        # Python's csv module ends rows with CR CR LF on Windows, unless it is told not to.
        # Where files were joined, a byte order mark starts a line.
        return (line.rstrip("\r").removeprefix("\ufeff") for line in lines_of(file, request.encoding))

    head = list(islice(every_line(), SAMPLE_ROWS))
    matches = list(filter(None, takewhile(bool, map(_SETTING.fullmatch, head))))
    settings = {(match[1] or match[3]).lower(): match[2] or match[4] for match in matches}

    def lines() -> NumberedLines:
        return islice(enumerate(every_line(), 1), len(matches), None)

    sample = [line for line in head[len(matches) :] if line.strip()]
    separator = _stated_separator(settings, file.name) or _find_separator(sample, file, request)
    if separator == "\t":
        is_quoted = "separator" in settings or uses_quoting(lines(), sample)
    else:
        is_quoted = separator != _TRIPLE_BAR
    rows = quoted_rows(lines(), separator, file.name) if is_quoted else bare_rows(lines(), separator)
    if settings.keys() - {"sep"}:
        rows = _anki_rows(rows, settings, separator, request)
    return table_pairs(rows, file.name, request, separator=separator)


def _stated_separator(settings: dict[str, str], name: str) -> str | None:
    stated = settings.get("sep") or settings.get("separator")
    separator = stated and _NAMED_SEPARATORS.get(stated.strip().lower(), stated)
    if separator and (len(separator) != 1 or separator in '"\r'):
        raise NmtError(
            f"{name} names {separator[:20]!r} as its separator.", "Use a tab, a comma or a semicolon."
        )
    return separator


def _find_separator(sample: list[str], file: InputFile, request: ReadOptions) -> str:
    """Choose the separator that brings out a header, or else the one that divides the most rows alike."""
    if not sample:
        return "\t"
    is_csv = file.suffix == ".csv"
    if not is_csv and 2 * sum("\t" in line for line in sample) >= len(sample):
        return "\t"
    fits = {}
    for separator in _SEPARATORS:
        rows = _trial_rows(sample, separator)
        if has_header(rows, request):
            return separator
        fits[separator] = _fit(rows, sample, separator)
    best = max(fits, key=fits.__getitem__)
    # Prose has commas too, so a file that is not called CSV has to be regular to pass for one.
    least_fit = 0.3 if best == "\t" else 0.9
    if fits[best] > (0 if is_csv else least_fit):
        return best
    raise NmtError(
        f"{file.name} has only one column: no tab, comma or semicolon divides its lines alike.",
        "If each language has a file of its own, name both, as in english.txt,german.txt (with no space).",
    )


def _trial_rows(sample: list[str], separator: str) -> list[Row]:
    """Split the sample at a separator, as far as its quotes allow."""
    if separator in ("\t", _TRIPLE_BAR):
        lines = _CSV_CELL.sub("text", "\n".join(sample)).split("\n")  # a tab in a CSV cell divides nothing
        return list(without_blank_rows(bare_rows(enumerate(lines, 1), separator)))
    rows: list[Row] = []
    with suppress(NmtError):  # the rows before a broken quote still count
        rows.extend(without_blank_rows(quoted_rows(enumerate(sample, 1), separator, "")))
    return rows


def _fit(rows: list[Row], sample: list[str], separator: str) -> float:
    """Measure the share of the rows that a separator has divided into the same number of cells."""
    if not rows:  # a quote is broken on the first line: just fit enough for the reader to say so
        return 0.01 if separator in sample[0] else 0
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    alike = max(widths.values(), default=0)
    total: float = len(rows)
    if total <= 20:  # a stray quote may have swallowed the other lines
        total = max(total, len(sample) / 2)
    later_cells = [cell for _, cells in rows for cell in cells[1:]]
    spaced = sum(cell.startswith(" ") for cell in later_cells)
    if separator in ",;" and 2 * spaced > len(later_cells):  # mostly a sentence's own punctuation
        return alike / total / 2
    return alike / total


def _anki_rows(
    rows: Iterator[Row], settings: dict[str, str], separator: str, request: ReadOptions
) -> Iterator[Row]:
    """The notes' fields as plain text, with the deck, tags and other bookkeeping blanked."""
    header = (1, settings.get("columns", "").split(separator))
    if has_header([header], request):
        yield header
    bookkeeping = {value.strip() for key, value in settings.items() if key.endswith(" column")}
    is_html = settings.get("html", "").strip().lower() == "true"
    for line, cells in rows:
        fields = ["" if str(number) in bookkeeping else cell for number, cell in enumerate(cells, 1)]
        yield line, [_anki_text(field, is_html) for field in fields]


def _anki_text(field: str, is_html: bool) -> str:
    field = re.sub(r"\[sound:[^\[\]]*\]", "", field)
    if is_html:
        field = re.sub(r"<(br|/?div|/?p|/?li)\b[^<>]*>", " ", field)
        field = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", field))
    return field.strip()


def bare_rows(lines: NumberedLines, separator: str) -> Iterator[Row]:
    return ((number, line.split(separator)) for number, line in lines)


def quoted_rows(lines: NumberedLines, separator: str, name: str) -> Iterator[Row]:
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
                f"{name}, line {number}: a cell opens with a double quote and does not end with one.",
                'Close it, and write each quote inside it twice, as in "She said ""no""."',
            ) from None
        if reader.line_num > 1 and max(map(len, cells)) > MAX_LINE_CHARS:
            raise text_too_long(name, number)
        yield number, cells


def _from(line: str, lines: NumberedLines) -> Iterator[str]:
    yield line.replace("\r", _CR) + "\n"
    for _, following in lines:
        yield following.replace("\r", _CR) + "\n"


def uses_quoting(lines: NumberedLines, sample: list[str]) -> bool:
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
