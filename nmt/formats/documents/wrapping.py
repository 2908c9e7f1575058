"""Sharing a translation out among the lines, or the cues, that its source was spread over."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from nmt.formats.documents.units import Inline, Part, Role, Unit, merged

_OPENS, _CLOSES, _OTHER_CODE = "\1", "\2", "\3"
_WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
# Chinese and Japanese may break before any letter, but never next to the inside of a bracket or before a stop.
_GAP = regex.compile(
    rf"""
    (?<=[^\ ]) \ ++ (?=[^\p{{Terminal_Punctuation}}»])
    | (?<=(?:{_WIDE}|[，。、；：！？」』）》”]){_CLOSES}*) (?={_OPENS}*(?:{_WIDE}|[「『（《“]))
    """,
    regex.VERBOSE,
)
_PAUSE = regex.compile(r"\p{Terminal_Punctuation}")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}\W*$")
_FULL_LINE = 50  # characters
_PAUSE_WORTH = 0.15  # of the text's length: a cut moves this far to come after a comma or a stop


def looks_wrapped(lines: Sequence[str]) -> bool:
    """Whether most of a text's first lines are full, stop within a sentence, and go on in lower case."""
    head = [line.strip() for line in lines[:200] if line.strip()]
    broken = sum(
        len(line) >= _FULL_LINE and not _SENTENCE_END.search(line) and following[0].islower()
        for line, following in pairwise(head)
    )
    return broken >= max(2, len(head) / 2) and any(map(_SENTENCE_END.search, head))


def shared_out(unit: Unit, lengths: Sequence[int], *, cuts_pairs: bool) -> list[Unit]:
    """A share for each length, and in proportion to it. There are fewer if the text has too few words."""
    if len(lengths) == 1:
        return [unit]
    atoms: list[Part] = [atom for part in unit.parts for atom in (part if isinstance(part, str) else [part])]
    text = "".join(map(_as_character, atoms))
    depths = list(accumulate((character == _OPENS) - (character == _CLOSES) for character in text))
    gaps = [gap.span() for gap in _GAP.finditer(text) if cuts_pairs or not depths[gap.start() - 1]]

    total, reach = sum(lengths), _PAUSE_WORTH * 2 * len(text) / len(lengths)
    cuts, first = [], 0
    for number, before in enumerate(accumulate(lengths[:-1]), 1):
        if first == len(gaps):
            break
        ideal = len(text) * before / total
        last = max(first, len(gaps) - (len(lengths) - number))  # each later share needs a gap too
        nearest = bisect_left(gaps, (ideal,), first, last)
        costs = {}
        for place in range(max(first, nearest - 10), min(last, nearest + 10) + 1):
            start = gaps[place][0]
            costs[place] = abs(start - ideal) - (reach if _PAUSE.match(text[start - 1]) else 0)
        best = min(costs, key=costs.__getitem__)
        cuts.append(gaps[best])
        first = best + 1
    edges = pairwise([(0, 0), *cuts, (len(text), len(text))])
    return [Unit(merged(atoms[start:end])) for (_, start), (end, _) in edges]


def _as_character(atom: Part) -> str:
    if isinstance(atom, Inline):
        return {Role.OPEN: _OPENS, Role.CLOSE: _CLOSES}.get(atom.role, _OTHER_CODE)
    return _OTHER_CODE if atom in (_OPENS, _CLOSES) else atom
