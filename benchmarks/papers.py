"""The three reproductions. Each also leaves its report in benchmarks/out/."""

from common import ARTICLES, OUT, PAN, PHEME, THREADS, corpus, show

import gullible


def _reproduce(paper, data, name, **options):
    found = gullible.reproduce(paper, data, OUT / name, force=True, **options)
    show(
        f"{name}: claims",
        ["claim", "holds", "evidence"],
        [[c.statement, "yes" if c.holds else "no", c.evidence] for c in found.claims],
    )
    for table in found.tables:
        show(table.title, table.columns, table.rows)


def malcom_pheme():
    _reproduce("malcom", corpus(PHEME), "malcom-pheme", seeds=3)


def malcom_gossipcop():
    _reproduce("malcom", corpus(THREADS), "malcom-gossipcop")


def hdsf():
    _reproduce("hdsf-noise", corpus(ARTICLES), "hdsf-noise")


def spreaders():
    _reproduce("spreaders", corpus(PAN, "en"), "spreaders", seeds=3)
