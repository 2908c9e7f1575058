"""What a run trains on, and when: the corpus's directions, and the pairs that each kind of augmentation adds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nmt.config.schema import TrainingConfig
from nmt.corpus.prepared import PreparedCorpus
from nmt.store.model import StoredModel
from nmt.tokenizer import PAD
from nmt.training.augment.back_translation import Phase, back_translate, phases_of
from nmt.training.augment.hints import TermPairs, near_match_pairs
from nmt.training.augment.synthetic import SyntheticPairs
from nmt.training.data.direction import DirectionData
from nmt.training.data.epochs import Epochs, FixedPairs, PairSource
from nmt.training.progress import Progress
from nmt.training.ranks import Ranks
from nmt.training.run_folder import ModelPairs


class Curriculum:
    def __init__(
        self, corpus: PreparedCorpus, config: TrainingConfig, written: ModelPairs, ahead: bool = False
    ) -> None:
        self.corpus, self.config, self.written, self.ahead = corpus, config, written, ahead
        self.directions = self._directions()
        # Any others are learned only to translate monolingual text back.
        self.offered = self.directions[: len(corpus.layout.directions)]
        self.phases = phases_of(self.directions, self.offered, config.back_translation_rounds)
        self._synthetic = {each: SyntheticPairs(each) for each in self.offered if config.made_pairs}
        self._hints = {each: self._hints_for(each) for each in self.offered}
        self._target_counts = {each: self._count_targets(each) for each in self.directions}
        self._epochs: dict[int, Epochs] = {}  # of the current phase, by its number

    def _directions(self) -> list[DirectionData]:
        layout = self.corpus.layout
        wanted = layout.directions
        if self.config.back_translation_rounds:
            backward = [each.opposite for each in wanted if each.target in layout.mono]
            wanted = list(dict.fromkeys(wanted + backward))
        targets = dict.fromkeys(each.target for each in wanted)
        start_tokens = dict(zip(targets, self.corpus.tokenizer.target.start_tokens, strict=False))
        directions = []
        for each in wanted:
            corpus = self.corpus.facing(each)
            pairs = self.written.distilled.get(each) or corpus.encoded("train")
            directions.append(DirectionData(corpus, self.config, start_tokens[each.target], pairs))
        return directions

    def _hints_for(self, direction: DirectionData) -> list[PairSource]:
        hints: list[PairSource] = []
        if not self.corpus.tokenizer.source.byte_ids:  # the marks of a hint are bytes
            return hints
        if self.config.term_hints and direction in self._synthetic:
            hints.append(TermPairs(self._synthetic[direction]))
        if self.config.match_hints:
            hints.append(FixedPairs(near_match_pairs(direction.corpus)))
        return hints

    def phase_at(self, spent: float) -> Phase:
        """It follows from the share of the budget that is spent, so every rank and any resumed run agree on it."""
        return next((phase for phase in self.phases if spent < phase.until), self.phases[-1])

    def begin(
        self,
        phase: Phase,
        model: StoredModel,
        progress: Progress,
        ranks: Ranks,
        stop_signal: Callable[[], int],
    ) -> None:
        """Make the pairs that a new phase needs of the model as it now is. A signal cuts that short."""
        wanting = [each for each in phase.directions if phase.back_translates and len(each.mono)]
        made = back_translate(
            model, self.directions, wanting, self.targets_of, progress, phase.until, ranks.device, stop_signal
        )
        # One at a time, since the other ranks wait only so long for rank 0.
        back_translated = {each.languages: ranks.on_main(lambda: next(made)) for each in wanting}
        self.written = replace(self.written, back_translated=back_translated)
        self._epochs.clear()

    def epochs(self, phase: Phase) -> Epochs:
        if phase.number not in self._epochs:
            sources = {each: self._added_to(each) for each in phase.directions}
            self._epochs = {phase.number: Epochs(sources, self.config, self.ahead)}
        return self._epochs[phase.number]

    def _added_to(self, direction: DirectionData) -> list[PairSource]:
        added: list[PairSource] = []
        if direction in self._synthetic:
            added.append(self._synthetic[direction])
        if pairs := self.written.back_translated.get(direction.languages):
            added.append(FixedPairs(pairs))
        return added + self._hints.get(direction, [])

    def _count_targets(self, direction: DirectionData) -> np.ndarray:
        pieces = len(direction.target_counts)
        counts = direction.target_counts + direction.mono.counts(pieces)
        if direction in self._synthetic:
            counts += self._synthetic[direction].pairs_of(0).target.counts(pieces)
        return counts

    @property
    def target_counts(self) -> np.ndarray:
        """How often each piece is a target."""
        return np.sum(list(self._target_counts.values()), axis=0)

    def targets_of(self, direction: DirectionData) -> np.ndarray:
        """Marks the pieces that are ever its targets."""
        seen = self._target_counts[direction] > 0
        seen[PAD] = True  # the class that all the others share
        if self.config.made_pairs:
            seen[self.corpus.tokenizer.target.symbols] = True
        return seen

    @property
    def usable_pairs(self) -> int:
        return sum(len(each.usable) for each in self.offered)

    @property
    def mean_epoch(self) -> float:
        """The pairs in an epoch over the whole run, as a multiple of those in the first phase."""
        total, begin = 0.0, 0.0
        for phase in self.phases:
            real = sum(len(each.usable) for each in phase.directions)
            mono = (
                sum(each.corpus.mono_in_a_round for each in phase.directions) if phase.back_translates else 0
            )
            total += (phase.until - begin) * (real + mono)
            begin = phase.until
        return total / sum(len(each.usable) for each in self.directions)
