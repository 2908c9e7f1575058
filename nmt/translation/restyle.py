"""A match's translation, in the case and with the closing mark of the text that it now translates."""

from collections.abc import Sequence

from nmt.text.casing import first_word, in_usual_case, with_capital
from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import upper
from nmt.text.punctuation import Ending, folded, mark_of
from nmt.translation.check import copies_of
from nmt.translation.traits import Traits

# A question or an exclamation may need other words, or a mark at its start.
_EXCHANGEABLE = (Ending.NONE, Ending.STOP, Ending.ELLIPSIS, Ending.PAUSE)


def restyled(translation: str, old: str, new: str, kept: Sequence[str], traits: Traits) -> str | None:
    """None if the sources differ in any other way. What is `kept` is code, and has no case."""
    if old == new:
        return translation
    old_mark, new_mark = _last_mark(old), _last_mark(new)
    old, new = old.removesuffix(old_mark), new.removesuffix(new_mark)
    if old.casefold() != new.casefold():
        return None
    if folded(old_mark).strip() != folded(new_mark).strip():
        if not all(traits.source.ending_of(mark) in _EXCHANGEABLE for mark in (old_mark, new_mark)):
            return None
        mark = _in_target(new_mark, traits.source.ending_of(new_mark), traits.target)
        own_mark = _last_mark(translation)
        if old_mark or (mark and own_mark):  # otherwise a mark is the translator's own
            translation = translation.removesuffix(own_mark)
        translation += mark
    return _in_case(translation, old, new, kept, traits.target)


def _last_mark(text: str) -> str:
    """One inside quotes or brackets is not the sentence's own."""
    mark = mark_of(text)
    return mark if text.endswith(mark) else ""


def _in_target(mark: str, ending: Ending, target: Conventions) -> str:
    if not mark:
        return ""
    usual = target.mark_for(ending)
    if ending == Ending.STOP or folded(usual).strip() == folded(mark).strip():
        return usual
    return target.typed(mark) if ending == Ending.PAUSE else mark


def _in_case(translation: str, old: str, new: str, kept: Sequence[str], target: Conventions) -> str | None:
    if old == new:
        return translation
    words = list(zip(WORD.findall(old), WORD.findall(new), strict=False))
    if new.isupper() and len(words) > 1:
        return _in_capitals(translation, kept, target.language)
    if any(own[1:] != other[1:] for own, other in words):  # "US" is not "us"
        return None
    if first_word(old) == first_word(new) or translation.startswith(tuple(filter(None, kept))):
        return translation
    return (
        in_usual_case(translation, target) if first_word(new).islower() else with_capital(translation, target)
    )


def _in_capitals(text: str, kept: Sequence[str], language: str) -> str:
    changed, done = "", 0
    for start, copy in copies_of(filter(None, kept), text):
        changed += upper(text[done:start], language) + copy
        done = start + len(copy)
    return changed + upper(text[done:], language)
