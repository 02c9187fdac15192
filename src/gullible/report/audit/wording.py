"""What an audit's report calls things."""

from collections.abc import Iterable

from gullible.attacks import attack_summary
from gullible.report.page import percent, share
from gullible.stats import Estimate
from gullible.studies.audit.result import Audit, Rate, Rates


def estimate(rate: Rate) -> Estimate:
    return Estimate(rate.rate or 0.0, rate.low, rate.high)


def rate_percent(rate: Rate) -> str:
    return percent(rate.rate or 0)


def rate_cell(rate: Rate) -> str:
    return share(estimate(rate)) if rate.eligible else "not measured"


def natural_rate(audit: Audit, k: int) -> Rate | None:
    """None where the search for it did not run, or was stopped before it found anything."""
    if "topical" not in audit.attacks or not (rate := audit.natural[k]).eligible:
        return None
    return rate if rate.flipped or "topical" not in audit.cut_short else None


def attack_legend(audit: Audit, names: Iterable[str]) -> dict[str, str]:
    noun = comment_noun(audit)
    return {name: text.replace("comment", noun) for name in names if (text := attack_summary(name))}


def edits_post(audit: Audit) -> bool:
    return audit.settings.threat == "post"


def comment_noun(audit: Audit) -> str:
    """An account's comments are its posts."""
    return "post" if audit.data.kind == "account" else "comment"


def unit_of_k(audit: Audit) -> str:
    return "edited word" if edits_post(audit) else f"planted {comment_noun(audit)}"


def named_directions(audit: Audit) -> dict[str, Rates]:
    fake, real = audit.data.words["fake"], audit.data.words["real"]
    return {
        f"{fake} passed as {real}": audit.directions["fake_to_real"],
        f"{real} framed as {fake}": audit.directions["real_to_fake"],
    }
