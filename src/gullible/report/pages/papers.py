"""Pages for the three papers."""

from collections import Counter
from pathlib import Path

from gullible.papers.result import Reproduction
from gullible.papers.review import HYPOTHESES, Review
from gullible.report.page import Page, Ranged, Section, count, cut
from gullible.report.pages.scores import data_lines
from gullible.studies.figures import Cell, Chart, Series, Table
lazy from gullible.papers.structure import Structure

_QUICK = "A quick run, on little data or with little training: it shows the protocol, and its figures are not results."
_VERDICTS = {True: "holds", False: "does not hold", None: "undecided"}


def reproduction_page(result: Reproduction) -> Page:
    claims: list[list[Cell]] = [
        [c.statement, _VERDICTS[c.holds], c.evidence] for c in result.claims
    ]
    verdicts = Counter(claim.holds for claim in result.claims)
    ranges = (
        "a 95% interval"
        if result.seeds == 1
        else f"a 95% interval or, where {result.seeds} seeds repeated it, their range"
    )
    return Page(
        result.title,
        f"Of {len(claims)} checks of the paper on {Path(result.data.source).name}, {verdicts[True]} held, {verdicts[False]} did not, and {verdicts[None]} could not be decided.",
        [f"The range that goes with a figure is {ranges}."],
        [_QUICK] if result.quick else [],
        notes=data_lines(result.data),
        sections=[
            Section(
                "The paper's claims", tables=[Table("", ["claim", "here", "evidence"], claims)]
            ),
            Section("Tables", tables=result.tables),
            Section("Figures", charts=result.charts, brief=False),
            Section("Departures from the paper", points=result.departures, brief=False),
        ],
    )


def review_page(result: Review) -> Page:
    rows: list[list[Cell]] = [
        [f"{name}: {HYPOTHESES[name]}", h.responses, h.accuracy, h.z, h.p_value]
        for name, h in result.hypotheses.items()
    ]
    passed = sum(h.p_value is not None and h.p_value < 0.05 for h in result.hypotheses.values())
    answered = sum(h.responses for h in result.hypotheses.values())
    return Page(
        "blind review",
        f"The answers beat guessing in {passed} of {count(len(rows), 'test')} (p < 0.05).",
        [
            f"{count(answered, 'answer').capitalize()}, and {result.unanswered} left blank.",
            "Each test is a one-tailed z-test against guessing. A p-value above 0.05 does not show that people cannot tell.",
        ],
        sections=[
            Section(
                "The paper's three tests",
                tables=[Table("", ["hypothesis", "responses", "accuracy", "z", "p"], rows)],
            )
        ],
    )


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def structure_page(result: Structure) -> Page:
    words = result.data.words
    rows: list[list[Cell]] = [
        [name.replace("_", " "), c.fake, c.real, _p(c.p_value)]
        for name, c in result.properties.items()
    ]
    note = (
        "Leaves are sentences with no child. The preorder difference is how far the tree's order is from the text's. "
        "The parent child distance is how many sentences lie from each to its parent, summed. "
        "Each property is divided by log10 of the sentence count, and still grows with length. p is from a Mann-Whitney test."
    )
    tested = {name: c for name, c in result.properties.items() if c.by_training}
    trainings = max(len(c.by_training) for c in tested.values())
    repeated: list[list[Cell]] = [
        [
            name.replace("_", " "),
            *(Ranged.of(f"{each.value:+.2f}", _p(each.p_value), "p") for each in c.by_training),
            {True: "yes", False: "no", None: "untested"}[c.repeats],
        ]
        for name, c in tested.items()
    ]
    columns = ["property", "this model", *(f"training {n + 1}" for n in range(1, trainings))]
    at_equal_length = (
        f"Each cell is the mean for {words['fake']} minus that for {words['real']}, among articles with the same number of sentences. "
        "A difference repeats if every training gives it the same sign, with p below 0.05."
    )
    sections = [
        Section(
            "Across trainings", tables=[Table("", [*columns, "repeats"], repeated, at_equal_length)]
        ),
        Section(
            "This model's trees by class",
            tables=[Table("", ["mean", words["fake"], words["real"], "test"], rows, note)],
        ),
    ]
    for tree in result.trees:
        numbers = list(range(1, len(tree.parents) + 1))
        parents = [parent + 1 for parent in tree.parents]
        listed: list[list[Cell]] = [
            [n, parent or "root", cut(text, 200)]
            for n, parent, text in zip(numbers, parents, tree.sentences, strict=True)
        ]
        title = f"Item {cut(tree.id, 40)} ({words.get(str(tree.label), 'no label')})"
        chart = Chart(title, "sentence", "", [Series("", numbers, parents)], "arcs")
        sections.append(
            Section(
                title,
                [
                    "The root is starred. An arc above the line has its parent on the left, and one below on the right."
                ],
                tables=[Table("", ["sentence", "parent", "text"], listed)],
                charts=[chart],
                brief=False,
            )
        )
    repeating = sum(bool(c.repeats) for c in tested.values())
    return Page(
        "HDSF trees",
        f"{repeating} of {len(tested)} structural properties differ between the classes in all {trainings} trainings."
        if trainings > 1
        else "Trees change from one training to the next, so one model shows no finding. Give data that holds its train items, and two seeds or more.",
        sections=sections,
        notes=data_lines(result.data),
    )
