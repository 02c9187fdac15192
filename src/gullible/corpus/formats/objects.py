"""JSON and JSON Lines, and any other rows that name their own cells."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gullible.corpus.fields import Record, match_columns
from gullible.corpus.files import File
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import parse_json
from gullible.errors import GullibleError


def objects(rows: Iterable[Any], where: str) -> Iterator[Record]:
    return (_object(row, f"{where} {number}", number) for number, row in enumerate(rows, 1))


def _object(row: object, where: str, place: int) -> Record:
    if not isinstance(row, dict):
        raise GullibleError(f"{where}: expected an object with `text`, found {type(row).__name__}.")
    return Record(where, {str(key): value for key, value in row.items()}, place)


def read_json_lines(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    for number, line in enumerate(file.lines(options.encoding), 1):
        if number == 1 and re.match(r"\s*\[\s*(\{|$)", line):  # a JSON list under the other name
            yield from read_json(file, options, notes)
            return
        if line.strip():
            where = f"{file.where}, line {number}"
            yield _object(parse_json(line, where), where, number)


def read_json(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    text = file.text(options.encoding)
    if re.match(r"\s*\{.*\}\s*\n\s*\{", text):  # JSON Lines under the other name
        return read_json_lines(file, options, notes)
    value = parse_json(text, file.where)
    if isinstance(value, dict):
        lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if (
            value
            and all(isinstance(v, dict) for v in value.values())
            and match_columns(value, options)
        ):
            keys = dict.fromkeys(key for column in value.values() for key in column)  # from pandas
            value = [{name: column.get(key) for name, column in value.items()} for key in keys]
        else:
            value = (
                lists[0]
                if len(lists) == 1 and "text" not in match_columns(value, options)
                else [value]
            )
    return objects(value if isinstance(value, list) else [value], f"{file.where}, item")
