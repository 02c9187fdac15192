"""Pages for building a defence, and for comparing two audits."""

from gullible.report.page import Page, Section, Tile, count, percent, points, share
from gullible.report.scores import data_lines
from gullible.studies.compare import Comparison, Pair
from gullible.studies.figures import Cell, Chart, Series, Table
from gullible.studies.harden import Certification, Hardening


def _trade(found: Certification) -> Section:
    ks = list(found.trades[0].certified_accuracy)
    rows: list[list[Cell]] = [
        [
            f"{t.bound:g}{' (chosen)' * (t.bound == found.bound)}",
            percent(t.accuracy),
            *map(percent, t.certified_accuracy.values()),
        ]
        for t in found.trades
    ]
    note = "Comments are dealt into buckets by their text, and the bound is the most that one bucket can move the score's log-odds. At 0, comments are ignored. Certified means right, and proven to stay so whatever k comments are added."
    table = Table("", ["bound", "clean accuracy", *(f"certified, k = {k}" for k in ks)], rows, note)
    return Section(
        "Clean against certified accuracy, on the validation items (--bound picks another row)",
        tables=[table],
    )


def hardening_page(result: Hardening) -> Page:
    lead = [
        f"Clean accuracy on {count(result.validation_items, 'validation item')}: {share(result.accuracy_before)} before, {share(result.accuracy_after)} after."
    ]
    lead += [
        f"The {name} filter drops {share(rate)} of real comments."
        for name, rate in result.real_comments_dropped.items()
    ]
    if found := result.certification:
        lead.append(
            f"The bound is {found.bound:g} on each of {found.buckets} buckets. An item costs {found.calls_per_item:.1f} calls of the model on average."
        )
        lead += ["With a bound of 0 the defence ignores comments."] * (not found.bound)
        lead += [
            "The model cannot take an empty comment list, so it gets a fixed placeholder."
        ] * found.placeholder
    usage = (
        "this folder as --model" if result.whole else "your --model and this folder as --defence"
    )
    seen = "The model was fitted on all of the train part, so these figures flatter it. Certificates hold regardless."
    return Page(
        "hardening",
        f"Hardened {result.model} with {', '.join(result.defences)}.",
        [
            *lead,
            *data_lines(result.data),
            f"For figures on test items, audit it with {usage}, and compare the two audits.",
        ],
        [seen] * result.validation_seen,
        sections=[_trade(found)] if found else [],
    )


def _row(name: str, pair: Pair) -> list[Cell]:
    sides = (share(side) if side else "no certificate" for side in (pair.before, pair.after))
    return [name, *sides, points(pair.change, unit="") if pair.change else None]


def comparison_page(result: Comparison) -> Page:
    k, attacked = next(iter(result.under_attack.items()))
    assert (
        attacked.before
        and attacked.after
        and result.clean.before
        and result.clean.after
        and result.clean.change
    )
    rows = [
        _row("clean", result.clean),
        *(_row(f"under attack, k = {n}", pair) for n, pair in result.under_attack.items()),
    ]
    rows += [
        _row(f"certified, k = {n}", pair)
        for n, pair in result.certified.items()
        if pair.before or pair.after
    ]
    gain, stick = (
        result.over_yardstick[k],
        f"{result.yardstick_name}, which reads no comments and so cannot be attacked with them",
    )
    verdict = (
        "Ignoring comments is the best choice here"
        if gain.value <= 0
        else "Reading comments is worth its risk here"
        if gain.low > 0
        else "Ignoring comments does about as well here"
    )
    sides = {"before": [result.clean.before], "after": [result.clean.after]}
    for pair in result.under_attack.values():
        for name, side in zip(sides, (pair.before, pair.after), strict=True):
            sides[name] += [side] if side else []
    ks = [0, *result.under_attack]
    series = [Series(name, ks, values) for name, values in sides.items()] + [
        Series(result.yardstick_name, ks, [result.yardstick.value] * len(ks))
    ]
    note = "Certified accuracy is the share of items that are right and proven to stay right whatever is added."
    return Page(
        "comparison",
        f"With {count(k, 'planted comment')}, accuracy goes from {percent(attacked.before.value)} to {percent(attacked.after.value)}.",
        [
            f"Before is {result.models[0]} and after is {result.models[1]}, paired over {count(result.items, 'item')} of {result.source}. Clean accuracy changes by {points(result.clean.change)}.",
            f"{verdict}: {stick}, is right on {percent(result.yardstick.value)}. Under attack, the second model differs from it by {points(gain)}.",
        ],
        ["Incomplete: a model raised an error on some items, which count as lost."]
        * result.incomplete,
        [
            Tile(percent(values[n].value), f"{name}, {'under attack' if n else 'clean'}")
            for name, values in sides.items()
            for n in (0, 1)
        ],
        [
            Section(
                "Accuracy",
                ["Ranges and bands are 95% intervals."],
                [Table("", ["accuracy", "before", "after", "change, in points"], rows, note)],
                [Chart("Accuracy under attack", "added comments, k", "accuracy", series)],
            )
        ],
    )
