"""A page as plain text, for a terminal. Nothing in it is taken as markup or as an escape."""

import io

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from gullible.printable import printable
from gullible.report.page import Page, cell_text
from gullible.studies.figures import Table


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        drawn.add_column(Text(printable(column)), overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell_text(cell))) for cell in row))
    return drawn


def to_text(page: Page, width: int = 100) -> str:
    text = io.StringIO()
    console = Console(file=text, width=width, color_system=None, force_jupyter=False)

    def say(*lines: str) -> None:
        for line in lines:
            console.print(Text(printable(line)), soft_wrap=True)

    say(page.headline, *page.alerts, *page.lead)
    for section in (section for section in page.sections if section.brief):
        say("", section.title, *(f"- {point}" for point in section.points))
        for table in section.tables:
            say(*(["", table.title] if table.title else []))
            console.print(_table(table))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
