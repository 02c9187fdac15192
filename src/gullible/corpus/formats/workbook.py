"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

lazy import openpyxl
lazy from openpyxl.utils.escape import unescape

from gullible.corpus import limits
from gullible.corpus.fields import Record, Table
from gullible.corpus.files import File
from gullible.corpus.formats.header import Rows, records_under_header
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError


@contextmanager
def _damage_named(file: File) -> Iterator[None]:
    try:
        yield
    except GullibleError:
        raise
    except Exception as error:  # a damaged workbook raises whatever its damaged part leads to
        raise GullibleError(f"{file.where} is not a readable xlsx workbook: {error}") from error


def _rows(file: File, title: str, books: list[Any], no_result: tuple[Any, ...]) -> Rows:
    """A text that starts with `=` gets saved as a formula with no result, so that is read as text."""
    with _damage_named(file):
        for book in books:
            book[title].reset_dimensions()  # other programs write wrong ones
        width, views = 0, (book[title].iter_rows(values_only=True) for book in books)
        for number, (results, *formulas) in enumerate(zip(*views, strict=True), 1):
            cells = [
                written if result in no_result and isinstance(written, str) else result
                for result, written in zip(
                    results, formulas[0] if formulas else results, strict=True
                )
            ]
            width = max(width, len(cells))  # a sheet does not store the empty end of a row
            cells = [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
            yield number, cells + [None] * (width - len(cells))


def sheets(file: File, options: ReadOptions) -> list[Table]:
    content = io.BytesIO(file.read())
    with _damage_named(file), warnings.catch_warnings(action="ignore"):  # about styles
        archive = zipfile.ZipFile(content)
        unpacked = sum(member.file_size for member in archive.infolist())
        limit = limits.unpacked_limit(file.size, limits.WHOLE_BYTES)
        limits.check(unpacked, limit, file.where, "bytes unpacked")

        def holds(part: str, mark: bytes) -> bool:
            return any(re.search(mark, archive.read(n)) for n in archive.namelist() if part in n)

        views = [True, False] if holds("worksheets/", rb"<(\w+:)?f[ >]") else [True]
        books = [openpyxl.load_workbook(content, read_only=True, data_only=v) for v in views]
        # A library that does not calculate writes 0, and asks the spreadsheet to do so.
        no_result = (None, "#NAME?", *[0] * holds("workbook.xml", rb'fullCalcOnLoad="1"'))

    def records(title: str, notes: Notes) -> Iterator[Record]:
        where = f"{file.where}, " + f"sheet {title}, " * (len(books[0].worksheets) > 1) + "row"
        rows = _rows(file, title, books, no_result)
        return records_under_header(rows, where, f"{file.stem}/{title}", options, notes)

    return [Table(f"{file.stem}/{s.title}", partial(records, s.title)) for s in books[0].worksheets]
