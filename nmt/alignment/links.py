"""Links between words: choosing them from weights, and their error rate against people's (Och and Ney 2003).

Every matrix here is [target, source].
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.errors import NmtError
from nmt.files.lines import read_lines
from nmt.formats.corpora.pairs import Pair

Link = tuple[int, int]  # (source word, target word)

# From one word's link to the next word's, a step of +1 weighs 1, and each word further off this much less.
JUMP_DECAY = 0.4
ANY_JUMP = 0.02  # added to every jump, so that strong evidence can still reorder freely

_LINK = re.compile(r"([0-9]{1,9})([-p?])([0-9]{1,9})")


def merge_pieces(
    weights: np.ndarray, source_words: Sequence[int], target_words: Sequence[int], shape: tuple[int, int]
) -> np.ndarray:
    """Add over a source word's pieces and average over a target word's, so that each row keeps its sum.

    `source_words` and `target_words` give the word of each piece.
    """
    merged = np.zeros(shape)
    np.add.at(merged, np.ix_(target_words, source_words), weights)
    return merged / np.bincount(target_words, minlength=shape[0]).clip(min=1)[:, None]


def best_sources(weights: np.ndarray) -> np.ndarray:
    """Each target word's heaviest source word, as a matrix of truth values."""
    return np.arange(weights.shape[1]) == weights.argmax(axis=1)[:, None]


def best_targets(weights: np.ndarray) -> np.ndarray:
    return best_sources(weights.T).T


def mutual_best(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """The two models vote with their whole distributions, and two words must each be the other's best."""
    product = forward * backward
    return best_sources(product) & best_targets(product)


def along_a_path(weights: np.ndarray) -> np.ndarray:
    """Each row again, given the others: neighbouring words tend to link to neighbouring words.

    This is forward-backward in an HMM (Vogel et al. 1996) whose emissions are the model's weights.
    """
    rows, size = weights.shape
    places = np.arange(size)
    evidence = weights + 1e-9
    jumps = JUMP_DECAY ** np.abs(places - places[:, None] - 1) + ANY_JUMP  # [from, to]
    ahead, behind = np.empty((2, rows, size))
    # The path enters before the first word and leaves after the last.
    ahead[0] = JUMP_DECAY**places + ANY_JUMP
    behind[-1] = ahead[0, ::-1]
    for row in range(1, rows):
        ahead[row] = _normalised(ahead[row - 1] * evidence[row - 1]) @ jumps
        behind[-1 - row] = jumps @ _normalised(behind[-row] * evidence[-row])
    return _normalised(ahead * evidence * behind)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def mutual_best_path(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    return mutual_best(along_a_path(forward), along_a_path(backward.T).T)


def intersect(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    return best_sources(forward) & best_targets(backward)


def union(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    return (best_sources(forward) & (forward > 0)) | (best_targets(backward) & (backward > 0))


def grow(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Moses' grow-diag from the mutual best: add neighbouring links of the union that have a new word."""
    product = forward * backward
    linked = mutual_best(forward, backward) & (product > 0)
    waiting = sorted(map(tuple, np.argwhere(union(forward, backward) & ~linked)), key=lambda at: -product[at])
    while True:
        count = linked.sum()
        for row, column in waiting:
            beside = linked[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2].any()
            if beside and not (linked[row].any() and linked[:, column].any()):
                linked[row, column] = True
        if linked.sum() == count:
            return linked


SYMMETRISERS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "path": mutual_best_path,
    "mutual": mutual_best,
    "intersect": intersect,
    "union": union,
    "grow": grow,
}


def choose_links(
    forward: np.ndarray, backward: np.ndarray | None = None, symmetrize: str = "path", threshold: float = 0.0
) -> list[Link]:
    """A link must weigh more than `threshold`; with two models, on average."""
    if backward is None:
        chosen = best_sources(forward) & (forward > threshold)
    else:
        chosen = SYMMETRISERS[symmetrize](forward, backward) & ((forward + backward) / 2 > threshold)
    return [(int(source), int(target)) for source, target in np.argwhere(chosen.T)]


class Gold(NamedTuple):
    sure: set[Link]
    possible: set[Link]  # the sure ones among them


def read_gold(path: Path, pairs: Sequence[Pair], encoding: str | None = None) -> list[Gold]:
    lines = list(read_lines(path, encoding))
    while len(lines) > len(pairs) and not lines[-1].strip():
        lines.pop()
    if len(lines) != len(pairs):
        cause = f"{path} has {len(lines)} lines and the corpus has {len(pairs)} pairs."
        raise NmtError(cause, "They must match line for line.")
    gold = [_parse(line, pairs[index], f"{path}, line {index + 1}") for index, line in enumerate(lines)]
    if not any(links.sure for links in gold):
        raise NmtError(f"{path} has no sure link (i-j), so there is no recall to measure.")
    return gold


def _parse(line: str, pair: Pair, place: str) -> Gold:
    gold = Gold(set(), set())
    source_words, target_words = len(pair.source.split()), len(pair.target.split())
    for item in line.split():
        if not (match := _LINK.fullmatch(item)):
            raise NmtError(f"{place}: {item[:40]!r} is not a link.", "Write 2-3 if sure, 2p3 if possible.")
        link = int(match[1]), int(match[3])
        if link[0] >= source_words or link[1] >= target_words:
            cause = f"{place}: {item} is outside a pair of {source_words} and {target_words} words."
            raise NmtError(cause, "Links count from 0 and name the source word first.")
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
