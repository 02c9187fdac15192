"""Finding the header of a sheet, and naming the cells below it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from gullible.corpus.fields import COMMENT_NAMES, NAMES, Record, match_columns, plain
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_blank
from gullible.errors import GullibleError

Rows = Iterator[tuple[int, Sequence[Any]]]
PREAMBLE = 30  # rows in which a header is looked for
_KNOWN = {name for names in NAMES.values() for name in names} | {*COMMENT_NAMES, "group"}
_LIAR = ["id", "label", "statement", *map(str, range(4, 15))]


def header_score(row: Sequence[Any], options: ReadOptions) -> int:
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


def records_under_header(
    rows: Rows, where: str, options: ReadOptions, notes: list[str]
) -> Iterator[Record]:
    """Find the header among the first rows, and name the cells of those below it."""
    rows = (row for row in rows if not all(map(is_blank, row[1])))
    head = list(itertools.islice(rows, PREAMBLE))
    if not head:
        return
    scores = [header_score(cells, options) for _, cells in head]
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
        yield Record(
            f"{where} {number}",
            dict(itertools.zip_longest(header, cells[: len(header)])),
            number,
            header,
        )
