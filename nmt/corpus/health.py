"""Signs that a corpus is not what it seems, found before hours are spent on it. Nothing is changed for them."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from nmt.batching import best_run
from nmt.text.languages import base_language, width

Row = Sequence[Any]  # the ledger's: the source and the target first, and the file and the line last

_SHORT, _MOST_FILLERS = 30, 100_000
_FURTHEST_SLIP = 3  # lines

# check: (characters of which a text must hold one to be searched, what is found, the problem, the mend)
_PATTERNS = {
    "subwords": (
        "@▁#",
        r"\w@@(?: |$)|▁|\w ##\w",
        "are already in subwords",
        "Join the pieces: nmt learns its own.",
    ),
    "entities": (
        "&",
        r"&(?:amp|lt|gt|quot|apos|nbsp|#\d+|#x[0-9a-f]+|[a-zA-Z](?:uml|acute|grave));",
        "have escaped entities",
        "Unescape them, as html.unescape does.",
    ),
    "mojibake": (
        "ÃÐ€¸\ufffd锟",
        "[ÃÐ][\xa1-\xbfŸœ–‚„]|â€|ä¸|\ufffd|锟斤拷",
        "have characters garbled by a wrong encoding",
        "Export the text again as UTF-8, or repair it with ftfy.",
    ),
}


@dataclass
class _Finding:
    count: int = 0
    example: tuple[Row, int] | None = None  # the first row, and its side

    def add(self, rows: Sequence[Row], side: int) -> None:
        self.count += len(rows)
        self.example = self.example or ((rows[0], side) if rows else None)


def check_health(
    blocks: Iterable[Sequence[Row]], row_at: Callable[[int], Row], languages: tuple[str, str]
) -> list[dict[str, Any]]:
    """`blocks` has every pair that was read, in order."""
    found: dict[Any, _Finding] = defaultdict(_Finding)
    fillers: dict[tuple[int, str], tuple[Row, set[int]]] = {}
    lengths, tokenised = (array("I"), array("I")), 0
    for rows in blocks:
        found["copies"].add([row for row in rows if row[0] == row[1] and width(row[0]) > _SHORT / 2], 1)
        sides = [[row[side] for row in rows] for side in (0, 1)]
        tokenised += any(
            sum(text.endswith((" .", " 。")) for text in texts[:100]) > len(texts[:100]) / 4
            for texts in sides
        )
        joined = ["\n".join(texts) for texts in sides]
        sizes = [np.fromiter(map(len, texts), np.uint32) for texts in sides]
        for check, (clues, pattern, *_) in _PATTERNS.items():
            seen: set[int] = set()
            for side, texts in enumerate(sides):
                starts = [
                    match.start()
                    for clue in clues
                    if clue in joined[side]
                    for match in re.finditer(clue, joined[side])
                ]
                suspects = set(np.searchsorted((sizes[side] + 1).cumsum(), starts, "right").tolist())
                faulty = [n for n in sorted(suspects - seen) if re.search(pattern, texts[n])]
                found[check].add([rows[n] for n in faulty], side)
                seen.update(faulty)
        for side, size in enumerate(sizes):
            lengths[side].frombytes(size.tobytes())
            for row in [rows[n] for n in np.flatnonzero((size > 0) & (size < _SHORT)).tolist()]:
                has_room = (side, row[side]) in fillers or len(fillers) < _MOST_FILLERS
                if has_room and width(row[1 - side]) > 3 * width(row[side]) + 5:
                    fillers.setdefault((side, row[side]), (row, set()))[1].add(hash(row[1 - side]))
            if base_language(languages[side]) == "zh":
                for script, characters in _chinese_scripts().items():
                    found[script].add([row for row in rows if not characters.isdisjoint(row[side])], side)
    total, report = len(lengths[0]), []

    def note(check: str, finding: _Finding, share: float, problem: str, mend: str) -> None:
        if finding.example and finding.count >= max(3, share * total):
            row, side = finding.example
            place = {"file": row[-2], "line": row[-1], "example": row[side][:80]}
            report.append({"check": check, "count": finding.count, "problem": problem, **place, "mend": mend})

    if slip := _slip(*(np.log1p(np.asarray(side, dtype=np.float32)) for side in lengths)):
        start, count, lag = slip
        problem = (
            f"seem out of step, with each translation {abs(lag)} line(s) too {'late' if lag > 0 else 'early'}"
        )
        note(
            "shift",
            _Finding(count, (row_at(start), 0)),
            0,
            problem,
            "Look near there for a missing or a broken line, and align the sides again.",
        )
    note(
        "copies",
        found["copies"],
        0.03,
        "have a target that is a copy of the source",
        "Remove the untranslated ones, or the model will learn to copy.",
    )
    for check, (*_, problem, mend) in _PATTERNS.items():
        if not (check == "entities" and tokenised):  # Moses' tokenizer escapes them on purpose
            note(check, found[check], 0.005, problem, mend)
    if fillers:
        (side, _), (row, others) = max(fillers.items(), key=lambda entry: len(entry[1][1]))
        note(
            "filler",
            _Finding(len(others), (row, side)),
            0.003,
            "have one filler in place of a translation",
            "Make those lines blank, and they are dropped.",
        )
    rarer = min(("Simplified", "Traditional"), key=lambda script: found[script].count)
    note(
        "mixed_chinese",
        found[rarer],
        0.03,
        f"are in {rarer} characters, so Simplified and Traditional Chinese are mixed",
        "Convert them to one with OpenCC, unless the model should know both.",
    )
    return report


@cache
def _chinese_scripts() -> dict[str, set[str]]:
    """The characters that only one of the two scripts' classic encodings has."""
    han = "".join(map(chr, range(0x4E00, 0xA000)))
    simplified, traditional = (set(han.encode(codec, "ignore").decode(codec)) for codec in ("gb2312", "big5"))
    return {"Simplified": simplified - traditional, "Traditional": traditional - simplified}


def _slip(source: np.ndarray, target: np.ndarray) -> tuple[int, int, int] | None:
    """The start, length and lag of a stretch whose log lengths match better a few lines apart (Gale and Church)."""
    if len(source) < 20:
        return None
    target = target - (target.mean() - source.mean())
    here, best, slip = np.abs(source - target), 12 + math.log(len(source)), None
    unrelated = np.abs(source - np.roll(target, 2 * _FURTHEST_SLIP + 1)).mean() + 1e-3
    for lag in (lag for distance in range(1, _FURTHEST_SLIP + 1) for lag in (distance, -distance)):
        there = np.abs(source - np.roll(target, -lag))
        related = np.minimum(here, there).mean() + 0.03
        # The log of the odds for this lag, if differences are Laplacian. One pair can prove only so much.
        evidence = ((here - there) * max(0, 1 / related - 1 / unrelated)).clip(-2, 2) - 0.3
        first, last = best_run(evidence)
        if (total := evidence[first : last + 1].sum()) > best:
            best, slip = total, (first, last + 1 - first, lag)
    return slip
