"""Perplexity and BLEU on the validation split, translated as users' text is, so that a fault on that way shows."""

import logging
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from nmt.config.schema import ValidationConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import translate_and_score
from nmt.evaluation.systems import TestSet
from nmt.store import StoredModel
from nmt.text import normalize
from nmt.training.batches import usable_pairs
from nmt.translation.options import SearchOptions
from nmt.translation.scoring import perplexity_of
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

LONGEST_SCORED = 1000  # pieces; the validation split is never filtered, so it can hold anything
DIVERGENCE_ADVICE = (
    "Lower optimizer.learning_rate, set optimizer.clip_norm or schedule.warmup_steps, or use "
    "training.precision=float32. The checkpoints from before are untouched; `resume` starts from the last."
)


@dataclass(frozen=True)
class Validated:
    scores: dict[str, float]
    signatures: dict[str, str]
    merit: tuple[float, float]  # higher is better; the other metric breaks ties


class Validator:
    def __init__(self, corpus: PreparedCorpus, config: ValidationConfig, device: str) -> None:
        self.config, self.device = config, device
        self.scorer = Scorer(corpus.direction.target, config.tokenize)
        text, encoded = corpus.text("valid"), corpus.encoded("valid")
        # Evenly spaced, since files are often sorted by length or topic.
        chosen = np.linspace(0, len(text) - 1, min(len(text), config.max_sentences)).round().astype(int)
        self.pairs = [text[index] for index in chosen]
        usable = usable_pairs(encoded.source.lengths, encoded.target.lengths, LONGEST_SCORED)
        self.scored = [text[index] for index in np.intersect1d(chosen, usable)]

    def validate(self, model: StoredModel) -> Validated:
        step = model.facts.step
        translator = Translator.load(model, device=self.device)
        perplexity = perplexity_of(translator, self.scored)
        if math.isnan(perplexity):
            raise NmtError(f"the validation loss at step {step} is not finite.", DIVERGENCE_ADVICE)
        test = TestSet.of_pairs("valid", self.pairs)
        output = translate_and_score(translator, test, self.scorer, SearchOptions(beam=self.config.beam))
        bleu = output.bleu
        best = [translation.hypotheses[0] for translation in output.translations]

        logger.info("step %d: valid BLEU %.2f, perplexity %.2f", step, bleu, perplexity)
        if faults := Counter(fault for each in best for fault in each.faults):
            counts = ", ".join(f"{count} {fault}" for fault, count in faults.most_common())
            logger.info("  faults in %d translations: %s", len(best), counts)
        shown = min(self.config.samples, len(best))
        for number in range(shown):
            index = len(best) * number // shown
            texts = *self.pairs[index], best[index].text
            logger.info("  source     %s\n  reference  %s\n  model      %s", *map(normalize, texts))

        merit = (bleu, -perplexity) if self.config.metric == "bleu" else (-perplexity, bleu)
        scores = {"valid_bleu": bleu, "valid_perplexity": perplexity}
        return Validated(scores, self.scorer.signatures(), merit)
