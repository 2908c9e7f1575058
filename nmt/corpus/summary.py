"""What `nmt prepare` tells the user when it has finished."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from nmt.corpus.cleaning import DROP_REASONS, Outcome
from nmt.corpus.health import cause_and_fix
from nmt.corpus.layout import DROPPED, Layout
from nmt.corpus.options import PrepareOptions
from nmt.corpus.prepared import MANIFEST, PreparedCorpus
from nmt.errors import command_line, printable
from nmt.files import DEFAULT_PREPARED
from nmt.tokenizer import UNK, Tokenizer
from nmt.tokenizer.sequences import SIDES, map_sequences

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
    "directions",
    "mono",
)

_SAMPLE_PIECES = 30
_WORRYING_RATIO_SHARE = 0.05
_WORRYING_UNKNOWN_SHARE = 0.2


def describe_ids(folder: Path, tokenizer: Tokenizer, layout: Layout) -> dict[str, Any]:
    """The manifest's facts on the vocabulary and on the training tokens."""
    tokens = {}
    for place, side in enumerate(SIDES):
        texts = [map_sequences(folder / layout.ids("train", bitext)[place]) for bitext in layout.bitexts]
        is_word_level = tokenizer.kind == "word"
        tokens[side] = {
            "total": sum(len(text.ids) for text in texts),
            "longest": max(int(text.lengths.max()) for text in texts),
            "unknown": sum(int(np.count_nonzero(text.ids == UNK)) for text in texts) if is_word_level else 0,
        }
    vocabulary = {
        "kind": tokenizer.kind,
        "joint": tokenizer.joint,
        "source": len(tokenizer.source),
        "target": len(tokenizer.target),
    }
    return {"vocabulary": vocabulary, "tokens": tokens}


def warn_of_surprises(facts: dict[str, Any], request: PrepareOptions) -> None:
    for finding in facts["health"]:
        logger.warning("%s %s", *cause_and_fix(finding))
    for split in ("valid", "test"):
        size = getattr(request, f"{split}_size")
        if getattr(request, split) and size is not None:
            logger.warning("The size of the %s set was ignored, since that set is given whole.", split)
        if size is None and not all(each["pairs"][split] for each in facts["directions"]):
            logger.warning("Too few pairs to hold out a %s set. For one, give the set or its size.", split)
    if facts["dropped"].get(Outcome.LENGTH_RATIO.label, 0) > _WORRYING_RATIO_SHARE * facts["read"]:
        logger.warning(
            "Many pairs have sides of very different lengths. Are the lines aligned? See %s in %s.",
            DROPPED,
            request.out,
        )
    for side, tokens in facts["tokens"].items():
        if tokens["unknown"] > _WORRYING_UNKNOWN_SHARE * tokens["total"]:
            logger.warning(
                "%.0f%% of the %s words are unknown. Allow a larger vocabulary, or use the bpe tokenizer, "
                "which also suits small corpora and text without spaces.",
                100 * tokens["unknown"] / tokens["total"],
                side,
            )


def as_json(corpus: PreparedCorpus) -> dict[str, Any]:
    facts = {field: corpus.manifest[field] for field in JSON_FIELDS if field in corpus.manifest}
    return {"out": str(corpus.folder), **facts, "health": corpus.manifest.get("health", [])}


def as_text(corpus: PreparedCorpus, borrowed_from: Path | None = None) -> str:
    facts = corpus.manifest
    bitexts = corpus.layout.bitexts
    pairs = _describe_splits(facts["pairs"])
    rows = [("Read", f"{facts['read']:,} pairs")]
    if dropped := facts["dropped"]:
        place = corpus.folder / ("*" if len(bitexts) > 1 else "") / DROPPED
        rows.append(("Dropped", f"{sum(dropped.values()):,}, listed in {place}"))
        for name, count in dropped.items():
            rows.append(("", f"{count:,} {name}: {DROP_REASONS[Outcome[name.upper()]]}"))
    if facts["repeated"]:
        pairs += f" ({facts['repeated']:,} of train are repeats)"
    rows.append(("Pairs", pairs))
    if len(bitexts) > 1:
        rows += [("", f"{each.name}: {_describe_splits(corpus.facing(each).pairs)}") for each in bitexts]
    for language, mono in facts["mono"].items():
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in mono["dropped"].items())
        rows.append(("Monolingual", f"{language}: {mono['sentences']:,} sentences; dropped: {left_out or 0}"))
    rows.append(("Vocabulary", _describe_vocabulary(corpus)))
    languages = [", ".join(dict.fromkeys(side)) for side in zip(*bitexts, strict=True)]
    for label, side, language in zip(("Lengths", ""), SIDES, languages, strict=True):
        lengths = _describe_lengths(facts["tokens"][side], facts["pairs"]["train"])
        rows.append((label, f"{language}: {lengths}"))
    rows += zip(("Sample", ""), _sample_pair(corpus), strict=True)
    if found := facts.get("health"):
        checks = ", ".join(f"{each['check']} ({each['count']:,})" for each in found)
        rows.append(("Health", f"{checks}: see the warnings"))
    command = ["nmt", "train", "--config", "luong_general.yaml"]
    if borrowed_from and not (borrowed_from / MANIFEST).exists():
        command[2:] = ["--init-from", str(borrowed_from)]
    if corpus.folder != DEFAULT_PREPARED:
        command += ["--data", str(corpus.folder)]
    table = [f"  {label:<12}{value}" for label, value in rows]
    directions = ", ".join(" to ".join(direction) for direction in corpus.layout.directions)
    title = f"Prepared {directions} in {corpus.folder}"
    return printable("\n".join([title, *table, f"Next: {command_line(command)}"]))


def _describe_splits(pairs: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {split}" for split, count in pairs.items())


def _describe_vocabulary(corpus: PreparedCorpus) -> str:
    tokenizer = corpus.tokenizer
    if tokenizer.joint:
        languages = "all languages" if len(corpus.layout.bitexts) > 1 else "both languages"
        return f"{tokenizer.kind}, {len(tokenizer.source):,} pieces for {languages}"
    source, target = corpus.direction
    sizes = f"{len(tokenizer.source):,} pieces for {source} and {len(tokenizer.target):,} for {target}"
    return f"{tokenizer.kind}, {sizes}"


def _describe_lengths(tokens: dict[str, int], pairs: int) -> str:
    unknown = f", {tokens['unknown'] / tokens['total']:.1%} unknown" if tokens["unknown"] else ""
    return f"{tokens['total'] / pairs:.1f} pieces on average, {tokens['longest']:,} at most{unknown}"


def _sample_pair(corpus: PreparedCorpus) -> list[str]:
    lines = []
    stems = corpus.layout.ids("train", corpus.direction)
    for stem, vocabulary in zip(stems, (corpus.tokenizer.source, corpus.tokenizer.target), strict=True):
        sentences = map_sequences(corpus.folder / stem)
        ids = sentences[len(sentences) // 2]
        pieces = " ".join(vocabulary.piece(token) for token in ids[:_SAMPLE_PIECES])
        lines.append(pieces + (" ..." if len(ids) > _SAMPLE_PIECES else ""))
    return lines
