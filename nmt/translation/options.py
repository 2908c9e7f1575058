"""How to translate."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.decoding.options import DecodingOptions
from nmt.errors import NmtError, did_you_mean
from nmt.files.lines import read_lines
from nmt.text import normalize

if TYPE_CHECKING:
    from nmt.text.glossary import Glossary


@dataclass(frozen=True, kw_only=True)
class SearchOptions(DecodingOptions):
    dictionary: Mapping[str, str] | None = None  # for a word-level model's unknown words
    attention: bool = False
    glossary: Mapping[str, str] | None = None  # from source terms to target terms
    verbatim: bool = field(default=False, metadata={"help": "Give each line to the model as it stands."})

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, terms in (("dictionary", self.dictionary), ("glossary", self.glossary)):
            if terms is not None and not _maps_strings(terms):
                raise NmtError("this is not a mapping from source words to their translations.", option=name)
        if self.glossary is not None and self.verbatim:
            raise NmtError(
                "this changes no text, so it cannot use a glossary.",
                "Leave out one of them.",
                option="verbatim",
            )

    @cached_property
    def terms(self) -> "Glossary | None":
        """Made once, since a server translates with the same options many times."""
        from nmt.text.glossary import Glossary

        return Glossary(self.glossary) if self.glossary else None


def _maps_strings(terms: object) -> bool:
    return isinstance(terms, Mapping) and all(
        isinstance(each, str) for entry in terms.items() for each in entry
    )


def with_changes(options: SearchOptions | None, changes: Mapping[str, Any]) -> SearchOptions:
    if not isinstance(options, SearchOptions | None):
        raise TypeError(f"options must be a SearchOptions, not {type(options).__name__}")
    names = [option.name for option in fields(SearchOptions)]
    for name in changes.keys() - names:
        raise NmtError(f"'{name}' is not a search option.", did_you_mean(name, names))
    options = options or SearchOptions()
    return replace(options, **changes) if changes else options


def read_glossary(path: Path, languages: tuple[str, str], encoding: str | None = None) -> dict[str, str]:
    """Any file that holds a corpus. A term's first entry wins."""
    from nmt.corpus.sources import read_corpus

    terms: dict[str, str] = {}
    for pair in read_corpus(str(path), *languages, encoding=encoding):
        if (source := normalize(pair.source)) and (target := normalize(pair.target)):
            terms.setdefault(source, target)
    if not terms:
        raise NmtError(f"{path} has no terms. Give a source term and its translation on each row.")
    return terms


def read_dictionary(path: Path, encoding: str | None = None) -> dict[str, str]:
    """A source word and its translation on each line, after a tab, a comma or a space. A word's first entry wins."""
    dictionary: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not normalize(line):
            continue
        cells = [_unquoted(normalize(cell)) for cell in _cells(line.strip())]
        if len(cells) != 2 or not all(cells):
            raise NmtError(f"{path}, line {number}: expected a source word, a tab and its translation.")
        dictionary.setdefault(*cells)
    return dictionary


def _cells(line: str) -> list[str]:
    if "\t" in line:
        return line.split("\t")
    # No word ends in a comma or a semicolon, but one may hold them, as 1,000 does.
    separated = re.fullmatch(r"(\S+?) *[,;] +(.+)", line) or re.fullmatch(
        r'("[^"]+"|[^\s,;]+)[,;]("[^"]+"|[^,;\d\s][^,;]*|\d+)', line
    )
    return list(separated.groups()) if separated else line.split()


def _unquoted(cell: str) -> str:
    """A spreadsheet may save a cell in quotation marks."""
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell
