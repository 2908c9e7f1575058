"""Joining the lines of hard-wrapped text, such as an e-book or a mail, into its paragraphs."""

from collections.abc import Iterator, Sequence
from itertools import islice

import regex

from nmt.text.languages import is_unspaced, width

_STOP = regex.compile(r"\p{Sentence_Terminal}")
_LAST_STOP = regex.compile(r"(?r)[\p{Sentence_Terminal})][\p{Pe}\p{Pf}\p{Pi}\"' ]*")  # matched from the end
_BROKEN_WORD = regex.compile(r"\w-$")
_WIDTHS = range(30, 200)  # that text is wrapped at
_FULL = 0.7  # of the width, from which a line may have ended for lack of room
_STRETCH = 300  # lines that are judged together, since one file may hold text from several sources
_LONGEST_PARAGRAPH = 1000  # lines


def paragraphs(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Each paragraph of normalised lines, with its first line's number. Unless wrapped, a line is a paragraph."""
    first, paragraph, previous = 0, "", ""
    for number, (line, wrapped_at) in enumerate(_with_wrap_widths(lines), 1):
        is_overlong = number - first > _LONGEST_PARAGRAPH and _LAST_STOP.match(previous)
        if wrapped_at and _continues(previous, line, wrapped_at) and not is_overlong:
            has_no_space = _BROKEN_WORD.search(previous) or is_unspaced([previous, line])
            paragraph += line if has_no_space else f" {line}"
        else:
            if paragraph:
                yield first, paragraph
            first, paragraph = number, line
        previous = line
    if paragraph:
        yield first, paragraph


def _with_wrap_widths(lines: Iterator[str]) -> Iterator[tuple[str, int | None]]:
    recent: list[str] = []
    while stretch := list(islice(lines, _STRETCH)):
        recent = (recent + stretch)[-_STRETCH:]  # the last stretch may be too short to judge alone
        wrapped_at = _wrap_width(list(filter(None, recent)))
        yield from ((line, wrapped_at) for line in stretch)


def _wrap_width(lines: Sequence[str]) -> int | None:
    """The width that the lines were wrapped at, if many end without a stop and those are as long as the longest."""
    unfinished = [line for line in lines if not _LAST_STOP.match(line)]
    if len(unfinished) < 3:
        return None
    widest = sorted(map(width, lines))[int(0.95 * len(lines))]
    cut = sum(width(line) >= _FULL * widest for line in unfinished)
    are_cut = cut > 0.25 * len(lines) and cut > 0.7 * len(unfinished)
    is_punctuated = sum(bool(_STOP.search(line)) for line in lines) > 0.1 * len(lines)
    return widest if are_cut and is_punctuated and widest in _WIDTHS else None


def _continues(previous: str, line: str, wrapped_at: int) -> bool:
    """A short line is a heading or ends its paragraph, unless its sentence plainly goes on."""
    if not previous or not line:
        return False
    return width(previous) >= _FULL * wrapped_at or (line[0].islower() and not _LAST_STOP.match(previous))
