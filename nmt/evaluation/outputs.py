"""Translating a test set and scoring it, as validation, evaluate, compare, the report and the model card all do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmt.bars import progress_bar
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import TestSet, Text
from nmt.translation.confidence import calibrate
from nmt.translation.options import SearchOptions
from nmt.translation.results import Translation
from nmt.translation.translator import Translator, translate_lines


@dataclass(frozen=True)
class ScoredOutput:
    """A model's translations of a test set. Each score is computed when it is asked for."""

    name: str
    translations: list[Translation]
    test: TestSet
    scorer: Scorer

    @cached_property
    def text(self) -> Text:
        return Text(self.name, [translation.text for translation in self.translations])

    @cached_property
    def bleu_statistics(self) -> np.ndarray:
        return self.scorer.statistics("bleu", self.text.lines, self.test.reference_lines)

    @property
    def bleu(self) -> float:
        return self.scorer.score("bleu", self.bleu_statistics)

    @cached_property
    def _chrf_statistics(self) -> np.ndarray:
        return self.scorer.statistics("chrf", self.text.lines, self.test.reference_lines)

    @property
    def chrf(self) -> float:
        return self.scorer.score("chrf", self._chrf_statistics)

    @property
    def sentence_chrf(self) -> list[float]:
        return [self.scorer.score_totals("chrf", row) for row in self._chrf_statistics]

    @property
    def calibration(self) -> dict[str, float]:
        return calibrate([each.hypotheses[0].evidence for each in self.translations], self.sentence_chrf)


def translate_and_score(
    translator: Translator, test: TestSet, scorer: Scorer, options: SearchOptions, name: str = ""
) -> ScoredOutput:
    """The text goes the same way as in `nmt translate`. A `name` is shown beside a progress bar."""
    assert test.source is not None
    lines = test.source.lines
    with progress_bar(show=bool(name), total=len(lines), desc=name, unit=" lines", unit_scale=True) as bar:
        chunks = translate_lines(translator, [lines], options, bar.update)
        translations = [translation for chunk in chunks for translation in chunk]
    return ScoredOutput(name, translations, test, scorer)
