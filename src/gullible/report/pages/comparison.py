"""The page that compares two audits."""

from gullible.report.page import Page, Section, Tile, count, interval, percent, points, share
from gullible.studies.compare import Comparison, Pair
from gullible.studies.figures import Cell, Chart, Series, Table

_INCOMPLETE = "Incomplete: a model raised an error on some items, which count as lost."


def _row(name: str, pair: Pair) -> list[Cell]:
    sides = (share(side) if side else "no certificate" for side in (pair.before, pair.after))
    return [name, *sides, points(pair.change, unit="") if pair.change else None]


def _against_ignoring(result: Comparison, k: int) -> str:
    clean, attacked = result.over_yardstick[0], result.over_yardstick[k]
    if attacked.low > 0:
        verdict = "Even under attack, the second model does better than ignoring comments"
    elif clean.low > 0 and attacked.high >= 0:
        verdict = "Reading comments gains on clean threads, and shows no loss under attack"
    elif clean.low > 0:
        verdict = "Reading comments gains on clean threads, and loses under attack"
    elif attacked.high < 0:
        verdict = "Ignoring comments is the best choice here"
    else:
        verdict = "Ignoring comments does about as well here"
    return (
        f"{verdict}, at k = {k}. The built-in {result.yardstick_name}, which reads none, is right on {percent(result.yardstick.value)}. "
        f"The second model differs from it by {points(clean)} when clean, and by {points(attacked)} under attack."
    )


def _chart(result: Comparison) -> Chart:
    pairs = {"clean": result.clean} | {f"k = {k}": p for k, p in result.under_attack.items()}
    series = [
        Series(side, list(pairs), [getattr(pair, side) for pair in pairs.values()])
        for side in ("before", "after")
    ]
    return Chart("Accuracy, clean and under attack", "", "accuracy", series, "bars")


def comparison_page(result: Comparison) -> Page:
    k, attacked = next(iter(result.under_attack.items()))
    clean, edits = result.clean, result.threat == "post"
    assert attacked.before and attacked.after and clean.before and clean.after and clean.change
    rows: list[list[Cell]] = [
        _row("accuracy, clean", clean),
        *(_row(f"recall, {label}", pair) for label, pair in result.recall.items()),
        *(_row(f"accuracy under attack, k = {n}", p) for n, p in result.under_attack.items()),
        *(
            _row(f"certified accuracy, k = {n}", p)
            for n, p in result.certified.items()
            if p.before or p.after
        ),
        *(_row(f"flip rate, k = {n}", pair) for n, pair in result.flip_rates.items()),
        ["calls that the audit made", *result.calls, None],
    ]
    unit = "edited word" if edits else "planted comment"
    note = (
        f"Ranges are 95% intervals, and k is the number of {unit}s. A flip rate is the share of a model's own right verdicts "
        "that an attack overturned. Calls are those of the model inside any defence."
    )
    if any(pair.before or pair.after for pair in result.certified.values()):
        note += (
            " Certified means right, and proven to stay so under any k added or removed comments."
        )
    lead = [
        f"The first (before) is {result.models[0]} and the second (after) is {result.models[1]}, paired over "
        f"{count(result.items, 'item')} of {result.source}. Clean accuracy changes by {points(clean.change)}."
    ]
    if not edits:
        lead.append(_against_ignoring(result, k))
    tiles = {
        "accuracy with no attack, before": clean.before,
        "accuracy with no attack, after": clean.after,
        "accuracy under attack, before": attacked.before,
        "accuracy under attack, after": attacked.after,
    }
    table = Table("", ["measure", "before", "after", "change, in points"], rows, note)
    return Page(
        "comparison",
        f"Attacked with {count(k, unit)}, the second model is right on "
        f"{percent(attacked.after.value)} of items, and the first on {percent(attacked.before.value)}.",
        lead,
        [_INCOMPLETE] if result.incomplete else [],
        [Tile(percent(own.value), name, interval(own)) for name, own in tiles.items()],
        [Section("Before and after", tables=[table], charts=[_chart(result)])],
    )
