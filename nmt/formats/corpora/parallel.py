"""A file for each language: a sentence a line, or WMT's .sgm."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest

from nmt.errors import NmtError
from nmt.files.archives import InputFile
from nmt.files.lines import MAX_LINE_CHARS, lines_of
from nmt.formats.corpora.pairs import Pair, look_ahead, text_too_long
from nmt.formats.structure import structure_of

_SgmSegment = tuple[int, str, str]  # a line number, the document and segment ids, the text

_SET = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<![^>]*>\s*)?<(mteval|srcset|refset|tstset)\b", re.IGNORECASE)
_TAG = re.compile(r"<(doc|seg|/seg)\b([^<>]*)>", re.IGNORECASE)
_ID = re.compile(r"""\b(?:doc)?id\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
_ID_AND_TAB = re.compile(r"[!-~]*\d[!-~]*\t")
_TALK = re.compile(
    r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator|transcript)\b[^<>]*>"
)
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def read_parallel(source: InputFile, target: InputFile, origin: str, encoding: str | None) -> Iterator[Pair]:
    source_is_sgm, sources = _open(source, encoding)
    target_is_sgm, targets = _open(target, encoding)
    if source_is_sgm and target_is_sgm:
        return _sgm_pairs(
            _segments(sources, source.name), _segments(targets, target.name), source, target, origin
        )
    if source_is_sgm:
        sources = (text for _, _, text in _segments(sources, source.name))
    if target_is_sgm:
        targets = (text for _, _, text in _segments(targets, target.name))
    return _without_bookkeeping(_line_pairs(sources, targets, source, target, origin), source, target)


def _open(file: InputFile, encoding: str | None) -> tuple[bool, Iterator[str]]:
    head, lines = look_ahead(lines_of(file, encoding), 50)
    is_sgm = file.suffix in (".sgm", ".sgml") or bool(_SET.match("\n".join(head[:5])))
    if not is_sgm and (kind := structure_of(head)):
        raise NmtError(
            f"{file.name} is {kind.upper()}, so its lines are not sentences.",
            "Give one file with both sides, such as a table or TMX, or two files with a sentence on each line.",
        )
    return is_sgm, lines


def _without_bookkeeping(pairs: Iterator[Pair], first: InputFile, second: InputFile) -> Iterator[Pair]:
    """Leave out an id and a tab at the start of every line, or IWSLT's lines about each talk."""
    sample, pairs = look_ahead(pairs)
    sides = [[pair[:2][side] for pair in sample if pair[:2][side].strip()] for side in (0, 1)]
    if any(len(texts) > 1 and all(map(_ID_AND_TAB.match, texts)) for texts in sides):
        for pair in pairs:
            source_id, _, source = pair.source.partition("\t")
            target_id, _, target = pair.target.partition("\t")
            if source_id != target_id:
                raise NmtError(
                    f"{first.name} and {second.name}, line {pair.line}: lines start with an id and a tab, but "
                    f"here with {source_id[:30]!r} and {target_id[:30]!r}.",
                    "Put them in the same order.",
                )
            yield pair._replace(source=source, target=target)
    elif any(_TALK.match(text) for text in sides[0]):
        yield from (pair for pair in pairs if not (_TALK.match(pair.source) and _TALK.match(pair.target)))
    else:
        yield from pairs


def _line_pairs(
    sources: Iterator[str], targets: Iterator[str], first: InputFile, second: InputFile, origin: str
) -> Iterator[Pair]:
    rows = zip_longest(sources, targets)
    ends_together = True
    for line, (source, target) in enumerate(rows, 1):
        if source is None or target is None:
            left_over = Counter(
                bool((one or other or "").strip()) for one, other in chain([(source, target)], rows)
            )
            if ends_together and not left_over[True]:  # blank lines at the end of one file shift nothing
                return
            shorter, longer = line - 1, line - 1 + left_over.total()
            in_first, in_second = (shorter, longer) if source is None else (longer, shorter)
            raise NmtError(
                f"{first.name} has {in_first} lines and {second.name} has {in_second}.",
                "Each line must translate the same line of the other: look for a missing or a broken line.",
            )
        if source.strip() or target.strip():
            ends_together = bool(source.strip() and target.strip())
        yield Pair(source, target, origin, line)


def _sgm_pairs(
    sources: Iterator[_SgmSegment],
    targets: Iterator[_SgmSegment],
    first: InputFile,
    second: InputFile,
    origin: str,
) -> Iterator[Pair]:
    end = (0, "no more segments", "")
    for (line, source_id, source), (_, target_id, target) in zip_longest(sources, targets, fillvalue=end):
        if source_id != target_id:
            raise NmtError(
                f"{first.name} has {source_id} where {second.name} has {target_id}.",
                "Name the source and one reference of the same test set.",
            )
        yield Pair(source, target, origin, line)


def _segments(lines: Iterator[str], name: str) -> Iterator[_SgmSegment]:
    """These files are not XML (& and < stand bare in them), so only the tags that matter are looked for."""
    document = label = text = ""
    start = 0  # the line of the open segment, if there is one
    for number, line in enumerate(lines, 1):
        position = 0
        for tag in _TAG.finditer(line):
            kind = tag[1].lower()
            if bool(start) != (kind == "/seg"):
                raise _unpaired(name, start or number)
            stated = _ID.search(tag[2])
            identifier = "".join(stated.groups("")) if stated else ""
            if kind == "doc":
                document = identifier
            elif kind == "seg":
                label = f"segment {identifier} of document '{document}'"
                text = ""
                start = number
            else:
                text += line[position : tag.start()]
                yield start, label, _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
                start = 0
            position = tag.end()
        if start:
            text += line[position:] + "\n"
            if len(text) > MAX_LINE_CHARS:
                raise text_too_long(name, start)
    if start:
        raise _unpaired(name, start)
    if not label:
        raise NmtError(f"{name} has no <seg> tags.", "If it is plain text, give it another suffix than .sgm.")


def _unpaired(name: str, line: int) -> NmtError:
    return NmtError(f"{name}, line {line}: <seg> and </seg> do not pair up.", "Add the missing tag.")
