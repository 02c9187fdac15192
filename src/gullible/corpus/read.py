"""From whatever a user has to a corpus, or to a stream of items."""

import itertools
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from gullible.corpus.fields import Record, Table
from gullible.corpus.files import File, list_files, listing
from gullible.corpus.formats import FORMATS, tables_of
from gullible.corpus.formats.header import header_score
from gullible.corpus.formats.memory import in_memory
from gullible.corpus.formats.objects import objects
from gullible.corpus.item import Corpus, Item
from gullible.corpus.notes import Notes, unread_line
from gullible.corpus.options import ReadOptions
from gullible.corpus.readers import READERS, pheme, readers, tables
from gullible.corpus.rows.build import build_corpus
from gullible.corpus.rows.layouts import PEEK
from gullible.corpus.rows.links import has_links
from gullible.corpus.rows.records import Row, rows_of
from gullible.corpus.rows.threads import threaded
from gullible.errors import GullibleError
from gullible.progress import note

# A path, the name `pheme`, a pandas, Polars or Hugging Face table, or a list of items or dicts.
Data = str | os.PathLike[str] | Corpus | Iterable[Any]


def _in_language(rows: Iterator[Row], lang: str, source: str) -> Iterator[Row]:
    kept = (row for row in rows if row.item.lang in (None, lang))
    if (first := next(kept, None)) is None:
        raise GullibleError(f"{source} holds no items in the language {lang!r}.")
    yield first
    yield from kept


def _columns(rows: Iterable[Any]) -> set[str]:
    others = (row for row in rows if not isinstance(row, Item))
    return {name for record in objects(others, "row") for name in record.cells}


def _from_memory(data: Any, options: ReadOptions, notes: Notes) -> Iterator[Record]:
    comments = tables.comment_tables(options)
    if isinstance(data, Iterator):  # it can be read only once, so its first rows decide
        head = list(itertools.islice(data, PEEK))
        data = itertools.chain(head, data)
        if not (comments or has_links(_columns(head), options)):
            return objects(in_memory(data), "row")
        data = list(data)
    scan = partial(_columns, data) if isinstance(data, list | tuple) else None
    table = Table("", lambda _: objects(in_memory(data), "row"), scan)
    return threaded([table], comments, options, notes)


def _from_files(
    source: str, files: list[File], options: ReadOptions, notes: Notes
) -> Iterator[Record]:
    name, reader = next((pair for pair in readers() if pair[1].recognises(files)), (None, None))
    if reader is None:
        raise GullibleError(
            f"{source} is in no known format: {', '.join(READERS)} ({', '.join(FORMATS)}). {listing(files)}."
        )
    notes.append(f"Format: {name}.")
    records = reader.read(files, options, notes)
    if options.comments_table and reader is not tables:
        posts = list(records)
        table = Table("", lambda _: iter(posts))
        records = threaded([table], tables.comment_tables(options), options, notes)
    yield from records
    notes.skip("files", (str(file.path) for file in files if not file.used))
    notes.encodings.update(
        file.decoded_as.lower() for file in files if file.used and file.decoded_as
    )


def read_rows(data: Any, options: ReadOptions, notes: Notes) -> tuple[str, Iterator[Row]]:
    if isinstance(data, str | os.PathLike):
        source = os.fspath(data)
        path = pheme.download() if data == "pheme" and not Path(source).exists() else Path(source)
        records = _from_files(source, list_files(path), options, notes)
    else:
        notes.append("Format: in memory.")
        source, records = "items in memory", _from_memory(data, options, notes)
    rows = rows_of(records, options, source, notes)
    return source, _in_language(rows, options.lang, source) if options.lang else rows


def read_corpus(data: Data, options: ReadOptions | None = None) -> Corpus:
    if isinstance(data, Corpus):
        return data
    options, notes = options or ReadOptions(), Notes()
    source, stream = read_rows(data, options, notes)
    return build_corpus([row._replace(records=()) for row in stream], options, source, notes)


def stream_items(
    data: Data, options: ReadOptions | None = None
) -> Iterator[tuple[Item, str | None]]:
    """Items one at a time, each with why its comments could not be read. Labels and times are not."""
    if isinstance(data, Corpus):
        return ((item, None) for item in data.items)
    notes = Notes()
    return _noted(read_rows(data, options or ReadOptions(), notes)[1], notes)


def _noted(rows: Iterator[Row], notes: Notes) -> Iterator[tuple[Item, str | None]]:
    for row in rows:
        if not row.repeat:
            yield row.item, row.problem
    for line in notes.sentences()[1:] + unread_line(notes.unread):
        note(line)


def read_sheet(path: Path) -> list[Record]:
    """The rows of a table that is not a corpus, such as a returned review sheet."""
    options, records = ReadOptions(), list[Record]()
    for file in list_files(path):
        sheets = tables_of(file, options)
        named = [s for s in sheets if len(sheets) > 1 and header_score(list(s.sample), options)]
        records += (record for sheet in named or sheets[:1] for record in sheet.records(Notes()))
    return records
