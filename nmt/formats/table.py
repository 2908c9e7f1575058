"""From rows of cells to pairs: finding the header, or doing without one."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from nmt.errors import NmtError
from nmt.formats import headers
from nmt.formats.headers import Places
from nmt.formats.pairs import Pair, ReadOptions, look_ahead
from nmt.text.languages import base_language, best_matches, spellings_of

logger = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # a line number and its cells

HEADER_WITHIN_ROWS = 20
_NAMED_COLUMNS = 500  # names are slow to judge, and one line can hold 100,000 cells
_ANY_WIDTH = 2**31
_ID_DATE_OR_LINK = re.compile(r"[\d\s:.,/+-]*[:/-][\d\s:.,/+-]*|[!-~]*\d[!-~]*|https?://\S+")
_CREDIT = re.compile(r"CC[- ]BY|CC0|tatoeba\.org")


@dataclass(frozen=True)
class Layout:
    places: Places
    skip: int  # rows of title and header
    width: int  # a row with text beyond this many cells has been split in the wrong place
    header: Sequence[str] = ()
    codes: Places | None = None  # columns that give the languages of the two `places`, row by row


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
    """`separator` is what the cells were split at, which a sentence might hold too."""
    sample, rows = look_ahead(without_blank_rows(rows))
    if not sample:
        return
    if numbers := headers.column_numbers(request):
        layout = _numbered_layout(sample, numbers, request, name)
    elif codes := _code_columns(sample, request):
        layout = _headless_layout(sample, request, name, separator)
        layout = replace(layout, places=(min(layout.places), max(layout.places)), codes=codes)
    else:
        layout = _find_header(sample, request, name) or _headless_layout(sample, request, name, separator)
    if separator is None:
        layout = replace(layout, width=_ANY_WIDTH)
    above = sample[: layout.skip - 1] if layout.header else []
    if lost := [line for line, cells in above if filled(cells) >= filled(layout.header)]:
        logger.warning("%s: left out what stands above the header, from line %d on.", name, lost[0])
    yield from select_pairs(islice(rows, layout.skip, None), layout, name, request)


def named_places(names: Sequence[str], request: ReadOptions, name: str) -> Places:
    """For formats whose column names are never in doubt."""
    places = headers.choose_columns(names, request, name) or headers.column_numbers(request)
    if not places or max(places) >= len(names):
        raise headers.no_such_columns(names, request, name)
    return places


def select_pairs(rows: Iterator[Row], layout: Layout, name: str, request: ReadOptions) -> Iterator[Pair]:
    source, target = layout.places
    sample, rows = look_ahead(rows)
    _check_roles(sample, layout, name, request)
    usual = Counter(len(cells) for _, cells in sample).most_common(1)[0][0] if sample else 0
    rows = _checked_widths(rows, layout.width, usual, max(layout.places) + 1, name)
    if layout.codes:
        yield from _by_row_language(rows, layout.places, layout.codes, name, request)
        return
    languages = headers.language_columns(layout.header)
    if languages and (roles := headers.has_roles(layout.header, layout.places)):
        yield from _by_row_language(rows, roles, languages, name, request)
        return
    # Where files were joined, a header comes again, perhaps in other words or another order.
    header = [cell.strip().lower() for cell in layout.header] if layout.skip else []
    names = {*header, *spellings_of(request.src), *spellings_of(request.tgt)} - {""} if header else set()
    for line, cells in rows:
        cells += [""] * (max(source, target) + 1 - len(cells))
        if names and cells[source].strip().lower() in names and cells[target].strip().lower() in names:
            if [cell.strip().lower() for cell in cells] == header:
                source, target = layout.places
                continue
            if places := headers.choose_columns(cells, request, f"{name}, line {line}"):
                source, target = places
                continue
        yield Pair(cells[source], cells[target], name, line)


def _check_roles(sample: Sequence[Row], layout: Layout, name: str, request: ReadOptions) -> None:
    """A column called `source` may say where each row is from."""
    columns = [[cells[place] for _, cells in sample if place < len(cells)] for place in layout.places]
    if (
        layout.header
        and not request.columns
        and headers.has_roles(layout.header, layout.places)
        and sum(map(_holds_labels, columns)) == 1
    ):
        side = [*map(_holds_labels, columns)].index(True)
        raise NmtError(
            f"{name}: '{layout.header[layout.places[side]]}' holds a few labels, such as "
            f"{columns[side][0][:40]!r}, and not sentences. Name the two columns to use with --columns."
        )


def _holds_labels(values: Sequence[str]) -> bool:
    """Whether it is a few short values over and over, such as a topic or a data set's name."""
    different = set(values) - {""}
    return (
        len(values) >= 10
        and 0 < 3 * len(different) <= len(values)
        and all(len(value.split()) <= 2 and value.isascii() for value in different)
    )


