"""One direction of a corpus, as training needs it."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.text.conventions import Conventions
from nmt.text.learning import learn_conventions
from nmt.tokenizer import EOS
from nmt.tokenizer.sequences import EncodedPairs
from nmt.training.data.batches import usable_pairs


class DirectionData:
    def __init__(
        self, corpus: PreparedCorpus, config: TrainingConfig, start_token: int, pairs: EncodedPairs
    ) -> None:
        """`pairs` are the corpus's, or a teacher's in their place. `start_token` asks for the target language."""
        self.corpus, self.config, self.start_token = corpus, config, start_token
        self.languages, self.pairs, self.mono = corpus.direction, pairs, corpus.mono()
        sources, targets = pairs.source.lengths, pairs.target.lengths
        self.usable = usable_pairs(sources, targets, config.max_length)
        if not len(self.usable):
            raise NmtError(
                f"training.max_length: every pair is longer than {config.max_length} pieces.", "Raise it."
            )
        self.longest_source = int(sources[self.usable].max())
        self.length_ratio = float(targets[self.usable].sum() / sources[self.usable].sum())
        self.target_counts = pairs.target.counts(len(corpus.tokenizer.target))
        self.target_counts[EOS] = len(pairs)

    @cached_property
    def conventions(self) -> tuple[Conventions, Conventions]:
        sources, targets = self.corpus.train_sample()
        source, target = self.languages
        return learn_conventions(sources, targets, source), learn_conventions(targets, sources, target)

    def pairs_of(self, epoch: int) -> EncodedPairs:
        """With subword sampling the arrays outlive their files, so a killed run leaves nothing behind."""
        strength = self.config.subword_sampling
        if not strength:
            return self.pairs
        seed = int(np.random.default_rng([self.config.seed, epoch, 1]).integers(1 << 62))
        try:
            with TemporaryDirectory(prefix="nmt-", ignore_cleanup_errors=True) as scratch:
                return self.corpus.resampled(
                    self.pairs, seed, strength, Path(scratch), self.config.samples_targets
                )
        except OSError as error:
            raise NmtError(
                f"subword sampling needs room in {gettempdir()}: {error}.", "Set TMPDIR."
            ) from None
