"""Rows to a file, in the format that its extension names. Users' text stays text."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from gullible.errors import GullibleError
from gullible.printable import printable
from gullible.storage.files import atomic, to_json

Rows = Iterable[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_XLSX_ROWS = 1_048_575


def _flat(value: Any) -> Any:
    value = to_json(value) if isinstance(value, list | tuple | dict) else value
    return printable(value) if isinstance(value, str) else value


def _inert(value: Any) -> Any:
    """A leading apostrophe is how spreadsheets are told that a cell is not a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def spellings(text: str) -> tuple[str, ...]:
    """How a text may read once it has been through a sheet."""
    return text, _flat(text), _inert(_flat(text))


def write_csv(file: IO[str], rows: Rows, separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(_inert(_flat(value)) for value in row.values())


def _json_lines(file: IO[str], rows: Rows) -> None:
    file.writelines(to_json(row) + "\n" for row in rows)


def _json(file: IO[str], rows: Rows) -> None:
    file.write("[")
    file.writelines(
        ("," if number else "") + "\n" + to_json(row) for number, row in enumerate(rows)
    )
    file.write("\n]\n")


def _workbook(path: Path, rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        made = WriteOnlyCell(
            sheet, re.sub("[\ufffe\uffff]", "\ufffd", value) if isinstance(value, str) else value
        )
        if isinstance(value, str):
            made.data_type = "s"  # or a leading = would make it a formula
        return made

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for number, row in enumerate(rows):
        if number == 0:
            sheet.append(list(row))
        if number == _XLSX_ROWS:
            raise GullibleError(
                f"A workbook holds at most {_XLSX_ROWS:,} rows. Write .csv or .parquet."
            )
        sheet.append([cell(_flat(value)) for value in row.values()])
    book.save(path)


def _parquet(path: Path, rows: Rows) -> None:
    import polars as pl

    pl.DataFrame(list(rows), infer_schema_length=None).write_parquet(path)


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


def _taken(path: Path) -> GullibleError:
    return GullibleError(
        f"{path} holds something else. Choose another name, or give --force to replace it."
    )


class _Comparison(io.StringIO):
    """Takes text as a file does, and stops at the first difference from the file that is there."""

    def __init__(self, path: Path, old: IO[str]) -> None:
        super().__init__()
        self.path, self.old = path, old

    def write(self, text: str) -> int:
        if self.old.read(len(text) or 1) != text:
            raise _taken(self.path)
        return len(text)


def check_output(path: Path, force: bool, *inputs: object) -> None:
    """Before any work: the format is known, and no input would be lost."""
    suffix = _format(path)
    sources = {Path(source).resolve() for source in inputs if isinstance(source, str | Path)}
    if path.exists() and sources & {path.resolve(), *path.resolve().parents}:
        raise GullibleError(f"{path} is an input, which is never overwritten. Choose another name.")
    if path.exists() and not force and (suffix in _BINARY or path.is_dir()):
        raise _taken(path)


def write_rows(path: Path, rows: Rows, force: bool) -> None:
    """Unless forced, a file that is there must already hold these very rows."""
    suffix = _format(path)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    if path.exists() and not force and suffix in _TEXT:
        with opener(path, "rt", encoding="utf-8", errors="replace", newline="") as old:
            _TEXT[suffix](comparison := _Comparison(path, old), rows)
            comparison.write("")  # and nothing follows
        return
    with atomic(path) as draft:
        if suffix in _BINARY:
            _BINARY[suffix](draft, rows)
            return
        with opener(draft, "wt", encoding="utf-8", newline="") as file:
            _TEXT[suffix](file, rows)
