"""One direction of a corpus, as training needs it: its pairs, its conventions and the pairs made from them."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.text.conventions import Conventions
from nmt.text.learning import learn_conventions
from nmt.tokenizer import EOS, PAD
from nmt.tokenizer.sequences import NO_PAIRS, EncodedPairs, Sequences
from nmt.training.batches import usable_pairs
from nmt.training.hinted import TermPairs, near_match_pairs
from nmt.training.synthetic import MOST_PAIRS, SyntheticPairs

_IDS_AT_ONCE = 1 << 18


class DirectionData:
    def __init__(
        self, corpus: PreparedCorpus, config: TrainingConfig, start: int, distilled: EncodedPairs | None
    ) -> None:
        """`start` is the decoder's first input, which asks for this direction's target language.

        A teacher's `distilled` pairs take the place of the corpus's own.
        """
        self.corpus, self.config, self.start = corpus, config, start
        self.direction = corpus.direction
        # Any other direction is learned only to translate monolingual text back.
        self.is_offered = corpus.direction in corpus.layout.directions
        self.pairs, self.mono = distilled or corpus.encoded("train"), corpus.mono()
        sources, targets = self.pairs.source.lengths, self.pairs.target.lengths
        self.usable = usable_pairs(sources, targets, config.max_length)
        if not len(self.usable):
            raise NmtError(
                f"training.max_length: every pair is longer than {config.max_length} pieces.", "Raise it."
            )
        self.synthetic_pairs = lru_cache(maxsize=1)(self._synthetic_pairs)
        self.longest_source = int(sources[self.usable].max())
        self.length_ratio = float(targets[self.usable].sum() / sources[self.usable].sum())

    @cached_property
    def conventions(self) -> tuple[Conventions, Conventions]:
        sources, targets = self.corpus.train_sample()
        source, target = self.direction
        return learn_conventions(sources, targets, source), learn_conventions(targets, sources, target)

    @cached_property
    def _synthetic(self) -> SyntheticPairs:
        sources, targets = self.corpus.train_sample()
        return SyntheticPairs(sources, targets, self.corpus.tokenizer, self.conventions)

    def _synthetic_pairs(self, epoch: int) -> EncodedPairs:
        count = int(self.config.made_pairs * len(self.usable))
        if count and self.is_offered:
            return self._synthetic.draw(count, (self.config.seed, epoch), self._corpus_counts > 0)
        return NO_PAIRS

    def hinted_pairs(self, epoch: int) -> Iterator[EncodedPairs]:
        if not self.is_offered or not self.corpus.tokenizer.source.byte_ids:  # the marks of a hint are bytes
            return
        count = min(int(self.config.made_pairs * len(self.usable)), MOST_PAIRS)
        if self.config.term_hints and count:
            yield self._terms.draw(count, (self.config.seed, epoch), self._corpus_counts > 0)
        if self.config.match_hints:
            yield self._near_matches

    @cached_property
    def _terms(self) -> TermPairs:
        return TermPairs(self._synthetic)

    @cached_property
    def _near_matches(self) -> EncodedPairs:
        sources, targets = self.corpus.train_sample()
        return near_match_pairs(sources, targets, self.corpus.tokenizer)

    @cached_property
    def piece_counts(self) -> np.ndarray:
        """How often each piece is a target."""
        return self._corpus_counts + self._counts(self.synthetic_pairs(0).target) + self._counts(self.mono)

    @cached_property
    def predictable(self) -> np.ndarray:
        seen = self.piece_counts > 0
        seen[PAD] = True  # the class that all the others share
        if self.config.made_pairs:
            seen[self.corpus.tokenizer.target.symbols] = True
        return seen

    @property
    def source_pieces(self) -> np.ndarray:
        """Marks them in a joint vocabulary, which holds other languages' too."""
        return self._counts(self.pairs.source) > 0

    @cached_property
    def _corpus_counts(self) -> np.ndarray:
        counts = self._counts(self.pairs.target)
        counts[EOS] = len(self.pairs)
        return counts

    def _counts(self, sentences: Sequences) -> np.ndarray:
        ids, counts = sentences.ids, np.zeros(len(self.corpus.tokenizer.target), dtype=np.int64)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            counts += np.bincount(ids[start : start + _IDS_AT_ONCE], minlength=len(counts))
        return counts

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
