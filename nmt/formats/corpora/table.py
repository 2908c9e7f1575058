"""From rows of cells to pairs: finding the header, or doing without one."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from statistics import mode

from nmt.errors import NmtError
from nmt.formats.corpora import headers
from nmt.formats.corpora.headers import Places
from nmt.formats.corpora.pairs import OtherLanguagesError, Pair, ReadOptions, look_ahead
from nmt.formats.corpora.sheet import is_review, reviewed_pairs
from nmt.text.languages import base_language, best_matches, count_scripts, spellings_of

logger = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # a line number and its cells

HEADER_WITHIN_ROWS = 20
_NAMED_COLUMNS = 500  # names are slow to judge, and one line can hold 100,000 cells
_ID_DATE_OR_LINK = re.compile(
    r"[\d\s:.,/+-]*[:/-][\d\s:.,/+-]*"  # a date or a time
    r"|[!-~]*\d[!-~]*"  # one ASCII word with a digit in it
    r"|https?://\S+"
)
_NAME = re.compile(r"[\w#/-]+( [\w()-]+){0,2}")  # up to three words, and no sentence's punctuation
_BY_NUMBER = "choose columns by number, as in `columns=1,2`."
_CREDIT = re.compile(r"CC[- ]BY|CC0|tatoeba\.org")


@dataclass(frozen=True)
class Columns:
    """Where in a table the two sides are."""

    places: Places
    skip: int  # rows of title and header
    header: Sequence[str] = ()
    width: int | None = None  # how many cells a row should have, unless the user chose columns by number


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def without_blank_rows(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if row[1] and (row[1][0].strip() or filled(row[1])))


def has_header(sample: Sequence[Row], request: ReadOptions) -> bool:
    try:
        return _find_header(sample, request, "") is not None
    except NmtError:  # a header with rival columns is a header still
        return True


def table_pairs(
    rows: Iterator[Row], name: str, request: ReadOptions, *, separator: str | None = None
) -> Iterator[Pair]:
    """Find the two sides' columns and read them. `separator` is what the cells were split at, if anything."""
    sample, rows = look_ahead(without_blank_rows(rows))
    if not sample:
        return
    if numbers := headers.column_numbers(request):
        columns = _numbered_columns(sample, numbers, request, name)
    else:
        columns = _find_header(sample, request, name) or _headless_columns(sample, request, name, separator)
    rows = islice(rows, columns.skip, None)
    if separator is not None and columns.width:
        rows = _checked_rows(rows, columns, separator, name)
    if columns.header:
        _check_above_header(sample[: columns.skip], columns, name)
    yield from select_pairs(rows, columns, name, request)


def _check_above_header(top: Sequence[Row], columns: Columns, name: str) -> None:
    """Titles are left out. Full rows that run on into the header are pairs, as when a sheet has been sorted."""
    *above, (header_line, _) = top
    full = [line for line, cells in above if filled(cells) >= filled(columns.header)]
    if len(full) > 1 and full[-1] == header_line - 1:
        raise NmtError(
            f"{name}, line {full[0]}: there are rows of text above the header, which is on line {header_line}.",
            "Move the header to the top. If they are notes and not pairs, put a blank line below them.",
        )
    if full:
        logger.warning("%s: left out what stands above the header, from line %d on.", name, full[0])


def named_places(names: Sequence[str], request: ReadOptions, name: str) -> Places:
    """Find the two sides among names that are sure to be a header, such as the keys of a record."""
    places = headers.choose_columns(names, request, name) or headers.column_numbers(request)
    if not places or max(places) >= len(names):
        raise headers.no_such_columns(names, request, name)
    return places


def select_pairs(rows: Iterator[Row], columns: Columns, name: str, request: ReadOptions) -> Iterator[Pair]:
    if not request.columns and headers.has_roles(columns.header, columns.places):
        sample, rows = look_ahead(rows)
        _check_no_labels(sample, columns, name)
    rows = _padded(rows, max(columns.places) + 1, name)
    languages = headers.language_columns(columns.header)
    if languages and (roles := headers.has_roles(columns.header, columns.places)):
        yield from _by_row_language(rows, roles, languages, name, request)
        return
    found = _pairs_and_cells(rows, columns, name, request)
    if is_review(columns.header):
        yield from reviewed_pairs(found, columns.header, name, request)
    else:
        yield from map(itemgetter(0), found)


