"""A user's line as segments for the model, and their translations as one line again."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from nmt.decoding.searcher import Searcher
from nmt.errors import NmtError
from nmt.text import normalize, without_controls
from nmt.text.languages import is_chinese_or_japanese
from nmt.text.sentences import place_to_cut, sentence_ends, verbatim_sentence_ends
from nmt.text.spans import BORDER, MASK, Element, Glossary, Kind, Span, find_markup, find_numbers, masked
from nmt.translation.options import SearchOptions
from nmt.translation.results import Attention, Hypothesis, Translation
from nmt.translation.segments import Segment, Written, diagonal
from nmt.translation.tags import Block, with_tags

logger = logging.getLogger(__name__)

MAX_ATTENTION_PIECES = 2000
_BREAK = regex.compile(
    rf"[\t{BORDER}]|^\p{{Lu}}{{2,}}:(?= \p{{Lu}}\p{{Ll}})"
)  # the last is a speaker or a heading
# Bullets, dashes, emoji, a menu's access key and a label's colon stay at the edge where they are.
_LEADING = regex.compile(
    r"(?:\s|[\p{So}\p{Sk}•·\ufe0f\u200d]|[\p{Sm}\p{Pd}*#]++(?=\s)|[\p{Pd}&_](?=\p{L})|\(?\w\)(?=\s)|（\w）)*+"
)
_TRAILING = regex.compile(r"(?r)(?:\s|:|(?<!\d)[\p{So}\p{Sk}\ufe0f\u200d]|\[\d+\])*")
_OPENERS, _CLOSERS = '([（【"“「«', ')]）】"”」»'


def _inside(text: str, first: int, last: int) -> tuple[int, int]:
    """Without brackets around it all, or a quote whose partner is in another sentence."""
    for opener, closer in zip(_OPENERS, _CLOSERS, strict=True):
        if opener in text or closer in text:
            sentence = text[first:last]
            marks = sum(map(sentence.count, {opener, closer}))
            opens, closes = sentence.startswith(opener), sentence.endswith(closer)
            if marks == 1 or (marks == 2 and opens and closes and opener in _OPENERS[:4]):
                first, last = first + opens, last - closes
    return first, last


class Line:
    def __init__(
        self,
        source: str,
        name: str,
        searcher: Searcher,
        options: SearchOptions,
        glossary: Glossary | None = None,
        quiet: bool = False,
    ) -> None:
        self.source, self.name, self.searcher, self.options = source, name, searcher, options
        self.text = normalize(source)
        self.spans: list[Span] = []
        self.elements: list[Element] = []
        if self.text and not options.verbatim:
            self.text, self.spans, self.elements = find_markup(without_controls(source))
        if glossary:  # a term may look like a file's name
            self.spans = [span for span in self.spans if span.text not in glossary.terms]
            self.spans += glossary.find(masked(self.text, self.spans))
        ends = [] if options.verbatim else self._sentence_ends()
        if not options.verbatim:
            self.spans += find_numbers(masked(self.text, self.spans), searcher.conventions[0])
        self.spans.sort(key=lambda span: span.start)
        self._starts = [span.start for span in self.spans]

        self.segments = sentences = self._segments(ends)
        pieces = sum(len(segment.ids) for segment in sentences)
        if options.attention and pieces > MAX_ATTENTION_PIECES:
            raise NmtError(
                f"{name}: {pieces:,} pieces, and attention is given for at most {MAX_ATTENTION_PIECES:,}. Split it up."
            )
        if not all(segment.fits for segment in sentences):
            longest = max(len(segment.ids) for segment in sentences)
            sentences = self._segments(verbatim_sentence_ends(self.text)) if options.verbatim else sentences
            self.segments = [part for sentence in sentences for part in self._halved(sentence)]
            if longest > searcher.longest_source and not quiet:
                message = (
                    "%s is longer than the model was trained for (%d pieces, over %d): split into %d parts."
                )
                logger.warning(message, name, longest, searcher.longest_source, len(self.segments))

    def _sentence_ends(self) -> list[int]:
        text = masked(self.text, self.spans).replace(MASK, "Q")  # to the segmenter, a span is a word
        breaks = [at for span in self.spans if span.kind == Kind.BREAK for at in span[:2]]
        breaks += [match.end() for match in _BREAK.finditer(text)]
        return sorted({*sentence_ends(text, self.searcher.model.direction.source), *breaks})

    def _segments(self, ends: Sequence[int]) -> list[Segment]:
        return [
            found
            for start, end in pairwise([0, *ends, len(self.text)])
            for found in self._segment(start, end)
        ]

    def _segment(self, start: int, end: int) -> list[Segment]:
        """One, or none if there are no words to translate."""
        spans = self.spans[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        start = max(start, self.spans[at - 1].end if (at := bisect_left(self._starts, start)) else 0)
        end = max(end, spans[-1].end if spans else 0)
        text = self.text[start:end]
        if self.options.verbatim:
            first, last = len(text) - len(text.lstrip()), len(text.rstrip())
            return (
                [Segment(self.text, start + first, start + last, [], self.searcher, self.options)]
                if first < last
                else []
            )
        prose = masked(text, [span for span in spans if span.kind != Kind.TERM], start)
        if not any(map(str.isalpha, prose)) and not any(span.kind == Kind.TERM for span in spans):
            return []
        # A lone tag at an edge stays there too.
        edges = masked(text, [span for span in spans if span.text.startswith(("<", "{\\"))], start).replace(
            MASK, "•"
        )
        first, last = _LEADING.match(edges).end(), _TRAILING.match(edges.replace("•", "©")).start()  # type: ignore[union-attr]
        first, last = _inside(edges, first, last)
        inner = [span for span in spans if span.end > start + first and span.start < start + last]
        start, end = (
            min([start + first, *(span.start for span in inner[:1])]),
            max([start + last, *(span.end for span in inner[-1:])]),
        )
        if start >= end:
            return []
        segment = Segment(self.text, start, end, inner, self.searcher, self.options)
        return (
            [segment]
            if any(map(str.isalpha, segment.shown)) or any(span.kind == Kind.TERM for span in inner)
            else []
        )

    def _halved(self, segment: Segment) -> list[Segment]:
        if segment.fits:
            return [segment]
        cut = segment.start + place_to_cut(masked(segment.text, segment.spans, segment.start))
        if span := next((span for span in segment.spans if span.start < cut < span.end), None):
            cut = span.start if span.start > segment.start else span.end
        if not segment.start < cut < segment.end:
            return [segment]
        halves = self._segment(segment.start, cut) + self._segment(cut, segment.end)
        return [part for half in halves for part in self._halved(half)]

    @property
    def needs_attention(self) -> bool:
        return self.options.attention or bool(self.elements)

    def translation(self) -> Translation:
        """The k-th hypothesis joins the k-th of each segment. Its score is their mean, by source length."""
        if not self.segments:
            text = without_controls(self.source) if self.text else ""
            pieces = [" " + text] if text else []
            attention = (
                Attention(pieces, pieces, [[1.0]] if text else [])
                if self.options.attention and self.searcher.attends
                else None
            )
            return Translation(self.source, [Hypothesis(text, 0.0, attention)])
        each = zip(*(segment.written for segment in self.segments), strict=False)
        return Translation(self.source, [self._join(written) for written in each])

    def _join(self, translated: Sequence[Written]) -> Hypothesis:
        lengths = [len(segment.ids) for segment in self.segments]
        score = translated[0].score
        if translated[1:]:
            score = float(np.average([written.score for written in translated], weights=lengths))
        target: list[str] = []
        ends: list[int] = []  # of the source pieces
        blocks, positions, done = [], [], 0

        edges = sorted({at for element in self.elements for at in element[:2]})

        def copy(end: int) -> str:
            """Pass on what lies between segments, and give the white space after it."""
            start = done
            for stop in [*edges[bisect_right(edges, start) : bisect_left(edges, end)], end]:
                if kept := self.text[start:stop].rstrip():
                    blocks.append(Block(len(target), len(ends), np.ones((1, 1))))
                    positions.append(float(len(ends)))
                    target.append(kept)
                    ends.append(start := start + len(kept))
            return self.text[start:end]

        for segment, written in zip(self.segments, translated, strict=True):
            gap, pieces = copy(segment.start), list(written.pieces)
            if target:
                if not self.text[done : segment.start].strip() and gap in ("", " "):
                    gap = "" if is_chinese_or_japanese(self.searcher.model.direction.target) else " "
                pieces[0] = gap + pieces[0].removeprefix(" ")
            if self.needs_attention:
                weights = (
                    written.weights
                    if written.weights is not None
                    else diagonal(len(pieces), len(segment.ids))
                )
                blocks.append(Block(len(target), len(ends), weights))
                positions += (
                    []
                    if written.positions is None
                    else (len(ends) + written.positions.astype(float)).tolist()
                )
                ends += segment.piece_ends()
            target += pieces
            done = segment.end
        copy(len(self.text))
        if self.elements:
            target = with_tags(target, blocks, ends, self.text, self.elements, self.searcher.conventions[1])
            target = [piece.replace(BORDER, "") for piece in target]
        attention = None
        if self.options.attention and self.searcher.attends:
            weights = np.zeros((len(target), len(ends)))
            for row, column, block in blocks:
                weights[row : row + len(block), column : column + block.shape[1]] = block
            is_local = translated[0].positions is not None
            attention = Attention(
                self._source_pieces(ends), target, weights.tolist(), positions if is_local else None
            )
        return Hypothesis("".join(target).removeprefix(" "), score, attention)

    def _source_pieces(self, ends: list[int]) -> list[str]:
        characters = list(self.text)
        for element in reversed(self.elements):
            start = min(element.start, len(characters) - 1)
            characters[start] = element.opening + characters[start]
            characters[max(start, element.end - 1)] += element.closing
        pieces = ["".join(characters[start:end]).replace(BORDER, "") for start, end in pairwise([0, *ends])]
        return [" " + pieces[0], *pieces[1:]]
