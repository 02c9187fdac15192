"""A copy of a table with some cells changed and some rows left out, and all else as it was."""

import csv
import gzip
import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import openpyxl
lazy import polars as pl

from gullible.corpus.fields import Record
from gullible.corpus.files import CODECS, File
from gullible.corpus.formats.delimited import layout_of
from gullible.corpus.options import ReadOptions


@dataclass(frozen=True)
class Edit:
    record: Record
    column: str | None  # None to leave the row out
    value: Any = None

    @property
    def cells(self) -> dict[str, Any]:
        return {**self.record.cells, str(self.column): self.value}

    @property
    def index(self) -> int:
        return list(self.record.header).index(str(self.column))


Edits = Mapping[int, Edit]  # by the record's place


def _edited_lines(
    file: File,
    options: ReadOptions,
    edits: Edits,
    rewrite: Callable[[list[str], Edit], tuple[int, str]],
) -> bytes:
    """`rewrite` takes the lines from a row's first, and gives how many the row has, and its new text."""
    encoding = file.encoding(options.encoding)
    lines = list(io.StringIO(file.read().decode(encoding), newline=""))
    for place, edit in sorted(edits.items(), reverse=True):
        count, text = rewrite(lines[place - 1 :], edit)
        last = lines[place + count - 2]
        ending = last[len(last.rstrip("\r\n")) :]
        lines[place - 1 : place - 1 + count] = [text + ending] if edit.column else []
    return "".join(lines).encode(encoding)


def _delimited(file: File, options: ReadOptions, edits: Edits) -> bytes:
    separator, bare = layout_of(file, options)

    def rewrite(lines: list[str], edit: Edit) -> tuple[int, str]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        cells = lines[0].rstrip("\r\n").split(separator) if bare else next(reader)
        if edit.column:
            cells += [""] * (edit.index + 1 - len(cells))
            cells[edit.index] = str(edit.value)
        csv.writer(text := io.StringIO(), delimiter=separator).writerow(cells)
        return (1, separator.join(cells)) if bare else (reader.line_num, text.getvalue()[:-2])

    return _edited_lines(file, options, edits, rewrite)


def _json_lines(file: File, options: ReadOptions, edits: Edits) -> bytes:
    def rewrite(lines: list[str], edit: Edit) -> tuple[int, str]:
        return 1, json.dumps(
            json.loads(lines[0].lstrip("\ufeff")) | {edit.column: edit.value},
            ensure_ascii=lines[0].isascii(),
        )

    return _edited_lines(file, options, edits, rewrite)


def _workbook(file: File, options: ReadOptions, edits: Edits) -> bytes:
    book = openpyxl.load_workbook(io.BytesIO(file.read()))
    for place, edit in sorted(edits.items(), reverse=True):
        sheet = book[edit.record.table.rpartition("/")[2]]
        if edit.column:
            sheet.cell(place, edit.index + 1, edit.value)
        else:
            sheet.delete_rows(place)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _parquet(file: File, options: ReadOptions, edits: Edits) -> bytes:
    table, dropped = pl.read_parquet(io.BytesIO(file.read())), []
    for place, edit in edits.items():
        if edit.column:
            table[place - 1, edit.column] = edit.value
        else:
            dropped.append(place - 1)
    table.filter(~pl.int_range(pl.len()).is_in(dropped)).write_parquet(content := io.BytesIO())
    return content.getvalue()


_EDITORS = {
    **dict.fromkeys((".csv", ".tsv"), _delimited),
    ".jsonl": _json_lines,
    ".xlsx": _workbook,
    ".parquet": _parquet,
}


def can_edit(file: File, copy: Path) -> bool:
    """Whether the copy is to be in the file's own format."""
    suffixes = [suffix for suffix in map(str.lower, copy.suffixes) if suffix not in CODECS]
    return file.name.suffix in _EDITORS and suffixes[-1:] == [file.name.suffix]


def edited_copy(file: File, options: ReadOptions, edits: Edits, copy: Path) -> bytes:
    content = _EDITORS[file.name.suffix](file, options, edits)
    return gzip.compress(content, mtime=0) if copy.suffix.lower() == ".gz" else content
