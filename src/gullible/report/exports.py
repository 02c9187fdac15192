"""A page's tables and charts as files of their own, for a paper or a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Container
from dataclasses import replace
from typing import Any

from gullible.report.charts import to_svg
from gullible.report.latex import latex_document, latex_table
from gullible.report.markdown import markdown_table, markdown_text
from gullible.report.page import Page, Ranged
from gullible.stats import Estimate
from gullible.storage.sheets import spellings
from gullible.studies.figures import Cell, Table, WithPublished

_ALL = "tables/all.tex"


def _fields(cell: Cell) -> dict[str, Any]:
    """A cell's values, by what each adds to the name of its column."""
    if isinstance(cell, WithPublished):
        return _fields(cell.ours) | {" published": cell.published}
    if isinstance(cell, Estimate):
        return {"": cell.value, " low": cell.low, " high": cell.high}
    if isinstance(cell, Ranged):
        return {"": cell.parts[0], f" {cell.kind}": cell.parts[1]}
    return {"": cell}


def csv_table(table: Table) -> str:
    """Numbers are unrounded, and an interval's ends have columns of their own."""
    columns: list[list[Any]] = []
    for name, *cells in itertools.zip_longest(table.columns, *table.rows):
        fields = list(map(_fields, cells))
        for suffix in dict.fromkeys(itertools.chain([""], *fields)):
            columns.append([f"{name}{suffix}", *(own.get(suffix) for own in fields)])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spellings(value)[-1] for value in row] for row in zip(*columns, strict=True)
    )
    return text.getvalue()


def _markdown(table: Table) -> str:
    blocks = [f"**{markdown_text(table.title)}**", markdown_table(table), markdown_text(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _name(folder: str, title: str, suffix: str, taken: Container[str]) -> str:
    words = "-".join(re.findall("[a-z0-9]+", title.lower()))[:60].strip("-") or "untitled"
    names = (f"{folder}/{words}{f'-{n}' * (n > 1)}" for n in itertools.count(1))
    return next(name for name in names if name + suffix not in taken)


def exported(page: Page) -> dict[str, bytes]:
    """By name in the run folder. They hold what the page does and no more, so redaction covers them."""
    files, tables = {_ALL: ""}, []
    for section in page.sections:
        for table in section.tables:
            tables.append(titled := replace(table, title=table.title or section.title))
            name = _name("tables", titled.title, ".tex", files)
            files[f"{name}.csv"] = "\ufeff" + csv_table(titled)  # without it, Excel garbles UTF-8
            files[f"{name}.md"], files[f"{name}.tex"] = _markdown(titled), latex_table(titled)
        for chart in (chart for chart in section.charts if chart.series):
            files[_name("charts", chart.title, ".svg", files) + ".svg"] = to_svg(chart)
    files[_ALL] = latex_document(tables) if tables else ""
    return {name: text.encode(errors="replace") for name, text in files.items() if text}
