"""A review sheet as a corpus: only the rows that a person has changed or approved."""

import logging
import re
import zlib
from collections.abc import Iterator, Sequence

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair, ReadOptions
from nmt.text import normalize
from nmt.text.placeholders import untagged
from nmt.text.usage import Usage

logger = logging.getLogger(__name__)

# After the two languages. A sheet without the last six counts whole, as any table does.
COLUMNS = (
    *("confidence", "match", "faults", "file", "line"),
    *("approved", "context", "plural_form", "matched", "matched_as", "checksum"),
)
_YES = {"x", "y", "yes", "ok", "true", "1", "approved", "✓", "✔", "ja", "oui", "sí", "si", "wahr", "vrai"}
_NO = {"", "n", "no", "false", "0", "-", "nein", "non", "falsch", "faux"}


def checksum_of(translation: str) -> str:
    """A copy of the text would not do, since Find and Replace would change both. The letter keeps it text."""
    return f"z{zlib.crc32(normalize(translation).encode()):08x}"


def is_review(header: Sequence[str]) -> bool:
    names = {cell.strip().lower() for cell in header}
    return {"approved", "checksum"} <= names or {"confidence", "faults"} <= names


def reviewed_pairs(
    rows: Iterator[tuple[Pair, list[str]]], header: Sequence[str], name: str, request: ReadOptions
) -> Iterator[Pair]:
    names = [re.sub(r"\W+", "_", cell.strip().lower()) for cell in header]
    counts_whole = "approved" not in names and "checksum" not in names
    read = counted = 0
    for pair, cells in rows:
        own = dict.fromkeys(names, "") | dict(zip(names, map(str.strip, cells), strict=False))
        read += 1
        # The sheet may be read in the other direction.
        is_changed = "checksum" in own and own["checksum"].lower() not in map(checksum_of, pair[:2])
        if not (_is_approved(own.get("approved", ""), pair) or is_changed or counts_whole):
            continue
        counted += 1
        if not request.as_memory:  # a model never reads numbered tags
            pair = pair._replace(source=untagged(pair.source), target=untagged(pair.target))
        form = own.get("plural_form", "").partition(".")[0]
        yield pair._replace(usage=Usage(own.get("context", ""), int(form) if form.isdecimal() else None))
    if not counts_whole:
        logger.info("%s: %d of %d rows were changed or approved, and only those count.", name, counted, read)


def _is_approved(mark: str, pair: Pair) -> bool:
    if mark.lower() not in _YES | _NO:
        cause = f"{mark[:40]!r} in the column 'approved' is neither yes nor no."
        raise NmtError(
            cause, "Write x to approve the row, or leave it empty.", file=pair.origin, line=pair.line
        )
    return mark.lower() in _YES
