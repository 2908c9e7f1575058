"""The closing line of `nmt translate`, which says what became of an input's words."""

import logging
from collections import Counter

from nmt.formats.documents.units import Left
from nmt.translation.results import Hypothesis, Outcome, Rendering

logger = logging.getLogger(__name__)


class Tally:
    """Counts the lines of a text, or the units of a document."""

    def __init__(self) -> None:
        self.left: Counter[Left] = Counter()  # by the reader
        self._outcomes: Counter[Outcome] = Counter()
        self._kept = 0
        self._first_kept = ""

    def add(self, line: int, result: Hypothesis | Rendering) -> None:
        self._outcomes[result.outcome] += 1
        if result.kept:
            self._kept += len(result.kept)
            self._first_kept = self._first_kept or f"{result.kept[0][:40]} in line {line}"

    def report(self, name: str, is_document: bool) -> None:
        translated, reused, doubtful = (
            self._outcomes[each] for each in (Outcome.TRANSLATED, Outcome.REUSED, Outcome.DOUBTFUL)
        )
        left = self.left + Counter({Left.CODE: self._outcomes[Outcome.LEFT]})
        reasons = ", ".join(f"{left[reason]:,} {reason}" for reason in Left if left[reason])
        line = f"{translated:,} translated, {reused:,} reused, {doubtful:,} doubtful, {left.total():,} left"
        if reasons:
            line += f" ({reasons})"
        if self._kept:
            line += f"; words stay in {self._kept:,} of the runs taken for code, such as {self._first_kept}"
        if translated or reused or doubtful:
            logger.info("%s: %s.", name, line)
        elif left or is_document:
            logger.warning("%s: nothing was translated: %s.", name, line)
