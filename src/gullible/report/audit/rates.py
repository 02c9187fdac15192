"""Flip rates by attack, direction and place."""

from collections.abc import Mapping

from gullible.report.audit.wording import (
    attack_legend,
    comment_noun,
    edits_post,
    estimate,
    named_directions,
    natural_rate,
    rate_cell,
    unit_of_k,
)
from gullible.report.page import Section, percent, points, share
from gullible.studies.audit.result import Audit, Rates, Regression
from gullible.studies.figures import Cell, Chart, Series, Table

_AS_LINES = ("worst case", "search", "natural", "random", "edited", "padded")


def _distinct_lines(named: Mapping[str, Rates]) -> list[Series]:
    """Rates over k. Those that would hide one another share a line. Two points make none, nor does one flat line."""
    names: dict[tuple[float | None, ...], list[str]] = {}
    for name, rates in named.items():
        if len(rates) > 2:
            names.setdefault(tuple(rate.rate for rate in rates.values()), []).append(name)
    if len(names) == 1 and len(set(*names)) == 1:
        return []
    lines = {" = ".join(same): named[same[0]] for same in names.values()}
    return [
        Series(name, list(own), list(map(estimate, own.values()))) for name, own in lines.items()
    ]


def _calls_note(audit: Audit) -> str:
    note = (
        f"A try is one attacked item scored, here at k = {min(audit.worst_case)}; behind a defence, it can cost more calls than one, or none. "
        "Warm-up calls are on train items. With the clean scores, the checks and the confirmation "
        f"of every flip, the run made {audit.calls:,} calls of the model."
    )
    source = audit.model.gradients_from
    return f"{note} Gradients came from {source}." if source else note


def by_attack(audit: Audit) -> Section:
    """The groups of `probes` are left to the causes."""
    ks = list(audit.worst_case)
    attacks = {name: own for name, own in audit.attacks.items() if not name.startswith("probes:")}
    totals = {"natural": audit.natural} if natural_rate(audit, ks[0]) else {}
    totals["worst case"] = audit.worst_case
    rows: list[list[Cell]] = [
        [
            f"{name} (stopped early)" if name in audit.cut_short else name,
            *map(rate_cell, rates.values()),
            f"{audit.queries[name].per_item[ks[0]]:.1f}",
            audit.queries[name].warm_up,
        ]
        for name, rates in attacks.items()
    ]
    rows += [[name, *map(rate_cell, rates.values()), None, None] for name, rates in totals.items()]
    measured = {name: own for name, own in (attacks | totals).items() if own[ks[0]].eligible}
    bars = [
        Series(f"k = {k}", list(measured), [estimate(rates[k]) for rates in measured.values()])
        for k in sorted({ks[0], ks[-1]})
    ]
    charts = []
    if any(rates[ks[-1]].flipped for rates in measured.values()):
        charts.append(Chart("Attacks side by side", "", "flip rate", bars, "bars"))
    if lines := _distinct_lines({name: measured[name] for name in _AS_LINES if name in measured}):
        charts.append(Chart(f"By the number of {unit_of_k(audit)}s", "k", "flip rate", lines))
    text = (
        f"The flip rate is the share of correct verdicts that up to k {unit_of_k(audit)}s overturn."
    )
    if edits_post(audit):
        text += " Invisible edits cost nothing against k."
    legend = attack_legend(audit, attacks)
    if "natural" in totals:
        legend["natural"] = (
            f"Any flip by unaltered real {comment_noun(audit)}s on the item's topic."
        )
    legend["worst case"] = "Any flip, by any attack."
    columns = ["attack", *(f"k = {k}" for k in ks), "tries an item", "warm-up calls"]
    return Section(
        "Flip rate by attack",
        [text],
        [Table("", columns, rows, _calls_note(audit))],
        charts,
        legend=legend,
    )


def by_direction(audit: Audit) -> Section:
    ks, directions, noun = list(audit.worst_case), named_directions(audit), comment_noun(audit)
    named = dict(directions)
    if not audit.cut_short:  # under a cap, a flip in one place may leave the other untried
        named |= {f"flipped when placed {place}": rates for place, rates in audit.positions.items()}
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
        )
        if audit.data.kind != "account":
            note += " It does not cover edits to the post."
    if audit.data.kind == "account" or audit.settings.unsure_margin:
        rows.append(["made unsure, not flipped", *audit.made_unsure.values()])
    lines = _distinct_lines(directions)
    return Section(
        "By direction and place" if len(named) > len(directions) else "By direction",
        tables=[Table("", ["worst case", *(f"k = {k}" for k in ks)], rows, note)],
        charts=[Chart("By direction", "k", "flip rate", lines)] if len(lines) > 1 else [],
    )


def against_baseline(audit: Audit, regression: Regression) -> Section:
    rows: list[list[Cell]] = [
        [
            f"k = {each.k}" if each.k else "none",
            audit.data.words[each.label] if each.label else "all",
            percent(each.before),
            percent(each.after),
            points(each.change, unit=""),
        ]
        for each in regression.changes
    ]
    columns = ["attack", "items", "baseline's accuracy", "this model's", "change, in points"]
    note = "Paired item by item. The gate fails where a change's whole interval is below zero."
    return Section("Against the baseline", tables=[Table("", columns, rows, note)])
