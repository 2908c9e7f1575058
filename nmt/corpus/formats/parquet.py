"""Parquet, as Hugging Face stores its data sets."""

from collections.abc import Iterator

from nmt.archives import InputFile, check_expansion, damaged
from nmt.corpus.formats.json_records import record_pairs
from nmt.corpus.pairs import Pair, Request
from nmt.errors import NmtError


def read_parquet(file: InputFile, request: Request) -> Iterator[Pair]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise NmtError(f"{file.name} is Parquet, which needs an extra: pip install pyarrow") from None
    with file.open_seekable() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_expansion(
                file.name, sum(group.total_byte_size for group in groups), file.path.stat().st_size
            )
            batches = table.iter_batches(batch_size=1024, use_threads=False)
            records = (record for batch in batches for record in batch.to_pylist())
            yield from record_pairs(enumerate(records, 1), file.name, request)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise damaged(file.name, error) from None
