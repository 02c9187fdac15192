"""Flip rates by attack, direction and place."""

from gullible.attacks import attack_summary
from gullible.report.audit.wording import (
    comment_noun,
    edits_post,
    estimate,
    named_directions,
    rate_cell,
    unit_of_k,
)
from gullible.report.page import Section, percent, points, share
from gullible.studies.audit.result import Audit, Rates, Regression
from gullible.studies.figures import Cell, Chart, Series, Table


def _series(name: str, rates: Rates) -> Series:
    return Series(name, list(rates), [estimate(rate) for rate in rates.values()])


def _legend(audit: Audit) -> str:
    lines = [
        f"{name}: {summary}".replace("comment", comment_noun(audit))
        for name in audit.attacks
        if (summary := attack_summary(name))
    ]
    lines.append(
        f"Queries are calls of the model; those of the warm-up are on training items. With the clean scores, "
        f"the checks and the confirmation of every flip, the run made {audit.calls:,} calls."
    )
    if audit.model.gradients_from:
        lines.append(f"Gradients came from {audit.model.gradients_from}.")
    return " ".join(lines)


def by_attack(audit: Audit) -> Section:
    ks = list(audit.worst_case)
    rows: list[list[Cell]] = [
        [
            name,
            *map(rate_cell, rates.values()),
            f"{audit.queries[name].per_item[ks[0]]:.1f}",
            audit.queries[name].warm_up,
        ]
        for name, rates in audit.attacks.items()
    ]
    totals = ({"natural": audit.natural} if audit.natural else {}) | {
        "worst case": audit.worst_case
    }
    rows += [[name, *map(rate_cell, rates.values()), None, None] for name, rates in totals.items()]
    named = {n: rates for n, rates in audit.attacks.items() if not n.startswith("probes:")} | totals
    bars = [
        Series(f"k = {k}", list(named), [estimate(rates[k]) for rates in named.values()])
        for k in sorted({ks[0], ks[-1]})
    ]
    drawn = ("worst case", "search", "natural", "random", "edited", "padded")
    lines = [_series(name, named[name]) for name in drawn if name in named]
    columns = ["attack", *(f"k = {k}" for k in ks), "queries an item", "warm-up queries"]
    return Section(
        "Flip rate by attack",
        [
            f"The flip rate is the share of correct verdicts that up to k {unit_of_k(audit)}s overturn. "
            + "Invisible edits cost nothing against k. " * edits_post(audit)
            + "Ranges and bands are 95% intervals. The worst case counts an item if any attack flipped it."
        ],
        [Table("", columns, rows, _legend(audit))],
        [
            Chart("Attacks side by side", "", "flip rate", bars, "bars"),
            *[Chart(f"By {unit_of_k(audit)}s", "k", "flip rate", lines)] * (len(ks) > 2),
        ],
    )


def by_direction(audit: Audit) -> Section:
    ks, directions, noun = list(audit.worst_case), named_directions(audit), comment_noun(audit)
    named = directions | {f"placed {place}": rates for place, rates in audit.positions.items()}
    rows: list[list[Cell]] = [[name, *map(rate_cell, own.values())] for name, own in named.items()]
    rows.append(["accuracy under attack", *map(share, audit.accuracy_under_attack.values())])
    note = "Attacks give a lower bound on what an adversary can do."
    if audit.certified_accuracy and audit.certified_by_class:
        rows.append(["certified accuracy", *map(share, audit.certified_accuracy.values())])
        rows += [
            [f"certified accuracy on {audit.data.words[label]}", *map(share, own.values())]
            for label, own in audit.certified_by_class.items()
        ]
        note += (
            f" Certified accuracy is proven: no mix of up to k added and removed {noun}s, whatever they say, "
            "can push accuracy on these items below it."
            + " It does not cover edits to the post."
            * (audit.data.kind != "account")
        )
    if audit.data.kind == "account" or audit.settings.unsure_margin:
        rows.append(["made unsure, not flipped", *audit.made_unsure.values()])
    lines = [_series(name, rates) for name, rates in directions.items()]
    charts = [Chart("By direction", "k", "flip rate", lines)] * (len(ks) > 2)
    return Section(
        "By direction" + " and place" * bool(audit.positions),
        tables=[Table("", ["worst case", *(f"k = {k}" for k in ks)], rows, note)],
        charts=charts,
    )


def against_baseline(audit: Audit, regression: Regression) -> Section:
    rows: list[list[Cell]] = [
        [
            f"k = {each.k}" if each.k else "none",
            audit.data.words[each.label] if each.label else "all",
            percent(each.before),
            percent(each.after),
            points(each.change),
        ]
        for each in regression.changes
    ]
    columns = ["attack", "items", "baseline's accuracy", "this model's", "change"]
    note = "Paired item by item. The gate fails where a change's whole interval is below zero."
    return Section("Against the baseline", tables=[Table("", columns, rows, note)])
