"""The noise that shows at sight: garbled text, pairs without a word, and fillers."""

import re
from collections import Counter
from collections.abc import Sequence

from nmt.text.languages import width

# UTF-8 that was read as cp1252 has an accented letter for a character's first byte, and then mostly signs.
_MOJIBAKE = re.compile(
    """
    [Â-ðР\ufffd锟] (?:
        (?<=[Â-ï]) [€ƒ†‡ˆ‰˜¡¢£¤¥¦§¨©ª¬¯±µ¶¸º¼½¾¿]
      | (?<=[ÃÐ]) [\xa1-\xbfŸœ–‚„]
      | (?<=[Â-ÅÈ]) (?<![A-ZÀ-Þ].) [\xa1-\xbfŸ‚„™…›‘“”—]  # signs that may well follow a word in capitals
      | (?<=[a-z][Ã-Å]) | (?<=[ ]Ã) [ ]  # letters such as í, č and à, whose second byte is lost
      | (?<=à) [²³] | (?<=[áð]) (?:Ÿ|ž[˜™š])  # Kannada, Khmer and emoji
      | (?<=Р) [°µѕ]  # Russian that was read as cp1251
      | (?<=\ufffd) | (?<=锟) 斤拷  # the mark of a lost character, and that mark read as GBK
    )""",
    re.VERBOSE,
)
_PLAIN_WORD = re.compile(r"[^\W\d_]+[ ,]")
_ADDRESS_OR_NUMBER = re.compile(r"(?:https?://|www\.)[!-~]*|\b(?=[a-f]*[0-9])[0-9a-f]+\b", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_TOKEN = re.compile(r"\w+")
_SHORTEST_JUNK = 15  # characters
_LONGEST_FILLER = 30  # characters
_FILLER_SHARE = 0.003


def is_garbled(text: str) -> bool:
    return not text.isascii() and bool(_MOJIBAKE.search(text))


def find_fillers(sources: Sequence[str], targets: Sequence[str]) -> set[str]:
    """The short lines, such as N/A, that stand for many different long ones."""
    counts = Counter(filter(None, (dwarfed_side(*pair) for pair in set(zip(sources, targets, strict=True)))))
    if counts.total() > len(sources) / 2:  # then the targets are meant to be short
        return set()
    return {line for line, count in counts.items() if count >= max(5, _FILLER_SHARE * len(sources))}


def dwarfed_side(source: str, target: str) -> str | None:
    """The side that is short, and far shorter than the other, if there is one."""
    if min(len(source), len(target)) > _LONGEST_FILLER:
        return None
    short, long = sorted((source, target), key=width)
    return short if width(long) > 3 * width(short) + 5 else None


def is_junk(source: str, target: str) -> bool:
    """Whether the sides have no word, and nothing in common either, as a date has with its translation."""
    if _PLAIN_WORD.match(source) or max(len(source), len(target)) < _SHORTEST_JUNK or source == target:
        return False
    if _LETTER.search(_ADDRESS_OR_NUMBER.sub("", f"{source} {target}")):
        return False
    return set(_TOKEN.findall(source)).isdisjoint(_TOKEN.findall(target))
