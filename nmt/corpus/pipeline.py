"""`nmt prepare` from end to end: read, clean, split, learn the tokenizer, encode."""

import csv
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from nmt.batching import usable_cores
from nmt.corpus import prepared
from nmt.corpus.cleaning import DROP_REASONS, Ledger, Outcome
from nmt.corpus.health import OVERRIDE, Finding, cause_and_fix, findings, mixed_chinese
from nmt.corpus.options import PrepareOptions
from nmt.corpus.sources import read_corpus
from nmt.corpus.summary import describe_ids, warn_of_surprises
from nmt.corpus.survey import Row, Survey
from nmt.errors import NmtError
from nmt.files import member, stored_kind
from nmt.files.atomic import atomic_folder
from nmt.formats.pairs import Pair
from nmt.progress import progress
from nmt.store import model_folders
from nmt.text import as_cell, normalize
from nmt.text.languages import Direction
from nmt.tokenizer import Tokenizer, stored_languages
from nmt.tokenizer.sequences import SIDES, Sequences, encode_file, write_sequences
from nmt.tokenizer.training import (
    check_tokenizer_settings,
    sample_lines,
    train_tokenizer,
    without_private_pieces,
)

logger = logging.getLogger(__name__)

Languages = tuple[str, str]
HeldOut = dict[str, list[tuple[str, str]]]  # the pairs of "valid" and of "test", as written

_LINE_END = re.compile(r"\r?\n")


def prepare_corpus(request: PrepareOptions) -> prepared.PreparedCorpus:
    borrowed = learned_on = None
    if request.tokenizer_from:
        borrowed, learned_on = _borrow_tokenizer(request.tokenizer_from)
    else:
        check_tokenizer_settings(request.tokenizer, request.vocab_size)
    languages = request.languages(learned_on)
    if learned_on and learned_on.label != languages.label:
        logger.warning(
            "The tokenizer was learned on %s to %s, and this corpus is %s to %s.", *learned_on, *languages
        )
    repeats = request.repeats()
    request.check_out()
    held_out = {split: _read_given(request, split, languages) for split in ("valid", "test")}

    with atomic_folder(request.out, prepared.MANIFEST, prepared.made_files) as folder:
        with TemporaryFile(dir=folder) as spool:
            ledger = Ledger(spool, request.limits)
            corpora, health = _read_corpora(ledger, request, repeats, languages)
            holdable = sum(corpus["read"] for corpus in corpora[: len(request.corpora)])
            _settle_outcomes(ledger, request, held_out, holdable)
            counts = ledger.counts()
            train_size = _write_text(folder, ledger, held_out, languages)
        train_paths = [folder / name for name in prepared.text_names("train", languages)]
        tokenizer = borrowed or _learn_tokenizer(request, train_paths, train_size)
        tokenizer.save(folder / prepared.TOKENIZER, languages)
        _write_ids(folder, tokenizer, train_paths, held_out["valid"], request.threads or usable_cores())
        facts = {
            "read": sum(counts.values()),
            "dropped": {reason.label: counts[reason] for reason in DROP_REASONS if counts[reason]},
            "repeated": train_size - counts[Outcome.TRAIN],
            "pairs": {"train": train_size, "valid": len(held_out["valid"]), "test": len(held_out["test"])},
            **describe_ids(folder, tokenizer),
            "health": [finding.as_json() for finding in health if finding.is_reported],
            "corpora": corpora,
            "settings": {
                **asdict(request.limits),
                "keep_duplicates": request.keep_duplicates,
                "seed": request.seed,
                "sentencepiece": version("sentencepiece"),  # another may learn other pieces
            },
        }
        prepared.write_manifest(folder, tokenizer, languages, facts)
        request.check_out()  # again, since minutes may have passed
    warn_of_surprises(facts, request)
    return prepared.PreparedCorpus.open(request.out)


def _borrow_tokenizer(source: Path) -> tuple[Tokenizer, Direction]:
    is_corpus = stored_kind(source / prepared.MANIFEST) == prepared.FORMAT
    folder = member(source if is_corpus else model_folders(source)[0], prepared.TOKENIZER)
    return Tokenizer.load(folder), Direction(*stored_languages(folder))


def _read(request: PrepareOptions, corpus: str, languages: Languages, split: str = "train") -> Iterator[Pair]:
    return read_corpus(
        corpus,
        *languages,
        columns=request.columns,
        encoding=request.encoding,
        split=split,
        refuse_swapped=not request.ignore_health,
    )


def _check_health(request: PrepareOptions, survey: Survey, row_at: Callable[[int], Row]) -> list[Finding]:
    found = list(findings(survey, row_at))
    for finding in found:
        if finding.is_ruinous and not request.ignore_health:
            cause, fix = cause_and_fix(finding.as_json())
            raise NmtError(cause, f"{fix} {OVERRIDE}")
    return found


