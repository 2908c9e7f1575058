"""SRT and WebVTT. Only a cue's words are replaced: subtitle libraries would rewrite its id, settings and tags."""

import html
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from nmt.formats.documents.locales import language_tag
from nmt.formats.documents.units import Document, DocumentOptions, Inline, Left, Part, Role, Tag, Unit, paired
from nmt.formats.documents.wrapping import shared_out
from nmt.formats.edits import Edit, Lines, edited, with_line_feeds
from nmt.text.languages import is_unspaced

_MOST_LINES = 12  # in one unit, so that no word drifts far from its time
_LONGEST_PAUSE = 5  # seconds, inside a sentence

_TIME = r"-?(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
_TIMING = regex.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(\s.*)?")
_NEAR_TIMING = regex.compile(r"\s*(\d+:\d\d:\d\d[.,]\d|\d+:\d\d\S*+\s*-+ ?>|\S*\s*-->\s*\d+:\d\d)")
_BLANK_LINE = regex.compile(r"(?r)\n[ \t]*\n")
_STATED_LANGUAGE = regex.compile(r"WEBVTT.*\n(?:\w+:\D.*\n)*?Language: *([\w-]+)")
_NOT_A_CUE = regex.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_TAG = regex.compile(
    r"""
    <rt> [^<>\n]* </rt>  # a reading says how the source's words are pronounced
    | < (?P<closes>/)? (?P<name>[a-z]+(?![^\s.>/]) | (?=\d+:\d\d)) [^<>\n]* >  # <i>, <v Ann>, or a word's time
    | \{ \\ (?P<name>[bius]) (?: 1 | (?P<closes>0) ) \}  # the override codes that come in pairs
    | \{ (?P<closes>/)? (?P<name>[biu]) \}
    | \{ (?: \\ | [a-z]: ) [^{}\n]* \}
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_MASK = "\0"  # covers a tag, character for character
_LINE_START = rf"^(?:[{_MASK}\ >–—-]|&gt;|\[[^\[\]]{{1,100}}\]){{0,300}}"
# What stays as it is, and ends a sentence. A sound's words are a sentence of their own.
_KEPT = regex.compile(
    rf"""
    [♪♫♩♬\[\]【】] | \\[Nn] | (?<=\ )\#(?=[{_MASK}\ ]*$)
    | (?<=[.?!]{_MASK}*\ {_MASK}*) - (?=\ ?\p{{Lu}})  # a second speaker on the line
    | (?<={_LINE_START}) (?:
        [-‐–—－](?![\d-]) | >+ | (?:&gt;)+ | \#(?=\ )  # a new speaker, or a song
        | (?P<label>\p{{Lu}} [\p{{Lu}}\d\ .'\#-]{{0,30}}) (?:\([^()]{{1,50}}\))? :(?!\S)  # MAN 2 (angry):
        | [(（] (?P<sound>[^()（）]{{1,200}}+) [)）]
    )
    | (?<={_LINE_START}\p{{Lu}}\p{{Ll}}{{1,20}}) : (?=\ \p{{Lu}})  # after a name, or a heading to translate
    | \( (?P<sound>[\p{{Lu}}\s]{{4,200}}+) \)
    """,
    regex.VERBOSE | regex.MULTILINE,
)
_WORDS = regex.compile(rf"[^\s{_MASK}](?:.*[^\s{_MASK}])?")
_ENDS = regex.compile(r"(?r)[\p{Sentence_Terminal}…][\p{Pe}\p{Quotation_Mark}]*$")
_FULL_STOP = regex.compile(rf"(?m)(?<!\.)[\p{{Sentence_Terminal}}--?!？！]{_MASK}*$", regex.V1)
_INNER_CAPITAL = regex.compile(r"(?<=\p{Ll} )\p{Lu}\w*")


class _Cue(NamedTuple):
    start: int  # of its text, in the file
    end: int
    shown: float  # in seconds
    hidden: float


@dataclass(frozen=True)
class _Line:
    """The words on one line of one speaker's turn, without the tags that go around them all."""

    start: int
    end: int
    cue: int
    words: str  # with no tags
    follows: bool  # whether only tags and white space part it from the line before
    is_anchored: bool  # whether it holds a code, such as a word's time, that must stay in its cue


def read_subtitles(content: bytes, options: DocumentOptions, is_vtt: bool) -> Document:
    text, line_end = with_line_feeds(options.decoded(content))
    if is_vtt and not text.lstrip().startswith("WEBVTT"):
        raise options.broken(1, "a WebVTT file starts with WEBVTT")
    masked = _TAG.sub(lambda tag: _MASK * len(tag[0]), text)
    cues = list(_cues(text, options, is_vtt))
    sentences = _sentences(list(_lines(text, masked, cues)), masked)
    labels = sum(bool(kept["label"]) for cue in cues for kept in _KEPT.finditer(masked, cue.start, cue.end))
    rows = Lines(text)
    units = [Unit(_parts(lines, text, is_vtt), rows.number_at(lines[0].start)) for lines in sentences]

    def escape(words: str) -> str:
        words = words.replace("\n", " ")
        return html.escape(words, quote=False) if is_vtt else regex.sub("-+->", "->", words)

    def write(translations: Sequence[Unit]) -> bytes:
        language = _STATED_LANGUAGE.match(text)
        edits = [Edit(*language.span(1), language_tag(options.direction.target))] if language else []
        for lines, unit, translation in zip(sentences, units, translations, strict=True):
            if str(translation) != str(unit) and _words_of(translation):
                edits += _edits(lines, translation, text, escape)
        return edited(text, edits).replace("\n", line_end).encode()

    return Document(units, write, Counter({Left.NOT_TEXT: labels}))


def _cues(text: str, options: DocumentOptions, is_vtt: bool) -> Iterator[_Cue]:
    """Those with any text. As in players, only times start a cue."""
    rows = list(regex.finditer(r"(?m)^.*\S.*$", text))
    timings = [place for place, row in enumerate(rows) if _TIMING.fullmatch(row[0])]
    faulty = [row for row in rows if _NEAR_TIMING.match(row[0]) and not _TIMING.fullmatch(row[0])]
    if rows and not timings and not is_vtt:
        faulty = rows[1:] or rows
    if faulty:
        number = Lines(text).number_at(faulty[0].start())
        raise options.broken(number, "expected a cue's times, as in 00:00:01,000 --> 00:00:02,500")

    def starts_block(row: regex.Match[str]) -> bool:
        return bool(_BLANK_LINE.match(text, 0, row.start()))

    for timing, following in pairwise([*timings, len(rows)]):
        own = rows[timing + 1 : following]
        if own and following < len(rows):
            is_name = is_vtt and starts_block(own[-1]) and not starts_block(rows[following])
            is_number = own[-1][0].strip("\ufeff \t").isdecimal()
            if is_name or is_number:  # the next cue's id
                own.pop()
        if is_vtt:
            notes = (at for at, row in enumerate(own) if starts_block(row) and _NOT_A_CUE.match(row[0]))
            own = own[: next(notes, None)]
        if own:
            shown, hidden = map(_seconds, regex.findall(_TIME, rows[timing][0])[:2])
            yield _Cue(own[0].start(), own[-1].end(), shown, hidden)


def _seconds(time: str) -> float:
    """Whole ones."""
    fields = regex.split("[.,]", time)[0].split(":")[:3]
    return sum(float(field) * 60**place for place, field in enumerate(reversed(fields)))


def _lines(text: str, masked: str, cues: Sequence[_Cue]) -> Iterator[_Line]:
    follows, voice = False, ""
    last_hidden = 0.0
    for cue, (start, end, shown, hidden) in enumerate(cues):
        follows = follows and shown - last_hidden <= _LONGEST_PAUSE
        last_hidden = hidden
        edges = [start]  # each stretch of speech starts at one and ends at the next
        for kept in _KEPT.finditer(masked, start, end):
            edges += [kept.start(), *(kept.span("sound") if kept["sound"] else ()), kept.end()]
        done = start
        for first, last in zip(edges[::2], [*edges[1::2], end], strict=True):
            follows = follows and first == start
            for words in _WORDS.finditer(masked, first, last):
                before = text[done : words.start()]
                speaker = "".join(regex.findall(r"<v[ .][^>]*>", before)) or voice
                left, right, is_anchored = _with_own_tags(text, masked, words, first, last)
                bare = words[0].replace(_MASK, "")
                yield _Line(left, right, cue, bare, follows and speaker == voice, is_anchored)
                follows, voice, done = True, speaker, words.end()


def _with_own_tags(
    text: str, masked: str, words: regex.Match[str], first: int, last: int
) -> tuple[int, int, bool]:
    """The words' span, widened to the tags whose partner is among them, and whether any there has no partner."""
    start = max(first, masked.rfind("\n", first, words.start()) + 1)
    end = masked.find("\n", words.end(), last)
    tags = list(_TAG.finditer(text, start, end if end >= 0 else last))
    left, right = words.span()
    opened, is_anchored = [], False
    for tag, code in zip(tags, paired(map(_tag, tags), _mark), strict=True):
        assert isinstance(code, Inline)
        if code.role == Role.OPEN:
            opened.append(tag)
        elif code.role == Role.CLOSE:
            opening = opened.pop()
            if left <= opening.start() < right or left <= tag.start() < right:
                left, right = min(left, opening.start()), max(right, tag.end())
        elif words.start() < tag.start() < words.end():
            is_anchored = True
    return left, right, is_anchored


def _sentences(lines: Sequence[_Line], masked: str) -> list[list[_Line]]:
    """The lines that are translated together. A sentence runs into the next cue only on good evidence."""
    always_capitalised = set(_INNER_CAPITAL.findall(masked))  # names, "I" and German's nouns
    anchored = {line.cue for line in lines if line.is_anchored}
    has_stops = len(_FULL_STOP.findall(masked)) >= len(lines) / 5

    def continues(before: _Line, line: _Line) -> bool:
        if not line.follows or (_ENDS.search(before.words) and not line.words[0].islower()):
            return False
        if before.cue == line.cue:
            return True
        if before.cue in anchored or line.cue in anchored or _ENDS.search(before.words):
            return False
        first_word = regex.split(r"\W", line.words.lstrip("\"'“‘„«("), maxsplit=1)[0]
        if first_word[:1].islower() or before.words.endswith(","):
            return True
        is_caseless = line.words == line.words.upper() and before.words == before.words.upper()
        return has_stops and (is_caseless or first_word in always_capitalised or first_word.isdigit())

    sentences: list[list[_Line]] = []
    for line in lines:
        if sentences and len(sentences[-1]) < _MOST_LINES and continues(sentences[-1][-1], line):
            sentences[-1].append(line)
        else:
            sentences.append([line])
    return sentences


def _tag(tag: regex.Match[str]) -> Tag:
    return Tag(tag[0][0] + (tag["name"] or "").lower(), bool(tag["closes"]), tag[0])


def _mark(tag: Tag) -> Inline:
    return Inline(Role.BREAK if tag.name == "<br" else Role.MARK, tag.markup)


def _parts(lines: Sequence[_Line], text: str, is_vtt: bool) -> tuple[Part, ...]:
    space = "" if is_unspaced([line.words for line in lines]) else " "
    joined = space.join(text[line.start : line.end] for line in lines)
    unescape = html.unescape if is_vtt else str
    parts: list[Part | Tag] = []
    done = 0
    for tag in _TAG.finditer(joined):
        parts += [unescape(joined[done : tag.start()]), _tag(tag)]
        done = tag.end()
    return paired([*parts, unescape(joined[done:])], _mark)


def _words_of(unit: Unit) -> str:
    return "".join(part for part in unit.parts if isinstance(part, str)).strip()


def _edits(
    lines: Sequence[_Line], translation: Unit, text: str, escape: Callable[[str], str]
) -> Iterator[Edit]:
    """The translation is shared out among the cues, and each cue's share among its lines."""
    cues = [list(own) for _, own in groupby(lines, lambda line: line.cue)]
    lengths = [sum(len(line.words) for line in own) for own in cues]
    shares = shared_out(translation, lengths, cuts_pairs=False)
    while len(shares) < len(cues):  # with too few words, the last stay on the screen
        shares.append(Unit((_words_of(shares[-1]) or _words_of(translation),)))
    for own, share in zip(cues, shares, strict=True):
        rows = shared_out(share, [len(line.words) for line in own], cuts_pairs=True)
        for line, row in zip(own, rows, strict=False):
            yield Edit(line.start, line.end, row.written(escape))
        for before, line in pairwise(own[len(rows) - 1 :]):  # left empty, a line would end its cue
            tags = _TAG.finditer(text, before.end, line.start)
            yield Edit(before.end, line.end, "".join(tag[0] for tag in tags))
