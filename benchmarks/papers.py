"""The three reproductions."""

import json
from types import SimpleNamespace

from common import ARTICLES, OUT, PAN, PHEME, THREADS, corpus, show

import gullible
from gullible.papers.malcom.experiments import headline
from gullible.papers.malcom.figures import merged
from gullible.papers.malcom.preset import preset
from gullible.papers.malcom.published import PUBLISHED
from gullible.papers.malcom.trial import BASELINES, FULL, NO_STYLE, Trial
from gullible.storage.files import to_json
from gullible.studies.figures import WithPublished

MALCOM_CORPORA = {"PHEME": PHEME, "GossipCop": THREADS}


def _reproduce(paper, data, name, **options):
    found = gullible.reproduce(paper, data, OUT / name, force=True, **options)
    show(
        f"{name}: claims",
        ["claim", "holds", "evidence"],
        [[c.statement, str(c.holds), c.evidence] for c in found.claims],
    )
    for table in found.tables:
        show(table.title, table.columns, table.rows)


def malcom_headline(path, seed):
    """As `reproduce malcom` measures them."""
    trial = Trial(
        preset(SimpleNamespace(corpus=corpus(path), test=None, seed=0, quick=False, encoder=None)),
        seed,
    )
    headline(trial, [*BASELINES, *([NO_STYLE] if seed == 0 else []), FULL])
    return json.loads(to_json(trial.found))


def malcom():
    found = [
        merged([malcom_headline(path, n) for n in range(3)]) for path in MALCOM_CORPORA.values()
    ]

    def cell(side, table, row, column):
        published = PUBLISHED.get(table, {}).get((row, column))
        ours = found[side][table].get(row, {}).get(column)
        return WithPublished(ours, published.split(" / ")[side]) if published else ours

    def by_corpus(title, first, rows, columns):
        """`columns` maps each heading to its table and column."""
        cells = [
            [name, row, *(cell(side, table, row, own) for table, own in columns.values())]
            for side, name in enumerate(MALCOM_CORPORA)
            for row in rows
        ]
        show(title, ["corpus", first, *columns], cells)

    by_corpus("MALCOM's detectors", "detector", found[0]["I"], {"accuracy": ("I", "accuracy")})
    measures = {
        name: ("IV", name) for name in ("BLEU", "self-BLEU", "coherency", "Atk%", "flip rate")
    }
    measures["black-box Atk%"] = "V", "black-box mean"
    by_corpus("MALCOM's attacks", "attack", found[0]["IV"], measures)
    demotion = {name: ("demotion", name) for name in ("Atk%", "flip rate")}
    by_corpus("Demoting real news", "attack", found[0]["demotion"], demotion)
    ceiling = {name: ("ceiling", name) for name in ("gradient", FULL)}
    by_corpus("MALCOM's ceiling", "target label", found[0]["ceiling"], ceiling)


def hdsf():
    _reproduce("hdsf-noise", corpus(ARTICLES), "hdsf-noise")


def spreaders():
    _reproduce("spreaders", corpus(PAN, "en"), "spreaders", seeds=3)
