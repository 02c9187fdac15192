"""What the seeds found, as tables and charts beside the published figures."""

from collections.abc import Sequence
from typing import Any

from gullible.papers.malcom.published import PUBLISHED
from gullible.papers.malcom.trial import BASELINES, FULL
from gullible.stats import Estimate, over_seeds
from gullible.studies.figures import Cell, Chart, Series, Table, WithPublished

Found = dict[str, dict[str, dict[str, Estimate | float]]]  # table, row, column
_ATK = (
    "Atk% is the paper's measure: the share of correctly classified articles, of both classes, that get the target "
    "label when the attack's comment is the only one. With no attack it is near the class share. The flip rate is ours: "
    "the share of right verdicts on the other class that the comment overturns when added to the real thread."
)
TABLES = {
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
    "ceiling": (
        "The ceiling: white-box Atk%",
        "target label",
        "`gradient` chooses each of a comment's 20 tokens freely. If it is under the paper's Atk% in Table IV, "
        "these detectors lean on the article more than the paper's did.",
    ),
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


def merged(runs: Sequence[dict[str, Any]]) -> Found:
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


def table_of(name: str, found: Found) -> Table:
    (title, first, note), published = TABLES[name], PUBLISHED.get(name, {})
    columns = list(dict.fromkeys(column for cells in found[name].values() for column in cells))
    rows: list[list[Cell]] = [
        [
            row,
            *(
                WithPublished(cells.get(c), published[row, c])
                if (row, c) in published
                else cells.get(c)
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


def charts_of(found: Found) -> list[Chart]:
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
