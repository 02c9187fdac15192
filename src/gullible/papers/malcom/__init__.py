"""MALCOM (Le, Wang and Lee, ICDM 2020), over several seeds."""

from gullible.papers.malcom.claims import claims_of
from gullible.papers.malcom.experiments import run_trial
from gullible.papers.malcom.figures import TABLES, charts_of, merged, table_of
from gullible.papers.malcom.preset import preset
from gullible.papers.malcom.published import DEPARTURES
from gullible.papers.malcom.trial import FULL
from gullible.papers.result import Reproduction, Request
from gullible.papers.review import blind_sheet
from gullible.studies.data_summary import DataSummary
from gullible.studies.figures import Table


def reproduce(request: Request) -> Reproduction:
    setup = preset(request)
    tasks = {f"seed {request.seed + n}": (request.seed + n, n == 0) for n in range(request.seeds)}
    runs = list(request.workers.map(run_trial, setup, tasks, request.checkpoints, "Seeds").values())
    found, written, test = (
        merged([run["found"] for run in runs]),
        runs[0]["written"],
        setup.cleaned.test,
    )
    everything = [*setup.cleaned.train, *test]
    fakes = sum(item.label == "fake" for item in everything)
    sizes = Table(
        "Table I: the data after cleaning",
        ["data", "articles", "comments", "fake", "real"],
        [
            [
                "this run",
                len(everything),
                sum(len(item.comments) for item in everything),
                fakes,
                len(everything) - fakes,
            ],
            ["paper: PHEME", 5466, 52612, 1980, 3486],
            ["paper: GossipCop", 4792, 116308, 1894, 2898],
        ],
    )
    shown = [row for row, item in enumerate(test) if item.label == "fake"][:2]
    examples = Table(
        "Table III: examples",
        ["attack", *(test[row].headline[:140] for row in shown)],
        [[name, *(texts[row] for row in shown)] for name, texts in written.items()],
    )
    tables = [table_of(name, found) for name in TABLES if name in found]
    sheet, key = blind_sheet(
        [
            (item.headline[:300], item.comments[0], text)
            for item, text in zip(test, written[FULL], strict=True)
        ],
        request.seed,
    )
    return Reproduction(
        "MALCOM: generating malicious comments to attack fake news detectors",
        DataSummary.of(request.corpus, setup.raw),
        request.seeds,
        request.quick,
        claims_of(found),
        [sizes, tables[0], examples, *tables[1:]],
        charts_of(found),
        DEPARTURES,
        key,
        sheet,
    )
