"""Word alignment of sentence pairs, by one model or by one for each direction."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from nmt.alignment.links import Link, choose_links, merge_pieces
from nmt.alignment.weights import MAX_PIECES, attention_along
from nmt.backends.weights import network_of
from nmt.batching import chunks
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.model import Seq2Seq
from nmt.store.model import StoredModel
from nmt.text import normalize
from nmt.text.words import word_numbers
from nmt.tokenizer import Vocabulary

logger = logging.getLogger(__name__)

_BLOCK_PAIRS, _BLOCK_CELLS = 1000, 1 << 22  # what is read, sorted by length and held at a time


class Pieces(NamedTuple):
    ids: list[int]
    words: list[int]  # for each piece, the index of its word among the white-space words as written
    cut: bool  # at MAX_PIECES


def split_into_pieces(text: str, vocabulary: Vocabulary) -> Pieces:
    # Word by word, because normalising may remove a whole word, and the words after it keep their numbers.
    joined = " ".join(filter(None, map(normalize, text.split())))
    words = word_numbers(vocabulary.surfaces(joined), text) if joined else []
    return Pieces(vocabulary.encode(joined)[:MAX_PIECES], words[:MAX_PIECES], len(words) > MAX_PIECES)


def require_attention(model: StoredModel, name: str) -> None:
    if not model.config.model.attends:
        raise NmtError(
            f"{name} has no attention to show.", "Use a model whose attention score is not 'none'."
        )


@dataclass(frozen=True)
class Aligner:
    model: StoredModel
    reverse: StoredModel | None = None
    method: str = "posterior"
    symmetrize: str = "path"
    threshold: float = 0.0
    device: torch.device | str = "cpu"

    def __post_init__(self) -> None:
        require_attention(self.model, "The model")
        if self.reverse:
            require_attention(self.reverse, "The reverse model")

    @cached_property
    def _networks(self) -> list[Seq2Seq]:
        return [network_of(model, self.device) for model in (self.model, self.reverse) if model]

    def align(self, pairs: Iterable[Pair]) -> Iterator[tuple[Pair, list[Link]]]:
        """Every pair, in order, with its links."""
        for block in chunks(pairs, _BLOCK_PAIRS, _cells, _BLOCK_CELLS):
            for pair, (forward, backward) in zip(block, self.weigh(block), strict=True):
                yield pair, choose_links(forward, backward, self.symmetrize, self.threshold)

    def weigh(self, pairs: Sequence[Pair]) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """What each model makes of each pair, as [target word, source word]."""
        forward = self._word_weights(self.model, self._networks[0], pairs)
        if not self.reverse:
            return [(weights, None) for weights in forward]
        swapped = [pair._replace(source=pair.target, target=pair.source) for pair in pairs]
        backward = self._word_weights(self.reverse, self._networks[1], swapped)
        matched: list[tuple[np.ndarray, np.ndarray | None]] = []
        for one, other in zip(forward, backward, strict=True):
            rows, columns = np.minimum(one.shape, other.T.shape)  # two tokenizers may cut at different words
            matched.append((one[:rows, :columns], other.T[:rows, :columns]))
        return matched

    def _word_weights(self, model: StoredModel, network: Seq2Seq, pairs: Sequence[Pair]) -> list[np.ndarray]:
        sides = {}
        for index, pair in enumerate(pairs):
            source = split_into_pieces(pair.source, model.tokenizer.source)
            target = split_into_pieces(pair.target, model.tokenizer.target)
            if source.ids and target.ids:
                sides[index] = source, target
            if (source.cut or target.cut) and model is self.model:
                message = "%s, line %d: only the first %d pieces of each side are aligned."
                logger.warning(message, pair.origin, pair.line, MAX_PIECES)
        sources = [source.ids for source, _ in sides.values()]
        targets = [target.ids for _, target in sides.values()]
        forced = attention_along(network, sources, targets, self.method)
        merged = [np.zeros((1, 1))] * len(pairs)  # an empty side leaves nothing to link
        for (index, (source, target)), (weights, _) in zip(sides.items(), forced, strict=True):
            shape = (target.words[-1] + 1, source.words[-1] + 1)
            merged[index] = merge_pieces(weights, source.words, target.words, shape)
        return merged


def _cells(pair: Pair) -> int:
    return min(len(pair.source), MAX_PIECES) * min(len(pair.target), MAX_PIECES)
