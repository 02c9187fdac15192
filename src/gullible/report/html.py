"""A page as one HTML file that needs no network and runs no script."""

from jinja2 import Environment, PackageLoader

from gullible.printable import printable
from gullible.report.charts import to_svg
from gullible.report.page import Page, cell_parts
from gullible.report.terms import terms_on

_ENVIRONMENT = Environment(
    loader=PackageLoader("gullible.report", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def to_html(page: Page) -> str:
    template = _ENVIRONMENT.get_template("page.html")
    return template.render(page=page, cell_parts=cell_parts, svg=to_svg, terms=terms_on(page))
