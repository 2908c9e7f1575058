"""Text in one language, which training translates back: finding its language, and cleaning it into sentences."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from nmt.corpus.cleaning import Ledger, Outcome, sentence_key
from nmt.corpus.junk import is_garbled
from nmt.corpus.language_id import ForeignLines
from nmt.corpus.locate import as_path, language_label
from nmt.corpus.noise import LEAST_PAIRS
from nmt.corpus.options import PrepareOptions
from nmt.corpus.sources import builtin_languages, misfits
from nmt.corpus.unwrapping import paragraphs
from nmt.errors import NmtError
from nmt.files.archives import InputFile, single_file
from nmt.files.lines import lines_of
from nmt.formats.corpora.pairs import Pair, look_ahead
from nmt.formats.structure import structure_of
from nmt.text import normalize
from nmt.text.languages import Direction, base_language, best_matches, width
from nmt.text.sentences import sentences_of

logger = logging.getLogger(__name__)

_ID = re.compile(r"^[0-9]+\t")
_VERSE = re.compile(r"^\W?\d+([:.]\d+)?\W+")
_PAUSE = re.compile(r"[,;:.!?،؛]\W* |[，；：、。！？]")
_MOST_CLAUSES = 12
_SHORTEST_PART = 15  # any text has clauses such as "he said"


def find_mono(arguments: list[str], directions: list[Direction]) -> dict[str, list[InputFile]]:
    """The files of each language. An argument is FILE, whose suffix names the language, or LANG=FILE."""
    languages = list(dict.fromkeys(language for direction in directions for language in direction))
    files: dict[str, list[InputFile]] = {}
    for argument in arguments:
        label, equals, name = argument.partition("=")
        if not equals or as_path(argument).exists():
            label, name = "", argument
        if label and builtin_languages(name):
            from nmt.corpus.download import mono_file

            file = InputFile(mono_file(name, base_language(label)))
        else:
            file = single_file(as_path(name))
        places = best_matches(label or language_label(file), languages)
        if len(places) != 1:
            raise NmtError(
                f"{argument} does not name one of the languages {', '.join(languages)}.",
                f"Say which it is, as in `mono={directions[0].target}={name}`.",
                option="mono",
            )
        files.setdefault(languages[places[0]], []).append(file)
    for language in files:
        # Without a teacher, text in a source language only improves the model that translates its target's text back.
        if not any(language in direction and direction.target in files for direction in directions):
            logger.warning(
                "Text in %s alone helps only a student, whose teacher translates it. For any other model, give "
                "text in the language to translate into, or add --both-directions.",
                language,
            )
    return files


def held_out_keys(texts: Iterable[str], language: str) -> set[int]:
    """Of held-out lines, and of each sentence in them."""
    lines = list(map(normalize, texts))
    return {sentence_key(text) for line in lines for text in (line, *sentences_of(line, language))}


def write_mono(
    files: list[InputFile],
    language: str,
    held_out: set[int],
    known: tuple[list[str], list[str]],
    request: PrepareOptions,
    path: Path,
) -> dict[Outcome, int]:
    """Write the sentences that are fit to train on, and count what became of all of them.

    `known` holds sentences that are in the language, and sentences that are not.
    """
    with TemporaryFile(dir=path.parent) as spool, path.open("wb") as out:
        ledger = Ledger(spool, request.limits)
        for file in files:
            if not ledger.add(_read(file, language, held_out, request), 1, inspect=lambda rows: None):
                raise NmtError(f"{file.name} is empty.", option="mono")
        ledger.drop_duplicates()
        ledger.drop_overlap(held_out)
        if not request.keep_noise:
            for number, file in enumerate(files):
                _drop_noise(ledger, number, known, file, language)
        for _, sentences, _ in ledger.kept_blocks():
            out.writelines(f"{sentence}\n".encode() for sentence in sentences)
        return ledger.counts()


def _drop_noise(
    ledger: Ledger, number: int, known: tuple[list[str], list[str]], file: InputFile, language: str
) -> None:
    """Drop a file's garbled sentences, and those in another language."""
    sample, _ = ledger.sample(number)
    foreign = ForeignLines(sample, *known) if sample and len(known[0]) >= LEAST_PAIRS else None
    before = ledger.count_kept(number)
    for rows, sentences, _ in ledger.kept_blocks(number):
        if foreign:
            ledger.outcomes[rows[foreign.among(sentences)]] = Outcome.WRONG_LANGUAGE
        ledger.outcomes[rows[np.array(list(map(is_garbled, sentences)))]] = Outcome.GARBLED
    if ledger.count_kept(number) < before / 2:
        logger.warning(
            "Most of %s was dropped, since it is garbled or is not in %s as the pairs write it. "
            "If it is right as it is, add --keep-noise.",
            file.name,
            language,
        )


def _read(file: InputFile, language: str, held_out: set[int], request: PrepareOptions) -> Iterator[Pair]:
    """Each sentence as a pair with itself, which a ledger can judge."""
    sample, lines = look_ahead(lines_of(file, request.encoding))
    if not request.ignore_health:
        _check_text(sample, file, language)
    for number, line in paragraphs(normalize(_ID.sub("", written)) for written in lines):
        # A held-out line stays whole, to be dropped as one.
        for sentence in [line] if sentence_key(line) in held_out else sentences_of(line, language):
            sentence = next((part for part in _parts(sentence) if sentence_key(part) in held_out), sentence)
            if sentence:
                yield Pair(sentence, sentence, file.name, number)


def _parts(sentence: str) -> Iterator[str]:
    """Where a held-out line may hide in running text: after a verse's number, or as a run of clauses."""
    if _VERSE.match(sentence):
        yield _VERSE.sub("", sentence)
    cuts = [0, *(pause.end() for pause in _PAUSE.finditer(sentence)), len(sentence)]
    for place, start in enumerate(cuts[:-1] if len(cuts) > 2 else []):
        for end in cuts[place + 1 : place + 1 + _MOST_CLAUSES]:
            if width(part := _VERSE.sub("", sentence[start:end].strip())) >= _SHORTEST_PART:
                yield part


def _check_text(sample: list[str], file: InputFile, language: str) -> None:
    override = "If it is right as it is, add `ignore_health`."
    if kind := structure_of(sample, file.suffix[1:]):
        cause = f"{file.name} looks like {kind}, and not plain text."
        raise NmtError(cause, f"Save its text alone, a sentence or a paragraph on each line. {override}")
    if misfits(sample, language):
        logger.warning("%s is not in the script of %s. Check its language and encoding.", file.name, language)
