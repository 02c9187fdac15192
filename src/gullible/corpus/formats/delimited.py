"""CSV and its kin, with whatever separator."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from gullible.corpus import limits
from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.formats.header import PREAMBLE, Rows, header_score, records_under_header
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def layout_of(file: File, first: Iterable[str], options: ReadOptions) -> tuple[str, bool]:
    """The separator, and whether each line is a row in which quotation marks are only text."""
    csv.field_size_limit(limits.ROW_CHARACTERS)
    head = [line[:5000] for line in itertools.islice(first, PREAMBLE)]

    def merit(separator: str) -> tuple[int, int]:
        named = max(
            (header_score(next(csv.reader([line], delimiter=separator)), options) for line in head),
            default=0,
        )
        return named, min((line.count(separator) for line in head[:3]), default=0)

    separator = max("\t,;|" if file.name.suffix == ".tsv" else ",\t;|", key=merit)
    # With as many tabs on every line, a line is a row and a stray quotation mark is only text.
    tabs = (
        {line.count("\t") for line in file.lines(options.encoding)} - {0}
        if separator == "\t"
        else set()
    )
    return separator, len(tabs) == 1


def read_delimited(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    first = list(itertools.islice(rest := file.lines(options.encoding), PREAMBLE))
    (separator, bare), lines = layout_of(file, first, options), itertools.chain(first, rest)
    rows = _bare_rows(lines) if bare else _quoted_rows(lines, separator, file.where)
    return records_under_header(rows, f"{file.where}, line", options, notes)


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
