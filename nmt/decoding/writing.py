"""From the pieces that search found to text."""

import codecs
from collections.abc import Mapping, Sequence

import numpy as np

from nmt.corpus.tokenizer import UNK, Tokenizer
from nmt.decoding.grammar import spelling
from nmt.decoding.options import SearchOptions
from nmt.decoding.results import Attention, Hypothesis
from nmt.decoding.splitting import Part
from nmt.languages import base_language
from nmt.search.loop import Found
from nmt.text import normalize


def write(found: Found, part: Part, tokenizer: Tokenizer, options: SearchOptions) -> Hypothesis:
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


def _attended(found: Found, step: int, source: Sequence[str]) -> int:
    """The source word behind an unknown target word (Luong et al., section 4.1)."""
    if found.attention is None:  # the word at the same share of the way through the sentence
        weights = -np.abs((np.arange(len(source)) + 0.5) / len(source) - (step + 0.5) / len(found.pieces))
    else:
        weights = found.attention[step]
    is_word = [any(character.isalnum() for character in piece) for piece in source]
    return int((weights + 2 * np.array(is_word)).argmax())  # punctuation only if there is nothing else


def _look_up(word: str, dictionary: Mapping[str, str]) -> str:
    return normalize(dictionary.get(word) or dictionary.get(word.lower()) or "") or word


def join(parts: Sequence[Part], translated: Sequence[list[Hypothesis]], language: str) -> list[Hypothesis]:
    """A split line's k-th hypothesis is the k-th of each part. Its score is their mean, by source length."""
    if len(parts) == 1:
        return translated[0]
    gap = (
        "" if base_language(language) in ("zh", "ja") else " "
    )  # Thai and its kin end a sentence with a space
    lengths = [len(part.ids) for part in parts]
    return [
        Hypothesis(
            gap.join(hypothesis.text for hypothesis in hypotheses),
            float(np.average([hypothesis.score for hypothesis in hypotheses], weights=lengths)),
            _join_attention(parts, [each.attention for each in hypotheses if each.attention], gap),
        )
        for hypotheses in zip(*translated, strict=False)
    ]


def _join_attention(parts: Sequence[Part], blocks: Sequence[Attention], gap: str) -> Attention | None:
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