def _pairs_and_cells(
    rows: Iterator[Row], columns: Columns, name: str, request: ReadOptions
) -> Iterator[tuple[Pair, list[str]]]:
    source, target = columns.places
    # Where files were joined, a header comes again, perhaps in other words or another order.
    header = [cell.strip().lower() for cell in columns.header]
    names = set()
    if header and columns.skip:
        names = {*header, *spellings_of(request.src), *spellings_of(request.tgt)} - {""}
    for line, cells in rows:
        cells += [""] * (max(source, target) + 1 - len(cells))
        if names and cells[source].strip().lower() in names and cells[target].strip().lower() in names:
            if [cell.strip().lower() for cell in cells] == header:
                source, target = columns.places
                continue
            if places := headers.choose_columns(cells, request, f"{name}, line {line}"):
                source, target = places
                continue
        yield Pair(cells[source], cells[target], name, line), cells


def _check_no_labels(sample: Sequence[Row], columns: Columns, name: str) -> None:
    """Refuse a side that is a few labels. Even a column called `source` may only say where each row is from."""
    sides = {place: _cells_at(sample, place) for place in columns.places}
    labelled = [place for place, cells in sides.items() if _holds_labels(cells)]
    is_repeated_pair = len(labelled) == 2 and columns.width in (None, 2)
    if labelled and not is_repeated_pair:
        place = labelled[0]
        column = repr(columns.header[place]) if columns.header else place + 1
        raise NmtError(
            f"{name}: column {column} holds a few labels, such as {sides[place][0][:40]!r}, and not sentences.",
            "Give the names or the numbers of the two columns to use in `columns`.",
        )


def _holds_labels(values: Sequence[str]) -> bool:
    """Whether it is a few short values over and over, such as a topic or a data set's name."""
    different = set(values) - {""}
    return (
        len(values) >= 10
        and 0 < 3 * len(different) <= len(values)
        and all(len(value.split()) <= 2 and value.isascii() for value in different)
    )


def _checked_rows(rows: Iterator[Row], columns: Columns, separator: str, name: str) -> Iterator[Row]:
    """Refuse a row whose sentence may have been cut, at a separator or at a line break."""
    sample, rows = look_ahead(rows)
    width = columns.width or 0
    needed = max(columns.places) + 1
    lengths = [len(cells) for _, cells in sample] or [width]
    most = max(width, min(lengths))  # every row may end in a separator that the header lacks
    named = max((place for place, cell in enumerate(columns.header, 1) if cell.strip()), default=width)
    usual = min(mode(lengths), named)
    # Unless the file is typed that way, a space after a comma shows it to be a sentence's.
    spaced = sum(_has_spaced_cell(cells[1:2]) for _, cells in sample)
    spaces_tell = separator != "\t" and 2 * spaced <= len(sample)
    previous_line = columns.skip
    for line, cells in rows:
        if len(cells) > usual:
            is_continued = spaces_tell and _has_spaced_cell(cells[1 : needed + 1])
            has_more_text = filled(cells[needed:]) > 0
            # A cut pushes only empty cells over the edge where the last columns are blank.
            if len(cells) > most:
                is_cut = has_more_text or is_continued
            else:
                is_cut = filled(cells[width:]) > 0 or (has_more_text and is_continued)
            if is_cut:
                raise NmtError(
                    f"{name}, line {line}: {len(cells)} cells where {min(width, len(cells) - 1)} were expected, "
                    "so a sentence may have been cut at a separator.",
                    f"Put it in double quotes. If the extra cells do not matter, {_BY_NUMBER}",
                )
        # A heading or a footnote is set off by a blank line, or marked with #.
        if len(cells) < needed and line == previous_line + 1 and not cells[0].startswith("#"):
            raise NmtError(
                f"{name}, line {line}: too few cells, so a sentence may have been broken over two lines.",
                f"Join the lines. If such rows only lack a translation, {_BY_NUMBER}",
            )
        previous_line = line
        yield line, cells


