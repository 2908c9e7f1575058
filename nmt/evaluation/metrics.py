"""sacreBLEU's metrics, set up for a target language and guarded against lists that do not line up."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER

from nmt.errors import NmtError, did_you_mean
from nmt.text.languages import base_language, is_chinese_or_japanese, writes_without_spaces

_TOKENIZERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_EXTRAS = {"ja-mecab": "ja", "ko-mecab": "ko"}

References = Sequence[Sequence[str]]  # one list of sentences for each reference set


def default_tokenizer(language: str) -> str:
    """sacreBLEU's choice; but characters for Thai and the like, where it would count whole clauses."""
    return _TOKENIZERS.get(base_language(language), "char" if writes_without_spaces(language) else "13a")


class Scorer:
    """BLEU, chrF, chrF++ and TER. It is built before any long work, so that a missing tokenizer shows at once."""

    def __init__(self, target_language: str, tokenize: str | None = None, lowercase: bool = False) -> None:
        self.tokenize = tokenize or default_tokenizer(target_language)
        asian = is_chinese_or_japanese(target_language)
        self._metrics: dict[str, Any] = {
            "bleu": _bleu_metric(self.tokenize, lowercase),
            "chrf": CHRF(lowercase=lowercase),
            "chrf++": CHRF(lowercase=lowercase, word_order=2),
            "ter": TER(normalized=asian, asian_support=asian),  # the second does nothing without the first
        }

    def bleu(self, hypotheses: Sequence[str], references: References) -> float:
        return self.score("bleu", self.statistics("bleu", hypotheses, references))

    def statistics(self, metric: str, hypotheses: Sequence[str], references: References) -> np.ndarray:
        """A row of counts for each sentence. Any choice of rows can be scored without tokenising again."""
        if not hypotheses or not references:
            raise NmtError("There are no sentences to score.")
        for reference in references:
            if isinstance(reference, str) or len(reference) != len(hypotheses):
                raise NmtError(f"Each set of references needs {len(hypotheses)} sentences, one for each.")
        stripped = _without_blanks([_stripped(reference) for reference in references])
        rows = self._metrics[metric]._extract_corpus_statistics(_stripped(hypotheses), stripped)
        return np.array(rows, dtype=np.float64)

    def score(self, metric: str, statistics: np.ndarray) -> float:
        return self.score_totals(metric, statistics.sum(axis=0))

    def score_totals(self, metric: str, totals: np.ndarray) -> float:
        return float(self._metrics[metric]._compute_score_from_stats(totals.tolist()).score)

    def signatures(self) -> dict[str, str]:
        """Of the metrics that have scored something: a signature holds the number of references."""
        used = {name: metric for name, metric in self._metrics.items() if hasattr(metric, "num_refs")}
        return {name: str(metric.get_signature()) for name, metric in used.items()}


def _stripped(lines: Iterable[str]) -> list[str]:
    return [line.rstrip() for line in lines]  # as the sacrebleu command reads them


def _without_blanks(references: list[list[str]]) -> list[tuple[str | None, ...]]:
    """None for a blank reference beside a real one. Blank, it would lift a short output's brevity penalty."""
    sentences = [
        [line or None for line in lines] if any(lines) else lines for lines in zip(*references, strict=True)
    ]
    return list(zip(*sentences, strict=True))


def _bleu_metric(tokenize: str, lowercase: bool) -> Any:
    if tokenize not in BLEU.TOKENIZERS:
        raise NmtError(f"'{tokenize}' is not a BLEU tokenizer.", did_you_mean(tokenize, BLEU.TOKENIZERS))
    try:
        return BLEU(tokenize=tokenize, lowercase=lowercase, force=True)
    except (RuntimeError, ImportError, OSError) as error:
        if tokenize in _EXTRAS:
            raise NmtError(
                f"BLEU's '{tokenize}' tokenizer is not installed.",
                f"Run: pip install 'sacrebleu[{_EXTRAS[tokenize]}]'. Or count characters instead, with "
                "`tokenize=char` or, in a config, validation.tokenize=char.",
            ) from None
        raise NmtError(f"sacreBLEU could not set up its '{tokenize}' tokenizer: {error}") from None
