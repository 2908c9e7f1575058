"""A segment is what the model reads at once. This is the one place where its text is changed and restored."""

import codecs
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, compress, cycle
from typing import NamedTuple

import numpy as np
import regex

from nmt.decoding.searcher import Searcher, Source
from nmt.search.beam import Finished
from nmt.text import SUFFIX_SPACE, normalize, single_spaces
from nmt.text.casing import Case, as_input, case_of, first_word, for_model
from nmt.text.languages import UNSPACED_LETTER, has_cjk, is_chinese_or_japanese, width, writes_without_spaces
from nmt.text.spans import MASK, Kind, Span, came_through, find_names, masked, occurrences
from nmt.text.words import group_words
from nmt.tokenizer import UNK
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.translation.options import SearchOptions

_PHRASE_WORDS = 3  # at most this many, with no stop, are a phrase and not a sentence
_ENDED = regex.compile(r"[[\p{Po}\p{Pd}]--[\"'%]][\p{Pe}\p{Pi}\p{Pf}\"' ]*$", regex.V1)
_FINAL_STOP = regex.compile(r"\s*\p{Sentence_Terminal}+(?=[\p{Pe}\p{Pi}\p{Pf}\"']*$)")
_SYMBOL = re.compile(f"[{SYMBOLS}]")
_UNSPACED_OR_WIDE = regex.compile(rf"{UNSPACED_LETTER}|[\u3000-\u303f\uff00-\uffef]")
_UNNUMBERED = re.compile(r"^[^/]*?(%(?!\d+\$|\()[^a-zA-Z%]*[a-zA-Z@]|\{(:[^}]*)?\})")
_NARROW = str.maketrans("０１２３４５６７８９％", "0123456789%")
_LOOP = re.compile(r"(.{1,8}?)\1\1", re.DOTALL)
_TOO_SHORT, _LONG_ENOUGH_TO_JUDGE = 0.3, 8  # of the usual length; source pieces


class Written(NamedTuple):
    """One translation of a segment."""

    pieces: list[str]
    score: float
    weights: np.ndarray | None  # [target piece, source piece]
    positions: np.ndarray | None


