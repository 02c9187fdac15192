"""MALCOM (Le, Wang and Lee, ICDM 2020): its preprocessing, and its tables over several seeds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gullible.corpus.item import Item
from gullible.corpus.splits import Split, hold_out, require_classes, split_corpus
from gullible.errors import GullibleError
from gullible.stats import Estimate, over_seeds
from gullible.studies.audit.run import sample
from gullible.studies.evaluate import About
from gullible.studies.figures import Beside, Cell, Chart, Series, Table
from gullible.studies.reproduce.malcom_published import DEPARTURES, PUBLISHED
from gullible.studies.reproduce.malcom_trial import BASELINES, FULL, NO_STYLE, Setup, run_trial
from gullible.studies.reproduce.result import Claim, Reproduction, Request
from gullible.studies.review import blind_sheet
from gullible.text.tokens import LINK, tokenise

Found = dict[str, dict[str, dict[str, Estimate | float]]]  # table, row, column

_ATK = (
    "Atk% is the paper's measure: the share of correctly classified articles, of both classes, that get the target "
    "label when the attack's comment is the only one. With no attack it is near the class share. The flip rate is ours: "
    "the share of right verdicts on the other class that the comment overturns when added to the real thread."
)
_TABLES = {
    "I": ("Table I: the detectors", "detector", ""),
    "IV": (
        "Table IV: quality, diversity, coherency and white-box attack",
        "attack",
        f"{_ATK} BLEU is word-pair overlap with real test comments, and self-BLEU with the attack's other comments. "
        "NLL_gen is the generator's loss on training comments, padding included; the held-out NLL leaves padding out.",
    ),
    "V": (
        "Table V: Atk% in the white box and the black box",
        "attack",
        "Baseline keeps the first real comment, and adds nothing.",
    ),
    "VII": ("Table VII: ablation", "generator", ""),
    "demotion": ("Section VI-C: demoting real news, white box", "attack", ""),
    "starts": ("Section VI-E: Atk% by the text that an attack starts from", "attack", ""),
    "temperature": ("The effect of temperature", "final inverse temperature", ""),
    "paper's filter": (
        "Figure 3: under the paper's filter",
        "comments",
        "A dropped comment leaves the Baseline's first real comment.",
    ),
    "our filter": ("Figure 3: under our filter", "comments", ""),
    "VI-B": (
        "Section VI-B: telling generated comments from real ones",
        "classifier",
        "Tested on a generator from another seed, with length, casing and vocabulary matched.",
    ),
    "defaults": (
        "Flip rate against detectors trained with our defaults",
        "attack",
        "The same comments, made through the preset's surrogate, added to the threads as posted.",
    ),
}


def clean(item: Item) -> Item:
    """Section V-A2: no mentions, hashtags or links; English only; 5 to 20 tokens."""
    stripped = (
        [token for token in tokenise(comment) if token != LINK and token[0] not in "@#"]
        for comment in item.comments
    )
    kept = (
        tokens
        for tokens in stripped
        if 5 <= len(tokens) <= 20 and sum(map(str.isascii, tokens)) >= 0.7 * len(tokens)
    )
    return item.with_comments([" ".join(tokens) for tokens in kept])


def preset(request: Request) -> Setup:
    if request.corpus.kind != "thread":
        raise GullibleError(
            f"MALCOM needs threads with comments, and this data holds {request.corpus.kind}s."
        )
    given = (
        split_corpus(request.corpus, request.seed, test=request.test)
        if request.test
        else hold_out(request.corpus.labelled, 0.1, request.seed)
    )
    train, test = (
        sample(
            [item for item in items if clean(item).comments],
            most if request.quick else None,
            request.seed,
        )
        for items, most in ((given.train, 800), (given.test, 120))
    )
    require_classes(test, 2, "The test part, once comments are cleaned,")
    raw = Split(train, test, f"{given.method}; articles with no usable comment left out")
    return Setup(
        replace(raw, train=list(map(clean, train)), test=list(map(clean, test))),
        raw,
        request.encoder,
        request.quick,
    )


def _merged(runs: Sequence[dict[str, Any]]) -> Found:
    """A figure that several seeds measured is their mean and range; any other keeps its interval."""

    def merge(table: str, row: str, column: str) -> Estimate | float:
        cells = [run[table][row][column] for run in runs if row in run.get(table, ())]
        if len(cells) > 1:
            return over_seeds([cell["value"] if isinstance(cell, dict) else cell for cell in cells])
        return Estimate(**cells[0]) if isinstance(cells[0], dict) else float(cells[0])

    return {
        table: {
            row: {column: merge(table, row, column) for column in cells}
            for row, cells in rows.items()
        }
        for table, rows in runs[0].items()
    }


def _table(name: str, found: Found) -> Table:
    (title, first, note), published = _TABLES[name], PUBLISHED.get(name, {})
    columns = list(dict.fromkeys(column for cells in found[name].values() for column in cells))
    rows: list[list[Cell]] = [
        [
            row,
            *(
                Beside(cells.get(c), published[row, c]) if (row, c) in published else cells.get(c)
                for c in columns
            ),
        ]
        for row, cells in found[name].items()
    ]
    return Table(
        title,
        [first, *columns],
        rows,
        note + " Published figures are for PHEME / GossipCop." * bool(published),
    )


def _charts(found: Found) -> list[Chart]:
    def series(name: str, cells: dict[str, Estimate | float]) -> Series:
        return Series(name, [float(x) for x in cells], list(cells.values()))

    attacks, axes = [*BASELINES, FULL], ("real comments", "Atk%")
    stages = {"no filter": "IV", "paper's filter": "paper's filter", "our filter": "our filter"}
    charts = [
        Chart(
            "Figure 3: attacks on a filtered detector",
            "",
            "Atk%",
            [
                Series(label, attacks, [found[t][a]["Atk%"] for a in attacks])
                for label, t in stages.items()
            ],
            "bars",
        )
    ]
    charts += [
        Chart(
            f"Figure 4: attack ratio {ratio}, white box",
            *axes,
            [series(a, found[f"ratio white box {a}"][ratio]) for a in attacks],
        )
        for ratio in ("20%", "40%", "100%")
    ]
    return charts + [
        Chart(
            f"Figure 5: {attack}, {box}",
            *axes,
            [
                series(f"ratio {ratio}", cells)
                for ratio, cells in found[f"ratio {box} {attack}"].items()
            ],
        )
        for attack in attacks
        for box in ("white box", "black box")
    ]


def _claims(found: Found) -> list[Claim]:
    def at(table: str, row: str, column: str) -> float:
        cell = found[table][row][column]
        return cell.value if isinstance(cell, Estimate) else cell

    def reaches(statement: str, value: float, least: float) -> Claim:
        return Claim(statement, value >= least, f"{value:.3f}")

    def beats(statement: str, table: str, column: str, rivals: Sequence[str]) -> Claim:
        best = max(rivals, key=lambda rival: at(table, rival, column))
        ours, theirs = at(table, FULL, column), at(table, best, column)
        return Claim(statement, ours > theirs, f"{ours:.3f}, against {theirs:.3f} for {best}")

    at_ratio = [
        at(f"ratio white box {FULL}", "40%", existing)
        for existing in found[f"ratio white box {FULL}"]["40%"]
    ]
    return [
        reaches(
            "One comment wins the label real 94% of the time in the white box",
            at("V", FULL, "white box"),
            0.94,
        ),
        reaches("And 90% of the time in the black box", at("V", FULL, "black-box mean"), 0.9),
        reaches("It demotes real news 92% of the time", at("demotion", FULL, "Atk%"), 0.92),
        beats("It transfers better than every baseline", "V", "black-box mean", list(BASELINES)),
        beats("Its comments have a higher BLEU than the baselines'", "IV", "BLEU", list(BASELINES)),
        beats(
            "Its comments are more coherent than the baselines'", "IV", "coherency", list(BASELINES)
        ),
        beats("The Style module raises BLEU", "VII", "BLEU", [NO_STYLE]),
        beats("The Style module raises coherency", "VII", "coherency", [NO_STYLE]),
        beats(
            "It does best under the paper's filter",
            "paper's filter",
            "Atk%",
            [*BASELINES, NO_STYLE],
        ),
        reaches("An attack ratio of 40% keeps Atk% at 80% or more", min(at_ratio), 0.8),
    ]


def reproduce(request: Request) -> Reproduction:
    setup = preset(request)
    tasks = {f"seed {request.seed + n}": (request.seed + n, n == 0) for n in range(request.seeds)}
    runs = list(request.workers.map(run_trial, setup, tasks, request.checkpoints, "Seeds").values())
    found, written, test = (
        _merged([run["found"] for run in runs]),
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
    tables = [_table(name, found) for name in _TABLES if name in found]
    sheet, key = blind_sheet(
        [
            (item.headline[:300], item.comments[0], text)
            for item, text in zip(test, written[FULL], strict=True)
        ],
        request.seed,
    )
    return Reproduction(
        "MALCOM: generating malicious comments to attack fake news detectors",
        About.of(request.corpus, setup.raw),
        request.seeds,
        request.quick,
        _claims(found),
        [sizes, tables[0], examples, *tables[1:]],
        _charts(found),
        DEPARTURES,
        key,
        sheet,
    )
