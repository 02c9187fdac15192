"""Finding the header of a sheet, and naming the cells below it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from gullible.corpus.fields import COMMENT_NAMES, NAMES, REPLY_NAMES, Record, match_columns, plain
from gullible.corpus.names import CLASS_WORDS
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_blank
from gullible.errors import GullibleError

Rows = Iterator[tuple[int, Sequence[Any]]]
PREAMBLE = 30  # rows in which a header is looked for
_TEXTS = {*COMMENT_NAMES, *NAMES["title"]}
_KNOWN = {name for own in (*NAMES.values(), *REPLY_NAMES.values(), ["group"]) for name in own}
_KNOWN -= CLASS_WORDS  # more often a label than the name of its column


def header_score(row: Sequence[Any], options: ReadOptions) -> int:
    """How many fields a row names; 0 unless it names a text, or two fields."""
    cells = {plain(cell) for cell in row if isinstance(cell, str) and len(cell) < 100}
    wanted = {plain(name) for name in options.columns.values() if name and not name.isdigit()}
    named = (cells & _KNOWN) | (cells & wanted)
    return len(named) if len(named) > 1 or named & _TEXTS or named & wanted else 0


def _extent(cells: Sequence[Any]) -> int:
    """The number of cells, less the blank ones at the end."""
    extent = len(cells)
    while extent and is_blank(cells[extent - 1]):
        extent -= 1
    return extent


def _header_row(head: list[Sequence[Any]], options: ReadOptions) -> int:
    """The first row, unless a later one names fields and plainly has only a title above it."""
    top, best = 0, header_score(head[0], options)
    width = _extent(head[0])
    for row, cells in enumerate(head):
        wider = len(cells) > width and _extent(cells) > width
        enough = max(best, 1) if wider else min(2, _extent(cells))
        if (wider or not best) and (score := header_score(cells, options)) >= enough:
            top, best, width = row, score, _extent(cells)
    return top


def records_under_header(
    rows: Rows, where: str, table: str, options: ReadOptions, notes: Notes
) -> Iterator[Record]:
    """Find the header among the first rows, and name the cells of those below it."""
    head = list(itertools.islice((row for row in rows if _extent(row[1])), PREAMBLE))
    if not head:
        return
    top = _header_row([cells for _, cells in head], options)
    header = [("" if cell is None else str(cell)).strip() for cell in head[top][1]]
    by_place = [name for name in options.columns.values() if name.isdigit()]
    if by_place and header_score(header, options) < 2 and header[:2] != ["0", "1"]:
        header, top = [str(n + 1) for n in range(max(_extent(cells) for _, cells in head))], -1
    if top > 0:
        notes.tally("Titles above a header, not read", f"the header is at {where} {head[top][0]}")
    columns = match_columns(header, options).values()
    for column in columns:
        if [plain(name) for name in header].count(plain(column)) > 1:
            raise GullibleError(f"{where} {head[top][0]}: two columns are called {column!r}.")
    # A row may leave out its last cells only if no field is read from them.
    width = len(header)
    needed = max([min(2, _extent(header)), *(header.index(name) + 1 for name in columns)])
    for number, cells in itertools.chain(head[top + 1 :], rows):
        # The header is there again where two exports were pasted together.
        if not cells or (is_blank(cells[0]) and not _extent(cells)) or cells == header:
            continue
        if len(cells) != width:
            if len(cells) < needed or _extent(cells) > width:
                raise GullibleError(
                    f"{where} {number}: {len(cells)} cells under {width} columns. "
                    "Is it a footer, or a text that lacks its quotation marks?"
                )
            cells = [*cells, *[None] * width][:width]
        yield Record(
            f"{where} {number}", dict(zip(header, cells, strict=False)), number, header, table
        )
