"""A page as Markdown, for a pull request or a CI job's summary. No text is taken as markup."""

import re
from collections.abc import Iterable, Iterator

from gullible.printable import printable
from gullible.report.page import Page, cell_text
from gullible.studies.figures import Table

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_REFERENCE = re.compile(r"(?<=[@#])")  # on a code host, these name a person or an issue


def markdown_text(text: str) -> str:
    line = " ".join(printable(text).split())
    return _REFERENCE.sub("&#8288;", _MARKUP.sub(r"\\\g<0>", line))  # a word joiner


def markdown_table(table: Table) -> str:
    rows: list[Iterable[str]] = [map(markdown_text, table.columns), ["---"] * len(table.columns)]
    rows += [(markdown_text(cell_text(cell)) for cell in row) for row in table.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _code(command: str) -> str:
    """Indented under a list item, which no text can close as it could a fence."""
    return " " * 7 + printable(command).replace("\n", "\\n")


def _blocks(page: Page) -> Iterator[str]:
    yield f"## {markdown_text(page.headline)}"
    if page.gate:
        reasons = (f"> - {markdown_text(reason)}" for reason in page.gate.reasons)
        yield "\n".join([f"> **{page.gate.title}**", *reasons])
    yield from (f"> **{markdown_text(alert)}**" for alert in page.alerts)
    yield from map(markdown_text, [*page.lead, *page.notes])
    for section in (section for section in page.sections if section.brief):
        yield f"### {markdown_text(section.title)}"
        yield from (f"- {markdown_text(point)}" for point in section.points)
        for number, (text, command) in enumerate(section.steps, 1):
            yield f"{number}. {markdown_text(text)}"
            if command:
                yield _code(command)
        for table in section.tables:
            if table.title:
                yield f"**{markdown_text(table.title)}**"
            yield markdown_table(table)


def to_markdown(page: Page) -> str:
    return "\n\n".join(_blocks(page)) + "\n"
