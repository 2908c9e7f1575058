"""Dropping the noise of a crawled corpus (Khayrallah and Koehn 2018), as the corpus's own statistics show it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from nmt.bars import progress_bar
from nmt.corpus.cleaning import Ledger, Outcome
from nmt.corpus.junk import dwarfed_side, find_fillers, is_garbled, is_junk
from nmt.corpus.language_id import LEAST_DISTANCE, Ngrams, distance, log_odds, odd_group
from nmt.corpus.pair_scores import PairScorer

LEAST_PAIRS = 100  # fewer have no statistics to speak of
_SHORTEST_FOREIGN = 30  # bytes; a shorter line may be a name
_DISTANT_GAP = 4  # between the mean leans of two sides; English and German have 6, and Danish and Norwegian 1
_SENTENCES_AMONG_COPIES = 0.75


def drop_noise(ledger: Ledger, corpus: int, name: str) -> None:
    """Judge one of a ledger's corpora by a sample of itself."""
    total = ledger.count_kept(corpus)
    with progress_bar(total=total, desc=f"judging {name}", unit=" pairs", unit_scale=True) as bar:
        judge = Judge(*ledger.sample(corpus))
        for rows, sources, targets in ledger.kept_blocks(corpus):
            ledger.outcomes[rows] = judge.outcomes(sources, targets)
            bar.update(len(rows))


class Judge:
    """Learns from normalised pairs, and then gives the outcome of those or of any others.

    Each step learns from the pairs that the steps before it let through.
    """

    def __init__(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        self._languages: _Languages | None = None
        self._scorer: PairScorer | None = None
        self._fillers = find_fillers(sources, targets)

        sources, targets = _where(self.outcomes(sources, targets) == Outcome.TRAIN, sources, targets)
        if len(sources) < LEAST_PAIRS:
            return
        self._languages = _Languages(sources, targets)

        is_left = self._languages.outcomes(sources, targets) == Outcome.TRAIN
        sources, targets = _where(is_left & ~_are_copies(sources, targets), sources, targets)
        if len(sources) < LEAST_PAIRS:
            return
        scorer = PairScorer(sources, targets)
        self._least_score = scorer.least_true_score(sources, targets)
        if self._least_score is not None:
            self._scorer = scorer

    def outcomes(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        """TRAIN for each pair, or the reason to drop it."""
        outcomes = np.array(list(map(self._outcome_at_sight, sources, targets)), np.uint8)
        if self._languages:
            by_language = self._languages.outcomes(sources, targets)
            outcomes = np.where(outcomes == Outcome.TRAIN, by_language, outcomes)
        if self._scorer:
            is_open = (outcomes == Outcome.TRAIN) & ~_are_copies(sources, targets)
            is_false = self._scorer.score(*_where(is_open, sources, targets)) < self._least_score
            outcomes[np.flatnonzero(is_open)[is_false]] = Outcome.MISALIGNED
        return outcomes

    def _outcome_at_sight(self, source: str, target: str) -> Outcome:
        if is_garbled(source) or is_garbled(target):
            return Outcome.GARBLED
        if is_junk(source, target) or (self._fillers and dwarfed_side(source, target) in self._fillers):
            return Outcome.JUNK
        return Outcome.TRAIN


class _Languages:
    """The language of each side, and any third one that stands apart from it."""

    def __init__(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        source, target = Ngrams(sources), Ngrams(targets)
        is_copy = _are_copies(sources, targets)
        is_usual = ~is_copy
        for _ in range(2):  # the second time without the swapped pairs
            self._for_source = log_odds(source.counts(is_usual), target.counts(is_usual))
            source_lean, target_lean = source.lean(self._for_source), target.lean(self._for_source)
            is_usual = ~is_copy & (source_lean.total >= target_lean.total)
        self._for_third = _third_language(source, target, is_usual), _third_language(target, source, is_usual)

        # In two close languages even a sound line leans only a little, so less is asked of a stray one.
        gaps = (source_lean.mean - target_lean.mean)[is_usual]
        self._strictness = float(np.clip(np.median(gaps) / _DISTANT_GAP, 0.4, 1)) if len(gaps) else 1
        # A catalogue rightly copies names and commands. Where nearly all copies are sentences, none is right.
        is_sentence = source_lean.is_clear(self._strictness) | (-source_lean).is_clear(self._strictness)
        self._drops_every_copy = is_sentence[is_copy].sum() > _SENTENCES_AMONG_COPIES * is_copy.sum()

    def outcomes(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        source, target = Ngrams(sources), Ngrams(targets)
        strays = -source.lean(self._for_source), target.lean(self._for_source)  # towards the other side
        is_foreign = strays[0].is_clear() | strays[1].is_clear()
        for side, opposite, third in zip((source, target), (target, source), self._for_third, strict=True):
            if third:
                weights, opposite_weights = third
                is_odd = side.lean(weights).is_clear() & (side.lengths > _SHORTEST_FOREIGN)
                is_ordinary_opposite = opposite.lean(opposite_weights).mean < 0.5
                is_foreign |= is_odd & is_ordinary_opposite
        is_swapped = strays[0].is_clear(0.2) & strays[1].is_clear(0.2)  # two weak signs make a strong one
        is_untranslated = strays[0].is_clear(self._strictness) | strays[1].is_clear(self._strictness)

        outcomes = np.full(len(sources), Outcome.TRAIN, np.uint8)
        outcomes[is_foreign] = Outcome.WRONG_LANGUAGE
        outcomes[is_swapped] = Outcome.SWAPPED
        outcomes[_are_copies(sources, targets) & (is_untranslated | self._drops_every_copy)] = Outcome.COPY
        return outcomes


def _third_language(side: Ngrams, opposite: Ngrams, among: np.ndarray) -> list[np.ndarray]:
    """Weights for the pairs that are odd on one side: on that side, and opposite. Empty unless it is a language.

    A topic, or a list of names, is as odd on the opposite side, and a language is not.
    """
    is_odd = odd_group(side, among, side.counts(among))
    counts = [(lines.counts(is_odd), lines.counts(among & ~is_odd)) for lines in (side, opposite)]
    if distance(*counts[0]) - distance(*counts[1]) < LEAST_DISTANCE:
        return []
    return [log_odds(*each) for each in counts]


def _are_copies(sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    return np.array([source == target for source, target in zip(sources, targets, strict=True)], bool)


def _where(chosen: np.ndarray, sources: Sequence[str], targets: Sequence[str]) -> tuple[list[str], list[str]]:
    return list(compress(sources, chosen.tolist())), list(compress(targets, chosen.tolist()))
