"""How to translate: the search options, and the files of words that go with them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.errors import NmtError, did_you_mean
from nmt.files.lines import read_lines
from nmt.text import normalize

if TYPE_CHECKING:
    from nmt.text.spans import Glossary


def _number(default: float, least: float, most: float, help: str = "") -> Any:
    return field(default=default, metadata={"range": (least, most), "help": help})


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Lengths are in pieces. A field with a help text is a flag of every command that translates."""

    beam: int = _number(5, 1, 1000, "Hypotheses kept for each sentence; 1 is greedy.")
    n_best: int = _number(1, 1, 1000)
    batch_size: int = _number(256, 1, 10**9, "The most sentences searched at once.")
    length_penalty: float = _number(1.0, 0, 10, "A score is log p / length^X; higher favours longer text.")
    coverage_penalty: float = _number(0.0, 0, 10, "The cost of source pieces that got little attention.")
    min_length: int = _number(1, 1, 10_000, "The fewest pieces in a translation.")
    max_length: int = _number(0, 0, 10_000, "The most pieces; 0 goes by the source's length.")
    no_repeat_ngram: int = _number(0, 0, 10_000, "Never write a run of N pieces twice; 0 is off.")
    sample: bool = field(default=False, metadata={"help": "Draw translations at random, with no beam."})
    temperature: float = _number(1.0, 0.001, 100, "With --sample: lower is safer.")
    top_k: int = _number(0, 0, 10**9, "With --sample: draw among the N likeliest pieces; 0 is off.")
    top_p: float = _number(1.0, 1e-6, 1, "With --sample: draw among the likeliest pieces that add up to X.")
    seed: int = _number(1, 0, 2**64 - 1, "With --sample: fixes the draws.")
    dictionary: Mapping[str, str] | None = None  # for a word-level model's unknown words
    attention: bool = False
    glossary: Mapping[str, str] | None = None  # from source terms to target terms
    verbatim: bool = field(default=False, metadata={"help": "Give each line to the model as it stands."})

    def __post_init__(self) -> None:
        for option in (option for option in fields(self) if "range" in option.metadata):
            value, (least, most) = getattr(self, option.name), option.metadata["range"]
            kind, noun = (Integral, "a whole number") if option.type is int else (Real, "a number")
            if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:
                raise NmtError(f"{flag_of(option.name)} {value!r}: use {noun} from {least:,} to {most:,}.")
        if self.n_best > self.beam and not self.sample:
            raise NmtError(
                f"--n-best {self.n_best} is more than --beam {self.beam}. Add --beam {self.n_best}."
            )
        if 0 < self.max_length < self.min_length:
            raise NmtError(f"--min-length {self.min_length} is more than --max-length {self.max_length}.")
        for name, unused in (("temperature", 1), ("top_k", 0), ("top_p", 1)):
            if not self.sample and getattr(self, name) != unused:
                raise NmtError(f"{flag_of(name)} applies only to sampling. Add --sample.")
        if self.dictionary is not None and not isinstance(self.dictionary, Mapping):
            raise NmtError("dictionary: give a mapping from source words to target words.")
        if self.glossary is not None:
            if not isinstance(self.glossary, Mapping) or not all(
                isinstance(term, str) for entry in self.glossary.items() for term in entry
            ):
                raise NmtError("glossary: give a mapping from source terms to target terms.")
            if self.verbatim:
                raise NmtError("--verbatim changes no text, so it cannot use --glossary. Give one of them.")

    @cached_property
    def _terms(self) -> "Glossary | None":
        """Made once, since a server translates with the same options many times."""
        from nmt.text.spans import Glossary

        return Glossary(self.glossary) if self.glossary else None

    @property
    def width(self) -> int:
        return self.n_best if self.sample else self.beam


def with_changes(options: SearchOptions | None, changes: Mapping[str, Any]) -> SearchOptions:
    if not isinstance(options, SearchOptions | None):
        raise TypeError(f"options must be a SearchOptions, not {type(options).__name__}")
    names = [option.name for option in fields(SearchOptions)]
    for name in changes.keys() - names:
        raise NmtError(f"'{name}' is not a search option. {did_you_mean(name, names)}")
    return replace(options or SearchOptions(), **changes)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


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
