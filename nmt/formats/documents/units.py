"""What every document is to the translator: units of text with typed inline codes, as in XLIFF.

A format's reader finds its own markup once, with that format's parser, and its writer puts it back.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from itertools import groupby

from nmt.errors import NmtError
from nmt.files.lines import decode_whole, encoding_for
from nmt.text.languages import Direction
from nmt.text.usage import Usage


class Role(Enum):
    OPEN = auto()  # with the CLOSE that matches it, as brackets do, it goes around the words that it held
    CLOSE = auto()
    WORD = auto()  # stands for a word, and moves as one: a placeholder, an image, a piece of code
    MARK = auto()  # has no width, and stays with its word: a footnote's mark, a comment, a time stamp
    BREAK = auto()  # no word moves across it: a line break, a template's branch


@dataclass(frozen=True, eq=False)
class Inline:
    """A code that the translation gets back once. Codes compare by identity, so a writer may use them as keys."""

    role: Role
    markup: str = ""  # as the file writes it, for the format's own writer
    text: str = ""  # what a WORD would be in a corpus, such as %s. A model that knows it is shown it
    ordered: bool = False  # whether a WORD must keep its place among the others that are ordered


Part = str | Inline


@dataclass(frozen=True)
class Note:
    """What a translator should know of a translation."""

    confidence: float
    match: int  # the percentage of a memory's match, or 0
    faults: Sequence[str]
    matched: tuple[str, str] = ("", "")  # the source and the translation of that match

    def __str__(self) -> str:
        match = [f"match {self.match}%"] if self.match else []
        return ", ".join([f"confidence {self.confidence:.2f}", *match, *self.faults])


@dataclass(frozen=True)
class Unit:
    """What is translated together, such as a paragraph. Its strings are plain text, with nothing escaped.

    Each OPEN has its CLOSE, well nested. A translation has the very same codes, well nested too. Its MARKs and
    BREAKs keep their order, and the white space at its edges stays.
    """

    parts: tuple[Part, ...]
    line: int = 1  # in its file, for messages
    # The whole string as a corpus would have it, where the writer can take one back. A translation that has it
    # is a memory's, and has no codes.
    original: str = field(default="", compare=False)
    # How the writer takes it, if the format has a rule of its own: "" if it will not do.
    adopted: Callable[[str], str] | None = field(default=None, compare=False)
    usage: Usage = field(default=Usage(), compare=False)
    note: Note | None = field(default=None, compare=False)  # of a translation
    fits: Callable[[str], bool] | None = field(
        default=None, compare=False
    )  # where the file limits its length

    def written(self, escape: Callable[[str], str] = str) -> str:
        return "".join([escape(part) if isinstance(part, str) else part.markup for part in self.parts])

    @property
    def length(self) -> int:
        """In characters, with one for each code."""
        return sum([len(part) if isinstance(part, str) else 1 for part in self.parts])

    @property
    def codes(self) -> list[Inline]:
        return [part for part in self.parts if isinstance(part, Inline)]

    def labels(self) -> dict[Inline, str]:
        """What stands for each code in a memory or a review: a placeholder's own text, or a numbered tag."""
        labels, opened = {}, []
        for number, code in enumerate(self.codes, 1):
            if code.role == Role.OPEN:
                opened.append(number)
                labels[code] = f"<{number}>"
            elif code.role == Role.CLOSE:
                labels[code] = f"</{opened.pop()}>"
            else:
                labels[code] = code.text or f"<{number}/>"
        return labels

    def labelled(self, labels: Mapping[Inline, str]) -> str:
        return "".join(part if isinstance(part, str) else labels[part] for part in self.parts)

    def __str__(self) -> str:
        return self.written()


class Left(StrEnum):
    """Why a reader passes over some words."""

    FINISHED = "finished"
    LOCKED = "marked to stay"
    CODE = "code"
    COMPUTED = "computed"
    HIDDEN = "hidden"
    NOT_TEXT = "notes, labels or settings"
    UNREAD = "where nmt does not translate"


@dataclass(frozen=True)
class Document:
    units: Sequence[Unit]
    # From a translation of each unit to the whole file. A unit with nothing to translate comes back equal.
    write: Callable[[Sequence[Unit]], bytes]
    left: Counter[Left] = field(default_factory=Counter)  # the stretches of words that no unit has


@dataclass(frozen=True)
class DocumentOptions:
    name: str  # for messages
    direction: Direction
    encoding: str | None = None
    redo_fuzzy: bool = False

    def decoded(self, content: bytes, declared: str | None = None) -> str:
        """By its byte order mark, else as the user says, else in the encoding that the file declares."""
        return decode_whole(content, self.name, encoding_for(self.name, self.encoding) or declared)

    def broken(self, line: int, cause: str) -> NmtError:
        fix = "Fix it, or add `input_format=text` to read plain lines."
        return NmtError(f"{cause}.", fix, file=self.name, line=line)


@dataclass(frozen=True)
class Tag:
    """An opening or a closing tag as it was read, which may have no partner."""

    name: str
    closes: bool
    markup: str


def paired(parts: Iterable[Part | Tag], lone: Callable[[Tag], Part]) -> tuple[Part, ...]:
    """Each tag as an OPEN or a CLOSE. Those with no partner, or that cross others, become what `lone` says."""
    found = list(parts)
    waiting: list[tuple[int, Tag]] = []
    open_names: Counter[str] = Counter()
    for at, tag in enumerate(found):
        if not isinstance(tag, Tag):
            continue
        if not tag.closes:
            waiting.append((at, tag))
            open_names[tag.name] += 1
        elif open_names[tag.name]:
            while waiting[-1][1].name != tag.name:
                open_names[waiting.pop()[1].name] -= 1
            opened_at, opening = waiting.pop()
            open_names[tag.name] -= 1
            found[opened_at], found[at] = Inline(Role.OPEN, opening.markup), Inline(Role.CLOSE, tag.markup)
    return tuple(lone(part) if isinstance(part, Tag) else part for part in found if part != "")


def merged(parts: Iterable[Part]) -> tuple[Part, ...]:
    """With each run of strings as one, and no empty string."""
    joined: list[Part] = []
    for is_text, group in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        run = list(group)
        joined += ["".join(map(str, run))] if is_text else run
    return tuple(joined)


def has_words(part: Part | Tag | None) -> bool:
    return isinstance(part, str) and any(map(str.isalpha, part))
