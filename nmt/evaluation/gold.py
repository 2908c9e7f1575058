"""People's word links, and the alignment error rate against them (Och and Ney 2003)."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt.corpus.sources import Pair
from nmt.errors import NmtError
from nmt.evaluation.links import Link
from nmt.text import read_lines

_LINK = re.compile(r"([0-9]{1,9})([-p?])([0-9]{1,9})")


class Gold(NamedTuple):
    sure: set[Link]
    possible: set[Link]  # the sure ones among them


def read_gold(path: Path, pairs: Sequence[Pair], encoding: str | None = None) -> list[Gold]:
    lines = list(read_lines(path, encoding))
    while len(lines) > len(pairs) and not lines[-1].strip():
        lines.pop()
    if len(lines) != len(pairs):
        raise NmtError(
            f"{path} has {len(lines)} lines and the corpus has {len(pairs)} pairs. "
            "They must match line for line."
        )
    gold = [_parse(line, pairs[index], f"{path}, line {index + 1}") for index, line in enumerate(lines)]
    if not any(links.sure for links in gold):
        raise NmtError(f"{path} has no sure link (i-j), so there is no recall to measure.")
    return gold


def _parse(line: str, pair: Pair, place: str) -> Gold:
    gold, source_words, target_words = Gold(set(), set()), len(pair.source.split()), len(pair.target.split())
    for item in line.split():
        if not (match := _LINK.fullmatch(item)):
            raise NmtError(f"{place}: {item[:40]!r} is not a link. Write 2-3 if it is sure, 2p3 if possible.")
        link = int(match[1]), int(match[3])
        if link[0] >= source_words or link[1] >= target_words:
            raise NmtError(
                f"{place}: {item} is outside a pair of {source_words} and {target_words} words. "
                "Links count from 0 and name the source word first."
            )
        gold.possible.add(link)
        if match[2] == "-":
            gold.sure.add(link)
    return gold


def error_rate(predicted: Iterable[Iterable[Link]], gold: Sequence[Gold]) -> dict[str, float]:
    """AER = 1 - (|A ∩ S| + |A ∩ P|) / (|A| + |S|), counted over the whole corpus."""
    found = found_sure = found_possible = 0
    for links, truth in zip(map(set, predicted), gold, strict=True):
        found += len(links)
        found_sure += len(links & truth.sure)
        found_possible += len(links & truth.possible)
    sure = sum(len(truth.sure) for truth in gold)
    return {
        "aer": 1 - (found_sure + found_possible) / (found + sure),
        "precision": found_possible / found if found else 0.0,
        "recall": found_sure / sure,
    }
