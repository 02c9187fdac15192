"""The rows of one file: delimited text, a workbook, Parquet, JSON or JSON Lines."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gullible.corpus import limits
from gullible.corpus.fields import (
    COMMENT_NAMES,
    NAMES,
    Record,
    is_blank,
    match_columns,
    parse_json,
    plain,
)
from gullible.corpus.files import File
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

Rows = Iterator[tuple[int, Sequence[Any]]]

_PREAMBLE = 30  # rows in which a header is looked for
_KNOWN = {name for names in NAMES.values() for name in names} | {*COMMENT_NAMES, "group"}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_LIAR = ["id", "label", "statement", *map(str, range(4, 15))]


def _header_score(row: Sequence[Any], options: ReadOptions) -> int:
    """How many fields a row names; 0 unless it names a text, or two fields."""
    cells = [cell for cell in row if isinstance(cell, str) and len(cell) < 100]
    wanted = {plain(name) for name in options.columns.values() if name and not name.isdigit()}
    named = {plain(cell) for cell in cells} & (_KNOWN | wanted)
    enough = (
        len(named) > 1
        or named & {*COMMENT_NAMES, *wanted}
        or "title" in match_columns(cells, options)
    )
    return len(named) if enough else 0


def _records(rows: Rows, where: str, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    """Find the header among the first rows, and name the cells of those below it."""
    rows = (row for row in rows if not all(map(is_blank, row[1])))
    head = list(itertools.islice(rows, _PREAMBLE))
    if not head:
        return
    scores = [_header_score(cells, options) for _, cells in head]
    top, first = scores.index(max(scores)), head[0][1]
    if len(first) == len(_LIAR) and re.fullmatch(r"\d+\.json", str(first[0])):
        header, top = _LIAR, -1
    elif not max(scores) and any(name.isdigit() for name in options.columns.values()):
        header, top = [str(n + 1) for n in range(max(len(cells) for _, cells in head))], -1
    else:
        header = [("" if cell is None else str(cell)).strip() for cell in head[top][1]]
    if top > 0:
        notes.append(f"The header is at {where} {head[top][0]}; what is above it was not read.")
    for column in match_columns(header, options).values():
        if [plain(name) for name in header].count(plain(column)) > 1:
            raise GullibleError(f"{where} {head[top][0]}: two columns are called {column!r}.")
    width = max((n + 1 for n, name in enumerate(header) if name), default=0)
    for number, cells in itertools.chain(head[top + 1 :], rows):
        if list(cells) == header:  # where two exports were pasted together
            continue
        if (
            not all(map(is_blank, cells[len(header) :]))
            or sum(not is_blank(c) for c in cells) == len(cells) == 1 < width
        ):
            raise GullibleError(
                f"{where} {number}: {len(cells)} cells under {len(header)} columns. "
                "Is it a footer, or a text that lacks its quotation marks?"
            )
        yield Record(f"{where} {number}", dict(itertools.zip_longest(header, cells[: len(header)])))


def _delimited(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    csv.field_size_limit(limits.ROW_CHARACTERS)
    head = [line[:5000] for line in itertools.islice(file.lines(options.encoding), _PREAMBLE)]

    def merit(separator: str) -> tuple[int, int]:
        named = max(
            (
                _header_score(next(csv.reader([line], delimiter=separator)), options)
                for line in head
            ),
            default=0,
        )
        return named, min((line.count(separator) for line in head[:3]), default=0)

    separator = max("\t,;|" if file.name.suffix == ".tsv" else ",\t;|", key=merit)
    lines = file.lines(options.encoding)
    # With as many tabs on every line, a line is a row and a stray quotation mark is only text.
    tabs = (
        {line.count("\t") for line in file.lines(options.encoding)} - {0}
        if separator == "\t"
        else set()
    )
    rows = _bare_rows(lines) if len(tabs) == 1 else _quoted_rows(lines, separator, file.where)
    return _records(rows, f"{file.where}, line", options, notes)


def _bare_rows(lines: Iterable[str]) -> Rows:
    for number, line in enumerate(lines, 1):
        cells = line.removesuffix("\n").split("\t")
        yield (
            number,
            [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells],
        )


def _quoted_rows(lines: Iterable[str], separator: str, where: str) -> Rows:
    reader, start = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise GullibleError(
            f"{where}, line {start}: {error}. Look for an unpaired quotation mark."
        ) from error


def _workbook(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # other programs write wrong ones
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            values = [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
            yield number, [*values, None]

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
        sheets = [
            sheet
            for sheet in book.worksheets
            if any(
                _header_score(cells, options)
                for _, cells in itertools.islice(rows(sheet), _PREAMBLE)
            )
        ] or book.worksheets[:1]
        if len(sheets) > 1:
            raise GullibleError(
                f"{file.where} has items on several sheets ({', '.join(s.title for s in sheets)}). "
                "Save each as a file of its own, and give their folder."
            )
        if len(book.worksheets) > 1:
            notes.append(f"Of {len(book.worksheets)} sheets, `{sheets[0].title}` was read.")
        yield from _records(rows(sheets[0]), f"{file.where}, row", options, notes)
    except GullibleError:
        raise
    except Exception as error:  # a damaged workbook raises whatever its damaged part leads to
        raise GullibleError(f"{file.where} is not a readable xlsx workbook: {error}") from error


def _parquet(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    import polars as pl

    limits.check(file.size, limits.FILE_BYTES, file.where, "bytes")
    on_disk = file.path.suffix.lower() == ".parquet" and Path(file.where).is_file()
    try:
        table = pl.scan_parquet(
            Path(file.where) if on_disk else io.BytesIO(file.read()), glob=False
        )
        rows = (
            row
            for part in table.collect_batches(chunk_size=2000)
            for row in part.iter_rows(named=True)
        )
        yield from objects(rows, f"{file.where}, row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise GullibleError(f"{file.where} is not a readable Parquet file: {error}") from error


def objects(rows: Iterable[Any], where: str) -> Iterator[Record]:
    return (_object(row, f"{where} {number}") for number, row in enumerate(rows, 1))


def _object(row: object, where: str) -> Record:
    if not isinstance(row, dict):
        raise GullibleError(f"{where}: expected an object with `text`, found {type(row).__name__}.")
    return Record(where, {str(key): value for key, value in row.items()})


def _json_lines(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    for number, line in enumerate(file.lines(options.encoding), 1):
        if number == 1 and re.match(r"\s*\[\s*(\{|$)", line):  # a JSON list under the other name
            yield from _json(file, options, notes)
            return
        if line.strip():
            where = f"{file.where}, line {number}"
            yield _object(parse_json(line, where), where)


def _json(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    text = file.text(options.encoding)
    if re.match(r"\s*\{.*\}\s*\n\s*\{", text):  # JSON Lines under the other name
        return _json_lines(file, options, notes)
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


FORMATS: dict[str, Callable[[File, ReadOptions, list[str]], Iterator[Record]]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".txt": _delimited,
    ".xlsx": _workbook,
    ".parquet": _parquet,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
}


def read_table(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    if file.name.suffix not in FORMATS:
        raise GullibleError(f"{file.where}: expected one of {', '.join(FORMATS)}.")
    return FORMATS[file.name.suffix](file, options, notes)
