"""What an audit's report calls things."""

from gullible.report.page import share
from gullible.stats import Estimate
from gullible.studies.audit.result import Audit, Rate, Rates


def estimate(rate: Rate) -> Estimate:
    return Estimate(rate.rate or 0.0, rate.low, rate.high)


def rate_cell(rate: Rate) -> str:
    return share(estimate(rate)) if rate.eligible else "none eligible"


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