class Segment:
    """The characters from `start` to `end` of a line, which has these `spans` there."""

    def __init__(
        self,
        line: str,
        start: int,
        end: int,
        spans: Sequence[Span],
        searcher: Searcher,
        options: SearchOptions,
    ) -> None:
        self.line, self.start, self.end, self.searcher, self.options = line, start, end, searcher, options
        self.text, self.spans = line[start:end], list(spans)
        self.case, self.is_phrase, self.lacks_stop = Case.SENTENCE, False, False
        self.capital: bool | None = None  # what to do to the translation's first letter
        self.written: list[Written] = []
        self.fault = ""
        if not options.verbatim:
            self._study()
        # Samples are not searched twice, since each would need its own second try.
        self.protect(everything=options.sample)

    def _study(self) -> None:
        """Find the names, the case, and whether it is a sentence."""
        source, target = self.searcher.conventions
        prose = masked(self.text, [span for span in self.spans if span.kind != Kind.TERM], self.start)
        self.case = case_of(prose, source)
        if self.searcher.tokenizer.kind != "word":  # such a model copies unknown words itself
            names = find_names(
                masked(self.text, self.spans, self.start), self.start, self.case, source, target
            )
            self.spans = sorted(self.spans + names, key=lambda span: span.start)
        self.lacks_stop = not _ENDED.search(prose[-8:])
        words = (
            len(self.text.split()) if not has_cjk(prose) else width(re.sub(f"{MASK}+", "xxxxx", prose)) / 4
        )
        self.is_phrase = self.lacks_stop and words <= _PHRASE_WORDS
        first = first_word(prose)
        if first and not source.in_capitals and (self.is_phrase or first[0].isupper() != source.capitalises):
            self.capital = first[0].isupper() if first.islower() or first.istitle() else None
        for place, span in enumerate(self.spans):
            if span.kind == Kind.NUMBER and not is_chinese_or_japanese(target.language):
                self.spans[place] = span._replace(text=span.text.translate(_NARROW))
            starts_sentence = span.start == self.start and self.text[0].isupper() and span.text.islower()
            if span.kind == Kind.TERM and (self.case == Case.UPPER or starts_sentence):
                case = Case.UPPER if self.case == Case.UPPER else Case.SENTENCE
                self.spans[place] = span._replace(text=as_input([span.text], case, True, target)[0])

    def protect(self, everything: bool) -> None:
        """Make the model's `ids`. Numbers and terms get a symbol only with `everything`."""
        vocabulary, conventions = self.searcher.tokenizer.source, self.searcher.conventions[0]
        self.protected = self._joined(
            [span for span in self.spans if everything or span.kind in (Kind.FIXED, Kind.NAME)]
        )
        text, done = "", self.start
        for span, symbol in zip(self.protected, cycle(SYMBOLS)):
            text, done = text + self.line[done : span.start] + symbol, span.end
            if self.line[done : done + 1].isalnum() and not _UNSPACED_OR_WIDE.match(self.line, done):
                text += " "
        text = single_spaces(text + self.line[done : self.end])
        if SUFFIX_SPACE in text and not self.searcher.knows_suffix_space:
            text = text.replace(SUFFIX_SPACE, " ")
        if not self.options.verbatim:
            as_sentence = not (self.is_phrase and self.searcher.knows_phrases)
            text = for_model(text, self.case, conventions, capital=as_sentence and conventions.capitalises)
            text += conventions.stop * (as_sentence and self.lacks_stop)
        self.shown = text
        self.symbols = self.searcher.symbols_for(text)[: len(self.protected)] if self.protected else []
        self.ids = self._encoded()[0] if self.symbols else vocabulary.encode(text)

    def _joined(self, spans: list[Span]) -> list[Span]:
        """Spans that touch, and a name of several words, are one."""
        joined: list[Span] = []
        for span in spans:
            gap = self.line[joined[-1].end : span.start] if joined else None
            kinds = {span.kind, *(each.kind for each in joined[-1:])}
            if (gap == "" and Kind.TERM not in kinds) or (gap == " " and kinds == {Kind.NAME}):
                joined[-1] = joined[-1]._replace(end=span.end, text=joined[-1].text + gap + span.text)
            else:
                joined.append(span)
        return joined

    def _encoded(self) -> tuple[list[int], list[str]]:
        ids_of = {character: symbol.source for character, symbol in zip(SYMBOLS, self.symbols, strict=False)}
        return self.searcher.tokenizer.source.encode_with_symbols(self.shown, ids_of)

    @property
    def fits(self) -> bool:
        return len(self.ids) <= self.searcher.longest_source and len(self.spans) <= len(SYMBOLS)

    def source(self, attention: bool) -> Source:
        targets = [symbol.target for symbol in self.symbols if symbol.target >= 0]
        return Source(self.ids, targets, attention or bool(self.symbols))

    def piece_ends(self) -> list[int]:
        """Where in the line each source piece ends."""
        span_ends, at, ends = {span.start: span.end for span in self.protected}, self.start, []
        for surface in self._encoded()[1]:
            for character in surface:
                while at < self.end and self.line[at].isspace():
                    at += 1
                if not character.isspace():
                    at = min(span_ends.get(at, at + 1), self.end)
            ends.append(at)
        return [*ends[:-1], self.end]

    def restore(self, found: Sequence[Finished]) -> bool:
        """Set `written`. False if the best of these lost a number or a term that was left to the model."""
        self.written = [self._write(each) for each in found]
        if left := [
            span
            for span in self.spans
            if not any(each.start <= span.start < each.end for each in self.protected)
        ]:
            whole = [came_through(left, "".join(each.pieces)) for each in self.written]
            if not whole[0]:
                return False
            self.written = list(compress(self.written, whole))
        if not self.options.verbatim:
            self.fault = self._fault(found[0].pieces[: len(self.written[0].pieces)])
        return True

    def _fault(self, pieces: list[int]) -> str:
        searcher = self.searcher
        if _loops(pieces) and not _loops(self.ids):
            return "repeats itself"
        if len(pieces) >= searcher.limits(np.array(len(self.ids)), self.options):
            return "stops at the length limit"
        usual = searcher.usual_ratio * len(self.ids)
        return (
            "is far too short"
            if len(self.ids) >= _LONG_ENOUGH_TO_JUDGE and len(pieces) < _TOO_SHORT * usual
            else ""
        )

    def _write(self, found: Finished) -> Written:
        written = Written(self._spell(found), found.score, found.attention, found.positions)
        if self.options.verbatim:
            return written
        if self.is_phrase and not self.symbols:
            written = self._once(written)
        if self.symbols:
            written = self._with_every_symbol(written)
        pieces = written.pieces
        if self.lacks_stop and (stop := _FINAL_STOP.search("".join(pieces))) and stop.start() > 1:
            pieces = _without(pieces, *stop.span())
        pieces = as_input(pieces, self.case, self.capital, self.searcher.conventions[1])
        return written._replace(pieces=self._with_spans(pieces) if self.symbols else pieces)

    def _spell(self, found: Finished) -> list[str]:
        vocabulary, decoder = self.searcher.tokenizer.target, codecs.getincrementaldecoder("utf-8")()
        characters = {
            symbol.target: character for symbol, character in zip(self.symbols, SYMBOLS, strict=False)
        }
        pieces = [
            characters.get(piece) or decoder.decode(vocabulary.spelling(piece)) for piece in found.pieces
        ]
        source = self._encoded()[1] if UNK in found.pieces else []
        for step, piece in enumerate(found.pieces):
            if piece == UNK:
                word = source[_attended(found, step, source)]
                follows_mark = step > 0 and not pieces[step - 1][-1:].isalnum() and not word.startswith(" ")
                gap = "" if follows_mark else " "  # as after an opening bracket on both sides
                pieces[step] = (
                    "" if _SYMBOL.match(word) else gap + _look_up(word.strip(), self.options.dictionary or {})
                )
        return pieces

    def _once(self, written: Written) -> Written:
        """A model that saw only sentences says a phrase over and over."""
        words, owners = group_words(written.pieces)
        keys = [word.strip().lower() for word in words]
        source = self.text.lower().split()
        repeats = (
            at
            for at in range(1, len(keys))
            if keys[at].isalnum()
            and keys[at] in (keys[at - 1 : at] if self.searcher.knows_phrases else keys[:at])
        )
        if (
            len(set(source)) < len(source)
            or (again := next(repeats, None)) is None
            or (self.searcher.knows_phrases and has_cjk(keys[again]))
        ):
            return written
        return _take(written, list(range(owners.index(again))))

    def _with_every_symbol(self, written: Written) -> Written:
        """Where search could not place one, it goes where its source piece got the most attention."""
        surfaces = self._encoded()[1]
        for character in SYMBOLS[: len(self.symbols)]:
            column, rows = surfaces.index(character), list(range(len(written.pieces)))
            if character not in written.pieces:
                weights = (
                    written.weights if written.weights is not None else diagonal(len(rows), len(surfaces))
                )
                owners, best = group_words(written.pieces)[1], int(weights[:, column].argmax())
                word = [row for row in rows if owners[row] == owners[best]]
                # A word that looked at little else is the model's try at translating the symbol.
                text = "".join(written.pieces[row] for row in word).strip()
                resume = word[-1] + 1 if weights[best, column] > 0.5 and text.isalpha() else word[0]
                written = _take(written, [*rows[: word[0]], best, *rows[resume:]])
                written.pieces[word[0]] = character
        return written

    def _with_spans(self, pieces: list[str]) -> list[str]:
        for span in self.protected:  # the model has no business writing one itself
            for start in reversed(occurrences(span.text, "".join(pieces))) if span.kind != Kind.TERM else ():
                pieces = _without(pieces, start, start + len(span.text))
        pieces, spans = list(pieces), dict(zip(SYMBOLS, self.protected, strict=False))
        # %s and {} are filled in the order in which they stand.
        unnumbered = [symbol for symbol, span in spans.items() if _UNNUMBERED.search(span.text)]
        in_order = iter(unnumbered)
        pieces = [next(in_order) if piece in unnumbered else piece for piece in pieces]
        spaced = not writes_without_spaces(self.searcher.model.direction.target)
        for at in [at for at, piece in enumerate(pieces) if piece in spans]:
            span, before = spans[pieces[at]], "".join(pieces[:at])[-1:]
            opens = before in "([{„‚¿¡/" or (
                before == self.line[span.start - 1 : span.start]
                and not before.isalnum()
                and before not in ",.;:!?"
            )
            gap = before != " " and (not opens if spaced else before.isascii() and before.isalnum())
            pieces[at] = " " * gap + span.text
            # What follows must not run on into a number or an address.
            after = next((place for place in range(at + 1, len(pieces)) if pieces[place]), at)
            first = pieces[after][0]
            is_new_joint = (
                span.kind == Kind.FIXED and first in "-/_" and not self.line.startswith(first, span.end)
            )
            if after > at and (is_new_joint or (first.isalnum() and not _UNSPACED_OR_WIDE.match(first))):
                pieces[after] = " " + pieces[after]
        return pieces


