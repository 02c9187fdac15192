"""The release gate. It passes only on confirmed evidence from the strong attacks."""

from collections.abc import Iterator, Mapping

from gullible.attacks import STRONG
from gullible.corpus.item import other
from gullible.studies.audit.result import Audit, Gate, Rates
from gullible.studies.audit.settings import DEFAULT_BUDGET


def _flip_rate(audit: Audit, lost: Mapping[str, Rates], limit: float) -> Iterator[str]:
    words = audit.data.words
    for label in ("fake", "real"):
        for k, rate in lost[f"{label}_to_{other(label)}"].items():
            if rate.high > limit:
                yield (
                    f"At k = {k}, {rate.flipped:,} of {rate.eligible:,} right verdicts of {words[label]} were lost, "
                    f"so the rate may be as high as {rate.high:.1%}. The limit is {limit:.1%}."
                )


def _weak_evidence(audit: Audit, has_gradients: bool) -> Iterator[str]:
    settings = audit.settings
    needed = [name for name in STRONG[settings.threat] if name != "gradient" or has_gradients]
    if missing := [name for name in needed if name not in settings.attacks]:
        yield f"The gate needs {' and '.join(missing)}, which --attacks left out."
    if (settings.budget or DEFAULT_BUDGET) < DEFAULT_BUDGET:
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


def judge(audit: Audit, lost: Mapping[str, Rates], has_gradients: bool) -> Gate | None:
    """The gate takes each interval's unfavourable end, so that too few items cannot pass.

    `lost` has, by direction, the right verdicts that became wrong or unsure.
    """
    settings, accuracy, failures = audit.settings, audit.clean.accuracy, list[str]()
    if not settings.limits:
        return None
    if settings.max_flip_rate is not None:
        failures += _flip_rate(audit, lost, settings.max_flip_rate)
        failures += _weak_evidence(audit, has_gradients)
    if settings.min_accuracy is not None and accuracy.low < settings.min_accuracy:
        failures.append(
            f"Clean accuracy may be as low as {accuracy.low:.1%}. It must be at least {settings.min_accuracy:.1%}."
        )
    if settings.min_certified_accuracy is not None:
        failures += _certified_accuracy(audit, settings.min_certified_accuracy)
    if audit.model.ignores_comments and not (
        audit.model.by_design or settings.allow_ignores_comments
    ):
        failures.append(
            "The model ignores comments. If that is by design, give --allow-ignores-comments."
        )
    if audit.model.ignores_post:
        failures.append("The model ignores the post, so editing it shows nothing.")
    return Gate(not failures, failures)
