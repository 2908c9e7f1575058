"""The one place where text is changed before the model, and restored after it."""

import codecs
import logging
from collections.abc import Mapping, Sequence

import numpy as np

from nmt.errors import NmtError
from nmt.search.beam import Finished
from nmt.search.constraints import spelling
from nmt.text import normalize
from nmt.text.languages import is_chinese_or_japanese
from nmt.text.sentences import Segment, split_line
from nmt.tokenizer import UNK, Tokenizer
from nmt.translation.options import SearchOptions
from nmt.translation.results import Attention, Hypothesis, Translation
from nmt.translation.searcher import Searcher

logger = logging.getLogger(__name__)

MAX_ATTENTION_PIECES = 2000


class Line:
    """A user's line as `segments` for the model, whose translations `restore` makes into one again."""

    def __init__(
        self, source: str, name: str, searcher: Searcher, options: SearchOptions, quiet: bool
    ) -> None:
        self.source, self.searcher, self.options = source, searcher, options
        text, vocabulary, longest = normalize(source), searcher.tokenizer.source, searcher.longest_source
        ids = vocabulary.encode(text)
        if options.attention and len(ids) > MAX_ATTENTION_PIECES:
            raise NmtError(
                f"{name}: {len(ids):,} pieces, and attention is given for at most {MAX_ATTENTION_PIECES:,}. "
                "Split it up."
            )
        self.segments = [Segment(text, ids)] if text else []
        if len(ids) > longest:
            self.segments = split_line(text, vocabulary, longest)
            if not quiet:
                message = (
                    "%s is longer than the model was trained for (%d pieces, over %d): split into %d parts."
                )
                logger.warning(message, name, len(ids), longest, len(self.segments))

    def restore(self, found: list[list[Finished]]) -> Translation:
        tokenizer, options = self.searcher.tokenizer, self.options
        if not found:
            attention = Attention([], [], []) if options.attention and self.searcher.attends else None
            return Translation(self.source, [Hypothesis("", 0.0, attention)])
        translated = [
            [write(each, segment, tokenizer, options) for each in best]
            for segment, best in zip(self.segments, found, strict=True)
        ]
        return Translation(self.source, join(self.segments, translated, tokenizer.target_language))


def write(found: Finished, part: Segment, tokenizer: Tokenizer, options: SearchOptions) -> Hypothesis:
    if not options.attention and UNK not in found.pieces:
        return Hypothesis(tokenizer.target.decode(found.pieces), found.score)
    source = tokenizer.source.surfaces(part.text)
    decoder = codecs.getincrementaldecoder("utf-8")()
    target = [decoder.decode(spelling(tokenizer.target, piece)) for piece in found.pieces]
    for step, piece in enumerate(found.pieces):
        if piece == UNK:
            word = source[_attended(found, step, source)]
            follows_mark = step > 0 and not target[step - 1][-1].isalnum() and not word.startswith(" ")
            gap = "" if follows_mark else " "  # as after an opening bracket on both sides
            target[step] = gap + _look_up(word.strip(), options.dictionary or {})
    attention = None
    if options.attention and found.attention is not None:
        positions = None if found.positions is None else found.positions.tolist()
        attention = Attention(source, target, found.attention.tolist(), positions)
    return Hypothesis("".join(target).removeprefix(" "), found.score, attention)


def _attended(found: Finished, step: int, source: Sequence[str]) -> int:
    """The source word behind an unknown target word (Luong et al., section 4.1)."""
    if found.attention is None:  # the word at the same share of the way through the sentence
        weights = -np.abs((np.arange(len(source)) + 0.5) / len(source) - (step + 0.5) / len(found.pieces))
    else:
        weights = found.attention[step]
    is_word = [any(character.isalnum() for character in piece) for piece in source]
    return int((weights + 2 * np.array(is_word)).argmax())  # punctuation only if there is nothing else


def _look_up(word: str, dictionary: Mapping[str, str]) -> str:
    return normalize(dictionary.get(word) or dictionary.get(word.lower()) or "") or word


def join(parts: Sequence[Segment], translated: Sequence[list[Hypothesis]], language: str) -> list[Hypothesis]:
    """A split line's k-th hypothesis is the k-th of each part. Its score is their mean, by source length."""
    if len(parts) == 1:
        return translated[0]
    gap = "" if is_chinese_or_japanese(language) else " "
    lengths = [len(part.ids) for part in parts]
    return [
        Hypothesis(
            gap.join(hypothesis.text for hypothesis in hypotheses),
            float(np.average([hypothesis.score for hypothesis in hypotheses], weights=lengths)),
            _join_attention(parts, [each.attention for each in hypotheses if each.attention], gap),
        )
        for hypotheses in zip(*translated, strict=False)
    ]


def _join_attention(parts: Sequence[Segment], blocks: Sequence[Attention], gap: str) -> Attention | None:
    if not blocks:
        return None
    source: list[str] = []
    target: list[str] = []
    weights, positions = [], []
    total = sum(len(block.source_pieces) for block in blocks)
    for part, block in zip(parts, blocks, strict=True):
        before, after = len(source), total - len(source) - len(block.source_pieces)
        weights += [[0.0] * before + row + [0.0] * after for row in block.weights]
        positions += [before + position for position in block.positions or ()]
        source += _starting_with(" " if part.after_space else "", block.source_pieces)
        target += _starting_with(gap, block.target_pieces) if target else block.target_pieces
    return Attention(source, target, weights, positions or None)


def _starting_with(gap: str, pieces: list[str]) -> list[str]:
    return [gap + pieces[0].removeprefix(" "), *pieces[1:]]
