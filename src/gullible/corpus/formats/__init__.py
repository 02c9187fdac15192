"""The rows of one file: delimited text, a workbook, Parquet, JSON or JSON Lines."""

from collections.abc import Callable, Iterator

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.formats.delimited import read_delimited
from gullible.corpus.formats.objects import read_json, read_json_lines
from gullible.corpus.formats.parquet import read_parquet
from gullible.corpus.formats.workbook import read_workbook
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

FORMATS: dict[str, Callable[[File, ReadOptions, list[str]], Iterator[Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_workbook,
    ".parquet": read_parquet,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
}


def read_table(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    if file.name.suffix not in FORMATS:
        raise GullibleError(f"{file.where}: expected one of {', '.join(FORMATS)}.")
    return FORMATS[file.name.suffix](file, options, notes)
