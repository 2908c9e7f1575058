"""Sequence-level distillation (Kim and Rush 2016): a student learns from what its teacher's beam search writes."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nmt.bars import progress_bar
from nmt.corpus.cleaning import sentence_key
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.store import load_model
from nmt.text import normalize
from nmt.text.languages import Direction
from nmt.tokenizer import UNK, Vocabulary
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training.augment.back_translation import is_sound
from nmt.translation.translator import Translator

logger = logging.getLogger(__name__)

SPLICED_FOR_A_SOURCE, ENOUGH_PIECES = 6, 2_000_000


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
    lines = _sources(corpus)
    sources, targets = [], []
    translations = teacher.stream(lines, verbatim=True)
    for translation in progress_bar(translations, total=len(lines), desc="the teacher", unit=" lines"):
        source = tokenizer.source.encode(translation.source)
        target = tokenizer.target.encode(translation.text)
        if is_sound(target, source, length_ratio):
            sources.append(source)
            targets.append(target)
    logger.info(f"{name}: the teacher translated {len(lines):,} sentences, and {len(targets):,} were kept")
    if not targets:
        raise NmtError(f"every {name} translation is broken.", "Train it for longer.", option="teacher")
    return EncodedPairs(Sequences.from_lists(sources), Sequences.from_lists(targets))


def _sources(corpus: PreparedCorpus) -> list[str]:
    """A corpus that has few is filled up with spliced ones. None of those is a held-out sentence by chance."""
    lines, real = corpus.source_text(), corpus.encoded("train").source
    enough = round(ENOUGH_PIECES / real.lengths.mean())
    count = min(SPLICED_FOR_A_SOURCE * len(lines), enough - len(lines))
    if count <= 0:
        return lines
    held_out = {
        sentence_key(normalize(source)) for split in ("valid", "test") for source, _ in corpus.text(split)
    }
    made = spliced(real, corpus.tokenizer.source, count)
    return list(dict.fromkeys([*lines, *(line for line in made if sentence_key(line) not in held_out)]))


def spliced(sentences: Sequences, vocabulary: Vocabulary, count: int) -> Iterator[str]:
    """Up to `count` new sentences: one's beginning and another's end, which meet at a piece that both have.

    A teacher that has learned its corpus by heart shows little of what it knows there.
    """
    random, ids, offsets = np.random.default_rng(0), sentences.ids, sentences.offsets
    by_piece = ids.argsort(kind="stable")
    joints = random.integers(len(ids), size=count)
    first, last = (np.searchsorted(ids, ids[joints], side, by_piece) for side in ("left", "right"))
    partners = by_piece[random.integers(first, last)]
    starts = offsets[offsets.searchsorted(joints, "right") - 1]
    ends = offsets[offsets.searchsorted(partners, "right")]
    for start, joint, partner, end in zip(starts, joints, partners, ends, strict=True):
        pieces = [*ids[start:joint].tolist(), *ids[partner:end].tolist()]
        is_inside_character = vocabulary.byte_value(ids[joint]) is not None
        if not is_inside_character and UNK not in pieces and (text := normalize(vocabulary.decode(pieces))):
            yield text
