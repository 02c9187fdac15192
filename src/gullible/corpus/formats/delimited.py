"""CSV and its kin, with whatever separator."""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from gullible.corpus import limits
from gullible.corpus.fields import Record, Table
from gullible.corpus.files import File
from gullible.corpus.formats.header import PREAMBLE, Rows, header_score, records_under_header
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def _separator(head: list[str], usual: str, options: ReadOptions) -> str:
    def score(line: str, separator: str) -> int:
        return header_score(next(csv.reader([line], delimiter=separator)), options)

    for line in head:
        if found := [each for each in usual if each in line and score(line, each) > 1]:
            return found[0]
    return max(
        usual,
        key=lambda each: (
            any(each in line and score(line, each) for line in head[:3]),
            min((line.count(each) for line in head[:3]), default=0),
        ),
    )


def layout_of(file: File, options: ReadOptions) -> tuple[str, bool]:
    """The separator, and whether each line is a row in which quotation marks are only text."""
    csv.field_size_limit(limits.ROW_CHARACTERS)
    lines = (line for line in file.lines(options.encoding) if line.strip())
    head = list(itertools.islice(lines, PREAMBLE))
    usual = "\t,;|" if file.name.suffix == ".tsv" else ",\t;|"
    separator = _separator([line[:5000] for line in head], usual, options)
    counts = Counter(line.count(separator) for line in head)
    width = max(counts, key=counts.__getitem__, default=0)
    body = itertools.dropwhile(lambda line: separator not in line, itertools.chain(head, lines))
    # With as many separators on every line, no quotation mark can be hiding one or a line break.
    even = bool(width) and all(
        line.rstrip(f"{separator}\n").count(separator) <= width <= line.count(separator)
        for line in body
    )
    return separator, even and (separator == "\t" or not _is_quoted_well(file, separator, options))


def _is_quoted_well(file: File, separator: str, options: ReadOptions) -> bool:
    try:
        deque(_quoted_rows(file.lines(options.encoding), separator, file.where), maxlen=0)
    except GullibleError:
        return False
    return True


def delimited_table(file: File, options: ReadOptions) -> list[Table]:
    separator, bare = layout_of(file, options)

    def records(notes: Notes) -> Iterator[Record]:
        lines = file.lines(options.encoding)
        rows = _bare_rows(lines, separator) if bare else _quoted_rows(lines, separator, file.where)
        return records_under_header(rows, f"{file.where}, line", file.stem, options, notes)

    return [Table(file.stem, records)]


def _bare_rows(lines: Iterable[str], separator: str) -> Rows:
    for number, line in enumerate(lines, 1):
        cells = line.removesuffix("\n").split(separator)
        if '"' in line:
            cells = [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in cells]
        yield number, cells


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
