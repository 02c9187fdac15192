"""The tables of one file: delimited text, a workbook, Parquet, JSON or JSON Lines."""

from collections.abc import Callable

from gullible.corpus.fields import Table
from gullible.corpus.files import File
from gullible.corpus.formats.delimited import delimited_table
from gullible.corpus.formats.objects import json_tables
from gullible.corpus.formats.parquet import parquet_table
from gullible.corpus.formats.workbook import sheets
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

FORMATS: dict[str, Callable[[File, ReadOptions], list[Table]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), delimited_table),
    ".xlsx": sheets,
    ".parquet": parquet_table,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), json_tables),
}


def tables_of(file: File, options: ReadOptions) -> list[Table]:
    if file.name.suffix not in FORMATS:
        raise GullibleError(f"{file.where}: expected one of {', '.join(FORMATS)}.")
    return FORMATS[file.name.suffix](file, options)