def _checked_widths(rows: Iterator[Row], width: int, usual: int, needed: int, name: str) -> Iterator[Row]:
    short, first_short = 0, 0
    for row in rows:
        line, cells = row
        # A cut sentence may push only an empty cell over the edge, such as a note that was left blank.
        if len(cells) > width and filled(cells[width - (width > needed and len(cells) > usual) :]):
            raise NmtError(
                f"{name}, line {line}: {len(cells)} cells where {width} were expected, so a sentence may "
                "have been cut at a separator. Put it in double quotes, or, if the extra cells do not "
                "matter, choose columns by number, as in --columns 1,2."
            )
        if len(cells) < needed:
            short, first_short = short + 1, first_short or line
            cells.extend([""] * (needed - len(cells)))
        yield row
    if short:
        logger.warning(
            "%s: %d rows have too few cells, the first on line %d. Is a sentence broken over two lines?",
            name,
            short,
            first_short,
        )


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
        raise NmtError(
            f"{name} has no rows in '{request.src}' and '{request.tgt}', only "
            f"{headers.quoted(list(others))}. Check --src and --tgt."
        )
    if others:
        logger.warning("%s: left out %d rows in other languages.", name, others.total())


def _find_header(sample: Sequence[Row], request: ReadOptions, name: str) -> Layout | None:
    for index, (line, cells) in enumerate(sample[:HEADER_WITHIN_ROWS]):
        places = headers.choose_columns(cells[:_NAMED_COLUMNS], request, f"{name}, line {line}")
        if places:
            return Layout(places, index + 1, len(cells), cells)
    return None


def _code_columns(sample: Sequence[Row], request: ReadOptions) -> Places | None:
    """For rows like `en, de, Good day, Guten Tag`, where the codes are data and no header."""
    rows = [cells for _, cells in sample if filled(cells) >= 4]
    columns = islice(zip(*rows, strict=False), _NAMED_COLUMNS)
    places = [place for place, column in enumerate(columns) if _holds_codes(column, request)]
    return (places[0], places[1]) if len(places) == 2 and len(rows) > 1 else None


def _holds_codes(values: Sequence[str], request: ReadOptions) -> bool:
    if len(values) < 2 or not headers.language_label(values[0], request):
        return False
    codes = sum(count for value, count in Counter(values).items() if headers.language_label(value, request))
    return codes >= 0.9 * len(values)


def _titles(sample: Sequence[Row]) -> int:
    """How many rows at the top are a title: lone cells, set off by a blank line or marked with #."""
    count = 0
    for index, (line, cells) in enumerate(sample[:-1]):
        if filled(cells) > 1:
            break
        if cells[0].startswith("#") or sample[index + 1][0] > line + 1:
            count = index + 1
    return count


