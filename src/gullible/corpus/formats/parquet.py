"""Parquet, a batch of rows at a time."""

import io
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gullible.corpus import limits
from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.formats.objects import objects
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_ROWS = 50_000


@contextmanager
def _panics_muted() -> Iterator[None]:
    """On a damaged file Polars prints a panic straight to standard error, and then raises."""
    kept = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _parts(table: Any) -> Iterator[Any]:
    for start in itertools.count(0, _ROWS):
        with _panics_muted():
            part = table.slice(start, _ROWS).collect()
        yield part
        if len(part) < _ROWS:
            return


def read_parquet(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    import polars as pl

    limits.check(file.size, limits.FILE_BYTES, file.where, "bytes")
    on_disk = file.path.suffix.lower() == ".parquet" and Path(file.where).is_file()
    try:
        table = pl.scan_parquet(
            Path(file.where) if on_disk else io.BytesIO(file.read()), glob=False
        )
        rows = (row for part in _parts(table) for row in part.iter_rows(named=True))
        yield from objects(rows, f"{file.where}, row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise GullibleError(f"{file.where} is not a readable Parquet file: {error}") from error