def diagonal(rows: int, columns: int) -> np.ndarray:
    """For a model without attention: each target piece goes with the source piece as far through its sentence."""
    distances = np.abs((np.arange(columns) + 0.5) / columns - (np.arange(rows)[:, None] + 0.5) / rows)
    return (distances == distances.min(axis=1, keepdims=True)) * 0.5


def _take(written: Written, rows: list[int]) -> Written:
    weights, positions = (None if part is None else part[rows] for part in written[2:])
    return Written([written.pieces[row] for row in rows], written.score, weights, positions)


def _without(pieces: list[str], start: int, end: int) -> list[str]:
    """The same pieces, less these characters of their text."""
    offsets = accumulate(map(len, pieces), initial=0)
    return [
        piece[: max(0, start - at)] + piece[max(0, end - at) :]
        for piece, at in zip(pieces, offsets, strict=False)
    ]


def _loops(ids: list[int]) -> bool:
    return len(set(ids)) < len(ids) - 1 and bool(_LOOP.search("".join(map(chr, ids))))


def _attended(found: Finished, step: int, source: Sequence[str]) -> int:
    """The source word behind an unknown target word (Luong et al., section 4.1)."""
    if found.attention is None:  # the word at the same share of the way through the sentence
        weights = -np.abs((np.arange(len(source)) + 0.5) / len(source) - (step + 0.5) / len(found.pieces))
    else:
        weights = found.attention[step]
    is_word = [any(character.isalnum() for character in piece) for piece in source]
    return int((weights + 2 * np.array(is_word)).argmax())  # punctuation only if there is nothing else


def _look_up(word: str, dictionary: Mapping[str, str]) -> str:
    return normalize(dictionary.get(word) or dictionary.get(word.lower()) or "") or word
