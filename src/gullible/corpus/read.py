"""From whatever a user has to a corpus, or to a stream of items."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from gullible.corpus.fields import Record
from gullible.corpus.files import list_files
from gullible.corpus.formats import FORMATS, read_table
from gullible.corpus.formats.memory import in_memory
from gullible.corpus.formats.objects import objects
from gullible.corpus.item import Corpus, Item
from gullible.corpus.options import ReadOptions
from gullible.corpus.readers import READERS, pheme, readers
from gullible.corpus.readers.tables import with_comments
from gullible.corpus.rows.build import build_corpus
from gullible.corpus.rows.records import Row, rows_of
from gullible.errors import GullibleError

# A path, the name `pheme`, a pandas, Polars or Hugging Face table, or a list of items or dicts.
Data = str | os.PathLike[str] | Corpus | Iterable[Any]


def _in_language(rows: Iterator[Row], lang: str | None, source: str) -> Iterator[Row]:
    kept = (row for row in rows if not lang or row.item.lang in (None, lang))
    if (first := next(kept, None)) is None:
        raise GullibleError(f"{source} holds no items in the language {lang!r}.")
    yield first
    yield from kept


def _records(data: Any, options: ReadOptions, notes: list[str]) -> tuple[str, Iterator[Record]]:
    if not isinstance(data, str | os.PathLike):
        notes.append("Format: in memory.")
        return "items in memory", objects(in_memory(data), "row")
    source = os.fspath(data)
    files = list_files(
        pheme.download() if data == "pheme" and not Path(source).exists() else Path(source)
    )
    for name, reader in readers():
        if reader.recognises(files):
            notes.append(f"Format: {name}.")
            return source, reader.read(files, options, notes)
    raise GullibleError(
        f"{source} is in no known format: {', '.join(READERS)} ({', '.join(FORMATS)})."
    )


def read_rows(data: Any, options: ReadOptions, notes: list[str]) -> tuple[str, Iterator[Row]]:
    source, records = _records(data, options, notes)
    if options.comments_table:
        records = with_comments(records, list_files(Path(options.comments_table)), options, notes)
    return source, _in_language(rows_of(records, options, source, notes), options.lang, source)


def read_corpus(data: Data, options: ReadOptions | None = None) -> Corpus:
    if isinstance(data, Corpus):
        return data
    options = options or ReadOptions()
    notes: list[str] = []
    source, stream = read_rows(data, options, notes)
    return build_corpus([replace(row, records=()) for row in stream], options, source, notes)


def stream_items(
    data: Data, options: ReadOptions | None = None
) -> Iterator[tuple[Item, str | None]]:
    """Items one at a time, each with why its comments could not be read. Labels and times are not."""
    if isinstance(data, Corpus):
        return ((item, None) for item in data.items)
    return ((row.item, row.problem) for row in read_rows(data, options or ReadOptions(), [])[1])


def read_sheet(path: Path) -> list[Record]:
    """The rows of a table that is not a corpus, such as a returned review sheet."""
    return [record for file in list_files(path) for record in read_table(file, ReadOptions(), [])]
