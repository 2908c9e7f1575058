"""A short cut from a unit to its prompt, for what most lines are: one sentence with nothing to protect.

It gives what the pipeline's steps would, with far less work.
"""

import unicodedata
from functools import cache

import regex

from nmt.formats.documents.units import Unit
from nmt.text.casing import Case, case_of, for_model
from nmt.translation.names import find_names
from nmt.translation.protect import Prompt, first_letter_of, takes_capital
from nmt.translation.segment import Segment
from nmt.translation.traits import Traits

_LETTER = r"[\p{L}--\ufb00-\ufb06]"  # a ligature would have to be spelled out
_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_JOINTS = {
    ",": ", ",
    "，": "，",
    "、": "、",
    "-": r"(?<=\p{Cased})-(?=\p{Cased})",
    "'": r"(?<=\p{Cased})'(?=\p{Cased})",
}
_MARKS = {".": r"\ ?\.", "?": r"\ ?\?", "!": r"\ ?!", "。": "。", "？": "？", "！": "！", "।": "।"}


def plain_prompt(unit: Unit, traits: Traits) -> Prompt | None:
    if len(unit.parts) != 1 or not isinstance(text := unit.parts[0], str):
        return None
    source = traits.source
    if not _sentence(source.signs or "").fullmatch(text) or not unicodedata.is_normalized("NFC", text):
        return None
    if case_of(text, source) is not Case.SENTENCE or any(find_names(text, 0, Case.SENTENCE, traits)):
        return None
    read = for_model(text, Case.SENTENCE, source, capital=takes_capital(text, traits))
    ids = traits.tokenizer.encode_source(read)
    if len(ids) > traits.longest_source:
        return None
    segment = Segment(text, 0, len(text), (0, len(text)), [], [], Case.SENTENCE, source.ending_of(text[-1]))
    return Prompt(segment, read, ids, capital=first_letter_of(segment, source))


@cache
def _sentence(signs: str) -> regex.Pattern[str]:
    """Words and one closing mark, with no sign that the corpus has not shown."""
    joints = [" ", *(pattern for sign, pattern in _JOINTS.items() if sign in signs)]
    marks = ["(?!)", *(pattern for sign, pattern in _MARKS.items() if sign in signs)]
    return regex.compile(f"{_WORD}(?:(?:{'|'.join(joints)}){_WORD})*+(?:{'|'.join(marks)})", regex.V1)
