"""Rows to a file, in the format that its extension names. Users' text stays text."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

lazy import polars as pl
lazy from xlsxwriter import Workbook

from gullible.errors import GullibleError
from gullible.printable import printable
from gullible.storage.files import atomic, to_json, write_bytes, writing
from gullible.storage.outputs import reserved_file, taken

Rows = Iterable[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_XLSX_ROWS, _XLSX_CELL = 1_048_575, 32_767


def _flat(value: Any) -> Any:
    value = to_json(value) if isinstance(value, list | tuple | dict) else value
    return printable(value) if isinstance(value, str) else value


def _inert(value: Any) -> Any:
    """A leading apostrophe is how spreadsheets are told that a cell is not a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def _is_plain(value: Any) -> bool:
    """A quick test for the usual cell, which needs no escaping."""
    return value.isalnum() if type(value) is str else type(value) is float


def spellings(text: str) -> tuple[str, ...]:
    """How a text may read once it has been through a sheet."""
    return text, _flat(text), _inert(_flat(text))


def write_csv(file: IO[str], rows: Rows, separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow([v if _is_plain(v) else _inert(_flat(v)) for v in row.values()])


def _json_lines(file: IO[str], rows: Rows) -> None:
    file.writelines(to_json(row) + "\n" for row in rows)


def _json(file: IO[str], rows: Rows) -> None:
    file.write("[")
    file.writelines(
        ("," if number else "") + "\n" + to_json(row) for number, row in enumerate(rows)
    )
    file.write("\n]\n")


def _workbook(rows: Rows) -> bytes:
    """Made in memory, as Parquet is, so that a full disk fails in one plain write."""
    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(content, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows, 1):
            if number == 1:
                sheet.write_row(0, 0, list(row))
            if number > _XLSX_ROWS:
                raise GullibleError(
                    f"A workbook holds at most {_XLSX_ROWS:,} rows. Write .csv or .parquet."
                )
            for column, (name, value) in enumerate(zip(row, map(_flat, row.values()), strict=True)):
                if isinstance(value, str) and len(value) > _XLSX_CELL:
                    raise GullibleError(
                        f"Row {number}'s `{name}` has {len(value):,} characters, and a workbook's cell "
                        f"holds at most {_XLSX_CELL:,}. Write .csv or .parquet."
                    )
                write = sheet.write_string if value and isinstance(value, str) else sheet.write
                write(number, column, value)
    return content.getvalue()


def _parquet(rows: Rows) -> bytes:
    listed, content = list(rows), io.BytesIO()
    try:
        pl.DataFrame(listed, infer_schema_length=None).write_parquet(content)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise GullibleError(f"Parquet cannot hold a column ({reason}). Write .jsonl.") from error
    return content.getvalue()


_TEXT: dict[str, Callable[[IO[str], Rows], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".jsonl": _json_lines,
    ".json": _json,
}
_BINARY = {".xlsx": _workbook, ".parquet": _parquet}


def _format(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _TEXT and path.suffix.lower() not in _BINARY:
        raise GullibleError(f"{path}: the name must end in one of {', '.join([*_TEXT, *_BINARY])}.")
    return suffix


class _Comparison(io.StringIO):
    """Takes text as a file does, and stops at the first difference from the file that is there."""

    def __init__(self, path: Path, old: IO[str]) -> None:
        super().__init__()
        self.path, self.old = path, old

    def write(self, text: str) -> int:
        with suppress(gzip.BadGzipFile, EOFError, zlib.error):
            if self.old.read(len(text) or 1) == text:
                return len(text)
        raise taken(self.path, "holds something else")


@contextmanager
def open_sheet(path: Path | None, force: bool, inputs: Collection[Path]) -> Iterator[None]:
    """Before any work: the format is known, nothing would be lost, and no one else is writing."""
    suffix = path and _format(path)
    with reserved_file(path, inputs):
        if path and path.exists() and (path.is_dir() or (suffix in _BINARY and not force)):
            raise taken(path, "holds something else")
        yield


def write_content(path: Path, content: bytes, force: bool) -> None:
    """Unless forced, a file that is there must already hold these very bytes."""
    if path.exists() and not force and path.read_bytes() != content:
        raise taken(path, "holds something else")
    write_bytes(path, content)


def write_rows(path: Path, rows: Rows, force: bool, for_people: bool = False) -> None:
    """Unless forced, a file that is there must already hold these very rows.

    A CSV file `for_people` gets a byte-order mark, without which Excel garbles UTF-8.
    """
    suffix = _format(path)
    encoding = "utf-8-sig" if for_people and suffix in (".csv", ".tsv") else "utf-8"
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    if suffix in _BINARY:
        with writing(path):
            write_content(path, _BINARY[suffix](rows), force)
    elif path.exists() and not force:
        with opener(path, "rt", encoding=encoding, errors="replace", newline="") as old:
            _TEXT[suffix](comparison := _Comparison(path, old), rows)
            comparison.write("")  # and nothing follows
    else:
        with atomic(path) as draft, opener(draft, "wt", encoding=encoding, newline="") as file:
            _TEXT[suffix](file, rows)