def _numbered_layout(sample: Sequence[Row], places: Places, request: ReadOptions, name: str) -> Layout:
    widest = max(len(cells) for _, cells in sample)
    if max(places) >= widest:
        raise NmtError(f"{name} has {widest} columns, and --columns asks for column {max(places) + 1}.")
    plain = replace(request, columns=None)
    for index, (_, cells) in enumerate(sample[:HEADER_WITHIN_ROWS]):
        if all(headers.candidates(cells, plain)) and has_header(sample, plain):
            return Layout(places, index + 1, _ANY_WIDTH, cells)
    return Layout(places, _titles(sample), _ANY_WIDTH)


def _headless_layout(sample: Sequence[Row], request: ReadOptions, name: str, separator: str | None) -> Layout:
    skip = _titles(sample)
    body = [row for row in sample[skip:] if filled(row[1]) > 1] or sample[skip:]
    line, first = body[0]
    order = headers.column_languages(request)
    if request.columns and not order:
        raise headers.no_such_columns(first, request, f"{name}, line {line}")
    lengths = Counter(len(cells) for _, cells in body)
    # Sentences seldom hold a tab. Commas they hold so often that most rows may be too long.
    width = lengths.most_common(1)[0][0] if separator in (None, "\t") else min(lengths)
    columns = [[cells[place].strip() for _, cells in body if place < len(cells)] for place in range(width)]
    texts = [place for place, column in enumerate(columns) if width == 2 or _is_text(column, request)]
    if len(texts) < 2:
        used = [place for place, column in enumerate(columns) if any(column)]
        if len(used) != 2:
            raise NmtError(
                f"{name}, line {line}: found {headers.quoted(first)}, and no two columns of text. "
                "Choose columns by number, as in --columns 1,2."
            )
        texts = used
    if _looks_like_header(first, columns, request):
        raise NmtError(
            f"{headers.no_such_columns(first, request, f'{name}, line {line}')} "
            "If that line is a pair and no header, choose columns by number, as in --columns 1,2."
        )
    source, target = (texts[side] for side in order or (0, 1))
    reading = f"Reading column {source + 1} as {request.src} and column {target + 1} as {request.tgt}"
    if len(texts) > 2 and not order:
        logger.warning(
            "%s has no header and %d columns of text. %s; choose others by number with --columns.",
            *(name, len(texts), reading),
        )
    elif not (_is_text(columns[source], request) and _is_text(columns[target], request)):
        logger.warning(
            "%s has no header. %s, though one of them seems to hold ids or numbers.", name, reading
        )
    else:
        logger.info("%s has no header. %s, from line %d on.", name, reading, line)
    return Layout((source, target), skip, width)


def _is_text(column: Sequence[str], request: ReadOptions) -> bool:
    """False for a column of ids, scores, dates, links, credits, labels or language codes."""
    values = [value for value in column if value]
    if _holds_codes(values, request) or _holds_labels(values):
        return False
    other = sum(1 for value in values if _is_id(value) or _CREDIT.search(value))
    return other < 0.9 * len(values)


def _is_id(value: str) -> bool:
    return len(value) < 300 and bool(_ID_DATE_OR_LINK.fullmatch(value))


def _heads_numbers(columns: Sequence[Sequence[str]]) -> bool:
    """Whether some column is all ids but for its first cell, which is then its name."""
    return len(columns) > 2 and any(
        len(column) > 2 and not _is_id(column[0]) and all(map(_is_id, column[1:])) for column in columns
    )


def _looks_like_header(first: Sequence[str], columns: Sequence[Sequence[str]], request: ReadOptions) -> bool:
    varied = [
        cell
        for cell, column in zip(first, columns, strict=False)
        if len(set(column)) > 1 and not _holds_codes(column, request)
    ]
    labels = [label for cell in varied if (label := headers.language_label(cell, request))]
    named = {base_language(label) for label in labels}
    asked = {base_language(request.src), base_language(request.tgt)}
    return len(named) > 1 or (len(labels) == 1 and named <= asked) or _heads_numbers(columns)
