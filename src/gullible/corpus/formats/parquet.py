"""Parquet, a batch of rows at a time."""

import io
from collections.abc import Iterator
from pathlib import Path

from gullible.corpus import limits
from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.formats.objects import objects
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError


def read_parquet(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    import polars as pl

    limits.check(file.size, limits.FILE_BYTES, file.where, "bytes")
    on_disk = file.path.suffix.lower() == ".parquet" and Path(file.where).is_file()
    try:
        table = pl.scan_parquet(
            Path(file.where) if on_disk else io.BytesIO(file.read()), glob=False
        )
        rows = (
            row
            for part in table.collect_batches(chunk_size=2000)
            for row in part.iter_rows(named=True)
        )
        yield from objects(rows, f"{file.where}, row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise GullibleError(f"{file.where} is not a readable Parquet file: {error}") from error
