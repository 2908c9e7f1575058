"""Sequence-level distillation (Kim and Rush 2016): a student learns from what its teacher's beam search writes."""

import logging
from collections.abc import Sequence
from pathlib import Path

from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.progress import progress
from nmt.store import load_model
from nmt.text.languages import Direction
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.back_translation import is_sound
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)


def distil(teachers: Sequence[Path], corpus: PreparedCorpus, device: str) -> dict[Direction, EncodedPairs]:
    """Each direction's training sources and monolingual text, with the teachers' translations as an ensemble."""
    first, *others = map(load_model, teachers)
    translators = {
        each: Translator.load(
            first, src=each.source, tgt=each.target, ensemble=others, device=device, fast=True
        )
        for each in corpus.layout.directions
    }
    return {each: _teach(teacher, corpus.facing(each)) for each, teacher in translators.items()}


def _teach(teacher: Translator, corpus: PreparedCorpus) -> EncodedPairs:
    """By way of text, so that the student may have another tokenizer."""
    tokenizer, name = corpus.tokenizer, corpus.direction.name
    real = corpus.encoded("train")
    length_ratio = len(real.target.ids) / len(real.source.ids)
    lines = corpus.source_text()
    sources, targets = [], []
    translations = teacher.stream(lines, verbatim=True)
    for translation in progress(translations, total=len(lines), desc="the teacher", unit=" lines"):
        source = tokenizer.source.encode(translation.source)
        target = tokenizer.target.encode(translation.text)
        if is_sound(target, source, length_ratio):
            sources.append(source)
            targets.append(target)
    logger.info(f"{name}: the teacher translated {len(lines):,} sentences, and {len(targets):,} were kept")
    if not targets:
        raise NmtError(f"every {name} translation is broken.", "Train it for longer.", option="teacher")
    return EncodedPairs(Sequences.from_lists(sources), Sequences.from_lists(targets))
