"""JSON and JSON Lines, and any other rows that name their own cells."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from gullible.corpus import limits
from gullible.corpus.fields import Record, Table, match_columns
from gullible.corpus.files import File
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import parse_json
from gullible.corpus.rows.envelopes import as_rows, is_row, is_rows, rows_in
from gullible.errors import GullibleError

_NOTICES = {"meta", "errors", "delete", "limit"}  # what X sends in place of posts
# `"key":` backwards, since a search that starts from each colon is several times faster.
_KEY_REVERSED = re.compile(r':\s*"([A-Za-z_. -]{2,40})"')


def _records(value: Any, where: str, place: int, table: str) -> Iterator[Record]:
    for row in rows_in(value):
        if not isinstance(row, dict):
            raise GullibleError(
                f"{where}: expected an object with `text`, found {type(row).__name__}."
            )
        if not (row and row.keys() <= _NOTICES):
            yield Record(where, row, place * (row is value), (), table)


def objects(rows: Iterable[Any], where: str, table: str = "") -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, dict) and not all(type(key) is str for key in row):
            row = {str(key): cell for key, cell in row.items()}
        yield from _records(row, f"{where} {number}", number, table)


def _lines(file: File, options: ReadOptions, notes: Notes) -> Iterator[Record]:
    table = file.stem
    for number, line in enumerate(file.lines(options.encoding), 1):
        if not line.isspace():
            where = f"{file.where}, line {number}"
            if is_row(value := parse_json(line, where)):
                yield Record(where, value, number, (), table)
            else:
                yield from _records(value, where, number, table)


def _keys(file: File, options: ReadOptions) -> set[str]:
    """Those of all objects at any depth, found in a fraction of the time that parsing takes."""
    found = (_KEY_REVERSED.findall(chunk[::-1]) for chunk in file.chunks(options.encoding))
    return {key[::-1] for key in set(itertools.chain.from_iterable(found))}


def _lists(file: File, options: ReadOptions) -> dict[str, list[Any]]:
    """The lists of rows in a document, by name. Most have one, with no name."""
    value = parse_json(file.text(options.encoding), file.where)
    if not isinstance(value, dict):
        return {"": value if isinstance(value, list) else [value]}
    fields, is_page = match_columns(value, options), id(next(rows_in(value), 0)) != id(value)
    if value and all(isinstance(inner, dict) for inner in value.values()):
        keys = dict.fromkeys(key for inner in value.values() for key in inner)
        if fields and not match_columns(keys, options):  # by column, as pandas saves it
            return {"": [{name: own.get(key) for name, own in value.items()} for key in keys]}
        if not (fields or is_page):  # by id
            return {"": [row if "id" in row else {"id": key, **row} for key, row in value.items()]}
    if value.keys() == {"columns", "index", "data"}:  # pandas again
        with suppress(TypeError, ValueError):
            return {"": [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]}
    if "text" in fields and (rows := as_rows(value)):
        return {"": rows}
    if is_page:
        return {"": [value]}
    lists = {name: rows for name, rows in value.items() if rows and is_rows(rows)}
    if lists and not fields.keys() & {"id", "text", "title", "label", "account"}:
        return lists if len(lists) > 1 else {"": next(iter(lists.values()))}
    name = file.stem.rpartition("/")[2]  # such as `17.json`, or `17/post.json`
    name = file.folders[0] if match_columns([name], options) else name
    return {"": [value if "id" in fields else {"id": name, **value}]}


def json_tables(file: File, options: ReadOptions) -> list[Table]:
    """Either name is used for either form, so the first lines decide."""
    head = "".join(itertools.islice(filter(str.strip, file.lines(options.encoding)), 2))
    if re.match(r"\s*(\{.*\}|\[.*\])\s*\n\s*[{\[]", head) or (
        file.name.suffix != ".json" and not re.match(r"\s*(\[\s*\{|[\[{]\s*\n)", head)
    ):
        return [Table(file.stem, partial(_lines, file, options), partial(_keys, file, options))]
    lists, keys = _lists(file, options), _keys(file, options)
    # Thousands of small documents are parsed again when needed, so that they are not all held.
    load: Callable[[], dict[str, list[Any]]] = (
        lists.copy if file.size > limits.MEBIBYTE else partial(_lists, file, options)
    )

    def table(key: str) -> Table:
        name, where = file.stem + f"/{key}" * bool(key), f"{file.where}, {key or 'item'}"
        return Table(name, lambda _: objects(load()[key], where, name), keys.copy)

    return [table(key) for key in lists]
