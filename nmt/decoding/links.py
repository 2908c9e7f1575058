"""From attention between pieces to links between white-space words."""

from collections.abc import Sequence

import numpy as np

from nmt.decoding.results import Attention
from nmt.text import normalize


def word_numbers(pieces: Sequence[str]) -> np.ndarray:
    """The white-space word that each piece belongs to. A lone space goes with the word after it."""
    return np.cumsum([number > 0 and piece.startswith(" ") for number, piece in enumerate(pieces)], dtype=int)


def word_links(attention: Attention, line: str) -> list[tuple[int, int]]:
    """(source word, target word), 0-based: each target word goes to the source word it attended most."""
    if not attention.source_pieces or not attention.target_pieces:
        return []
    source, target = word_numbers(attention.source_pieces), word_numbers(attention.target_pieces)
    by_word = np.zeros((target[-1] + 1, source[-1] + 1))
    np.add.at(by_word, (target[:, None], source), attention.weights)
    # Numbered as in `line`, though normalising removes a word that is wholly invisible.
    as_written = [number for number, word in enumerate(line.split()) if normalize(word)]
    numbers = as_written if len(as_written) == by_word.shape[1] else range(by_word.shape[1])
    return [(numbers[row.argmax()], word) for word, row in enumerate(by_word) if row.any()]
