"""SRT and WebVTT. Only a cue's text is replaced: subtitle libraries would rewrite its id, settings and tags."""

import html
import io
import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby, pairwise

from nmt.files.structure import read_whole
from nmt.formats.units import Document, DocumentOptions, Inline, Part, Role, Tag, Unit, paired
from nmt.text.languages import is_unspaced

_TIME = r"(?:\d+:)?[0-5]?\d:[0-5]?\d[.,]\d{1,3}"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(\s.*)?")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_SRT_TAG = re.compile(r"<(/?)([bius]|font)\b[^<>]*>|\{\\[^{}]*\}", re.IGNORECASE)
_VTT_TAG = re.compile(r"<(/?)(\w*)[^<>]*>")
_SPEAKER = re.compile(r"(\s|<[^<>]*>|\{[^{}]*\})*[-–—－]|<v[ .]")


def read_subtitles(content: bytes, options: DocumentOptions, is_vtt: bool) -> Document:
    text = read_whole(io.BytesIO(content), options.name, options.encoding)
    parts = re.split(r"(\r*\n|\r)", text)  # lines, with their ends between them
    lines, line_end = parts[::2], "".join(parts[1:2]) or "\n"
    if is_vtt and not lines[0].startswith("WEBVTT"):
        raise options.broken(1, "a WebVTT file starts with WEBVTT")
    turns: list[list[int]] = []  # the lines of each speaker in each cue
    # YouTube starts a cue with a line of one space.
    filled = [bool(line.strip() or (line and "-->" in before)) for before, line in pairwise(["", *lines])]
    for has_text, numbers in groupby(range(len(lines)), filled.__getitem__):
        block = list(numbers)
        timings = [number for number in block if "-->" in lines[number]]
        if not has_text or (is_vtt and _NOT_A_CUE.match(lines[block[0]]) and not (block[0] == 0 and timings)):
            continue
        if not timings or timings[0] not in block[:2] or not _TIMING.fullmatch(lines[timings[0]]):
            at = timings[0] if timings else block[lines[block[0]].strip().isdigit() and len(block) > 1]
            raise options.broken(at + 1, "expected a cue's times, as in 00:00:01,000 --> 00:00:02,500")
        if again := [number for number in timings[1:] if _TIMING.fullmatch(lines[number])]:
            raise options.broken(again[0] + 1, "a cue starts with no blank line before it")
        spoken = [number for number in block if number > timings[0] and lines[number].strip()]
        for number in spoken:
            if number == spoken[0] or _SPEAKER.match(lines[number]):
                turns.append([])
            turns[-1].append(number)
    units = [_unit([lines[number].strip() for number in turn], turn[0] + 1, is_vtt) for turn in turns]
    escape = partial(html.escape, quote=False) if is_vtt else partial(re.sub, "-+->", "->")

    def write(translations: Sequence[Unit]) -> bytes:
        written = list(parts)
        for turn, unit, translation in zip(turns, units, translations, strict=True):
            if translation.parts != unit.parts:
                wrapped = line_end.join(_wrap(translation.written(escape), len(turn)))
                written[2 * turn[0] : 2 * turn[-1] + 1] = [wrapped] + [""] * (2 * len(turn) - 2)
        return "".join(written).encode()

    return Document(units, write)


def _unit(lines: list[str], number: int, is_vtt: bool) -> Unit:
    text, done = ("" if is_unspaced(lines) else " ").join(lines), 0
    parts: list[Part | Tag] = []
    unescape = html.unescape if is_vtt else str
    for tag in (_VTT_TAG if is_vtt else _SRT_TAG).finditer(text):
        parts += [unescape(text[done : tag.start()]), Tag((tag[2] or "").lower(), bool(tag[1]), tag[0])]
        done = tag.end()
    parts.append(unescape(text[done:]))
    return Unit(paired(parts, lambda tag: Inline(Role.MARK, tag.markup)), number)


def _wrap(text: str, count: int) -> list[str]:
    """At most `count` lines of like length, cut at spaces."""
    spaces = [match.start() for match in re.finditer(" (?![^<]*>)", text)]
    cuts = {
        min(spaces, key=lambda at: abs(at - len(text) * line / count)) for line in range(1, count) if spaces
    }
    return [
        line for start, end in pairwise([0, *sorted(cuts), len(text)]) if (line := text[start:end].strip())
    ]
