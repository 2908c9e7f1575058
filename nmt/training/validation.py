"""Perplexity, BLEU and chrF on the validation split. It is translated as users' text is, so that faults show."""

import logging
import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from nmt.config.schema import ValidationConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import translate_and_score
from nmt.evaluation.systems import TestSet
from nmt.store.model import StoredModel, by_direction
from nmt.text import normalize
from nmt.training.batches import usable_pairs
from nmt.translation.options import SearchOptions
from nmt.translation.scoring import perplexity_of
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

LONGEST_SCORED = 1000  # pieces; the validation split is never filtered, so it can hold anything
LEAST_TELLING_BLEU = 10.0  # below it, a few chance matches of four words decide BLEU
DIVERGENCE_ADVICE = (
    "Lower optimizer.learning_rate, set optimizer.clip_norm or schedule.warmup_steps, or use "
    "training.precision=float32. The checkpoints from before are untouched; `resume` starts from the last."
)


@dataclass(frozen=True)
class Validated:
    scores: dict[str, float]
    signatures: dict[str, str]
    calibration: dict[str, float]
    merit: tuple[float, ...]  # higher is better; the later numbers break ties


class Validator:
    """A model of several directions is ranked by the means of their scores."""

    def __init__(self, corpus: PreparedCorpus, config: ValidationConfig, device: str) -> None:
        self.metric = config.metric
        sets = [ValidationSet(each, config, device) for each in corpus.each_direction()]
        self.sets = {each.direction: each for each in sets if each.scored}

    def validate(self, model: StoredModel) -> Validated:
        scores, calibrations = {}, {}
        for direction, own in self.sets.items():
            facing = model.facing(*direction) if model.parts else model
            scores[direction], calibrations[direction] = own.scores_and_calibration(facing)
        means = {name: fmean(each[name] for each in scores.values()) for name in next(iter(scores.values()))}
        bleu, chrf, perplexity = means["valid_bleu"], means["valid_chrf"], means["valid_perplexity"]
        merits = {
            "bleu": (bleu, -perplexity),
            "bleu_or_chrf": (max(bleu, LEAST_TELLING_BLEU), chrf, -perplexity),
            "perplexity": (-perplexity, bleu),
        }
        signatures = {direction: own.scorer.signatures() for direction, own in self.sets.items()}
        if len(model.parts) > 1:
            all_scores = means | by_direction(scores)
            return Validated(
                all_scores, by_direction(signatures), by_direction(calibrations), merits[self.metric]
            )
        (only,) = self.sets
        return Validated(means, signatures[only], calibrations[only], merits[self.metric])


class ValidationSet:
    """Of one direction. The directions share the config's numbers of sentences and samples."""

    def __init__(self, corpus: PreparedCorpus, config: ValidationConfig, device: str) -> None:
        self.config, self.device, self.direction = config, device, corpus.direction
        self.sharers = len(corpus.layout.directions)
        self.scorer = Scorer(corpus.direction.target, config.tokenize)
        text, encoded = corpus.text("valid"), corpus.encoded("valid")
        # Evenly spaced, since files are often sorted by length or topic.
        count = min(len(text), math.ceil(config.max_sentences / self.sharers))
        chosen = np.linspace(0, len(text) - 1, count).round().astype(int)
        self.pairs = [text[index] for index in chosen]
        usable = usable_pairs(encoded.source.lengths, encoded.target.lengths, LONGEST_SCORED)
        self.scored = [text[index] for index in np.intersect1d(chosen, usable)]

    def scores_and_calibration(self, model: StoredModel) -> tuple[dict[str, float], dict[str, float]]:
        step = model.facts.step
        translator = Translator.load(model, device=self.device)
        perplexity = perplexity_of(translator, self.scored)
        if math.isnan(perplexity):
            raise NmtError(f"the validation loss at step {step} is not finite.", DIVERGENCE_ADVICE)
        test = TestSet.of_pairs("valid", self.pairs)
        output = translate_and_score(translator, test, self.scorer, SearchOptions(beam=self.config.beam))
        best = [translation.hypotheses[0] for translation in output.translations]

        where = f"step {step}, {self.direction.name}" if self.sharers > 1 else f"step {step}"
        logger.info(
            "%s: valid BLEU %.2f, chrF %.2f, perplexity %.2f", where, output.bleu, output.chrf, perplexity
        )
        if faults := Counter(fault for each in best for fault in each.faults):
            counts = ", ".join(f"{count} {fault}" for fault, count in faults.most_common())
            logger.info("  faults in %d translations: %s", len(best), counts)
        shown = min(math.ceil(self.config.samples / self.sharers), len(best))
        for number in range(shown):
            index = len(best) * number // shown
            texts = *self.pairs[index], best[index].text
            logger.info("  source     %s\n  reference  %s\n  model      %s", *map(normalize, texts))
        scores = {"valid_bleu": output.bleu, "valid_chrf": output.chrf, "valid_perplexity": perplexity}
        return scores, output.calibration
