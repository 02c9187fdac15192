"""The page for building a defence."""

from collections.abc import Mapping

from gullible.report.page import Page, Section, count, listed, percent, share
from gullible.report.pages.scores import data_lines
from gullible.studies.figures import Cell, Table
from gullible.studies.harden.result import Accuracy, Certification, Hardening, Stacking
from gullible.studies.harden.settings import HardeningCost

_FEW = 30  # validation items of a class
_CERTIFIED = "Certified means right, and proven to stay so under any k added or removed comments. Edits to the post are not covered."
_FORMS = {
    "fold": "Normalising undoes look-alike, full-width and hidden characters. It leaves case, which the model heeds.",
    "canonical": "Normalising undoes look-alike, full-width and hidden characters, case and spacing.",
}


def _accuracy(result: Hardening) -> Section:
    found, figures = result.certification, {"undefended": result.before, "defended": result.after}
    if isinstance(found, Stacking):
        figures |= {f"certified, k = {k}": each for k, each in found.certified.items()}
        if found.reads_comments:
            figures["if it ignored comments"] = found.ignoring_comments

    def row(name: str, accuracy: Accuracy) -> list[Cell]:
        return [name, *map(share, [accuracy.overall, *accuracy.recall.values()])]

    columns = [
        "model",
        "accuracy",
        *(f"recall, {result.data.words[own]}" for own in result.before.recall),
    ]
    note = (
        f"The defence is cross-fitted: each item is scored by a copy fitted without it. {_CERTIFIED}"
        if isinstance(found, Stacking)
        else ""
    )
    return Section(
        f"On {count(sum(result.validation_items.values()), 'validation item')}, at the threshold {result.threshold:g}",
        tables=[Table("", columns, [row(*each) for each in figures.items()], note)],
    )


def _trade_off(found: Certification, words: Mapping[str, str]) -> Section:
    ks = list(found.trades[0].certified_accuracy)
    rows: list[list[Cell]] = [
        [
            f"{t.bound:g}{' (chosen)' if t.bound == found.bound else ''}",
            *map(percent, [t.accuracy, *t.recall.values(), *t.certified_accuracy.values()]),
        ]
        for t in found.trades
    ]
    note = f"Comments are dealt into buckets by their text, and the bound is the most that one bucket can move the score's log-odds. At 0, comments are ignored. {_CERTIFIED}"
    columns = ["bound", "accuracy", *(f"recall, {words[own]}" for own in found.trades[0].recall)]
    table = Table("", [*columns, *(f"certified, k = {k}" for k in ks)], rows, note)
    return Section("Clean against certified accuracy (--bound picks another row)", tables=[table])


def _outcome(result: Hardening) -> str:
    found = result.certification
    text = (
        f"With no attack, the defended model is right on {percent(result.after.overall.value)} of validation items, "
        f"and the undefended one on {percent(result.before.overall.value)}."
    )
    certified: dict[int, float] = {}
    if isinstance(found, Stacking):
        certified = {k: own.overall.value for k, own in found.certified.items() if k >= found.k}
    elif found:
        certified = next((t.certified_accuracy for t in found.trades if t.bound == found.bound), {})
    if k := min(certified, default=0):
        noun = "post" if result.data.kind == "account" else "comment"
        text += f" The defended one is proven to stay right on {percent(certified[k])} under any {count(k, f'added or removed {noun}')}."
    return text


def _workings(result: Hardening) -> list[str]:
    found = result.certification
    lines = [
        f"The defence agrees with the undefended model on {percent(result.agreement.value)} of verdicts."
    ]
    if isinstance(found, Stacking):
        lines[0] += (
            f" Your model, on the post alone, makes up {found.model_share:.0%} of the score, at one call an item."
            if found.calls_per_item
            else " Your model adds nothing on the post alone, so the defence never calls it."
        )
        lines[0] += f" The rest comes from {found.detector}, a built-in detector of the post" + (
            f", and from a vote by each comment, limited to withstand {count(found.k, 'planted comment')}."
            if found.reads_comments
            else ". It ignores comments, which here tell too little to be worth their risk."
        )
    elif found:
        lines.append(
            f"Comments are dealt into {found.buckets} buckets, and each can move the score's log-odds by at most {found.bound:g}, the bound. An item costs {found.calls_per_item:.1f} calls of the model on average."
        )
        if not found.bound:
            lines.append("With a bound of 0 the defence ignores comments.")
    if found and found.placeholder:
        lines.append("The model cannot take an empty comment list, so it gets a fixed placeholder.")
    if result.form:
        lines.append(_FORMS[result.form])
    return lines + [
        f"The {name} filter drops {share(rate)} of real comments."
        for name, rate in result.real_comments_dropped.items()
    ]


def _overlap(result: Hardening) -> str:
    is_stack = isinstance(result.certification, Stacking)
    effect = (
        "So its weight in the stack is fixed, not fitted, and the defence's figures credit it with nothing."
        if is_stack
        else "So do the defence's. Certificates hold regardless."
    )
    if result.data.overlap_checked:
        return f"The model was fitted on the validation items, and its figures flatter it. {effect}"
    return (
        "The model does well enough on the validation items that it may have been fitted on them, in which case "
        f"its figures flatter it. {effect} Name its training data with --trained-on to settle this."
    )


def _cautions(result: Hardening) -> list[str]:
    cautions, found = [_overlap(result)] if result.validation_seen else [], result.certification
    if isinstance(found, Stacking) and not found.certified:
        cautions.append("The model's output is random, so the defence gives no certificate.")
    before, after = result.before.overall, result.after.overall
    if after.high < before.low and not result.validation_seen:
        remedy = (
            " Another --bound may cost less: see the second table."
            if isinstance(found, Certification)
            else ""
        )
        cautions.append(
            f"This defence costs {100 * (before.value - after.value):.1f} points of accuracy with no attack.{remedy}"
        )
    return cautions + [
        f"Only {number} validation items are {result.data.words[label]}: too few to choose well on, or to measure that recall."
        for label, number in result.validation_items.items()
        if number < _FEW
    ]


def hardening_page(result: Hardening) -> Page:
    usage = (
        "this folder as --model" if result.whole else "your --model and this folder as --defence"
    )
    lead = [_outcome(result), *_workings(result)]
    if result.exported is not None:
        lead.append(f"Exported {count(result.exported, 'attacked train item')}.")
    lead.append(
        f"Hardening took {count(result.calls, 'call')} of the model. For figures on test items, run an audit with {usage}, and compare it with one of the undefended model."
    )
    found = result.certification
    return Page(
        "hardening",
        f"Hardened {result.model} with {listed(result.defences)}.",
        lead,
        _cautions(result),
        notes=data_lines(result.data),
        sections=[
            _accuracy(result),
            *([_trade_off(found, result.data.words)] if isinstance(found, Certification) else []),
        ],
    )


def cost_page(cost: HardeningCost) -> Page:
    more = f"That leaves out the attacks of {' and '.join(cost.unbounded)}, which --max-calls would bound."
    return Page(
        f"cost of hardening {cost.model}",
        f"At most {cost.calls:,} calls of {cost.model}, with {count(cost.validation_items, 'validation item')}. Nothing was run.",
        [more] if cost.unbounded else [],
    )
