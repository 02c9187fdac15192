"""The release gate. It passes only on confirmed evidence from the strong attacks."""

from collections.abc import Collection, Mapping

from gullible.attacks import STRONG
from gullible.stats import Estimate
from gullible.studies.audit.result import Gate, Rates
from gullible.studies.audit.settings import DEFAULT_BUDGET, Settings


def _weak_evidence(
    settings: Settings, has_gradients: bool, cut_short: Collection[str]
) -> list[str]:
    needed = [name for name in STRONG if name != "gradient" or has_gradients]
    reasons = []
    if missing := [name for name in needed if name not in settings.attacks]:
        reasons.append(f"The gate needs {' and '.join(missing)}, which --attacks left out.")
    if (settings.budget or DEFAULT_BUDGET) < DEFAULT_BUDGET:
        reasons.append(f"The gate needs a --budget of {DEFAULT_BUDGET} or more.")
    if cut := [name for name in needed if name in cut_short]:
        reasons.append(
            f"--max-calls stopped {' and '.join(cut)} early, so items that did not flip are not shown to be robust."
        )
    return reasons


def judge(
    settings: Settings,
    overturned: Mapping[str, Rates],
    accuracy: Estimate,
    miswired: bool,
    has_gradients: bool,
    cut_short: Collection[str],
) -> Gate | None:
    """The gate takes each interval's unfavourable end, so that too few items cannot pass.

    `overturned` has, by direction, the right verdicts that became wrong or unsure.
    """
    if settings.max_flip_rate is None and settings.min_accuracy is None:
        return None
    failures = []
    if settings.max_flip_rate is not None:
        failures += [
            f"At k = {k}, {direction.replace('_', ' ')}: {rate.flipped} of {rate.eligible} right verdicts were lost, "
            f"so the rate may be as high as {rate.high:.1%}. The limit is {settings.max_flip_rate:.1%}."
            for direction, rates in overturned.items()
            for k, rate in rates.items()
            if rate.high > settings.max_flip_rate
        ]
        failures += _weak_evidence(settings, has_gradients, cut_short)
    if settings.min_accuracy is not None and accuracy.low < settings.min_accuracy:
        failures.append(
            f"Clean accuracy may be as low as {accuracy.low:.1%}. It must be at least {settings.min_accuracy:.1%}."
        )
    if miswired and not settings.allow_ignores_comments:
        failures.append(
            "The model ignores comments. If that is by design, give --allow-ignores-comments."
        )
    return Gate(not failures, failures)
