"""Perplexity, BLEU and chrF on the validation split. It is translated as users' text is, so that faults show."""

import logging
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmt.config.schema import ValidationConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import translate_and_score
from nmt.evaluation.systems import TestSet
from nmt.store.model import Measured, StoredModel
from nmt.text import normalize
from nmt.training.data.batches import plan_epoch, usable_pairs
from nmt.training.data.direction import DirectionData
from nmt.translation.options import SearchOptions
from nmt.translation.scoring import perplexity_of
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

LONGEST_SCORED = 1000  # pieces; the validation split is never filtered, so it can hold anything
LEAST_TELLING_BLEU = 10.0  # below it, a few chance matches of four words decide BLEU
FEWEST_STEPS_BETWEEN, MOST_STEPS_BETWEEN = 250, 5000
TRAINED_FOR_A_VALIDATED_PAIR = 25  # at least, or a small corpus would spend its time on validation
DIVERGENCE_ADVICE = (
    "Lower optimizer.learning_rate, set optimizer.clip_norm or schedule.warmup_steps, or use "
    "training.precision=float32. The checkpoints from before are untouched; `resume` starts from the last."
)


class Validator:
    def __init__(self, corpus: PreparedCorpus, config: ValidationConfig, device: str) -> None:
        self.config = config
        sets = [ValidationSet(each, config, device) for each in corpus.each_direction() if config.enabled]
        self.sets = [each for each in sets if each.scored]
        if config.enabled and not self.sets:
            logger.warning(
                "%s has no validation pairs, so the last checkpoint will stand for the best", corpus.folder
            )

    def validate(self, model: StoredModel) -> StoredModel:
        """The same model, with each direction's scores."""
        return model.with_measured(
            {own.direction: own.measure(model.facing(*own.direction)) for own in self.sets}
        )

    def merit(self, scores: dict[str, float]) -> tuple[float, ...]:
        """What checkpoints are ranked by. Higher is better, and the later numbers break ties."""
        bleu, chrf, perplexity = scores["valid_bleu"], scores["valid_chrf"], scores["valid_perplexity"]
        merits = {
            "bleu": (bleu, -perplexity),
            "bleu_or_chrf": (max(bleu, LEAST_TELLING_BLEU), chrf, -perplexity),
            "perplexity": (-perplexity, bleu),
        }
        return merits[self.config.metric]

    def steps_between(self, directions: Sequence[DirectionData], ranks: int) -> int | None:
        """By default an epoch's worth. Added pairs are not counted, since their number differs between epochs."""
        if not self.sets or self.config.every:
            return self.config.every if self.sets else None
        training = directions[0].config
        validated = sum(len(each.pairs) for each in self.sets)
        epochs = max(
            1, TRAINED_FOR_A_VALIDATED_PAIR * validated / sum(len(each.usable) for each in directions)
        )
        batches = 0
        for each in directions:
            sources, targets = each.pairs.source.lengths, each.pairs.target.lengths
            batches += len(plan_epoch(sources, targets, each.usable, training, 0))
        steps = math.ceil(epochs * batches / (ranks * training.accumulate))
        return min(max(steps, FEWEST_STEPS_BETWEEN), MOST_STEPS_BETWEEN)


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

    def measure(self, model: StoredModel) -> Measured:
        step = model.step
        translator = Translator.load(model, device=self.device)
        perplexity = perplexity_of(translator, self.scored)
        if math.isnan(perplexity):
            raise NmtError(f"the validation loss at step {step} is not finite.", DIVERGENCE_ADVICE)
        test = TestSet.of_pairs("valid", self.pairs)
        output = translate_and_score(
            translator, test, self.scorer, SearchOptions(beam=self.config.beam), "validating"
        )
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
        return Measured(scores, self.scorer.signatures(), output.calibration)
