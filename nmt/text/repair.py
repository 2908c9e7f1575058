"""A near match's translation, with what its source has lost taken out, and what it has gained put in.

The memory's own pairs tell which words translate which. Where they are too few, a model's attention helps.
"""

from collections.abc import Callable, Collection, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import regex

from nmt.text.concordance import Concordance, NearMatch
from nmt.text.languages import UNSPACED_LETTER

# A placeholder, a number, a word, or one sign.
_TOKEN = regex.compile(
    rf"%[\d$.*#+-]*[a-zA-Z]+|\{{\w*\}}|\d+(?:[.,]\d+)+|[\w--{UNSPACED_LETTER}]+|\S", regex.V1
)
_COGNATE_LETTERS, _COGNATE_STRENGTH = 4, 0.5
_DISTANCE_COST = 0.4  # the share of a link's strength that is lost from one end of a sentence to the other
_WEAKEST_LINK, _WEAKEST_SECOND_LINK = 0.1, 0.3
_FEW_EXAMPLES = 3

# (source rows, target rows, the source words in question) -> [S, T]: how much each target token attends to each
Attend = Callable[[Sequence[str], Sequence[str], Sequence[str]], np.ndarray | float]


def repaired(
    source: str, match: NearMatch, code: Collection[str], concordance: Concordance, gap: str, attend: Attend
) -> str:
    """New `code` is copied. `gap` stands where the memory does not tell how to translate the new words."""
    new_rows, old_rows, rows = map(_rows_of, (source, match.source, match.target))
    news, olds, targets = ([row.strip().lower() for row in each] for each in (new_rows, old_rows, rows))
    compared = (olds, news)
    if not (source.isupper() or match.source.isupper()):  # "US" is not "us"
        compared = ([*map(_without_capital, old_rows)], [*map(_without_capital, new_rows)])
    edits = SequenceMatcher(None, *compared, autojunk=False).get_opcodes()
    changes = [places for kind, *places in edits if kind != "equal"]
    if not changes or not targets:
        return match.target
    strengths = _strengths(olds, targets, concordance)
    lost = [word for start, end, *_ in changes for word in olds[start:end] if word.isalpha()]
    if unsure := [word for word in lost if concordance.count(word) < _FEW_EXAMPLES]:
        strengths = strengths + attend(old_rows, rows, unsure)
    owners = _owners(strengths, targets)
    copied = {token for text in code for token in _TOKEN.findall(text)}
    if not source.isupper():
        copied.update(token for token in map(str.strip, new_rows) if token[1:].isupper())  # acronyms
    added = [""] * (len(rows) + 1)  # before each row, and after the last
    for old_start, old_end, new_start, new_end in changes:
        removed = [row for row, owner in enumerate(owners) if old_start <= owner < old_end]
        was_copied = any(targets[row].isalpha() and targets[row] == olds[owners[row]] for row in removed)
        filling = _filling(new_rows[new_start:new_end], copied, was_copied, concordance, gap)
        place = removed[0] if removed else _place_between(old_start, old_end, owners, len(olds))
        if filling and removed and news[new_start].isalpha() and targets[place].isalpha():
            filling = _spaced_as(rows[place], filling)
        elif filling and not removed and place < len(rows) and new_end < len(news):
            rows[place] = _spaced_as(new_rows[new_end], rows[place])
        added[place] += filling
        for row in removed:
            rows[row] = ""
    return "".join(before + row for before, row in zip(added, [*rows, ""], strict=True)).strip()


def _rows_of(text: str) -> list[str]:
    """Its tokens, each with the space before it."""
    text = f" {text}"
    ends = [0, *(token.end() for token in _TOKEN.finditer(text))]
    return [text[start:end] for start, end in pairwise(ends)]


def _without_capital(row: str) -> str:
    token = row.strip()
    return token[0].lower() + token[1:]


def _spaced_as(model: str, row: str) -> str:
    return (" " if model[:1].isspace() else "") + row.lstrip() if row else ""


def _filling(
    rows: Sequence[str], code: Collection[str], was_copied: bool, concordance: Concordance, gap: str
) -> str:
    """An unknown word in the place of one that the translator copied is copied too."""
    filling = ""
    for row in rows:
        token = row.strip()
        if token.isalpha() and token not in code:
            token = concordance.usual_translation(token.lower()) or (token if was_copied else gap)
        if token != gap or not filling.endswith(gap):
            filling += _spaced_as(row, token)
    return filling


def _owners(strengths: np.ndarray, targets: Sequence[str]) -> list[int]:
    """The source token that each target token translates, or -1. The strongest links are made first (Melamed 2000)."""
    owners, taken = [-1] * len(targets), set()
    links = np.flatnonzero(strengths > _WEAKEST_LINK)
    for link in links[np.argsort(-strengths.flat[links], kind="stable")].tolist():
        source, target = divmod(link, len(targets))
        if owners[target] < 0 and source not in taken:
            owners[target] = source
            taken.add(source)
    for target, owner in enumerate(owners):  # one word may need several
        if owner < 0 and targets[target].isalpha() and strengths[:, target].max() > _WEAKEST_SECOND_LINK:
            owners[target] = int(strengths[:, target].argmax())
    return owners


def _strengths(sources: Sequence[str], targets: Sequence[str], concordance: Concordance) -> np.ndarray:
    """[S, T]. A word is linked only to a word, and a sign to a sign."""
    rows = []
    for source in sources:
        partners, is_word = concordance.partners(source), source.isalpha()
        trust = 1 - _FEW_EXAMPLES / (concordance.count(source) + _FEW_EXAMPLES)
        start = source[:_COGNATE_LETTERS] if len(source) >= _COGNATE_LETTERS else "\n"
        rows.append(
            [
                (source == target) + trust * partners.get(target, 0.0) + _COGNATE_STRENGTH * (start in target)
                if target.isalpha() == is_word
                else 0.0
                for target in targets
            ]
        )
    source_places, target_places = ((np.arange(len(side)) + 0.5) / len(side) for side in (sources, targets))
    return np.array(rows) * (1 - _DISTANCE_COST * np.abs(source_places[:, None] - target_places))


def _place_between(start: int, end: int, owners: Sequence[int], count: int) -> int:
    """Where words go that stand for the source's tokens from `start` to `end`, of `count`."""
    if start == 0:
        return 0
    if end == count:
        return len(owners)
    if end in owners:
        return owners.index(end)
    before = [row + 1 for row, owner in enumerate(owners) if owner == start - 1]
    return before[-1] if before else round(start / count * len(owners))
