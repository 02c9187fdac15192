"""A page as plain text, for a terminal. Nothing in it is taken as markup or as an escape."""

import io
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from gullible.printable import printable
from gullible.report.page import Page, cell_text
from gullible.studies.figures import Table

_PROSE_WIDTH = 50  # of a table's cell; a figure and its interval are shorter, so never wrap


def _table(table: Table) -> str:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        drawn.add_column(Text(printable(column)), overflow="fold", max_width=_PROSE_WIDTH)
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell_text(cell))) for cell in row))
    text, width = io.StringIO(), (_PROSE_WIDTH + 3) * len(table.columns)
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(drawn)
    return text.getvalue().rstrip()


def _blocks(page: Page) -> Iterator[list[str]]:
    yield [page.headline, *page.alerts]
    yield [*page.lead]
    yield [*page.notes]
    for section in (section for section in page.sections if section.brief):
        lines = [section.title, *(f"- {point}" for point in section.points)]
        for number, (text, command) in enumerate(section.steps, 1):
            lines += [f"{number}. {text}", f"   $ {command}"] if command else [f"{number}. {text}"]
        for table in section.tables:
            lines += ["", table.title, _table(table)] if table.title else [_table(table)]
        yield lines
    if page.gate:  # last, since the end of a log is what a person reads
        yield [page.gate.title, *(f"- {reason}" for reason in page.gate.reasons)]


def to_text(page: Page) -> str:
    text = "\n\n".join("\n".join(block) for block in _blocks(page) if block)
    return "\n".join(line.rstrip() for line in printable(text).splitlines())