def _has_spaced_cell(cells: Sequence[str]) -> bool:
    return any(cell.startswith(" ") and not cell.isspace() for cell in cells)


def _padded(rows: Iterator[Row], needed: int, name: str) -> Iterator[Row]:
    has_warned = False
    for line, cells in rows:
        if len(cells) < needed:
            cells = cells + [""] * (needed - len(cells))
            if not has_warned:
                logger.warning("%s: rows with too few cells, the first on line %d, lack a side.", name, line)
                has_warned = True
        yield line, cells


def _by_row_language(
    rows: Iterator[Row], texts: Places, languages: Places, name: str, request: ReadOptions
) -> Iterator[Pair]:
    others: Counter[str] = Counter()
    directions: dict[tuple[str, ...], tuple[list[int], list[int]]] = {}
    found = False
    for line, cells in rows:
        codes = tuple(cells[place] if place < len(cells) else "" for place in languages)
        if codes not in directions:
            directions[codes] = best_matches(request.src, codes), best_matches(request.tgt, codes)
        if directions[codes] in (([0], [1]), ([1], [0])):
            source, target = texts if directions[codes][0] == [0] else texts[::-1]
            found = True
            yield Pair(cells[source], cells[target], name, line)
        else:
            others[" to ".join(codes)] += 1
    if others and not found:
        raise OtherLanguagesError(
            f"{name} has no rows in '{request.src}' and '{request.tgt}', only "
            f"{headers.quoted(list(others))}.",
            "Check `src` and `tgt`.",
        )
    if others:
        logger.warning("%s: left out %d rows in other languages.", name, others.total())


def _find_header(sample: Sequence[Row], request: ReadOptions, name: str) -> Columns | None:
    for index, (line, cells) in enumerate(sample[:HEADER_WITHIN_ROWS]):
        places = headers.choose_columns(cells[:_NAMED_COLUMNS], request, f"{name}, line {line}")
        if not places:
            continue
        # In rows like `en, de, Good day, Guten Tag`, the codes go on below, and are no header.
        below = [cell for place in places for cell in _cells_at(sample[index + 1 :], place)]
        if filled(cells) >= 4 and below and all(headers.language_label(cell, request) for cell in below):
            return None
        return Columns(places, index + 1, cells, len(cells))
    return None


def _cells_at(rows: Sequence[Row], place: int) -> list[str]:
    return [cells[place].strip() for _, cells in rows if place < len(cells)]


def _titles(sample: Sequence[Row]) -> int:
    """How many rows at the top are a title: lone cells, set off by a blank line or marked with #."""
    count = 0
    for index, (line, cells) in enumerate(sample[:-1]):
        if filled(cells) > 1:
            break
        if cells[0].startswith("#") or sample[index + 1][0] > line + 1:
            count = index + 1
    return count


def _numbered_columns(sample: Sequence[Row], places: Places, request: ReadOptions, name: str) -> Columns:
    widest = max(len(cells) for _, cells in sample)
    if max(places) >= widest:
        raise NmtError(f"{name} has {widest} columns, so no column {max(places) + 1}.", option="columns")
    plain = replace(request, columns=None)
    for index, (_, cells) in enumerate(sample[:HEADER_WITHIN_ROWS]):
        if all(headers.candidates(cells, plain)) and has_header(sample, plain):
            return Columns(places, index + 1, cells)
    skip = _titles(sample)
    line, first = sample[skip]
    contents = [_cells_at(sample[skip:], place) for place in range(len(first))]
    if _is_surely_header(contents, places, request):
        logger.warning("%s: left out line %d, which is a header: %s.", name, line, headers.quoted(first))
        return Columns(places, skip + 1, first)
    return Columns(places, skip)


