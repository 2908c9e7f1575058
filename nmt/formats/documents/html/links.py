"""What links need in HTML and Markdown, beyond what any pair of tags gets."""

import re
from collections.abc import Sequence

from nmt.formats.documents.html.splices import Piece
from nmt.formats.documents.units import Inline, Part, Role, Tag, has_words

MARKDOWN_LINK = "["
_CLICKED = ("a", "button", "label", MARKDOWN_LINK)
_STARTS_LINK = re.compile(r"\[|<a[\s>]|<?(https?:|www\.)", re.IGNORECASE)


def with_links_apart(pieces: Sequence[Piece]) -> list[Piece]:
    """Links that touch are not one phrase. Nor are those of a menu, which has no words but theirs."""
    ends: set[int] = set()
    starts: set[int] = set()
    depth, is_menu = 0, True
    for start, end, part in pieces:
        if isinstance(part, Tag) and part.name in _CLICKED and part.closes:
            ends.add(end)
            depth = max(0, depth - 1)
        elif isinstance(part, Tag) and part.name in _CLICKED:
            starts.add(start)
            depth += 1
        elif not depth and has_words(part):
            is_menu = False
    cuts = ends if is_menu and len(starts) > 1 else ends & starts
    apart = []
    for piece in pieces:
        apart.append(piece)
        if piece.end in cuts:
            apart.append(Piece(piece.end, piece.end, Inline(Role.BREAK)))
    return apart


def without_nested_links(parts: Sequence[Part]) -> list[Part]:
    """A link cannot hold another. One that has moved into a link, as a note's mark may, goes after it."""
    written: list[Part] = []
    waiting: list[Part] = []
    depth = 0  # of pairs, counted from the open link
    child_start, holds_link = 0, False  # of what stands directly in that link
    for part in parts:
        written.append(part)
        if isinstance(part, str) or part.role == Role.BREAK:
            continue
        is_link = bool(_STARTS_LINK.match(part.markup))
        if not depth:
            depth = int(is_link and part.role == Role.OPEN)
            continue
        if depth == 1:
            child_start, holds_link = len(written) - 1, False
        holds_link = holds_link or is_link
        depth += {Role.OPEN: 1, Role.CLOSE: -1}.get(part.role, 0)
        if depth == 1 and holds_link:
            waiting += written[child_start:]
            del written[child_start:]
        elif not depth:
            written += waiting
            waiting = []
    return written
