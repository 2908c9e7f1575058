"""What is scored: named lists of sentences, and the checks that they are fit to be compared."""

import logging
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmt.corpus.language_id import ForeignLines
from nmt.errors import NmtError
from nmt.files.lines import read_lines
from nmt.text import normalize
from nmt.text.languages import is_unspaced

logger = logging.getLogger(__name__)

_PIECE_MARK = re.compile(r"▁|@@(?: |$)|\w ##\w")
_UNTRANSLATED_SHARE = 0.05
_LEAST_REFERENCES = 20  # to know their language by
_LOOSE_FULL_STOP = re.compile(r"\S [.。]\s*$")


@dataclass(frozen=True)
class Text:
    """A system's output, a set of references, or the source sentences."""

    name: str
    lines: list[str]

    def __post_init__(self) -> None:
        self.lines[:] = [line.removeprefix("\ufeff") for line in self.lines]  # where files were joined

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> "Text":
        return cls(str(path), list(read_lines(path, encoding)))


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # its name notwithstanding, pytest should pass it by

    source: Text | None
    references: list[Text]

    @classmethod
    def of_pairs(cls, name: str, pairs: Sequence[tuple[str, str]]) -> "TestSet":
        return cls(Text(name, [pair[0] for pair in pairs]), [Text(name, [pair[1] for pair in pairs])])

    @property
    def reference_lines(self) -> list[list[str]]:
        return [reference.lines for reference in self.references]

    def check(self, systems: Sequence[Text] = ()) -> None:
        first, *others = [*self.references, *([self.source] if self.source else []), *systems]
        shortest = min(len(text.lines) for text in (first, *others))
        if not any(line.strip() for text in (first, *others) for line in text.lines[shortest:]):
            for text in (first, *others):  # blank lines at a file's end shift nothing
                del text.lines[shortest:]
        for other in others:
            if len(other.lines) != len(first.lines):
                raise NmtError(
                    f"{other.name} has {len(other.lines)} lines and {first.name} has {len(first.lines)}.",
                    "They must match line for line.",
                )
        for reference in self.references:
            if not any(line.strip() for line in reference.lines):
                raise NmtError(f"{reference.name} has no sentences to score against.")


def lengths_of(lines: Sequence[str]) -> tuple[list[int], str]:
    """Each line's length, and the unit that it is counted in."""
    if is_unspaced(lines):
        return [len("".join(line.split())) for line in lines], "characters"
    return [len(line.split()) for line in lines], "words"


def warn_of_doubtful_text(systems: Sequence[Text], test: TestSet, tokenize: str) -> None:
    """None of these stops the scoring, but each makes a score mean less than it seems to."""
    texts = [*systems, *test.references]
    for text in texts:
        if _share(text, _PIECE_MARK.search) > 0.1:
            logger.warning("%s looks like subword pieces (▁, @@ or ##). Join them before scoring.", text.name)
        elif tokenize != "none" and _share(text, _LOOSE_FULL_STOP.search) > 0.25:
            logger.warning(
                "%s looks tokenised: many lines end in ' .'. Its scores cannot be compared with those of "
                "plain text. Detokenise it, or add --tokenize none if that is what you mean.",
                text.name,
            )
    decomposed = [text for text in texts if _share(text, _is_decomposed) > 0.02]
    if decomposed and len(decomposed) < len(texts):
        logger.warning(
            "%s stores accents apart from their letters (Unicode NFD), so those words will not match the "
            "other text. Convert it to NFC.",
            decomposed[0].name,
        )
    for reference in test.references:
        if blank := [number for number, line in enumerate(reference.lines, 1) if not line.strip()]:
            logger.warning("%s has %d blank references, from line %d.", reference.name, len(blank), blank[0])
    if tokenize in ("13a", "intl") and is_unspaced(test.references[0].lines):
        logger.warning(
            "%s is in a script without spaces, which BLEU's '%s' tokenizer cannot split. Check the target "
            "language, or add --tokenize zh or --tokenize char.",
            test.references[0].name,
            tokenize,
        )


def warn_of_untranslated_lines(system: Text, test: TestSet) -> None:
    """Of lines that copy their source, or are in another language, where the reference does neither."""
    lines, references = (list(map(normalize, text.lines)) for text in (system, test.references[0]))
    sources = list(map(normalize, test.source.lines)) if test.source else []
    copies = {at for at, source in enumerate(sources) if source and lines[at] == source != references[at]}
    foreign = set()
    if sum(map(bool, references)) >= _LEAST_REFERENCES:
        finder = ForeignLines(lines, references, sources)
        foreign = set(np.flatnonzero(finder.among(lines) & ~finder.among(references)).tolist()) - copies
    for found, problem in (
        (copies, "copies of the source"),
        (foreign, "in another language than the reference"),
    ):
        if len(found) >= max(3, _UNTRANSLATED_SHARE * len(lines)):
            message = "%d of the %d lines of %s are %s, such as line %d."
            logger.warning(message, len(found), len(lines), system.name, problem, min(found) + 1)


def _is_decomposed(line: str) -> bool:
    return len(unicodedata.normalize("NFC", line)) < len(line)


def _share(text: Text, holds: Callable[[str], object]) -> float:
    return sum(bool(holds(line)) for line in text.lines) / len(text.lines)


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each path's last part, with as many of its parents as it takes to tell the paths apart."""
    parts = [(path if path.name not in ("", "..") else path.resolve()).parts for path in paths]
    names = []
    for own in parts:
        others = [other for other in parts if other != own]
        depth = 1
        while any(other[-depth:] == own[-depth:] for other in others):
            depth += 1
        names.append(Path(*own[-depth:]).as_posix())
    return names
