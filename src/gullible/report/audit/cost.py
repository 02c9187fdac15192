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
    if cost.binds:
        lead.append(
            f"That figure is the cap. With none, the run could cost {cost.checks + sum([*cost.warm_up.values(), *cost.attacking.values()]):,}. "
            "So attacks may be stopped early, and --max-flip-rate cannot then pass; a smaller --limit leaves more calls for each item."
        )
    table = Table("", ["step", "warm-up", "on test items"], rows)
    return Page(
        f"cost of an audit of {cost.model}",
        f"At most {cost.calls:,} calls of {cost.model}, for {count(cost.items, 'test item')}. Nothing was run.",
        lead,
        sections=[Section("The most calls" + ", with no cap" * cost.binds, tables=[table])],
    )
