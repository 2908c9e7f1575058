"""Text as people write it, and as a model sees it."""

import re
import unicodedata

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
MASK = "\x1a"  # covers a span, character for character
SUFFIX_SPACE = "\u202f"  # in Mongolian it joins a suffix to its word
LINE_BREAK = re.compile("[\n-\r\x1c-\x1f\x85\u2028\u2029]+")


def normalize(text: str) -> str:
    """What a model sees: NFC, single spaces, no control characters. A blank line gives ""."""
    if not text.isprintable():
        text = single_spaces(_REMOVED.sub("", text))
    elif "  " in text:
        text = " ".join(text.split())
    else:
        text = text.strip()
    if text.isascii():
        return text
    return "" if _INVISIBLE_ALONE.fullmatch(text) else unicodedata.normalize("NFC", text)


def single_spaces(text: str) -> str:
    if SUFFIX_SPACE not in text:
        return " ".join(text.split())
    return re.sub(r"(?!(?<=\S)\u202f[\u1800-\u18af])\s+", " ", text).strip()


def as_one_line(text: str) -> str:
    return LINE_BREAK.sub(" ", text)


def without_controls(text: str) -> str:
    """White space stays as it is."""
    return text if text.isprintable() else _REMOVED.sub("", text)


def as_cell(text: str) -> str:
    """A leading space keeps a spreadsheet from running the text as a formula, and normalising removes it."""
    return " " + text if text.startswith(("=", "+", "-", "@")) else text
