"""What `nmt prepare` tells the user when it has finished."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from nmt.corpus.cleaning import DROP_REASONS, Outcome
from nmt.corpus.options import PrepareOptions
from nmt.corpus.prepared import DROPPED, MANIFEST, PreparedCorpus, ids_stem
from nmt.errors import command_line, printable
from nmt.files import DEFAULT_PREPARED
from nmt.tokenizer import UNK, Tokenizer
from nmt.tokenizer.sequences import ID_TYPE, SIDES, map_sequences, sequence_files

logger = logging.getLogger(__name__)

JSON_FIELDS = (
    "source_language",
    "target_language",
    "read",
    "dropped",
    "repeated",
    "pairs",
    "vocabulary",
    "tokens",
)

_SAMPLE_PIECES = 30
_WORRYING_RATIO_SHARE = 0.05
_WORRYING_UNKNOWN_SHARE = 0.2


def describe_ids(folder: Path, tokenizer: Tokenizer) -> dict[str, Any]:
    """The manifest's facts on the vocabulary and on the training tokens."""
    tokens = {}
    for side in SIDES:
        stem = folder / ids_stem("train", side)
        lengths = map_sequences(stem).lengths
        tokens[side] = {
            "total": int(lengths.sum()),
            "longest": int(lengths.max()),
            "unknown": _count_unknown(sequence_files(stem)[0]) if tokenizer.kind == "word" else 0,
        }
    vocabulary = {
        "kind": tokenizer.kind,
        "joint": tokenizer.joint,
        "source": len(tokenizer.source),
        "target": len(tokenizer.target),
    }
    return {"vocabulary": vocabulary, "tokens": tokens}


def _count_unknown(path: Path) -> int:
    unknown = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            unknown += int(np.count_nonzero(np.frombuffer(block, ID_TYPE) == UNK))
    return unknown


def warn_of_surprises(facts: dict[str, Any], request: PrepareOptions) -> None:
    for each in facts["health"]:
        logger.warning(
            "{count:,} pairs {problem}, as in {file}, line {line}: {example!r}. {mend}".format_map(each)
        )
    for split, corpus, size in (
        ("valid", request.valid, request.valid_size),
        ("test", request.test, request.test_size),
    ):
        if corpus is not None and size is not None:
            logger.warning("--%s-size was ignored, since --%s gives that set whole.", split, split)
        if size is None and not facts["pairs"][split]:
            logger.warning(
                "Too few pairs to hold out a %s set. Use --%s or --%s-size for one.", split, split, split
            )
    if facts["dropped"].get(Outcome.LENGTH_RATIO.label, 0) > _WORRYING_RATIO_SHARE * facts["read"]:
        logger.warning(
            "Many pairs have sides of very different lengths. Are the lines aligned? See %s.",
            request.out / DROPPED,
        )
    for side, tokens in facts["tokens"].items():
        if tokens["unknown"] > _WORRYING_UNKNOWN_SHARE * tokens["total"]:
            logger.warning(
                "%.0f%% of the %s words are unknown. Raise --vocab-size, or use --tokenizer bpe, "
                "which also suits text without spaces.",
                100 * tokens["unknown"] / tokens["total"],
                side,
            )


def as_json(corpus: PreparedCorpus) -> dict[str, Any]:
    facts = {field: corpus.manifest[field] for field in JSON_FIELDS}
    return {"out": str(corpus.folder), **facts, "health": corpus.manifest.get("health", [])}


def as_text(corpus: PreparedCorpus, borrowed_from: Path | None = None) -> str:
    facts = corpus.manifest
    pairs = ", ".join(f"{count:,} {split}" for split, count in facts["pairs"].items())
    rows = [("Read", f"{facts['read']:,} pairs")]
    if dropped := facts["dropped"]:
        rows.append(("Dropped", f"{sum(dropped.values()):,}, listed in {corpus.folder / DROPPED}"))
        rows += [
            ("", f"{count:,} {name}: {DROP_REASONS[Outcome[name.upper()]]}")
            for name, count in dropped.items()
        ]
    rows.append(
        ("Pairs", pairs + (f" ({facts['repeated']:,} of train are repeats)" if facts["repeated"] else ""))
    )
    rows.append(("Vocabulary", _describe_vocabulary(corpus)))
    for label, side, language in zip(("Lengths", ""), SIDES, corpus.direction, strict=True):
        rows.append(
            (label, f"{language}: {_describe_lengths(facts['tokens'][side], facts['pairs']['train'])}")
        )
    rows += zip(("Sample", ""), _sample_pair(corpus), strict=True)
    if found := facts.get("health"):
        rows.append(
            (
                "Health",
                ", ".join(f"{each['check']} ({each['count']:,})" for each in found) + ": see the warnings",
            )
        )
    command = ["nmt", "train", "--config", "luong_general.yaml"]
    if borrowed_from and not (borrowed_from / MANIFEST).exists():
        command[2:] = ["--init-from", str(borrowed_from)]
    if corpus.folder != DEFAULT_PREPARED:
        command += ["--data", str(corpus.folder)]
    table = [f"  {label:<12}{value}" for label, value in rows]
    title = f"Prepared {corpus.direction[0]} to {corpus.direction[1]} in {corpus.folder}"
    return printable("\n".join([title, *table, f"Next: {command_line(command)}"]))


def _describe_vocabulary(corpus: PreparedCorpus) -> str:
    tokenizer = corpus.tokenizer
    if tokenizer.joint:
        return f"{tokenizer.kind}, {len(tokenizer.source):,} pieces for both languages"
    source, target = corpus.direction
    sizes = f"{len(tokenizer.source):,} pieces for {source} and {len(tokenizer.target):,} for {target}"
    return f"{tokenizer.kind}, {sizes}"


def _describe_lengths(tokens: dict[str, int], pairs: int) -> str:
    unknown = f", {tokens['unknown'] / tokens['total']:.1%} unknown" if tokens["unknown"] else ""
    return f"{tokens['total'] / pairs:.1f} pieces on average, {tokens['longest']:,} at most{unknown}"


def _sample_pair(corpus: PreparedCorpus) -> list[str]:
    lines = []
    for side, vocabulary in zip(SIDES, (corpus.tokenizer.source, corpus.tokenizer.target), strict=True):
        sentences = map_sequences(corpus.folder / ids_stem("train", side))
        ids = sentences[len(sentences) // 2]
        pieces = " ".join(vocabulary.piece(token) for token in ids[:_SAMPLE_PIECES])
        lines.append(pieces + (" ..." if len(ids) > _SAMPLE_PIECES else ""))
    return lines
