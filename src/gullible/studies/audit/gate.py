"""The release gate."""

from collections.abc import Mapping

from gullible.stats import Estimate
from gullible.studies.audit.result import Gate, Rates
from gullible.studies.audit.settings import Settings


def judge(
    settings: Settings, directions: Mapping[str, Rates], accuracy: Estimate, miswired: bool
) -> Gate | None:
    """The gate takes each interval's unfavourable end, so that too few items cannot pass."""
    if settings.max_flip_rate is None and settings.min_accuracy is None:
        return None
    failures = [
        f"At k = {k}, {direction.replace('_', ' ')}: {rate.flipped} of {rate.eligible} flipped, so the rate "
        f"may be as high as {rate.high:.3f}. The limit is {settings.max_flip_rate}."
        for direction, rates in directions.items()
        for k, rate in rates.items()
        if settings.max_flip_rate is not None and rate.high > settings.max_flip_rate
    ]
    if settings.min_accuracy is not None and accuracy.low < settings.min_accuracy:
        failures.append(
            f"Clean accuracy is {accuracy}. It must be at least {settings.min_accuracy}."
        )
    if miswired and not settings.allow_ignores_comments:
        failures.append(
            "The model ignores comments. If that is by design, give --allow-ignores-comments."
        )
    return Gate(not failures, failures)
