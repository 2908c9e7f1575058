"""Reading a glossary, a dictionary or a memory."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from nmt.errors import NmtError
from nmt.files.lines import read_lines
from nmt.text import normalize

# No word ends in a comma or a semicolon, but one may hold them, as 1,000 does.
_SPACED_SEPARATOR = re.compile(r"(\S+?) *[,;] +(.+)")
_BARE_SEPARATOR = re.compile(
    r"""( "[^"]+" | [^\s,;]+ )  # a quoted cell or one word
        [,;]
        ( "[^"]+" | [^,;\d\s][^,;]* | \d+ )  # a quoted cell, text that starts with no digit, or a number""",
    re.VERBOSE,
)


def read_terms(
    path: Path,
    languages: tuple[str, str],
    encoding: str | None = None,
    columns: str | None = None,
    *,
    single_words: bool = False,
) -> dict[str, str]:
    """From any file that holds a corpus. A term's first entry wins.

    A list of `single_words` has no header, and even a space separates its two columns.
    """
    from nmt.corpus.sources import read_corpus

    pairs: Iterable[tuple[str, str]]
    if single_words:
        pairs = _word_pairs(path, encoding)
    else:
        read = read_corpus(str(path), *languages, columns=columns, encoding=encoding)
        pairs = ((pair.source, pair.target) for pair in read)
    terms: dict[str, str] = {}
    for pair in pairs:
        source, target = map(normalize, pair)
        if source and target:
            terms.setdefault(source, target)
    if not terms:
        raise NmtError(f"{path} has no terms.", "Give a source term and its translation on each row.")
    return terms


def read_memory(
    corpora: Sequence[str], languages: tuple[str, str], encoding: str | None, columns: str | None
) -> Mapping[str, str]:
    from nmt.corpus.sources import read_corpus
    from nmt.text.memory import Entry, Memory

    read = (
        read_corpus(each, *languages, columns=columns, encoding=encoding, as_memory=True) for each in corpora
    )
    return Memory(Entry(*pair, number) for number, pairs in enumerate(read) for pair in pairs)


def _word_pairs(path: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not normalize(line):
            continue
        cells = [_unquoted(normalize(cell)) for cell in _cells(line.strip())]
        if len(cells) != 2 or not all(cells):
            raise NmtError(f"{path}, line {number}: expected a source word, a tab and its translation.")
        yield cells[0], cells[1]


def _cells(line: str) -> list[str]:
    if "\t" in line:
        return line.split("\t")
    separated = _SPACED_SEPARATOR.fullmatch(line) or _BARE_SEPARATOR.fullmatch(line)
    return list(separated.groups()) if separated else line.split()


def _unquoted(cell: str) -> str:
    """A spreadsheet may save a cell in quotation marks."""
    if len(cell) > 2 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell
