"""From a model's pieces to words."""

import unicodedata
from collections.abc import Sequence

from nmt.text import normalize
from nmt.text.languages import is_unspaced


def word_numbers(pieces: Sequence[str], line: str | None = None) -> list[int]:
    """The white-space word that each piece starts in. A lone space goes with the word after it.

    Words are numbered as in `line`, if the pieces spell it, though normalising removes a wholly invisible one.
    """
    numbers, word = [], 0
    for at, piece in enumerate(pieces):
        if at > 0 and piece[:1].isspace():
            word += 1
        numbers.append(word)
        word += len(piece.split()[1:])  # a protected span may be several words
    as_written = [number for number, text in enumerate((line or "").split()) if normalize(text)]
    return [as_written[number] for number in numbers] if word == len(as_written) - 1 else numbers


def group_words(pieces: Sequence[str]) -> tuple[list[str], list[int]]:
    """The words, and each piece's word. Punctuation at a word's edge, and a Chinese piece, stand alone."""
    words: list[str] = []
    owners = []
    for index, piece in enumerate(pieces):
        if not words or (words[-1].strip() and _starts_word(words[-1], pieces[index:])):
            words.append("")
        words[-1] += piece
        owners.append(len(words) - 1)
    return words, owners


def _starts_word(before: str, pieces: Sequence[str]) -> bool:
    # The first bytes of a character have no text of their own, and go where its last byte goes.
    texts = filter(None, pieces[:12])
    piece = next(texts, "")
    following = next(texts, "")
    if not piece:
        return False
    if piece[0].isspace() or _is_punctuation(before):
        return True
    if unicodedata.category(piece[0]).startswith("M"):
        return False
    if _is_punctuation(piece):
        return not following[:1].isalnum() or is_unspaced([before[-1] + following[0]])
    return is_unspaced([before[-1]]) or is_unspaced([piece[0]])


def _is_punctuation(text: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in text.strip())
