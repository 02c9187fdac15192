"""One table or several: split by file, a class for each file, or comments in a table of their own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gullible.corpus.fields import (
    COMMENT_NAMES,
    Record,
    first_named,
    match_columns,
    other_cells,
    plain,
)
from gullible.corpus.files import File
from gullible.corpus.formats import FORMATS, read_table
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import Comments, as_id, read_comments
from gullible.corpus.rows.classes import FAKE_WORDS, REAL_WORDS
from gullible.errors import GullibleError

_PARENT_NAMES = "threadid itemid articleid newsid postid sourceid thread parentid id".split()


def _tables(files: list[File]) -> list[File]:
    return [
        f
        for f in files
        if f.name.suffix in FORMATS and (len(files) == 1 or f.name.suffix != ".txt")
    ]


def recognises(files: list[File]) -> bool:
    return bool(_tables(files))


def read(files: list[File], options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    tables = _tables(files)
    comments = [
        file for file in tables if "comment" in file.name.stem or "replies" in file.name.stem
    ]
    if len(comments) == len(tables):
        comments = []
    tables = [file for file in tables if file not in comments]
    if len(files) > 1:
        notes.append(f"Tables: {', '.join(str(file.path) for file in tables + comments)}.")
    records = (record for file in tables for record in _part(file, len(tables) > 1, options, notes))
    return (
        with_comments(records, comments, options, notes)
        if comments and not options.comments_table
        else records
    )


def with_comments(
    records: Iterable[Record], tables: list[File], options: ReadOptions, notes: list[str]
) -> Iterator[Record]:
    """The records, each joined by its id to its rows in tables of comments."""
    plain_options = ReadOptions(encoding=options.encoding)
    rows = (row for file in tables for row in read_table(file, plain_options, notes))
    return _joined(records, rows, options)


def _part(file: File, several: bool, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    """Among several tables, a name such as `test.csv` or `Fake.csv` is a column of its own."""
    word, named = plain(file.name.stem.rpartition("_")[2]), {}
    if several and word in ("train", "dev", "valid", "validation", "test"):
        named["split"] = word
    if several and word in FAKE_WORDS | REAL_WORDS | {"true"}:
        named["label"] = word
    for record in read_table(file, options, notes):
        yield replace(record, cells={**named, **record.cells}) if named else record


def _joined(
    records: Iterable[Record], rows: Iterable[Record], options: ReadOptions
) -> Iterator[Record]:
    threads: dict[str, list[tuple[str, Any, Any]]] = defaultdict(list)
    for row in rows:
        parent, text = first_named(_PARENT_NAMES, row.cells), first_named(COMMENT_NAMES, row.cells)
        if parent is None or text is None:
            raise GullibleError(
                f"{row.where}: a table of comments needs the columns `thread_id` and `text`."
            )
        threads[as_id(row.cells[parent], row.where)].append(
            (row.where, row.cells[text], other_cells(row.cells, (parent, text)))
        )
    joined = all(len(thread) == 1 for thread in threads.values())  # dEFEND's: one row, with `::`
    for record in records:
        columns = match_columns(record.cells, options)
        if "id" not in columns:
            raise GullibleError(
                f"{record.where}: comments in a second table need an `id` column here."
            )
        thread = threads.pop(as_id(record.cells[columns["id"]], record.where), [])
        added = (
            thread[0][1]
            if joined and thread
            else [{"text": text, **others} for _, text, others in thread]
        )
        column = columns.get("comments", "comments")
        own, more = (
            read_comments(c, record.where, options) for c in (record.cells.get(column), added)
        )
        both = Comments(
            own.texts + more.texts,
            joined or bool(own.joined),
            own.problem or more.problem,
            own.described + more.described,
        )
        yield replace(record, cells={**record.cells, column: both})
    for parent_id, thread in threads.items():
        raise GullibleError(
            f"{thread[0][0]}: a comment on {parent_id!r}, which is no item's id ({len(threads)} such ids)."
        )
