"""The release gate. It passes only on confirmed evidence from the strong attacks."""

from collections.abc import Iterator, Mapping

from gullible.attacks import STRONG
from gullible.corpus.item import LABELS, other
from gullible.studies.audit.result import Audit, Gate, Rates, Regression
from gullible.studies.audit.settings import DEFAULT_BUDGET


def _flip_rate(audit: Audit, lost: Mapping[str, Rates], limit: float) -> Iterator[str]:
    """For each class, at the least k that fails; any larger one fails too."""
    for label in LABELS:
        rates = lost[f"{label}_to_{other(label)}"]
        if k := min((k for k, rate in rates.items() if rate.high > limit), default=0):
            yield (
                f"At k = {k}, attacks overturned {rates[k].flipped:,} of {rates[k].eligible:,} correct verdicts on "
                f"{audit.data.words[label]} items: up to {rates[k].high:.1%} at 95% confidence, against a limit of {limit:.1%}."
            )


def _weak_evidence(audit: Audit, has_gradients: bool) -> Iterator[str]:
    settings = audit.settings
    needed = [name for name in STRONG[settings.threat] if name != "gradient" or has_gradients]
    if missing := [name for name in needed if name not in settings.attacks]:
        yield f"The gate needs {' and '.join(missing)}, which --attacks left out."
    if settings.queries < DEFAULT_BUDGET:
        yield f"The gate needs a --budget of {DEFAULT_BUDGET} or more."
    if cut := [name for name in needed if name in audit.cut_short]:
        yield f"--max-calls stopped {' and '.join(cut)} early, so items that did not flip are not shown to be robust."


def _certified_accuracy(audit: Audit, limit: float) -> Iterator[str]:
    """The limit is on all items. A rare class could vanish into that figure, so each class is
    also held to it, and fails where it is measurably below."""
    if audit.settings.threat == "post":
        yield "A certificate covers comments, and not edits to the post, so --min-certified-accuracy cannot be met."
    elif audit.model.has_certificate and not audit.certified_accuracy:
        yield "The model's scores vary between calls, so it gets no certificate, and --min-certified-accuracy cannot be met."
    elif not (audit.certified_accuracy and audit.certified_by_class):
        yield "The model has no certificate, so --min-certified-accuracy cannot be met. `gullible harden` adds one."
    else:
        for k, found in audit.certified_accuracy.items():
            if found.low < limit:
                yield f"At k = {k}, certified accuracy may be as low as {found.low:.1%}. It must be at least {limit:.1%}."
                continue
            for label, own in audit.certified_by_class.items():
                if own[k].high < limit:
                    yield (
                        f"At k = {k}, certified accuracy on items that are {audit.data.words[label]} is {own[k].value:.1%}, "
                        f"and at most {own[k].high:.1%}. No class may be measurably below {limit:.1%}."
                    )


def _worse(audit: Audit, regression: Regression) -> Iterator[str]:
    for each in regression.changes:
        if each.change.high < 0:
            which = f"items that are {audit.data.words[each.label]}" if each.label else "all items"
            yield (
                f"{f'At k = {each.k}' if each.k else 'With no attack'}, accuracy on {which} fell from "
                f"the baseline's {each.before:.1%} to {each.after:.1%}."
            )
    if regression.cut_short:
        yield f"--max-calls stopped {' and '.join(regression.cut_short)} early, which ran in full for the baseline."


def _wiring(audit: Audit) -> Iterator[str]:
    if audit.model.ignores_comments and not (
        audit.model.by_design or audit.settings.allow_ignores_comments
    ):
        yield "The model ignores comments. If that is by design, give --allow-ignores-comments."
    if audit.model.ignores_post:
        yield "The model ignores the post, so editing it shows nothing."


def judge(audit: Audit, lost: Mapping[str, Rates], has_gradients: bool) -> Gate | None:
    """A limit is held against each interval's unfavourable end, so that too few items cannot pass.

    `lost` has, by direction, the right verdicts that became wrong or unsure.
    """
    settings, low, checks = audit.settings, audit.clean.accuracy.low, dict[str, list[str]]()
    if settings.max_flip_rate is not None:
        checks["flip rate"] = list(_flip_rate(audit, lost, settings.max_flip_rate))
        checks["strong attacks"] = list(_weak_evidence(audit, has_gradients))
    if (least := settings.min_accuracy) is not None:
        checks["accuracy"] = [
            f"Clean accuracy may be as low as {low:.1%}. It must be at least {least:.1%}."
        ] * (low < least)
    if (least := settings.min_certified_accuracy) is not None:
        checks["certified accuracy"] = list(_certified_accuracy(audit, least))
    if audit.regression:
        checks["baseline"] = list(_worse(audit, audit.regression))
    if not checks:
        return None
    checks["reads its input"] = list(_wiring(audit))
    failures = [failure for own in checks.values() for failure in own]
    if audit.errors:  # such items are left out of the rates
        failures.append(f"The model failed on {len(audit.errors):,} items, which were not tested.")
    return Gate(not failures, failures, checks)