def _read_given(request: PrepareOptions, split: str, languages: Languages) -> list[tuple[str, str]]:
    corpus = request.given_split(split)
    if corpus is None:
        return []
    pairs = list(_read(request, corpus, languages, split))
    if not pairs:
        raise NmtError(f"{corpus} holds no pairs.", f"For no such set, use `{split}_size=0`.", option=split)
    survey = Survey(languages)
    survey.add(pairs)
    _check_health(request, survey, pairs.__getitem__)
    return [(pair.source, pair.target) for pair in pairs]


def _read_corpora(
    ledger: Ledger, request: PrepareOptions, repeats: list[int], languages: Languages
) -> tuple[list[dict[str, Any]], list[Finding]]:
    """Each is checked on its own, so that a sound corpus does not hide a ruined one."""
    corpora, surveys, health = [], [], []
    for corpus, repeat in zip(request.corpora + request.train_only, repeats, strict=True):
        survey = Survey(languages)
        pairs = _read(request, corpus, languages)
        with progress(pairs, desc=f"reading {corpus}", unit=" pairs", unit_scale=True) as bar:
            read = ledger.add(bar, repeat, survey.add)
        if not read:
            raise NmtError(f"{corpus} is empty: it holds no pairs.")
        health += _check_health(request, survey, ledger.row_of_last_corpus)
        surveys.append(survey)
        corpora.append({"name": corpus, "read": read, "repeat": repeat})
    return corpora, [*health, *mixed_chinese(surveys)]


def _settle_outcomes(ledger: Ledger, request: PrepareOptions, given: HeldOut, holdable: int) -> None:
    if not request.keep_duplicates:
        ledger.drop_duplicates()
    ledger.drop_overlap(normalize(source) for pairs in given.values() for source, _ in pairs)
    ledger.hold_out(
        0 if given["valid"] else request.valid_size,
        0 if given["test"] else request.test_size,
        request.seed,
        holdable,
    )
    counts = ledger.counts()
    if not counts[Outcome.TRAIN]:
        reasons = [
            f"\n  {counts[outcome]:,} {outcome.label}: {why}"
            for outcome, why in DROP_REASONS.items()
            if counts[outcome]
        ]
        raise NmtError("Nothing is left to train on, since every pair was dropped:" + "".join(reasons))


def _write_text(folder: Path, ledger: Ledger, held_out: HeldOut, languages: Languages) -> int:
    """Send each pair where its outcome says, adding to `held_out`. Returns the number of training lines."""
    source_path, target_path = (folder / name for name in prepared.text_names("train", languages))
    dropped_path = folder / prepared.DROPPED
    train_size = 0
    with (
        source_path.open("wb") as sources,
        target_path.open("wb") as targets,
        dropped_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        progress(total=len(ledger.outcomes), desc="writing", unit=" pairs", unit_scale=True) as bar,
    ):
        dropped = csv.writer(file, delimiter="\t", lineterminator="\n")
        dropped.writerow(["reason", "file", "line", *languages])
        for rows, outcomes, repeat in ledger.blocks():
            kept = []
            for row, outcome in zip(rows, outcomes, strict=True):
                if outcome == Outcome.TRAIN:
                    kept += [row] * repeat
                    continue
                source, target, written_source, written_target, origin, line = row
                label = Outcome(outcome).label
                if outcome in DROP_REASONS:
                    dropped.writerow([label, as_cell(origin), line, as_cell(source), as_cell(target)])
                else:
                    held_out[label].append((written_source, written_target))
            sources.writelines(f"{row[0]}\n".encode() for row in kept)
            targets.writelines(f"{row[1]}\n".encode() for row in kept)
            train_size += len(kept)
            bar.update(len(rows))
    for split, pairs in held_out.items():
        for side, name in enumerate(prepared.text_names(split, languages)):
            text = "".join(_LINE_END.sub(" ", pair[side]) + "\n" for pair in pairs)
            (folder / name).write_bytes(text.encode())
    return train_size


def _learn_tokenizer(request: PrepareOptions, paths: list[Path], count: int) -> Tokenizer:
    sources, targets = sample_lines(paths, count, request.seed)
    logger.info("Learning a %s tokenizer from %s pairs.", request.tokenizer, f"{len(sources):,}")
    tokenizer = train_tokenizer(
        sources, targets, kind=request.tokenizer, vocab_size=request.vocab_size, joint=request.joint
    )
    return without_private_pieces(tokenizer, sources, targets)


def _write_ids(
    folder: Path, tokenizer: Tokenizer, train_paths: list[Path], valid: list[tuple[str, str]], threads: int
) -> None:
    for index, vocabulary in enumerate((tokenizer.source, tokenizer.target)):
        train_blocks = encode_file(train_paths[index], vocabulary, tokenizer.kind, threads)
        write_sequences(folder / prepared.ids_stem("train", SIDES[index]), train_blocks)
        valid_ids = vocabulary.encode_batch([normalize(pair[index]) for pair in valid])
        write_sequences(folder / prepared.ids_stem("valid", SIDES[index]), [Sequences.from_lists(valid_ids)])
