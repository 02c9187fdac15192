"""Parquet, a batch of rows at a time."""

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import polars as pl

from gullible.corpus import limits
from gullible.corpus.fields import Record, Table
from gullible.corpus.files import File
from gullible.corpus.formats.memory import with_class_names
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


def _class_names(source: Any) -> dict[str, list[str]]:
    """Hugging Face stores classes as numbers, and their names in the file's metadata."""
    try:
        with _panics_muted():
            stored = pl.read_parquet_metadata(source)["huggingface"]
        features = json.loads(stored)["info"]["features"]
        return {name: list(own["names"]) for name, own in features.items() if "names" in own}
    except KeyError, TypeError, ValueError, AttributeError:
        return {}


def parquet_table(file: File, options: ReadOptions) -> list[Table]:
    return [Table(file.stem, lambda _: _records(file))]


def _records(file: File) -> Iterator[Record]:
    limits.check(file.size, limits.FILE_BYTES, file.where, "bytes")
    file.require_content()
    on_disk = file.path.suffix.lower() == ".parquet" and Path(file.where).is_file()
    source = Path(file.where) if on_disk else file.read()
    try:
        parts, names = _parts(pl.scan_parquet(source, glob=False)), _class_names(source)
        rows = (row for part in parts for row in part.iter_rows(named=True))
        yield from objects(with_class_names(rows, names), f"{file.where}, row", file.stem)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise GullibleError(f"{file.where} is not a readable Parquet file: {error}") from error
