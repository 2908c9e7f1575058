"""Text as people write it, and as a model sees it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate

# Colour codes, controls but for white space, soft hyphens, zero-width spaces, direction marks, BOMs.
_REMOVED = re.compile(
    r"\x1b\[[0-9;]*m|"
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb]"
)
# Joiners, fillers, variation selectors and tags: they matter beside a letter, and show nothing alone.
_INVISIBLE_ALONE = re.compile(
    "[ \u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200c\u200d\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0000-\U000e01ef]*"
)


def normalize(text: str) -> str:
    """What a model sees: NFC, single spaces, no control characters. A blank line gives ""."""
    if not text.isprintable():
        text = " ".join(_REMOVED.sub("", text).split())
    elif "  " in text:
        text = " ".join(text.split())
    else:
        text = text.strip()
    if text.isascii():
        return text
    return "" if _INVISIBLE_ALONE.fullmatch(text) else unicodedata.normalize("NFC", text)


def word_numbers(pieces: Sequence[str], line: str | None = None) -> list[int]:
    """The white-space word that each piece belongs to. A lone space goes with the word after it.

    Words are numbered as in `line`, if the pieces spell it, though normalising removes a wholly invisible one.
    """
    numbers = list(accumulate(int(at > 0 and piece.startswith(" ")) for at, piece in enumerate(pieces)))
    as_written = [number for number, word in enumerate((line or "").split()) if normalize(word)]
    return [as_written[number] for number in numbers] if numbers[-1:] == [len(as_written) - 1] else numbers
