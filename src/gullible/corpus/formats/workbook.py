"""Excel workbooks."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from gullible.corpus import limits
from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.formats.header import PREAMBLE, Rows, header_score, records_under_header
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError


def _rows(sheet: Any) -> Rows:
    from openpyxl.utils.escape import unescape

    if hasattr(sheet, "reset_dimensions"):
        sheet.reset_dimensions()  # other programs write wrong ones
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        values = [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
        yield number, [*values, None]


def items_sheet(book: Any, file: File, options: ReadOptions) -> Any:
    sheets = [
        sheet
        for sheet in book.worksheets
        if any(
            header_score(cells, options) for _, cells in itertools.islice(_rows(sheet), PREAMBLE)
        )
    ] or book.worksheets[:1]
    if len(sheets) > 1:
        raise GullibleError(
            f"{file.where} has items on several sheets ({', '.join(s.title for s in sheets)}). "
            "Save each as a file of its own, and give their folder."
        )
    return sheets[0]


def read_workbook(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    import openpyxl

    content = io.BytesIO(file.read())
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        limits.check(
            unpacked,
            limits.unpacked_limit(file.size, limits.WHOLE_BYTES),
            file.where,
            "bytes unpacked",
        )
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        sheet = items_sheet(book, file, options)
        if len(book.worksheets) > 1:
            notes.append(f"Of {len(book.worksheets)} sheets, `{sheet.title}` was read.")
        yield from records_under_header(_rows(sheet), f"{file.where}, row", options, notes)
    except GullibleError:
        raise
    except Exception as error:  # a damaged workbook raises whatever its damaged part leads to
        raise GullibleError(f"{file.where} is not a readable xlsx workbook: {error}") from error
