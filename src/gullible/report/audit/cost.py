"""What an audit could cost, before it is run."""

from gullible.report.page import Page, Section, count
from gullible.studies.audit.cost import Cost
from gullible.studies.figures import Cell, Table


def cost_page(cost: Cost) -> Page:
    rows: list[list[Cell]] = [["clean scores and checks", None, cost.checks]]
    rows += [[name, cost.warm_up.get(name), calls] for name, calls in cost.attacking.items()]
    lead = [
        "A call is one item scored. Most runs need far fewer, since an attack stops at a flip, and gives up on an item that is far out of its reach."
    ]
    lead += [
        "That is the cap. Without it the run could cost the sum below, so attacks may be stopped early, and then a gate fails."
    ] * cost.binds
    return Page(
        f"cost of an audit of {cost.model}",
        f"At most {cost.calls:,} calls of {cost.model}, for {count(cost.items, 'test item')}. Nothing was run.",
        lead,
        sections=[
            Section(
                "The most calls", tables=[Table("", ["step", "warm-up", "on test items"], rows)]
            )
        ],
    )
