"""Perplexity and BLEU on the validation split, by the same path that users translate with."""

import logging
import math
from dataclasses import dataclass

import numpy as np
import torch

from nmt.checkpoint import StoredModel
from nmt.config.schema import ValidationConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.metrics import Scorer
from nmt.model import Seq2Seq
from nmt.model.seq2seq import Batch
from nmt.text import normalize
from nmt.training.batches import plan_epoch, usable_pairs
from nmt.translator import SearchOptions, Translator

logger = logging.getLogger(__name__)

LONGEST_SCORED = 1000  # pieces; the validation split is never filtered, so it can hold anything
LARGEST_LOSS = 80.0  # for each token; its exponential still fits a float32


@dataclass(frozen=True)
class Validated:
    scores: dict[str, float]
    signatures: dict[str, str]
    merit: tuple[float, float]  # higher is better; the other metric breaks ties


class Validator:
    def __init__(self, corpus: PreparedCorpus, config: ValidationConfig) -> None:
        self.config = config
        self.scorer = Scorer(corpus.tokenizer.target_language, config.tokenize)
        text, self.encoded = corpus.text("valid"), corpus.encoded("valid")
        # Evenly spaced, since files are often sorted by length or topic.
        chosen = np.linspace(0, len(text) - 1, min(len(text), config.max_sentences)).round().astype(int)
        self.sources, self.references = ([text[index][side] for index in chosen] for side in (0, 1))
        lengths = self.encoded.source.lengths, self.encoded.target.lengths
        self.scored = np.intersect1d(chosen, usable_pairs(*lengths, LONGEST_SCORED))

    def validate(self, model: StoredModel) -> Validated | None:
        """None if the model's predictions are not finite."""
        perplexity = self._perplexity(model)
        if math.isnan(perplexity):
            return None
        translations = Translator([model], quiet=True).translate(
            self.sources, SearchOptions(beam=self.config.beam)
        )
        hypotheses = [translation.text for translation in translations]
        bleu = self.scorer.bleu(hypotheses, [self.references])
        logger.info("step %d: valid BLEU %.2f, perplexity %.2f", model.facts.step, bleu, perplexity)
        shown = min(self.config.samples, len(hypotheses))
        for index in (len(hypotheses) * n // shown for n in range(shown)):
            texts = self.sources[index], self.references[index], hypotheses[index]
            logger.info("  source     %s\n  reference  %s\n  model      %s", *map(normalize, texts))
        merit = (bleu, -perplexity) if self.config.metric == "bleu" else (-perplexity, bleu)
        scores = {"valid_bleu": bleu, "valid_perplexity": perplexity}
        return Validated(scores, self.scorer.signatures(), merit)

    @torch.no_grad()
    def _perplexity(self, model: StoredModel) -> float:
        network: Seq2Seq = model.network
        source, target = self.encoded.source, self.encoded.target
        plan = plan_epoch(source.lengths, target.lengths, self.scored, model.config.training, epoch=0)
        total = torch.zeros((), device=network.device)
        for number in range(len(plan)):
            batch = Batch.of([source[i] for i in plan[number]], [target[i] for i in plan[number]])
            total -= network.log_probs(batch.to(network.device)).sum()
        loss = total.item() / (target.lengths[self.scored] + 1).sum()
        return math.exp(min(loss, LARGEST_LOSS)) if math.isfinite(loss) else math.nan