def _headless_columns(
    sample: Sequence[Row], request: ReadOptions, name: str, separator: str | None
) -> Columns:
    skip = _titles(sample)
    body = [row for row in sample[skip:] if filled(row[1]) > 1] or sample[skip:]
    line, first = body[0]
    order = headers.column_languages(request)
    if request.columns and not order:
        raise headers.no_such_columns(first, request, f"{name}, line {line}")
    lengths = [len(cells) for _, cells in body]
    # Sentences seldom hold a tab. Commas they hold so often that most rows may be too long.
    width = mode(lengths) if separator in (None, "\t") else min(lengths)
    contents = [_cells_at(body, place) for place in range(width)]
    texts = [place for place, column in enumerate(contents) if _is_text(column)]
    if len(texts) < 2:
        raise NmtError(
            f"{name}, line {line}: found {headers.quoted(first)}, and no two columns of text.",
            f"Add a header that names the languages, or {_BY_NUMBER}",
        )
    source, target = (texts[side] for side in order or (0, 1))
    columns = Columns((source, target), skip, width=width)
    _check_no_labels(body, columns, name)
    is_header = _is_surely_header(contents, columns.places, request)
    if is_header or _may_be_header(contents[source], contents[target]):
        if_a_pair = "If that line is a pair, add a header that names the languages"
        if_a_pair += "." if is_header else f", or {_BY_NUMBER}"
        raise headers.no_such_columns(first, request, f"{name}, line {line}", if_a_pair)
    reading = f"Reading column {source + 1} as {request.src} and column {target + 1} as {request.tgt}"
    if len(texts) > 2 and not order:
        logger.warning("%s has no header and %d columns of text. %s.", name, len(texts), reading)
    else:
        logger.info("%s has no header. %s, from line %d on.", name, reading, line)
    return columns


def _is_text(column: Sequence[str]) -> bool:
    """Whether a column is more than ids, scores, dates, links or credits."""
    values = [value for value in column if value]
    other = sum(1 for value in values if _is_id(value) or _CREDIT.search(value))
    return other < 0.9 * len(values)


def _is_id(value: str) -> bool:
    return len(value) < 300 and bool(_ID_DATE_OR_LINK.fullmatch(value))


def _heads_numbers(columns: Sequence[Sequence[str]]) -> bool:
    """Whether some column is all ids but for its first cell, which is then its name."""
    return len(columns) > 2 and any(
        len(column) > 2 and not _is_id(column[0]) and all(map(_is_id, column[1:])) for column in columns
    )


def _is_surely_header(contents: Sequence[Sequence[str]], places: Places, request: ReadOptions) -> bool:
    """Whether the top cells of these columns name languages, head numbers, or are words such as `Meaning`."""
    unrepeated = [top for top, *below in contents if top not in below]
    labels = [label for cell in unrepeated if (label := headers.language_label(cell, request))]
    named = {base_language(label) for label in labels}
    asked = {base_language(request.src), base_language(request.tgt)}
    if len(named) > 1 or (len(labels) == 1 and named <= asked) or _heads_numbers(contents):
        return True
    names = {contents[place][0].lower() for place in places if place < len(contents)}
    return len(names) == 2 and all(map(headers.is_column_name, names))


def _may_be_header(source: list[str], target: list[str]) -> bool:
    """Whether both first cells read as names, and what stands below is sentences or in another script."""
    if not all(len(column) > 2 and _is_name(column[0]) for column in (source, target)):
        return False
    for first, *below in (source, target):
        texts = list(filter(None, below))
        names = sum(map(_is_name, texts))
        scripts = count_scripts([first]).keys()
        in_its_script = sum(not scripts.isdisjoint(count_scripts([text])) for text in texts)
        if min(names, in_its_script) < 0.1 * len(texts):
            return source[0] != target[0]
    return False


def _is_name(cell: str) -> bool:
    return len(cell) <= 30 and bool(_NAME.fullmatch(cell)) and any(map(str.isalpha, cell))
