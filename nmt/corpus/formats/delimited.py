"""TSV, CSV and their kin, Anki's exports among them."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from nmt.archives import InputFile
from nmt.corpus.formats.quoting import Lines, bare_rows, quoted_rows, uses_quoting
from nmt.corpus.formats.table import Row, has_header, table_pairs, without_blank_rows
from nmt.corpus.pairs import SAMPLE_ROWS, Pair, Request
from nmt.errors import NmtError
from nmt.text import lines_of

_TRIPLE_BAR = " ||| "
_SEPARATORS = ("\t", _TRIPLE_BAR, ";", ",", "|")
_NAMED_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
_CSV_CELL = re.compile(r'(?<![^,;\n])"(?:[^"]|"")*+"(?![^,;\n])')
# Excel's first line, and the settings above an Anki export.
_SETTING = re.compile(
    r'"?(sep)=(.)"?[,;\t]*|#(separator|html|tags|columns|notetype|deck|if matches|\w+ column):(.*)',
    re.IGNORECASE,
)


def read_delimited(file: InputFile, request: Request) -> Iterator[Pair]:
    def every_line() -> Iterator[str]:
        # Python's csv module ends rows with CR CR LF on Windows, unless it is told not to.
        return (line.rstrip("\r") for line in lines_of(file, request.encoding))

    head = list(islice(every_line(), SAMPLE_ROWS))
    matches = [match for match in takewhile(bool, map(_SETTING.fullmatch, head)) if match]
    settings = {(match[1] or match[3]).lower(): match[2] or match[4] for match in matches}

    def lines() -> Lines:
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
            f"{name} names {separator[:20]!r} as its separator. Use a tab, a comma or a semicolon."
        )
    return separator


def _find_separator(sample: list[str], file: InputFile, request: Request) -> str:
    if not sample:
        return "\t"
    is_csv = file.suffix == ".csv"
    if not is_csv and 2 * sum("\t" in line for line in sample) >= len(sample):
        return "\t"
    fits = {separator: _fit(sample, separator, request) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    # Prose has commas too, so a file that is not called CSV has to be regular to pass for one.
    if fits[best] > (0 if is_csv else 0.3 if best == "\t" else 0.9):
        return best
    raise NmtError(
        f"{file.name} has only one column: no tab, comma or semicolon divides its lines alike. If each "
        "language has a file of its own, name both, as in english.txt,german.txt (with no space), "
        "or their common prefix."
    )


def _fit(sample: list[str], separator: str, request: Request) -> float:
    """The share of rows that `separator` divides alike; 2 if it brings out a header."""
    is_bare = separator in ("\t", _TRIPLE_BAR)
    if is_bare:
        sample = _CSV_CELL.sub("text", "\n".join(sample)).split("\n")
    lines, rows = enumerate(sample, 1), []
    with suppress(NmtError):  # the rows before a broken quote still count
        for row in without_blank_rows(
            bare_rows(lines, separator) if is_bare else quoted_rows(lines, separator, "")
        ):
            rows.append(row)
    if has_header(rows, request):
        return 2
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return 0.01 if not rows and separator in sample[0] else 0
    share = max(widths.values()) / (len(rows) if len(rows) > 20 else max(len(rows), len(sample) / 2))
    later_cells = [cell for _, cells in rows for cell in cells[1:]]
    is_punctuation = separator in ",;" and 2 * sum(cell[:1] == " " for cell in later_cells) > len(later_cells)
    return share / 2 if is_punctuation else share


def _anki_rows(
    rows: Iterator[Row], settings: dict[str, str], separator: str, request: Request
) -> Iterator[Row]:
    """The notes' fields as plain text, with the deck, tags and other bookkeeping blanked."""
    if "columns" in settings and has_header([header := (1, settings["columns"].split(separator))], request):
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
