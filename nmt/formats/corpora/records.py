"""Records in JSON Lines, a JSON array or Parquet: flat ones, Hugging Face's `translation` ones, or lists."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nmt.errors import NmtError, import_extra
from nmt.files.archives import InputFile, check_expansion, damaged
from nmt.files.lines import MAX_LINE_CHARS, decode
from nmt.formats.corpora.headers import language_columns
from nmt.formats.corpora.pairs import Pair, ReadOptions, look_ahead, text_too_long
from nmt.formats.corpora.table import Columns, Row, named_places, select_pairs, table_pairs

MAX_NESTING = 32
MAX_RECORD_CHARS = 1_000_000

Record = tuple[int, Any]  # a line number and its value

_RECORDS = re.compile(r"\[(?=\s*[\[\]{])")
_FILLED = re.compile(r"\[\s*[\[{]")
_KEY = re.compile(r'\s*[{,]\s*"((?:[^"\\]|\\.)*)"\s*:\s*')
_METADATA = re.compile("authors|contributors|columns|features|fields|languages|licenses|sources|tags")
_SPACE = re.compile(r"[\s\ufeff]*")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Numbers stay as they were written. pandas writes a missing value as NaN.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    with file.open() as stream:
        values = _Scanner(decode(stream, file.name, request.encoding), file.name).records()
        first, values = look_ahead(values, 1)
        if first and isinstance(first[0][1], list):
            yield from table_pairs(_list_rows(values, file.name), file.name, request)
        else:
            yield from record_pairs(values, file.name, request)


def record_pairs(records: Iterator[Record], name: str, request: ReadOptions) -> Iterator[Pair]:
    sample, flat = look_ahead((line, _flatten(record, name, line)) for line, record in records)
    if not sample:
        return
    keys = list(dict.fromkeys(key for _, record in sample for key in record))
    used = [keys[place] for place in (*named_places(keys, request, name), *(language_columns(keys) or ()))]
    rows = ((line, [_text(record.get(key), name, line) for key in used]) for line, record in flat)
    yield from select_pairs(rows, Columns((0, 1), 0, used), name, request)


def _flatten(record: Any, name: str, line: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise NmtError(f'{name}, line {line}: expected a record such as {{"en": "...", "de": "..."}}.')
    inner = record.get("translation")
    if not isinstance(inner, dict):
        return record
    return {key: value for key, value in record.items() if key != "translation"} | inner


def _list_rows(records: Iterator[Record], name: str) -> Iterator[Row]:
    for line, values in records:
        if not isinstance(values, list):
            raise NmtError(f"{name}, line {line}: expected a list of texts, like the first record.")
        yield line, [_text(value, name, line) for value in values]


def _text(value: Any, name: str, line: int) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict | bytes):
        raise NmtError(f"{name}, line {line}: expected one text, and found {repr(value)[:60]}.")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if len(text) > MAX_LINE_CHARS:
        raise text_too_long(name, line)
    if not text.isascii() and (half := _SURROGATE.search(text)):
        raise NmtError(f"{name}, line {line}: {half[0]!a} is only half a character.", "Remove it.")
    return text


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(child, levels - 1) for child in children)


class _Scanner:
    """Reads one record at a time, so that an array of any length fits in memory.

    ijson would do that too, but it gives no line numbers, refuses pandas' NaN and rewrites numbers.
    """

    def __init__(self, chunks: Iterator[str], name: str) -> None:
        self.chunks = chunks
        self.name = name
        self.text = ""
        self.position = 0
        self.line = 1

    def records(self) -> Iterator[Record]:
        self._peek()
        while len(self.text) - self.position < MAX_RECORD_CHARS and self._read_more():
            pass
        if _RECORDS.match(self.text, self.position):
            yield from self._array()
        elif start := self._wrapped_array():
            self._advance(start)
            yield from self._array()
            self._skip_metadata()
        else:
            while self._peek():
                yield self._record()
        if self._peek():
            raise self._invalid("there is more after the array")

    def _array(self) -> Iterator[Record]:
        self._expect("[")
        while self._peek() != "]":
            yield self._record()
            if self._peek() != "]":
                self._expect(",")
        self._expect("]")

    def _skip_metadata(self) -> None:
        while self._peek() == ",":
            self._expect(",")
            _, key = self._record()
            self._expect(":")
            self._peek()
            if _FILLED.match(self.text, self.position) and not _METADATA.fullmatch(str(key)):
                raise self._error(f"{key!r} is a second list of records.", "Give each a file of its own.")
            self._record()
        self._expect("}")

    def _wrapped_array(self) -> int | None:
        """Where the records start, if the file is one object with a list of them beside any metadata."""
        at = self.position
        found = None
        with suppress(ValueError, RecursionError):  # the list goes on past the text in hand
            while key := _KEY.match(self.text, at):
                if _FILLED.match(self.text, key.end()) and not _METADATA.fullmatch(key[1]):
                    found = found or key.end()
                at = _DECODER.raw_decode(self.text, key.end())[1]
            if re.compile(r"\s*\}\s*\{").match(self.text, at):  # JSON Lines, whose records hold lists
                return None
        return found

    def _record(self) -> Record:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.position)
                break
            except RecursionError:
                raise self._too_deep() from None
            except json.JSONDecodeError as error:
                is_cut_off = self.text.find("\n", error.pos) < 0
                if is_cut_off and len(self.text) - self.position > MAX_RECORD_CHARS:
                    cause = (
                        f"a record is broken, or longer than the limit of {MAX_RECORD_CHARS:,} characters."
                    )
                    raise self._error(cause, "Give each pair a record of its own.") from None
                if not is_cut_off or not self._read_more():
                    raise self._invalid(error.msg.removesuffix(" at").lower()) from None
        line = self.line
        written = self.text[self.position : end]
        if written.count("{") + written.count("[") > MAX_NESTING and _is_deeper(value, MAX_NESTING):
            raise self._too_deep()
        self._advance(end)
        return line, value

    def _peek(self) -> str:
        """The next character that is not white space; "" at the end."""
        while True:
            space = _SPACE.match(self.text, self.position)
            assert space
            self._advance(space.end())
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def _expect(self, character: str) -> None:
        if self._peek() != character:
            raise self._invalid(f"expecting '{character}'" if self._peek() else "the file is cut short")
        self.position += 1

    def _advance(self, end: int) -> None:
        self.line += self.text.count("\n", self.position, end)
        self.position = end

    def _read_more(self) -> bool:
        chunk = next(self.chunks, None)
        self.text = self.text[self.position :] + (chunk or "")
        self.position = 0
        return chunk is not None

    def _error(self, cause: str, fix: str) -> NmtError:
        return NmtError(cause, fix, file=self.name, line=self.line)

    def _invalid(self, cause: str) -> NmtError:
        return self._error(f"not valid JSON ({cause}).", "Fix or remove that record.")

    def _too_deep(self) -> NmtError:
        return self._error(f"nested deeper than the limit of {MAX_NESTING} levels.", "Flatten the records.")


def read_parquet(file: InputFile, request: ReadOptions) -> Iterator[Pair]:
    pyarrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    with file.open_seekable() as stream:
        try:
            table = parquet.ParquetFile(stream)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            expanded = sum(group.total_byte_size for group in groups)
            check_expansion(file.name, expanded, file.path.stat().st_size)
            batches = table.iter_batches(batch_size=1024, use_threads=False)
            # Python cannot hold a timestamp's nanoseconds, so times are read as text.
            schema = pyarrow.schema(
                each.with_type(pyarrow.string()) if pyarrow.types.is_timestamp(each.type) else each
                for each in table.schema_arrow
            )
            tables = (pyarrow.Table.from_batches([batch]).cast(schema) for batch in batches)
            records = (record for part in tables for record in part.to_pylist())
            yield from record_pairs(enumerate(records, 1), file.name, request)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise damaged(file.name, error) from None
